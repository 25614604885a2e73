"""8-bit floats beside `ml_dtypes`, float controls and seeds."""

import ipusim as ipu
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import evaluate, refused

FORMATS = ["float8_e4m3fnuz", "float8_e5m2fnuz"]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("scale", [-32, -3, 0, 31])
def test_every_8_bit_float_widens_exactly(name: str, scale: int) -> None:
    every = np.arange(256, dtype="uint8").view(getattr(ml_dtypes, name))
    wide = evaluate(lambda x: ipu.cast(x.with_scale(scale), "float32"), every)
    assert_array_equal(wide, np.ldexp(every.astype("float32"), scale), strict=True)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("scale", [-7, 0, 5])
def test_every_half_and_the_floats_beside_it_narrow_exactly(name: str, scale: int) -> None:
    dtype = getattr(ml_dtypes, name)
    largest = float(np.array(0x7F, "uint8").view(dtype))
    halves = np.arange(1 << 16, dtype="uint16").view("float16")
    floats = halves.astype("float32")
    with np.errstate(invalid="ignore", over="ignore"):
        for x in halves, np.nextafter(floats, np.float32("inf")), np.nextafter(floats, np.float32("-inf")):
            expected = np.ldexp(x.astype("float32"), -scale).clip(-largest, largest).astype(dtype)
            found = evaluate(lambda x: ipu.cast(x, name, scale=scale), x)
            assert found.dtype == dtype
            assert_array_equal(found.view("uint8"), expected.view("uint8"))


def test_the_seed_decides_what_is_drawn() -> None:
    with ipu.Graph(tiles=4) as graph:
        ipu.output("y", ipu.normal([100]))
    first, again, other = (graph.compile(seed=seed).run()["y"] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).mean() > 0.9


def test_a_vertex_runs_under_float_controls() -> None:
    fields = {"a": np.full(4, 6e4, "float16"), "b": np.full(4, 6e4, "float16"), "scale": 1}
    assert_array_equal(ipu.run_vertex("ScaledAdd", fields, overflow="saturate")["a"], 65504)
    with refused("fault", "an overflow"):
        ipu.run_vertex("ScaledAdd", fields, trap=True)
