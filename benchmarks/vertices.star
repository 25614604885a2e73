# Vertices that are added one at a time, each with a row of its own.
rows = input("rows")
result = variable("result", rows.dtype, rows.shape)
first = constant(0, "uint32")
copies = compute_set("copies")
for row in range(rows.shape[0]):
    tile = row % target.tiles
    map_to(result[row], tile)
    copies.add("DynamicSlice1D", tile, offset = first, base_t = rows[row], sub_t = result[row],
               num_base_elements = 1, num_sub_elements = 1, region_size = rows.shape[1])
execute(copies)
output("result", result)
