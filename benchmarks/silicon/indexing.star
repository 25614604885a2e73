# A gather from a table of `rows`, or a scatter-add into a new one, with evenly drawn indices.
rows = param("rows", 256)
width = param("width", 128)
lookups = param("lookups", 1024)
planner = param("planner", "poplibs")

at = input("at", "uint32", [lookups], default = random(0, rows))

def gather():
    table = input("table", "float32", [rows, width], default = 0)
    return multi_slice(table, at, planner = planner)

def scatter():
    updates = input("updates", "float32", [lookups, width], default = 0)
    plan = plan_embedding("float32", [rows, width], lookups, used_for_slice = False, planner = planner)
    sums = create_sliceable_tensor("sums", plan)
    fill(sums, 0)
    multi_update(sums, updates, at, op = "add", out_of_range = "skip", plan = plan)

    # PopTorch scatters into a table of its own, and then adds that to the tensor that `scatter_add` was given.
    return input("given", "float32", [rows, width], default = 0) + sums

# The chip ran the op in a loop that carries its result, which lands in a variable of its own each time.
result = {"gather": gather, "scatter": scatter}[param("op", "gather")]()
carried = variable("carried", result.dtype, result.shape)
map_linearly(carried)
copy(result, carried)
output("result", carried)
