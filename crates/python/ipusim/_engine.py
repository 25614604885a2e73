"""Running a compiled program."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import cached_property
from typing import Any, TypeVar

from . import _native
from ._errors import diagnostic
from ._profile import Profile
from ._progress import ProgressLine, is_watched
from ._settings import by_name

_T = TypeVar("_T")
Progress = bool | Callable[[int, int | None], object] | None
Sinks = Mapping[str, Callable[[Any], object]]

# The engines whose runs this thread is serving. Another thread can wait its turn, but this one would wait for itself.
_RUNNING: ContextVar[tuple[object, ...]] = ContextVar("running engines", default=())


class Outputs(Mapping[str, Any]):
    """Values by name."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise KeyError(f"there is no output {name!r}; there are {list(self._values)}")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class Result(Outputs):
    """One run: its outputs by name, as NumPy arrays or SciPy sparse arrays. Later runs do not change it."""

    def __init__(self, outputs: dict[str, Any], summary: str, profile: Profile) -> None:
        super().__init__(outputs)
        self._summary = summary
        self.profile = profile

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `ipusim run --json` prints."""
        return dict(json.loads(self._summary))

    @property
    def cycles(self) -> int:
        """The cycles on the device, without those of host streams."""
        return int(self.summary["cycles"]["total"] - self.summary["cycles"]["host"])

    @property
    def device_seconds(self) -> float:
        """The time that `cycles` take on the chip."""
        return float(self.cycles / (self.summary["target"]["clock_ghz"] * 1e9))

    def __repr__(self) -> str:
        return f"<result of {self.cycles:,} cycles, with outputs {list(self)}>"


class Engine:
    """A program on simulated tiles. It runs any number of times, and its variables keep their values in between."""

    def __init__(self, native: _native.Engine) -> None:
        self._native = native

    @property
    def summary(self) -> dict[str, Any]:
        """What `ipusim check --json` prints: the target, and the memory that the program takes."""
        return dict(json.loads(self._native.summary))

    def __repr__(self) -> str:
        target = self.summary["target"]
        return f"<engine for {target['name']}, {target['tiles']} tiles>"

    def write(self, name: str, data: Any) -> None:
        """Sets what the input `name` gets in each run that brings nothing for it."""
        self._in_turn(self._native.hold, {name: data})

    def run(
        self, inputs: Mapping[str, Any] | None = None, *, sinks: Sinks | None = None, progress: Progress = None
    ) -> Result:
        """Runs the program once.

        `inputs` holds an array for each input, a SciPy matrix for a sparse one, and for a stream an array or any
        iterable of items. A stream that has a function in `sinks` gives that each item, and is not in the result.
        A long run shows its progress at a terminal or in a notebook. `progress` turns that on or off, or is a function
        of the supersteps done and expected.
        """
        given = by_name("inputs", inputs), by_name("sinks", sinks)
        for name, sink in given[1].items():
            if not callable(sink):
                message = f"the sink of `{name}` must be a function, not a `{type(sink).__name__}`"
                raise diagnostic("type-mismatch", message, "to gather the items in a list, give its `append`")
        with ProgressLine() as line:
            shown = is_watched() if progress is None else progress
            report = progress if callable(progress) else line if shown else None
            outputs, summary, profile = self._in_turn(self._native.run, *given, report)
        return Result(outputs, summary, Profile(profile))

    def _in_turn(self, method: Callable[..., _T], *arguments: Any) -> _T:
        if self in _RUNNING.get():
            raise diagnostic("program", "the engine is in the middle of a run, whose stream has called it")
        token = _RUNNING.set((*_RUNNING.get(), self))
        try:
            return method(*arguments)
        finally:
            _RUNNING.reset(token)
