# Message passing on a batch of small graphs, as a network for molecules does it.
#
#     ipusim run examples/message_passing.star --set rounds=8

graphs = param("graphs", 16)
nodes = param("nodes", 48)
edges = param("edges", 200)
width = param("width", 64)

state = input("state", "float32", [graphs, nodes, width], default = random())
weights = input("weights", "float32", [width, width], default = random(-0.1, 0.1))

# An index equal to `nodes` is out of range, so it is skipped. That is how a graph with fewer edges is padded.
senders = input("senders", "int32", [graphs, edges], default = random(0, nodes))
receivers = input("receivers", "int32", [graphs, edges], default = random(0, nodes + 1))

sizes = f"float {graphs} {nodes} {width} {edges}"

def pass_messages():
    sent = grouped_gather_scatter("v0 gather " + sizes, state, senders)
    messages = relu(matmul(sent.reshape([graphs * edges, width]), weights)).reshape(sent.shape)
    received = grouped_gather_scatter("v0 scatter " + sizes, messages, receivers)
    copy(tanh(state + received), state)

repeat(param("rounds", 3), pass_messages)
output("state", state)
