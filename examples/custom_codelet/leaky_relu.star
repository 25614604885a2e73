# One LeakyRelu vertex on each tile, over that tile's row.
x = constant([-2.0, -1.0, 0.0, 1.0], "float16").reshape([1, 4]).broadcast(target.tiles, 0)
y = variable("y", x.dtype, x.shape)

rows = compute_set("rows")
for tile in range(target.tiles):
    map_to(y[tile], tile)
    rows.add("LeakyRelu", tile, x = x[tile], y = y[tile], slope = 0.25)
execute(rows)
print_tensor("the last row", y[target.tiles - 1])
