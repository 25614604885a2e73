# The sum of floats that lie evenly on all the tiles of a Mk1.
terms = input("terms", "float32", [1216, param("terms", 1216) // 1216], default = 0)
[map_to(terms[tile], tile) for tile in range(1216)]
output("sum", reduce(terms, "add", planner = param("planner", "poplibs")))
