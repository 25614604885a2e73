# Trains a two-layer network, whose second layer is sparse, to give back the batches that stream in.
#
#     ipusim run examples/sparse_training.star --tiles 32 -o out

features = param("features", 16)
width = param("width", 96)
batch_size = param("batch_size", 32)
density = param("density", 0.15)
rate = param("rate", 0.01)

dense = input("dense", "float32", [width, features], default = random(-0.25, 0.25))
pattern = random_sparse([features, width], density)
sparse = sparse_input("sparse", "float32", batch_size, max_density = density, default = pattern, planner = "quickest", do_grad_w_pass = True)

def step():
    batch = read_stream("batch", "float32", [features, batch_size], default = random(-1, 1))
    hidden = relu(matmul(dense, batch))
    error = sparse_matmul(sparse, hidden) - batch
    write_stream("loss", reduce(error * error, "add") / (features * batch_size))

    hidden_grad = select(greater(hidden, 0), sparse_grad_a(sparse, error), 0)
    sparse_grad = sparse_grad_w(sparse, error, hidden)

    # A sparse gradient is laid out as its weights are, so the update needs no indices and no exchange.
    scaled_add(sparse.values, sparse_grad.values, -rate)
    scaled_add(dense, matmul(hidden_grad, batch.transpose()), -rate)

repeat(param("steps", 100), step)
output("dense", dense)
output("sparse", sparse)
