"""Calls, blocks, targets and the errors of building."""

import inspect
import pickle
import pydoc
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ipusim as ipu
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import evaluate, here, refused


def test_calls_have_signatures_and_help() -> None:
    assert str(inspect.signature(ipu.reduce)) == "(t, op, dims=None, *, planner='poplibs')"
    assert "matrix product" in str(ipu.matmul.__doc__)
    for name, call in vars(ipu).items():
        if inspect.isfunction(call):
            assert call.__name__ == name and call.__doc__ and inspect.signature(call)


def test_the_package_s_help_has_every_name() -> None:
    manual = pydoc.plain(pydoc.render_doc(ipu))
    for name, value in vars(ipu).items():
        if callable(value) and not name.startswith("_"):
            assert f"\n    {name}(" in manual or f"\n    class {name}(" in manual


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([[1, 2]], None, np.array([[1, 2]], np.int32)),
        (range(3), np.uint8, np.array([0, 1, 2], np.uint8)),
        (np.float16(2), None, np.float16(2)),
        (np.array([0.1, 0.2])[::-1], None, np.array([0.2, 0.1], np.float32)),
        (np.array([2**32 - 1]), "uint32", np.array([2**32 - 1], np.uint32)),
        # Through float32, this would round to a tie, and then down.
        (np.array([1 + 2**-11 + 2**-40]), "float16", np.array([1 + 2**-10], np.float16)),
        ([True, False], bool, np.array([True, False])),
    ],
)
def test_constants(values: Any, dtype: Any, expected: Any) -> None:
    assert_array_equal(evaluate(lambda: ipu.constant(values, dtype)), expected, strict=True)


def test_blocks_build_what_bodies_do() -> None:
    def run(with_blocks: bool) -> ipu.Result:
        with ipu.Graph(tiles=8, ipus=2) as graph:
            x = ipu.input("x", "float32", [64], default=1)

            def double() -> None:
                ipu.copy(x * 2, x)

            if with_blocks:
                with ipu.scope("outer"), ipu.on_ipu(1), ipu.repeat(3), ipu.scope("inner"):
                    double()
            else:
                ipu.scope("outer", lambda: ipu.on_ipu(1, lambda: ipu.repeat(3, lambda: ipu.scope("inner", double))))
            assert not any(ipu.tile_mapping(x)[:8])
            ipu.output("y", x + 1)
        return graph.compile().run()

    blocks, bodies = run(True), run(False)
    assert_array_equal(blocks["y"], np.full(64, 9))
    assert blocks.summary["cycles"] == bodies.summary["cycles"]
    assert set(blocks.profile.tables["steps"]["scope"]) == {"", "outer/inner"}


def test_an_exception_passes_through_bodies_and_blocks() -> None:
    with ipu.Graph(tiles=4) as graph:
        x = ipu.input("x", "int32", [], default=5)
        with pytest.raises(ZeroDivisionError), ipu.scope("block"):
            ipu.repeat(2, lambda: ipu.scope("body", lambda: 1 // 0))
        with refused("out-of-bounds", "no IPU 3"), ipu.on_ipu(3):
            pass
        ipu.output("y", x + 1)
    result = graph.compile().run()
    assert result["y"] == 6 and set(result.profile.tables["steps"]["scope"]) == {""}


def test_a_block_that_is_never_left_does_not_lose_the_graph() -> None:
    with ipu.Graph(tiles=4) as graph:
        ipu.scope("forgotten").__enter__()
        ipu.output("y", ipu.constant(3))
    assert graph.compile().run()["y"] == 3


def test_a_loop_is_not_silently_left_out() -> None:
    with ipu.Graph(tiles=4) as graph:
        with pytest.warns(RuntimeWarning, match="`repeat` does nothing"):
            ipu.repeat(3)
        with ipu.repeat(3):
            ipu.write_stream("y", ipu.constant(1))
            with refused("program", "still being built"):
                graph.compile()
    assert graph.compile().run()["y"].tolist() == [1, 1, 1]


def test_a_body_s_result_is_returned_as_it_is() -> None:
    ring: list[Any] = []
    ring.append(ring)
    with ipu.Graph(tiles=4):
        assert ipu.scope("s", lambda: ring) is ring
        with refused("shape-mismatch", "nest too deep"):
            ipu.constant(ring)
        with refused("program", "list[tensor]"):
            ipu.concat(ring)


def test_endless_bodies_end_in_an_exception() -> None:
    def dive() -> None:
        ipu.scope("s", dive)

    with ipu.Graph(tiles=4), refused("limit", "100 deep"):
        dive()


def test_targets_and_parameters(tmp_path: Path) -> None:
    file = tmp_path / "small.toml"
    file.write_text("base = 'bow'\ntiles = 16")
    assert ipu.Graph(file, ipus=2).target.tiles == 32
    target = ipu.Graph({"base": file, "exchange_bytes_per_cycle": np.int64(8)}).target
    assert (target.clock_ghz, target.exchange_bytes_per_cycle) == (1.85, 8)
    with refused("unknown-name", "did you mean `workers`"):
        ipu.Graph({"worker": 4})
    with refused("invalid-argument", "tiles"):
        ipu.Graph(tiles=-1)

    with ipu.Graph(set={"shape": (2, 3), "fast": True, "typo": 1}) as graph:
        assert [ipu.param("shape", [1]), ipu.param("fast", False), ipu.param("rate", 0.5)] == [[2, 3], True, 0.5]
    with refused("unknown-name", "typo"):
        graph.compile()


def test_errors_name_the_line_and_python_s_remedy() -> None:
    with ipu.Graph(tiles=4):
        x = ipu.input("x", "float32", [2, 3])
        with refused("shape-mismatch") as raised:
            _ = (place := here()), x @ x
        assert place in str(raised.value) and "x @ x" in str(raised.value)
        with refused("unconnected", '`inputs={"y": array}`'):
            ipu.input("y")
        with refused("type-mismatch", "float64"):
            ipu.input("z", np.float64, [1])
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, str(copy)) == (raised.value.code, str(raised.value))
    with refused("program", "with ipusim.Graph()"):
        ipu.constant(1)
    with ipu.Graph(), refused("invalid-argument", "another graph"):
        ipu.relu(x)


def test_each_thread_has_its_own_open_graph() -> None:
    together = threading.Barrier(2, timeout=60)

    def build(value: int) -> ipu.Graph:
        with ipu.Graph(tiles=4) as graph:
            together.wait()
            ipu.output("y", ipu.constant(value))
            together.wait()
        return graph

    with ThreadPoolExecutor(2) as pool:
        assert [graph.compile().run()["y"] for graph in pool.map(build, [1, 2])] == [1, 2]
