# One training step of an embedding: look rows up, then move each towards a target.
#
#     ipusim run examples/embedding.star
#     ipusim run examples/embedding.star --set rows=1000 --set lookups=20000
#     ipusim run examples/embedding.star --set planner=quickest

rows = param("rows", 20000)
width = param("width", 128)
lookups = param("lookups", 1024)
planner = param("planner", "poplibs")
learning_rate = 0.25

table = input("table", "float16", [rows, width], default = random())
indices = input("indices", "int32", [lookups], default = random(0, rows))
targets = input("targets", "float16", [lookups, width], default = random())

# With no `plan`, each call would choose one for itself. This one is chosen for the two together.
plan = plan_embedding(table.dtype, table.shape, lookups, planner = planner)
print(plan)

found = multi_slice(table, indices, plan = plan)
multi_update(table, found - targets, indices, op = "add", scale = -learning_rate, plan = plan)

output("found", found)
output("table", table)
