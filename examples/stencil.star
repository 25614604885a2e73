# Heat spreads over a plate whose rows are shared among tiles. Each step needs a halo from both neighbours.
#
#     ipusim run examples/stencil.star --set steps=100
#
# No line sends the halos. A vertex is connected to rows that lie on other tiles, and the compiler exchanges them.

strips = min(param("strips", 256), target.tiles)
height = param("height", 4)  # rows in a strip
width = param("width", 64)
rate = 0.2

# A border of one cell surrounds the plate, and keeps its temperature.
plate = input("plate", "float32", [strips * height + 2, width + 2], default = random(0, 100))
change = variable("change", "float32", [strips, height, width])
map_to(plate[0], 0)
map_to(plate[-1], strips - 1)
for tile in range(strips):
    map_to(plate[1 + tile * height:1 + (tile + 1) * height], tile)
    map_to(change[tile], tile)

def cells(tile, down = 0, right = 0):
    top = 1 + tile * height + down
    return plate[top:top + height].slice(1 + right, 1 + right + width, 1)

def on_each_strip(name, codelet, fields):
    vertices = compute_set(name)
    for tile in range(strips):
        vertices.add(codelet, tile, **fields(tile))
    execute(vertices)

def step():
    on_each_strip("halos", "Binary", lambda tile: dict(
        a = cells(tile, down = -1), b = cells(tile, down = 1), out = change[tile], op = "add"))
    for name, right, weight in [("left", -1, 1), ("right", 1, 1), ("centre", 0, -4)]:
        on_each_strip(name, "ScaledAdd", lambda tile: dict(
            a = change[tile], b = cells(tile, right = right), scale = weight))
    on_each_strip("advance", "ScaledAdd", lambda tile: dict(a = cells(tile), b = change[tile], scale = rate))

repeat(param("steps", 10), step)
output("plate", plate)
