"""Runs the node tests that come with the `onnx` package, and prints the table in docs/onnx.md.

A test passes if every output has the expected shape, type and values. It is refused if ipusim stops with a diagnostic,
or if no `.npy` file can hold its data. Anything else is wrong, and makes this script fail.
"""

import argparse
import re
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

# Errors are allowed a test's own tolerance, and this many rounding errors of the largest finite result, in the type
# that tiles compute in. The tests' own often allow a sum in only one order, or in `float64`.
ROUNDINGS = 4
# These hold one draw of NumPy's, which the standard does not ask of anyone else.
DRAWS = re.compile(r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?")


class Outcome(NamedTuple):
    verdict: Literal["passed", "random", "refused", "wrong"]
    reason: str = ""


def as_array(value: Any) -> NDArray[Any] | None:
    """The value as a `.npy` file of numbers holds it, if one can."""
    if isinstance(value, TensorProto):
        value = numpy_helper.to_array(value)
    is_tensor = isinstance(value, np.ndarray | np.generic)
    if is_tensor and value.dtype.name.endswith("fnuz"):
        return np.asarray(value).view("V1")
    return np.asarray(value) if is_tensor and value.dtype.isbuiltin == 1 and value.dtype.kind in "biuf" else None


def difference(found: NDArray[Any], wanted: NDArray[Any], rtol: float, atol: float) -> str | None:
    dtype = np.dtype("float32") if wanted.dtype == "float64" else wanted.dtype
    if (found.dtype, found.shape) != (dtype, wanted.shape):
        return f"{found.dtype}{found.shape}, but should be {dtype}{wanted.shape}"
    if dtype.kind == "f":
        largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        atol += ROUNDINGS * float(np.finfo(dtype).eps) * largest
        agree = np.isclose(found.astype(float), wanted.astype(float), rtol=rtol, atol=atol, equal_nan=True)
    else:
        agree = found == wanted
    return None if agree.all() else f"{found[~agree][:4]}, but should be {wanted[~agree][:4]}"


def run(case: Any, flags: list[str], binary: Path, folder: Path) -> Outcome:
    graph = case.model.graph
    inputs, outputs = ([as_array(value) for value in side] for side in case.data_sets[0])
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    command = [str(binary), "run", "model.onnx", "-o", "out", *flags]
    for number, (info, array) in enumerate(zip(graph.input, inputs)):
        if array is None:
            return Outcome("refused", "no .npy file holds its data")
        np.save(folder / f"{number}.npy", array)
        command += ["-i", f"{info.name}={number}.npy"]

    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        diagnostic = re.match(r"error\[.*", done.stderr)
        return (
            Outcome("refused", diagnostic[0]) if diagnostic and done.returncode == 1 else Outcome("wrong", done.stderr)
        )
    if DRAWS.fullmatch(case.name):
        return Outcome("random")
    for info, wanted in zip(graph.output, outputs):
        if wanted is None:
            return Outcome("wrong", f"it ran, though no .npy file holds {info.name}")
        if fault := difference(np.load(folder / f"out/{info.name}.npy"), wanted, case.rtol, case.atol):
            return Outcome("wrong", f"{info.name} is {fault}")
    return Outcome("passed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/ipusim")
    parser.add_argument("-k", metavar="PATTERN", default="", help="run only the tests whose names have this")
    parser.add_argument("--refusals", action="store_true", help="print each refusal too")
    parser.add_argument("flags", nargs="*", help="for `ipusim run`, after `--`")
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if re.search(options.k, case.name)]

    verdicts: Counter[str] = Counter()
    for case in cases:
        with TemporaryDirectory() as folder:
            verdict, reason = run(case, options.flags, options.binary.resolve(), Path(folder))
        verdicts[verdict] += 1
        if verdict == "wrong" or (verdict == "refused" and options.refusals):
            print(f"{verdict}: {case.name}: {reason}", flush=True)
    print("| Tests | Passed | Random | Refused | Wrong |\n|---|---|---|---|---|")
    counts = [len(cases), *(verdicts[verdict] for verdict in ("passed", "random", "refused", "wrong"))]
    print("|", " | ".join(f"{count:,}" for count in counts), "|")
    sys.exit(verdicts["wrong"] > 0)


if __name__ == "__main__":
    main()
