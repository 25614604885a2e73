# The gradient of a sparse layer's weights: q_grad · sᵀ, worked out only where the weights have entries.
#
#   ipusim run examples/sparse_gradw.star                            on seeded random data
#   ipusim run examples/sparse_gradw.star -i weights=R.mtx -o out    on any Matrix Market file

batch = param("batch", 32)
dtype = param("dtype", "float32")

weights = sparse_input("weights", dtype, batch, default = random_sparse([2048, 2048], density = 0.02))
rows, columns = weights.shape

q_grad = input("q_grad", dtype, [rows, batch], default = random())
s = input("s", dtype, [columns, batch], default = random())

output("weights_grad", sparse_grad_w(weights, q_grad, s))
