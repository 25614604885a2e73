output("result", matmul(input("a"), input("b")))
