# A batch of sequences of very different lengths, with a sequence on each tile: most tiles wait for a few.
#
# `docs/profiling.md` finds this in a profile, and shows that `spread` mends it.
#
#     ipusim run examples/imbalance.star --profile run.profile
#     ipusim report run.profile --html run.html

spread = param("spread", False)
width = 32

# Most sequences are short, and every hundredth is long.
lengths = [200 if tile % 100 == 7 else 8 + tile * 37 % 56 for tile in range(target.tiles)]
total = 0
for length in lengths:
    total += length

tokens = input("tokens", "float32", [total, width], default = random())
weights = input("weights", "float32", [width, width], default = random())

if spread:
    map_linearly(tokens)
else:
    start = 0
    for tile, length in enumerate(lengths):
        map_to(tokens[start:start + length], tile)
        start += length

# Element-wise ops run where their data is. A matmul plans its own layout.
gated = tokens * sigmoid(tokens)
projected = matmul(gated, weights)
output("pooled", reduce(projected, "max", [0]))
