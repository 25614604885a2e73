q, s = input("q"), input("s")
output("result", sparse_grad_w(sparse_input("r", q.dtype, q.shape[1]), q, s))
