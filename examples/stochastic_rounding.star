# Fits a linear model in half precision, which stalls when rounding to nearest and converges when rounding at random.
#
#     ipusim run examples/stochastic_rounding.star
#
# A weight near 1 has a last place of 1/1024. An update of less than half that is lost every time when rounding to
# nearest. Stochastic rounding applies a whole place now and then, so the weight moves as far on average.

features = param("features", 16)
batch = param("batch", 64)
rate = param("rate", 0.002)
steps = param("steps", 2000)
reports = param("reports", 5)

truth = uniform([features, 1], "float16", 1.05, 1.15)

def step(weights):
    x = normal([batch, features], "float16")
    error = matmul(x, weights - truth)
    scaled_add(weights, matmul(x.transpose(), error), -rate / batch)

def train():
    """The weights' mean squared error, after each stretch of the steps."""
    weights = variable("weights", "float16", [features, 1])
    map_linearly(weights)
    fill(weights, 1)
    errors = []
    for _ in range(reports):
        repeat(steps // reports, lambda: step(weights))
        error = cast(weights - truth, "float32")
        errors.append((reduce(error * error, "add") / features).reshape([1]))
    return concat(errors)

for name, is_stochastic in [("nearest", False), ("stochastic", True)]:
    errors = floating_point(train, stochastic_rounding = is_stochastic)
    print_tensor(name, errors)
    output(name, errors)
