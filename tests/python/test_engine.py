"""Inputs, streams, faults and interruptions."""

import itertools
import multiprocessing
import pickle
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import ipusim as ipu
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import here, refused


def identity(dtype: str, shape: list[int]) -> ipu.Engine:
    with ipu.Graph(tiles=4) as graph:
        ipu.output("y", ipu.input("x", dtype, shape))
    return graph.compile()


def doubling(times: int) -> ipu.Engine:
    with ipu.Graph(tiles=4) as graph, ipu.repeat(times):
        ipu.write_stream("y", ipu.read_stream("x", "int32", [2]) * 2)
    return graph.compile()


def endless() -> ipu.Engine:
    """It loops for as long as its input is true."""
    with ipu.Graph(tiles=4) as graph:
        go = ipu.input("go", "bool", [])
        ipu.repeat_while(go, lambda: ipu.copy(go | go, go))
        ipu.output("go", go)
    return graph.compile(max_supersteps=2**62)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint32", "int16", "uint16", "int8", "uint8", "bool"])
def test_arrays_of_any_layout(dtype: str) -> None:
    engine = identity(dtype, [3, 4])
    array = (np.arange(48).reshape(6, 8) % 5).astype(dtype)
    block = array[:3, :4].copy()
    misaligned = np.frombuffer(b"\0" + block.tobytes(), dtype, offset=1).reshape(3, 4)
    swapped = block.astype(block.dtype.newbyteorder())
    for x in block, array[::-2, 1::2], array[:4, :3].T, np.broadcast_to(block[0], (3, 4)), misaligned, swapped:
        y = engine.run({"x": x})["y"]
        assert_array_equal(y, x)
        assert y.dtype == dtype and y.flags.writeable and y.flags.owndata
    assert_array_equal(engine.run({"x": block.tolist()})["y"], block)


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ({}, "unconnected", "no data"),
        ({"xx": [1, 2]}, "unknown-name", "did you mean `x`"),
        ({"x": [1, 2, 3]}, "shape-mismatch", "[3]"),
        ({"x": [[1], 2]}, "shape-mismatch", "ragged"),
        ({"x": [1, 2**40]}, "type-mismatch", "does not fit"),
        ({"x": np.array([1, 2], np.float32)}, "type-mismatch", "astype"),
        ({"x": [1j, 2]}, "type-mismatch", "complex128"),
        ({"x": None}, "type-mismatch", "input `x`"),
        ({"x": iter([1, 2])}, "type-mismatch", "read_stream"),
        ({"x": sparse.eye(2)}, "type-mismatch", "sparse"),
        ([1, 2], "type-mismatch", "dict"),
    ],
)
def test_bad_inputs_are_refused_and_leave_the_engine_sound(inputs: Any, code: str, words: str) -> None:
    engine = identity("int32", [2])
    engine.run({"x": [1, 2]})
    with refused(code, words):
        engine.run(inputs)
    assert engine.run({"x": [3, 4]})["y"].tolist() == [3, 4]


def test_variables_and_written_inputs_last_but_a_run_s_own_do_not() -> None:
    with ipu.Graph(tiles=4) as graph:
        total = ipu.variable("total", "int32", [])
        ipu.map_to(total, 0)
        total += ipu.input("step", default=1)
        ipu.output("total", total)
    engine = graph.compile()
    results = [engine.run(), engine.run({"step": 10}), engine.run()]
    engine.write("step", 100)
    results += [engine.run(), engine.run(), graph.compile().run()]
    assert [result["total"] for result in results] == [1, 11, 12, 112, 212, 1]
    with refused("uninitialized", "total"):
        graph.compile(sanitize=True).run()


def test_streams_take_only_what_they_need_on_the_caller_s_thread() -> None:
    def pairs() -> Iterator[list[int]]:
        for number in itertools.count():
            assert threading.current_thread() is threading.main_thread()
            yield [number, -number]

    engine, items = doubling(2), pairs()
    assert engine.run({"x": items})["y"].tolist() == [[0, 0], [2, -2]]
    taken: list[Any] = []
    assert "y" not in engine.run({"x": items}, sinks={"y": taken.append})
    assert np.array(taken).tolist() == [[4, -4], [6, -6]]
    assert engine.run({"x": np.ones((5, 2), "int8")})["y"].tolist() == [[2, 2], [2, 2]]
    assert doubling(0).run({"x": []})["y"].shape == (0, 2)


def test_a_stream_takes_whatever_python_iterates_over() -> None:
    class Pairs:
        def __getitem__(self, number: int) -> list[int]:
            return [number, -number]

    assert doubling(2).run({"x": Pairs()})["y"].tolist() == [[0, 0], [2, -2]]


def test_streams_that_go_wrong() -> None:
    engine = doubling(3)
    with refused("end-of-stream", "`x`"):
        engine.run({"x": iter([[1, 2]])})
    with refused("shape-mismatch", "input `x`"):
        engine.run({"x": iter([[1, 2], [1]])})
    with refused("shape-mismatch", "first axis"):
        engine.run({"x": np.array([1, 2], np.int32)})
    with refused("unknown-name", "did you mean `y`"):
        engine.run({"x": []}, sinks={"yy": print})
    with refused("type-mismatch", "must be a function"):
        engine.run({"x": []}, sinks={"y": []})  # type: ignore[dict-item]
    with pytest.raises(ZeroDivisionError):
        engine.run({"x": ([1 // n, 0] for n in [1, 0])})
    with refused("program", "middle of a run"):
        engine.run({"x": (engine.run() for _ in [0])})
    assert len(engine.run({"x": itertools.repeat([1, 2])})["y"]) == 3


def test_static_blocks_take_new_values() -> None:
    first = sparse.csr_array(np.kron(np.eye(4)[::-1], np.arange(16).reshape(4, 4)))
    s = np.arange(64, dtype="float32").reshape(16, 4)
    with ipu.Graph(tiles=8) as graph:
        r = ipu.sparse_input("r", np.float32, 4, default=first, block=4, static=True)
        ipu.output("q", ipu.sparse_matmul(r, ipu.constant(s)))
    engine = graph.compile()
    for matrix in [first, -2 * first]:
        assert_array_equal(engine.run({"r": matrix})["q"], matrix @ s)


def test_a_sparse_input_takes_new_patterns() -> None:
    generator = np.random.default_rng(0)
    first, second = (sparse.csr_array(generator.random((32, 24)) * (generator.random((32, 24)) < 0.1)) for _ in "12")
    s = generator.random((24, 4), dtype="float32")
    with ipu.Graph(tiles=8) as graph:
        r = ipu.sparse_input("r", np.float32, 4, max_density=0.3, default=first)
        ipu.output("q", ipu.sparse_matmul(r, ipu.constant(s)))
        ipu.output("r", r)
    engine = graph.compile()
    for inputs, matrix in [({}, first), ({"r": sparse.csc_matrix(second)}, second), ({}, first)]:
        result = engine.run(inputs)
        assert_allclose(result["q"], matrix @ s, rtol=1e-5)
        assert_array_equal(result["r"].toarray(), matrix.toarray().astype("float32"))


def test_a_fault_names_its_line_and_has_a_profile() -> None:
    with ipu.Graph(tiles=4) as graph:
        place, y = here(), 1 // ipu.input("x", "int32", [])
        ipu.output("y", y)
    with refused("fault", place) as raised:
        graph.compile().run({"x": 0})
    assert "zero" in raised.value.profile.report()
    assert str(pickle.loads(pickle.dumps(raised.value)).profile) == str(raised.value.profile)


def test_a_program_that_does_not_fit_has_a_profile() -> None:
    with ipu.Graph(tiles=1) as graph:
        ipu.output("y", ipu.input("large", "float32", [1_000_000]))
    with refused("out-of-memory") as raised:
        graph.compile()
    assert raised.value.profile.tables["variables"]["bytes"] == [4_000_000]


def test_ctrl_c_stops_a_run_and_leaves_the_engine_sound() -> None:
    # A shell's background job starts with the signal ignored, and this run would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    engine = endless()
    running = threading.Event()

    def interrupt() -> None:
        # This thread gets to run only if the GIL is free.
        running.wait()
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        engine.run({"go": True}, progress=lambda done, expected: running.set() if done else None)
    assert not engine.run({"go": False})["go"]


def test_a_long_run_draws_its_progress_and_wipes_it(capsys: pytest.CaptureFixture[str]) -> None:
    shown: list[str] = []

    def until_shown() -> Iterator[list[int]]:
        while "supersteps" not in "".join(shown):
            shown.append(capsys.readouterr().err)
            yield [0, 0]

    with refused("end-of-stream"):
        doubling(10**6).run({"x": until_shown()}, progress=True)
    assert "of 1,000,000 supersteps" in "".join(shown)
    assert capsys.readouterr().err.endswith("  \r")


def test_printed_tensors_go_to_python_s_stderr(capsys: pytest.CaptureFixture[str]) -> None:
    with ipu.Graph(tiles=4) as graph:
        ipu.print_tensor("pair", ipu.constant([1, 2]))
    graph.compile().run()
    assert capsys.readouterr().err == "pair: [1, 2]\n"


def test_results_come_back_from_other_processes() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        far, bare = (pool.submit(ipu.run, "example:one_vertex", tiles=8, profile=on).result() for on in (True, False))
    near = ipu.run("example:one_vertex", tiles=8)
    np.testing.assert_equal(dict(far), dict(near))
    assert far.cycles == bare.cycles == near.cycles
    assert far.profile.tables == pickle.loads(pickle.dumps(far)).profile.tables == near.profile.tables
    with refused("invalid-argument", "profile=True"):
        bare.profile.report()


def test_an_engine_describes_itself() -> None:
    assert repr(identity("int32", [])) == "<engine for mk2, 4 tiles>"


def test_threads_share_an_engine_in_turn() -> None:
    engine = identity("int32", [])
    with ThreadPoolExecutor(4) as pool:
        assert [result["y"] for result in pool.map(engine.run, [{"x": n} for n in range(40)])] == list(range(40))
