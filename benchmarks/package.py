"""Prints the tables of docs/performance.md for Python. Install the package with `pip install .`, and `cargo build --release` first."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import ipusim as ipu
import numpy as np

from measure import Track, fastest
from workloads import HERE, RACES, Workload, minilm, resnet50, training

IMPORT = "import time; start = time.perf_counter(); import ipusim; print(time.perf_counter() - start)"


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds) * 1e3:.2f} ms, at worst {max(seconds) * 1e3:.2f} ms"


def imports() -> list[float]:
    return [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(20)]


def second_runs() -> list[float]:
    with ipu.Graph() as graph:
        ipu.output("y", ipu.relu(ipu.input("x", "float32", [8, 64]) @ ipu.constant(np.ones((64, 10)))))
    engine = graph.compile()
    inputs = {"x": np.ones((8, 64), "float32")}
    seconds = []
    for _ in range(1001):
        start = time.perf_counter()
        engine.run(inputs)
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


def race(name: str, track: Track) -> None:
    """The command starts and ends with files, and the package with arrays."""
    workload = track.workload
    parameters = dict(flag.split("=") for flag in workload.flags if flag != "--set")
    ours, command = fastest(lambda: ipu.run(workload.program, workload.inputs, set=parameters), track.simulate)
    print(f"| {name} | {ours:.3f} s | {command:.3f} s | {ours / command:.2f}× |", flush=True)


def later_run(name: str, workload: Workload) -> None:
    """Both sides have the model loaded, and have run it before."""
    engine = ipu.compile(workload.program, workload.inputs)
    engine.run()
    infer = workload.loaded or workload.native
    # onnxruntime's threads spin for a while after a run, so the two do not take turns.
    (ours,), (theirs,) = fastest(engine.run), fastest(lambda: infer(workload.inputs))
    print(f"| {name} | {ours:.3f} s | {theirs:.3f} s | {ours / theirs:.1f}× |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the workloads to measure (default: all)")
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/ipusim")
    options = parser.parse_args()
    print(f"`import ipusim`: {spread(imports())}\nA later run of a small engine: {spread(second_runs())}\n")
    print("| Workload | `ipu.run` | `ipusim run` | Ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for label, make in RACES.items():
            if not options.only or make.__name__ in options.only:
                race(label, Track(options.binary.resolve(), Path(scratch, make.__name__), make()))
    print("\n| Workload | A later run | Native, alone | Ratio |\n|---|---|---|---|")
    for label, make in RACES.items():
        if make in (training, minilm, resnet50) and (not options.only or make.__name__ in options.only):
            later_run(label, make())


if __name__ == "__main__":
    main()
