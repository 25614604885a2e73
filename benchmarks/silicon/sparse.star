# The forward pass of a random square layer.
dtype = param("dtype", "float16")
side = param("side", 4096)
density = 1 / param("one_in", 4)
block = param("block", 1)
batch = param("batch", 512)
static = param("kind", "dynamic") == "static"
weights = random_sparse([side, side], density, block = block)
r = sparse_input("r", dtype, batch, None if static else density, default = weights, block = block, static = static)
output("q", sparse_matmul(r, input("s", dtype, [side, batch], default = 0)))
