"""Starlark programs and ONNX models."""

from collections.abc import Mapping
from typing import Any

from . import _native, _settings
from ._engine import Engine, Progress, Result, Sinks
from ._types import Target, Text


def compile(
    path: Text,
    inputs: Mapping[str, Any] | None = None,
    *,
    target: Target = "mk2",
    tiles: int | None = None,
    ipus: int | None = None,
    set: Mapping[str, object] | None = None,
    random_inputs: int | None = None,
    half: bool = False,
    sanitize: bool = False,
    profile: bool = True,
    threads: int | None = None,
    max_supersteps: int | None = None,
    seed: int = 0,
    timing_only: bool = False,
) -> Engine:
    """Builds and compiles a `.star` program, an `.onnx` model or `example:NAME`, to be run many times.

    `inputs` gives the types and shapes that the file leaves open, and a run uses it unless it brings its own. `set`
    holds parameters, or a model's symbolic dimensions. `random_inputs` seeds a model's inputs that have no data, and
    `half` runs it in float16. The other options are those of `Graph` and `Graph.compile`.
    """
    setup = _settings.setup(target, tiles, ipus, set, inputs)
    options = _settings.options(sanitize, profile, threads, max_supersteps, seed, timing_only)
    return Engine(
        _native.Engine.open(path, setup, _settings.count("random_inputs", random_inputs), bool(half), options)
    )


def run(
    path: Text,
    inputs: Mapping[str, Any] | None = None,
    *,
    target: Target = "mk2",
    tiles: int | None = None,
    ipus: int | None = None,
    set: Mapping[str, object] | None = None,
    random_inputs: int | None = None,
    half: bool = False,
    sanitize: bool = False,
    profile: bool = True,
    threads: int | None = None,
    max_supersteps: int | None = None,
    seed: int = 0,
    timing_only: bool = False,
    sinks: Sinks | None = None,
    progress: Progress = None,
) -> Result:
    """Runs a `.star` program, an `.onnx` model or `example:NAME` once: `compile`, and then `Engine.run`."""
    engine = compile(
        path,
        inputs,
        target=target,
        tiles=tiles,
        ipus=ipus,
        set=set,
        random_inputs=random_inputs,
        half=half,
        sanitize=sanitize,
        profile=profile,
        threads=threads,
        max_supersteps=max_supersteps,
        seed=seed,
        timing_only=timing_only,
    )
    return engine.run(sinks=sinks, progress=progress)
