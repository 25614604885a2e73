# Self-attention within each of several sequences that are packed end to end, with no padding between them.
#
#     ipusim run examples/packed_attention.star --set batch=8

lengths = [12, 31, 7, 24, 32, 3, 18, 27]
width = 64

offsets, tokens = [], 0
for length in lengths:
    offsets.append(tokens)
    tokens += length

def packed(data):
    return (data, constant(offsets, "uint32"), constant(lengths, "uint32"))

queries, keys, values = [
    input(name, "float32", [tokens, width], default = random())
    for name in ["queries", "keys", "values"]
]

# The callback sees each sequence padded with zeros. A packed column of ones tells it which rows are real.
ones = constant([[1.0]] * tokens)

def attend(queries, keys, values, real):
    scores = matmul(queries, keys.transpose([0, 2, 1])) * (1 / 8)
    masked = scores + (real.transpose([0, 2, 1]) - 1) * 1e9
    return matmul(softmax(masked, 2), values)

attended = packed_data_block(
    [packed(data) for data in [queries, keys, values, ones]],
    result_offsets = constant(offsets, "uint32"),
    result_lengths = constant(lengths, "uint32"),
    max_sequence_lengths = [max(lengths)] * 4,
    result_size = tokens,
    callback_batch_size = param("batch", 4),
    callback = attend,
)
output("attended", attended)
