# Two small supersteps on every tile, many times over.
total, step = input("total"), input("step")
for tile in range(target.tiles):
    map_to(total[tile], tile)
    map_to(step[tile], tile)
repeat(param("rounds", 5000), lambda: copy(total + step, total))
output("result", total)
