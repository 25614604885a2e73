# Every tile copies a window of rows out of its own table, at an offset that is data.
#
# This is the lowest level of a program: variables mapped by hand, and one vertex on each tile.
#
#     ipusim run examples/dynamic_slice.star --set rows=16

rows = param("rows", 4)
table_rows = param("table_rows", 64)
width = 8

tables = input("tables", "float32", [target.tiles, table_rows, width], default = random())
offset = input("offset", "uint32", [], default = 5)
windows = variable("windows", "float32", [target.tiles, rows, width])

slicing = compute_set("slicing")
for tile in range(target.tiles):
    map_to(tables[tile], tile)
    map_to(windows[tile], tile)

    # `offset` lives on one tile. The compiler broadcasts it to all that read it.
    slicing.add("DynamicSlice1D", tile, offset = offset, base_t = tables[tile], sub_t = windows[tile],
                num_base_elements = table_rows, num_sub_elements = rows, region_size = width)

execute(slicing)
output("windows", windows)
