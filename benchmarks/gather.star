output("result", multi_slice(input("table"), input("indices")))
