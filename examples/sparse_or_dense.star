# One layer, as a dense product or as a sparse one, to find where sparsity pays.
#
#     ipusim sweep examples/sparse_or_dense.star --vary kind=dense,dynamic,static --vary block=1,4,16 --vary one_in=4,16,64

kind = param("kind", "static")
block = param("block", 16)
density = 1 / param("one_in", 16)
side = param("side", 1024)
batch = param("batch", 256)
dtype = param("dtype", "float16")

s = input("s", dtype, [side, batch], default = random())
if kind == "dense":
    # It multiplies the zeros too, so neither the density nor the blocks matter.
    q = matmul(input("r", dtype, [side, side], default = random()), s)
elif kind in ["dynamic", "static"]:
    weights = random_sparse([side, side], density, block = block)
    q = sparse_matmul(sparse_input("r", dtype, batch, default = weights, block = block, static = kind == "static"), s)
else:
    fail("`kind` is dense, dynamic or static, not " + kind)
output("q", q)
