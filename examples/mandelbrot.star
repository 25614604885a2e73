# A C++ codelet whose cost depends on its data: one row of the Mandelbrot set on each tile.
# Rows through the middle of the set take far longer, so the other tiles wait in sync.
#
#     ipusim run examples/mandelbrot.star

add_codelets("mandelbrot.cpp")

rows, columns = target.tiles, param("columns", 96)
steps = variable("steps", "uint32", [rows, columns])

escape = compute_set("escape")
for row in range(rows):
    map_to(steps[row], row)
    escape.add("EscapeRow<100>", row, steps = steps[row], left = -2.0, right = 1.0, imaginary = 3 * row / rows - 1.5)
execute(escape)
output("steps", steps)
