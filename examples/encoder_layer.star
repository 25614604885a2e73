# One layer of a transformer's encoder: self-attention, then a feed-forward block.
#
# Nothing is mapped by hand. Each matmul plans its own splits, and lays out its weights to suit them.
#
#     ipusim run examples/encoder_layer.star --set tokens=128 --set width=768 --set heads=12 --set dtype=float16

tokens = param("tokens", 32)
width = param("width", 64)
heads = param("heads", 4)
dtype = param("dtype", "float32")

def linear(name, x, outputs):
    inputs = x.shape[-1]
    bound = 1 / sqrt(inputs)
    weights = input(name + "_weights", dtype, [inputs, outputs], default = random(-bound, bound))
    bias = input(name + "_bias", dtype, [outputs], default = 0)
    return matmul(x, weights) + bias

def normalize(name, x):
    scale = input(name + "_scale", dtype, [width], default = 1)
    bias = input(name + "_bias", dtype, [width], default = 0)
    return layer_norm(x, scale, bias)

def by_head(x):
    return x.reshape([tokens, heads, width // heads]).transpose([1, 0, 2])

def attention(x):
    queries, keys, values = [by_head(linear(name, x, width)) for name in ["query", "key", "value"]]
    scores = matmul(queries, keys.transpose([0, 2, 1])) * (1 / sqrt(width // heads))
    mixed = matmul(softmax(scores), values)
    return linear("mix", mixed.transpose([1, 0, 2]).reshape([tokens, width]), width)

x = input("x", dtype, [tokens, width], default = random(-1, 1))
x = normalize("norm1", x + attention(x))
x = normalize("norm2", x + linear("down", gelu(linear("up", x, 4 * width)), width))
output("y", x)
