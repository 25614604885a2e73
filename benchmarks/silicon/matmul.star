# [m, k] times [k, n]. The product lays out its own operands, as PopLibs did on the chip.
dtype = param("dtype", "float16")
k = param("k", 1024)
a = input("a", dtype, [param("m", 1024), k], default = 0)
b = input("b", dtype, [k, param("n", 64)], default = 0)
output("product", matmul(a, b, partials = dtype, planner = param("planner", "poplibs")))
