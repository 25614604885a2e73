# Steps of plain SGD for a network of two layers, on one batch.
x, labels, first, second = [input(name) for name in ["x", "labels", "first", "second"]]

def step():
    hidden = relu(matmul(x, first))
    error = softmax(matmul(hidden, second)) - labels
    hidden_grad = select(greater(hidden, 0), matmul(error, second.transpose()), 0)
    scaled_add(second, matmul(hidden.transpose(), error), -0.001)
    scaled_add(first, matmul(x.transpose(), hidden_grad), -0.001)

repeat(1000, step)
output("result", first)
