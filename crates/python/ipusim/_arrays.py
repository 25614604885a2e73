"""NumPy's and SciPy's part in moving data. The native module calls these."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import diagnostic
from ._native import Object
from ._types import SparseMatrix


def described(value: Any) -> tuple[NDArray[Any], str, tuple[int, ...]]:
    """`value` as an array, with the name of its type and its shape."""
    if isinstance(value, Object):
        raise diagnostic("type-mismatch", f"{value!r} is part of a graph, and has no values on the host")
    try:
        array = np.asarray(value)
    except ValueError as cause:
        raise diagnostic("shape-mismatch", "the nested lists are ragged, or nest too deep") from cause
    return array, array.dtype.name, array.shape


def _view(dtype: np.dtype[Any], shape: tuple[int, ...], address: int, owner: object, writable: bool) -> NDArray[Any]:
    interface = {"version": 3, "typestr": f"<u{dtype.itemsize}", "shape": shape, "data": (address, not writable)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype.newbyteorder("<"))


def copy_in(array: NDArray[Any], address: int, owner: object) -> None:
    _view(array.dtype, array.shape, address, owner, writable=True)[...] = array


def copy_out(name: str, shape: tuple[int, ...], address: int, owner: object) -> NDArray[Any]:
    return _view(dtype(name), shape, address, owner, writable=False).copy()


def dtype(name: str) -> np.dtype[Any]:
    if name.startswith("float8"):
        import ml_dtypes  # noqa: F401 (it teaches NumPy those names)
    return np.dtype(name)


def dtype_name(value: Any) -> str | None:
    try:
        return str(np.dtype(value).name)
    except (TypeError, ValueError, SyntaxError):
        return None


def entries(matrix: SparseMatrix) -> tuple[tuple[int, int], NDArray[Any], NDArray[Any], bytes]:
    """A matrix's shape, and the row, the column and the bytes of a double for each stored entry."""
    coo = matrix.tocoo()
    if len(coo.shape) != 2:
        raise diagnostic("shape-mismatch", f"a sparse matrix has rows and columns, not shape {list(coo.shape)}")
    if not np.can_cast(coo.dtype, np.float64):
        raise diagnostic("type-mismatch", f"a sparse matrix of {coo.dtype} cannot go to the device")
    return coo.shape, coo.row, coo.col, coo.data.astype(np.float64).tobytes()


def sparse(shape: list[int], rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> Any:
    from scipy.sparse import coo_array

    return coo_array((values, (rows, columns)), shape=tuple(shape))
