"""Python's arguments, in the form that the native module takes."""

import json
import operator
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._errors import diagnostic
from ._types import Target


class Setup(NamedTuple):
    """What a program is built for. Values are text, as on the command line."""

    base: str
    overrides: list[tuple[str, str]]
    parameters: list[tuple[str, str]]
    inputs: dict[str, Any]


class Options(NamedTuple):
    """How it is run."""

    sanitize: bool
    profile: bool
    threads: int | None
    max_supersteps: int | None
    seed: int
    timing_only: bool


def setup(
    target: Target,
    tiles: int | None,
    ipus: int | None,
    parameters: Mapping[str, object] | None,
    inputs: Mapping[str, Any] | None,
) -> Setup:
    fields: dict[str, Any] = dict(target) if isinstance(target, Mapping) else {"base": target}
    base = fields.pop("base", "mk2")
    if not isinstance(base, str | os.PathLike):
        raise diagnostic("type-mismatch", f"a target is a preset's name, a file or a dict, not {base!r}")
    sizes = [(name, count) for name, count in [("tiles", tiles), ("ipus", ipus)] if count is not None]
    return Setup(
        os.fspath(base),
        [(str(name), _text(value)) for name, value in [*fields.items(), *sizes]],
        [(name, _text(value)) for name, value in by_name("set", parameters).items()],
        by_name("inputs", inputs),
    )


def options(
    sanitize: bool, profile: bool, threads: int | None, max_supersteps: int | None, seed: int, timing_only: bool
) -> Options:
    counts = count("threads", threads), count("max_supersteps", max_supersteps)
    return Options(bool(sanitize), bool(profile), *counts, whole("seed", seed), bool(timing_only))


def by_name(what: str, values: Mapping[str, Any] | None) -> dict[str, Any]:
    if values is not None and not isinstance(values, Mapping):
        raise diagnostic("type-mismatch", f"`{what}` takes a dict by name, not a `{type(values).__name__}`")
    return {str(name): value for name, value in ({} if values is None else values).items()}


def count(what: str, value: int | None) -> int | None:
    return None if value is None else whole(what, value)


def whole(what: str, value: int) -> int:
    if not (hasattr(value, "__index__") and 0 <= operator.index(value) < 2**64):
        raise diagnostic("invalid-argument", f"`{what}` takes a whole number, 0 or more, not {value!r}")
    return value


def _text(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    return json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other))
