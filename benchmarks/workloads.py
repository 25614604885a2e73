"""The benchmark workloads: a program, its inputs, and native code that computes the same answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

HERE = Path(__file__).parent
SCRATCH = TemporaryDirectory()
TILES = 1472
generator = np.random.default_rng(1472)

# Dense arrays and sparse matrices, by input name.
Inputs = dict[str, Any]
Native = Callable[[Inputs], Any]


@dataclass
class Workload:
    program: Path
    inputs: Inputs
    native: Native
    output: str = "result"
    flags: list[str] = field(default_factory=list)
    # The same as `native`, if that loads a model first, with the model already loaded.
    loaded: Native | None = None


def floats(*shape: int) -> Any:
    return generator.standard_normal(shape, dtype=np.float32)


def gradw() -> Workload:
    pattern = sparse.random_array((4096, 4096), density=1 / 64, rng=generator)

    def native(data: Inputs) -> Any:
        at = data["r"].row, data["r"].col
        return sparse.coo_array(((data["q"] @ data["s"].T)[at], at), pattern.shape)

    return Workload(HERE / "gradw.star", {"r": pattern, "q": floats(4096, 256), "s": floats(4096, 256)}, native)


def matmul() -> Workload:
    inputs = {name: floats(2048, 2048) for name in "ab"}
    return Workload(HERE / "matmul.star", inputs, lambda data: data["a"] @ data["b"])


def gather(lookups: int = 32_768) -> Workload:
    inputs = {"table": floats(4096, 512), "indices": generator.integers(4096, size=lookups, dtype=np.int32)}
    return Workload(HERE / "gather.star", inputs, lambda data: data["table"][data["indices"]])


def supersteps(rounds: int = 5000) -> Workload:
    def native(data: Inputs) -> Any:
        for _ in range(rounds):
            np.copyto(data["total"], data["total"] + data["step"])
        return data["total"]

    inputs = {"total": floats(TILES, 64), "step": floats(TILES, 64)}
    return Workload(HERE / "supersteps.star", inputs, native, flags=["--set", f"rounds={rounds}"])


def training() -> Workload:
    def native(data: Inputs) -> Any:
        x, first, second = data["x"], data["first"].copy(), data["second"].copy()
        for _ in range(1000):
            hidden = np.maximum(x @ first, 0)
            scores = hidden @ second
            odds = np.exp(scores - scores.max(1, keepdims=True))
            error = odds / odds.sum(1, keepdims=True) - data["labels"]
            hidden_grad = np.where(hidden > 0, error @ second.T, 0)
            second -= 0.001 * (hidden.T @ error)
            first -= 0.001 * (x.T @ hidden_grad)
        return first

    labels = np.eye(10, dtype=np.float32)[generator.integers(10, size=64)]
    inputs = {"x": floats(64, 784), "labels": labels, "first": floats(784, 128) / 28, "second": floats(128, 10) / 11}
    return Workload(HERE / "training.star", inputs, native)


def vertices(count: int) -> Workload:
    return Workload(HERE / "vertices.star", {"rows": floats(count, 8)}, lambda data: data["rows"])


def minilm() -> Workload:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession

    model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokens = generator.integers(30_000, size=(1, 128))
    inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
    session = InferenceSession(model)
    return Workload(
        model,
        inputs,
        native=lambda data: InferenceSession(model).run(None, data)[0],
        output="last_hidden_state",
        loaded=lambda data: session.run(None, data)[0],
    )


def resnet50() -> Workload:
    """The network that the onnx package ships without weights, given random ones."""
    import onnx
    from onnxruntime import InferenceSession

    network = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx")
    graph = network.graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for filler in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = constants[filler.input[0]]
        # Filters keep the size of their input, and variances are positive.
        weights = floats(*shape) / np.prod(shape[1:]) ** 0.5 if len(shape) > 1 else generator.uniform(0.5, 1, shape)
        graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), filler.output[0]))
        graph.node.remove(filler)
    for declared in [declared for declared in graph.input if declared.name in constants]:
        graph.input.remove(declared)
    read = {name for node in graph.node for name in node.input}
    for unread in [tensor for tensor in graph.initializer if tensor.name not in read]:
        graph.initializer.remove(unread)
    graph.node[0].input[0] = graph.input[0].name = "image"
    graph.node[-1].output[0] = graph.output[0].name = "result"
    network.ir_version = 7
    model = Path(SCRATCH.name) / "resnet50.onnx"
    onnx.save(network, model)
    session = InferenceSession(model)
    return Workload(
        model,
        {"image": floats(1, 3, 224, 224)},
        native=lambda data: InferenceSession(model).run(None, data)[0],
        loaded=lambda data: session.run(None, data)[0],
    )


RACES: dict[str, Callable[[], Workload]] = {
    "GradW: 262,144 entries of 4096², batch 256": gradw,
    "Matmul: 2048³, float": matmul,
    "Gather: 32,768 rows of 512": gather,
    "10,000 supersteps, 64 floats on each tile": supersteps,
    "Training: 1,000 steps of 784-128-10, batch 64": training,
    "all-MiniLM-L6-v2, 128 tokens": minilm,
    "ResNet-50, one image": resnet50,
}

# What grows, how to make the workload at a size, and the smaller size.
GROWTHS: list[tuple[str, Callable[[int], Workload], int]] = [
    ("elements", gather, 8192),
    ("vertices", vertices, 20_000),
    ("supersteps", supersteps, 2000),
]
