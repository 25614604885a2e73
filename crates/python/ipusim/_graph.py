"""A program under construction."""

import json
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from . import _native, _settings
from ._building import CLASSES, OPEN, check_loops_ended
from ._engine import Engine
from ._types import Target


class Graph:
    """A program for an IPU. Calls inside its `with` block build on it, and it can be entered again.

    `target` is a preset, a target file, or a dict of what such a file holds. `tiles` is for each of the `ipus`.
    `inputs` holds data by name, which gives `input` and `sparse_input` what they leave out, and which a run uses
    unless it brings its own. `set` holds values for `param`.
    """

    def __init__(
        self,
        target: Target = "mk2",
        tiles: int | None = None,
        ipus: int | None = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        set: Mapping[str, object] | None = None,
    ) -> None:
        self._builder = _native.Builder(_settings.setup(target, tiles, ipus, set, inputs), CLASSES)

    @property
    def target(self) -> SimpleNamespace:
        """Every parameter of the machine, and `tiles` over all its chips."""
        return SimpleNamespace(**json.loads(self._builder.target))

    def compile(
        self,
        sanitize: bool = False,
        *,
        profile: bool = True,
        threads: int | None = None,
        max_supersteps: int | None = None,
        seed: int = 0,
        timing_only: bool = False,
    ) -> Engine:
        """Compiles what has been built so far, and loads it onto tiles of its own.

        `sanitize` adds the checks that cost time. `threads` is one for each core unless it is given. A run that takes
        more than `max_supersteps` is stopped. `seed` seeds every worker's generator. With `timing_only`, runs skip the
        arithmetic that no cycle depends on, and have no outputs.
        """
        check_loops_ended(self._builder)
        options = _settings.options(sanitize, profile, threads, max_supersteps, seed, timing_only)
        return Engine(self._builder.compile(options))

    def __enter__(self) -> "Graph":  # noqa: PYI034 (`Self` is newer than Python 3.10)
        OPEN.set((*OPEN.get(), self._builder))
        return self

    def __exit__(self, *exception: object) -> None:
        OPEN.set(OPEN.get()[:-1])

    def __repr__(self) -> str:
        return f"<graph for {self.target.name}, {self.target.tiles} tiles>"
