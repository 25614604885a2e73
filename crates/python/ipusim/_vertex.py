"""One vertex with no graph, for a codelet's unit tests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._building import invoke
from ._engine import Outputs
from ._errors import diagnostic
from ._graph import Graph
from ._settings import by_name, whole
from ._types import Target, Text

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class Output(NamedTuple):
    """Room for an output field of `run_vertex`. The vertex must write all of it."""

    dtype: DTypeLike
    shape: Sequence[int] | int = ()


class VertexRun(Outputs):
    """What each output and in-out field holds after a vertex has run."""

    def __init__(self, fields: dict[str, Any], cycles: int, worker_cycles: list[int]) -> None:
        super().__init__(fields)
        self.cycles = cycles
        """The vertex's tile cycles, without those that the tile spends to launch it."""
        self.worker_cycles = worker_cycles
        """The cycles until each worker is done. Only a multi-worker vertex has more than one."""

    def __repr__(self) -> str:
        return f"<vertex run of {self.cycles:,} cycles, with {dict(self)}>"


def run_vertex(
    codelet: str,
    fields: Mapping[str, Any],
    sources: Iterable[Text] | Text = (),
    *,
    include: Iterable[Text] | Text = (),
    define: Iterable[str] | str = (),
    target: Target = "mk2",
    every_alignment: bool = False,
    stochastic_rounding: bool = False,
    overflow: str = "inf",
    trap: bool = False,
    seed: int = 0,
) -> VertexRun:
    """Runs one vertex under the sanitizer, with guards around each field.

    `codelet` is one of the library's, or of the C++ and assembly files in `sources`. `fields` holds an array for each
    input and in-out, an `Output` for each output, a list of those for a list, and a number or a name for state. With
    `every_alignment`, each field is also tried at each alignment that the codelet allows it, and all runs must agree.
    The float controls are as for `floating_point`, and `seed` seeds the workers' generators.
    """
    include, define = _listed(include), _listed(define)
    with Graph(target) as graph:
        for source in _listed(sources):
            invoke("add_codelets", source, include=include, define=define)
    given = by_name("fields", fields)
    rooms = {name: _room(value) for name, value in given.items() if _is_room(value)}
    floats = bool(stochastic_rounding), str(overflow), bool(trap), whole("seed", seed)
    run = _native.run_vertex(graph._builder, codelet, given | rooms, list(rooms), bool(every_alignment), floats)
    return VertexRun(*run)


def _listed(names: Any) -> list[Any]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _is_room(value: Any) -> bool:
    return isinstance(value, Output) or (
        isinstance(value, list | tuple) and any(isinstance(it, Output) for it in value)
    )


def _room(value: Any) -> Any:
    import numpy

    if not isinstance(value, Output):
        return [_room(item) if isinstance(item, Output) else item for item in value]
    try:
        return numpy.zeros(value.shape, value.dtype)
    except (TypeError, ValueError, MemoryError) as cause:
        raise diagnostic("invalid-argument", f"{value} describes no array: {cause}") from cause
