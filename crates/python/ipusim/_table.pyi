# Written from the table in crates/calls: `UPDATE_MANUAL=quick cargo test --workspace --test cli reference`.

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, TypeVar, overload

import numpy
from numpy.typing import ArrayLike, DTypeLike

from ._native import Object
from ._operators import Operators
from ._types import Integer, Number, SparseMatrix, Text

_T = TypeVar("_T")

__all__ = [
    "ComputeSet",
    "DeviceFunction",
    "EmbeddingPlan",
    "Random",
    "RandomSparse",
    "RemoteBuffer",
    "SparseTensor",
    "Tensor",
    "abs",
    "add",
    "add_codelets",
    "all_gather",
    "all_reduce",
    "arg_max",
    "arg_min",
    "asin",
    "atan2",
    "average_pool",
    "average_pool_grad",
    "batch_norm",
    "bernoulli",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "call",
    "cast",
    "cbrt",
    "ceil",
    "clamp",
    "clone",
    "compute_set",
    "concat",
    "constant",
    "conv",
    "conv_grad_input",
    "conv_grad_weights",
    "conv_integer",
    "conv_transpose",
    "copy",
    "cos",
    "count_leading_zeros",
    "create_conv_input",
    "create_conv_weights",
    "create_gather_input",
    "create_indices_tensor",
    "create_matmul_lhs",
    "create_matmul_rhs",
    "create_slice_tensor",
    "create_sliceable_tensor",
    "cumprod",
    "cumsum",
    "cycle_stamp",
    "div",
    "dropout",
    "dynamic_slice",
    "dynamic_update",
    "equal",
    "erf",
    "execute",
    "exp",
    "exp2",
    "expm1",
    "fill",
    "floating_point",
    "floor",
    "function",
    "fuse",
    "gather",
    "gather_elements",
    "gather_nd",
    "gelu",
    "gelu_tanh",
    "greater",
    "greater_equal",
    "group_norm",
    "grouped_gather_scatter",
    "if_else",
    "input",
    "instance_norm",
    "is_finite",
    "is_inf",
    "is_nan",
    "layer_norm",
    "less",
    "less_equal",
    "log",
    "log1p",
    "logical_and",
    "logical_not",
    "logical_or",
    "map_linearly",
    "map_to",
    "matmul",
    "matmul_integer",
    "max_pool",
    "max_pool_grad",
    "max_pool_with_indices",
    "maximum",
    "minimum",
    "moments",
    "mul",
    "multi_slice",
    "multi_update",
    "neg",
    "normal",
    "not_equal",
    "on_ipu",
    "on_tiles",
    "onnx_model",
    "output",
    "packed_data_block",
    "pad",
    "param",
    "persist",
    "pipeline",
    "plan_conv",
    "plan_embedding",
    "plan_matmul",
    "popcount",
    "pow",
    "print_tensor",
    "random",
    "random_sparse",
    "read_stream",
    "reciprocal",
    "reduce",
    "reduce_scatter",
    "relu",
    "rem",
    "remote_buffer",
    "remote_load",
    "remote_store",
    "repeat",
    "repeat_while",
    "resize",
    "round",
    "round_away",
    "rsqrt",
    "scaled_add",
    "scatter_data_grad",
    "scatter_elements",
    "scatter_nd",
    "scatter_update_grad",
    "scope",
    "select",
    "sequence_slice",
    "set_seed",
    "shift_left",
    "shift_right",
    "sigmoid",
    "sign",
    "sin",
    "softmax",
    "sort",
    "sparse_grad_a",
    "sparse_grad_w",
    "sparse_input",
    "sparse_matmul",
    "sparse_variable",
    "sparse_view",
    "sqrt",
    "square",
    "sub",
    "sum_pool",
    "sum_pool_grad",
    "switch",
    "sync",
    "take",
    "tan",
    "tanh",
    "tile_mapping",
    "top_k",
    "trunc",
    "truncated_normal",
    "uniform",
    "variable",
    "write_stream",
]

class Tensor(Operators):
    """A view of elements in tile memory."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each dimension."""

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """The element type."""

    @property
    def scale(self) -> int:
        """The power of two that multiplies the values of 8-bit floats, and otherwise 0."""

    @property
    def rank(self) -> int:
        """The number of dimensions."""

    @property
    def size(self) -> int:
        """The number of elements."""

    def slice(self, begin: Integer, end: Integer, dim: Integer = 0) -> Tensor:
        """A range along any dimension. The bounds must lie inside it."""

    @overload
    def reshape(self, shape: Sequence[Integer] | Integer) -> Tensor:
        """The same elements in another shape. One extent may be -1."""

    @overload
    def reshape(self, *shape: Integer) -> Tensor:
        """The same elements in another shape. One extent may be -1."""

    def flatten(self) -> Tensor:
        """The same elements in one dimension."""

    @overload
    def transpose(self, permutation: Sequence[Integer] | Integer | None = None) -> Tensor:
        """The dimensions in another order. With no permutation, they are reversed."""

    @overload
    def transpose(self, *permutation: Integer) -> Tensor:
        """The dimensions in another order. With no permutation, they are reversed."""

    @overload
    def expand(self, dims: Sequence[Integer] | Integer) -> Tensor:
        """Adds dimensions of extent 1."""

    @overload
    def expand(self, *dims: Integer) -> Tensor:
        """Adds dimensions of extent 1."""

    @overload
    def squeeze(self, dims: Sequence[Integer] | Integer) -> Tensor:
        """Removes dimensions of extent 1."""

    @overload
    def squeeze(self, *dims: Integer) -> Tensor:
        """Removes dimensions of extent 1."""

    def reinterpret(self, dtype: DTypeLike) -> Tensor:
        """The same bits as another type of the same size."""

    def with_scale(self, scale: Integer) -> Tensor:
        """The same 8-bit floats, standing for their values times `2**scale`."""

    def broadcast(self, n: Integer, dim: Integer) -> Tensor:
        """Repeats the tensor `n` times along `dim`, as `numpy.tile` does."""

    @overload
    def broadcast_to(self, shape: Sequence[Integer] | Integer) -> Tensor:
        """Stretches the tensor to `shape`, as in NumPy."""

    @overload
    def broadcast_to(self, *shape: Integer) -> Tensor:
        """Stretches the tensor to `shape`, as in NumPy."""

class ComputeSet(Object):
    """Vertices that run in one superstep."""

    def add(self, codelet: Text, tile: Integer, /, **fields: Tensor | Sequence[Tensor] | Number | Sequence[Number] | Text) -> None:
        """Adds a vertex. `ipusim codelets` lists the codelets and their fields, and `cycles` replaces its cost."""

class DeviceFunction(Object):
    """Steps that are built once, and can be called from many places."""

class EmbeddingPlan(Object):
    """How lookups in a table are divided among tiles."""

    @property
    def group_split(self) -> int:
        """The parts that the groups are divided into."""

    @property
    def row_split(self) -> int:
        """The parts that the table's rows are divided into."""

    @property
    def column_split(self) -> int:
        """The parts that each row is divided into."""

    @property
    def lookup_split(self) -> int:
        """The parts that the lookups are divided into, over tiles."""

    @property
    def serial_split(self) -> int:
        """The passes that the lookups take, one after another."""

    @property
    def tiles(self) -> int:
        """The tiles that it uses."""

    @property
    def estimated_cycles(self) -> int:
        """The planner's estimate, for evenly spread indices."""

    @property
    def temporary_bytes(self) -> int:
        """What its temporaries take on a tile."""

class RemoteBuffer(Object):
    """Rows in streaming memory."""

class SparseTensor(Object):
    """A sparse matrix on the device."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Its rows and columns, `[X, Y]`."""

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """The element type."""

    @property
    def batch(self) -> int:
        """The batch Z that it is planned for."""

    @property
    def values(self) -> Tensor:
        """The stored values, as a dense tensor."""

    @property
    def pattern(self) -> Tensor:
        """Where the values belong, as a `uint16` vector."""

    def with_values(self, values: Tensor) -> SparseTensor:
        """The same pattern with other values."""

class Random(Object):
    """Default data for a dense input."""

class RandomSparse(Object):
    """Default data for a sparse input."""

def input(name: Text, dtype: DTypeLike | None = None, shape: Sequence[Integer] | Integer | None = None, default: Random | ArrayLike | None = None) -> Tensor:
    """A tensor from the host. Its file gives a type or a shape that is left out. With no file, it holds `default`."""

def read_stream(name: Text, dtype: DTypeLike | None = None, shape: Sequence[Integer] | Integer | None = None, default: Random | ArrayLike | None = None) -> Tensor:
    """The next item along the first axis of its file, each time that the run gets here. `shape` is one item's."""

def random(low: Number | None = None, high: Number | None = None, seed: Integer | None = None) -> Random:
    """Default data, drawn evenly from `low` up to but not including `high`: with neither, floats from -1 to 1, or integers 0 and 1."""

def variable(name: Text, dtype: DTypeLike, shape: Sequence[Integer] | Integer) -> Tensor:
    """Tile memory that holds nothing yet. It must be mapped."""

def constant(values: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor that cannot be written. Its type is `int32`, `float32` or `bool` unless one is given."""

def persist(t: Tensor) -> None:
    """Gives the variables behind `t` memory of their own, which keeps their values from run to run."""

def output(name: Text, t: Tensor | SparseTensor) -> None:
    """Sends the value that `t` has at this point to the host. It may not be in a loop or a branch."""

def write_stream(name: Text, t: Tensor) -> None:
    """Appends the value of `t` to an output, each time that the run gets here."""

def print_tensor(label: Text, t: Tensor) -> None:
    """Prints `t` on stderr, each time that the run gets here."""

def param(name: Text, default: Any) -> Any:
    """The value of `--set name=…`, read as the type of `default`: an integer, a float, a truth value, a string or a list."""

def concat(tensors: Sequence[Tensor], dim: Integer = 0) -> Tensor:
    """Joins views end to end."""

def map_to(t: Tensor, tile: Integer) -> None:
    """Puts the elements of `t` on one tile."""

def map_linearly(t: Tensor) -> None:
    """Spreads the elements of `t` evenly over the tiles, in order."""

def tile_mapping(t: Tensor) -> list[list[tuple[int, int]]]:
    """For each tile, the `(begin, end)` ranges of `t.flatten()` that it holds."""

def clone(t: Tensor) -> Tensor:
    """A new variable with the type, shape and mapping of `t`, but not its values."""

@overload
def on_tiles(begin: Integer, end: Integer, body: Callable[[], _T]) -> _T:
    """Calls `body` with its ops confined to those tiles, and returns its result."""

@overload
def on_tiles(begin: Integer, end: Integer) -> AbstractContextManager[None]:
    """Calls `body` with its ops confined to those tiles, and returns its result."""

@overload
def on_ipu(ipu: Integer, body: Callable[[], _T]) -> _T:
    """Calls `body` with its ops confined to that chip, and returns its result."""

@overload
def on_ipu(ipu: Integer) -> AbstractContextManager[None]:
    """Calls `body` with its ops confined to that chip, and returns its result."""

def compute_set(name: Text) -> ComputeSet:
    """An empty set of vertices that run in one superstep."""

def execute(cs: ComputeSet) -> None:
    """Runs every vertex of the set, including those that are added later."""

def add_codelets(path: Text, include: Sequence[Text] = [], define: Sequence[Text] = []) -> None:
    """Compiles a file of [C++ codelets](cxx.md) or of [assembly](assembly.md). `include` lists folders to search for headers, and `define` macros as `NAME` or `NAME=VALUE`."""

def copy(source: Tensor, destination: Tensor) -> None:
    """Copies between views of one type and shape, which must not overlap."""

def cycle_stamp(since: Tensor | None = None) -> Tensor:
    """The first tile's cycle counter, less an earlier result: two `uint32`s, the low word first."""

@overload
def repeat(n: Integer, body: Callable[..., object] | DeviceFunction) -> None:
    """Runs the body `n` times."""

@overload
def repeat(n: Integer) -> AbstractContextManager[None]:
    """Runs the body `n` times."""

def repeat_while(predicate: Tensor | Callable[..., object], body: Callable[..., object] | DeviceFunction) -> None:
    """Runs the body for as long as the predicate is not zero. It is tested before each iteration."""

def if_else(predicate: Tensor | Callable[..., object], then_body: Callable[..., object] | DeviceFunction | None, else_body: Callable[..., object] | DeviceFunction | None = None) -> None:
    """Runs `then_body` if the predicate is not zero, and otherwise `else_body`."""

def switch(index: Tensor, cases: Sequence[Callable[..., object] | DeviceFunction | None], default: Callable[..., object] | DeviceFunction | None = None) -> None:
    """Runs `cases[index]`, or `default` if there is no such case. `index` is a scalar integer or truth value."""

def function(body: Callable[..., object] | DeviceFunction) -> DeviceFunction:
    """Builds the body once, without running it here. Its code and temporaries count once, however often it is called."""

def call(f: DeviceFunction) -> None:
    """Runs what `function` built."""

@overload
def scope(name: Text, body: Callable[[], _T]) -> _T:
    """Calls `body` and returns its result. Diagnostics and profiles show the name beside its steps."""

@overload
def scope(name: Text) -> AbstractContextManager[None]:
    """Calls `body` and returns its result. Diagnostics and profiles show the name beside its steps."""

def neg(x: Tensor) -> Tensor:
    """`-x`. Integers wrap. Takes numbers."""

@overload
def abs(x: Tensor) -> Tensor:
    """The magnitude. The least signed integer stays as it is. Takes numbers."""

@overload
def abs(x: Number) -> float:
    """The magnitude. The least signed integer stays as it is. Takes numbers."""

def sign(x: Tensor) -> Tensor:
    """-1, 0 or 1. Takes numbers."""

def square(x: Tensor) -> Tensor:
    """`x * x`. Takes numbers."""

def relu(x: Tensor) -> Tensor:
    """`x`, or zero where it is negative. Takes numbers."""

def floor(x: Tensor) -> Tensor:
    """Rounds down. Takes floats."""

def ceil(x: Tensor) -> Tensor:
    """Rounds up. Takes floats."""

def round(x: Tensor) -> Tensor:
    """Rounds to the nearest whole number, and ties to the even one. Takes floats."""

def reciprocal(x: Tensor) -> Tensor:
    """`1 / x`. Takes floats."""

@overload
def sqrt(x: Tensor) -> Tensor:
    """The square root. Takes floats."""

@overload
def sqrt(x: Number) -> float:
    """The square root. Takes floats."""

def rsqrt(x: Tensor) -> Tensor:
    """One over the square root. Takes floats."""

def exp(x: Tensor) -> Tensor:
    """The exponential. Takes floats."""

def log(x: Tensor) -> Tensor:
    """The natural logarithm. Takes floats."""

def sin(x: Tensor) -> Tensor:
    """The sine, in radians. Takes floats."""

def cos(x: Tensor) -> Tensor:
    """The cosine, in radians. Takes floats."""

def erf(x: Tensor) -> Tensor:
    """The error function. Takes floats."""

def tanh(x: Tensor) -> Tensor:
    """The hyperbolic tangent. Takes floats."""

def sigmoid(x: Tensor) -> Tensor:
    """`1 / (1 + exp(-x))`. Takes floats."""

def gelu(x: Tensor) -> Tensor:
    """The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`. Takes floats."""

def gelu_tanh(x: Tensor) -> Tensor:
    """The usual approximation of `gelu` by a hyperbolic tangent. Takes floats."""

def logical_not(x: Tensor) -> Tensor:
    """The opposite truth value. Takes bool."""

def bitwise_not(x: Tensor) -> Tensor:
    """Flips every bit. Takes integers."""

def trunc(x: Tensor) -> Tensor:
    """Rounds towards zero. Takes floats."""

def round_away(x: Tensor) -> Tensor:
    """Rounds to the nearest whole number, and ties away from zero. Takes floats."""

def cbrt(x: Tensor) -> Tensor:
    """The cube root. Takes floats."""

def exp2(x: Tensor) -> Tensor:
    """2 to the power `x`. Takes floats."""

def expm1(x: Tensor) -> Tensor:
    """`exp(x) - 1`, which stays accurate near zero. Takes floats."""

def log1p(x: Tensor) -> Tensor:
    """`log(1 + x)`, which stays accurate near zero. Takes floats."""

def tan(x: Tensor) -> Tensor:
    """The tangent, in radians. Takes floats."""

def asin(x: Tensor) -> Tensor:
    """The inverse sine, in radians. Takes floats."""

def is_finite(x: Tensor) -> Tensor:
    """Whether `x` is neither infinite nor NaN. Takes floats, and gives `bool`."""

def is_inf(x: Tensor) -> Tensor:
    """Whether `x` is infinite. Takes floats, and gives `bool`."""

def is_nan(x: Tensor) -> Tensor:
    """Whether `x` is NaN. Takes floats, and gives `bool`."""

def popcount(x: Tensor) -> Tensor:
    """The number of bits that are set. Takes 32-bit integers."""

def count_leading_zeros(x: Tensor) -> Tensor:
    """The number of zeros above the highest bit that is set. Takes 32-bit integers."""

def add(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a + b`. Integers wrap, and on `bool` it is *or*. Takes any type."""

def sub(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a - b`. Integers wrap. Takes numbers."""

def mul(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a * b`. Integers wrap, and on `bool` it is *and*. Takes any type."""

def div(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a / b`. Integer division truncates, and faults on zero. Takes numbers."""

def rem(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """The remainder of a truncating division, which has the sign of `a`. Takes numbers."""

def pow(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a` to the power `b`. For integers, a negative power truncates. Takes numbers."""

def minimum(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """The lesser, or NaN if either is. Takes any type."""

def maximum(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """The greater, or NaN if either is. Takes any type."""

def less(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether `a < b`. Takes any type, and gives `bool`."""

def less_equal(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether `a <= b`. Takes any type, and gives `bool`."""

def greater(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether `a > b`. Takes any type, and gives `bool`."""

def greater_equal(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether `a >= b`. Takes any type, and gives `bool`."""

def equal(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether `a == b`. Takes any type, and gives `bool`."""

def not_equal(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether `a != b`. Takes any type, and gives `bool`."""

def logical_and(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether both truth values are true. Takes bool."""

def logical_or(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """Whether either truth value is true. Takes bool."""

def bitwise_and(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a & b`. Takes integers."""

def bitwise_or(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """The bits that are set in either integer. Takes integers."""

def bitwise_xor(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a ^ b`. Takes integers."""

def shift_left(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a << b`. A shift that is negative, or as wide as the type, moves every bit out. Takes integers."""

def shift_right(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a >> b`, keeping the sign. A shift that is negative, or as wide as the type, moves every bit out. Takes integers."""

def atan2(a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """The angle of the point `(b, a)`, in radians from -π to π. Takes floats."""

def select(condition: Tensor, a: Tensor | Number, b: Tensor | Number) -> Tensor:
    """`a` where `condition` is true, and otherwise `b`. Two numbers give `float32`, `int32` or `bool`. Takes any type."""

def clamp(x: Tensor, low: Tensor | Number, high: Tensor | Number) -> Tensor:
    """`x` held between two bounds, as `minimum(maximum(x, low), high)`. Takes numbers."""

def fuse(body: Callable[..., object], *tensors: Tensor) -> Tensor:
    """Computes `body(*tensors)`, which is element-wise, with one vertex on each tile and no temporaries."""

def cast(t: Tensor, dtype: DTypeLike, scale: Integer = 0) -> Tensor:
    """Converts the elements. Floats become integers by truncating and saturating, and anything but zero is true. 8-bit floats hold `t / 2**scale`, saturating, and keep their scale."""

def fill(t: Tensor, value: Number) -> None:
    """Sets every element of `t`, in place."""

def scaled_add(a: Tensor, b: Tensor, scale: Number = 1) -> None:
    """`a += scale * b`, in place."""

def reduce(t: Tensor, op: Literal["add", "mul", "max", "min"], dims: Sequence[Integer] | Integer | None = None, *, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """Joins the elements along `dims`, or along all dimensions, and drops those."""

def softmax(t: Tensor, dim: Integer | None = None) -> Tensor:
    """`exp(t)`, scaled to sum to 1 along `dim`, or along the last dimension."""

def layer_norm(t: Tensor, scale: Tensor, bias: Tensor, epsilon: Number = 1e-5) -> Tensor:
    """`(t - mean) / sqrt(variance + epsilon) * scale + bias`, over the dimensions that `scale` and `bias` have."""

def matmul(a: Tensor, b: Tensor, partials: DTypeLike = "float32", *, available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """The matrix product, as `numpy.matmul`. An `unrounded` one has the type of its partials."""

def plan_matmul(dtype: DTypeLike, a_shape: Sequence[Integer] | Integer, b_shape: Sequence[Integer] | Integer, partials: DTypeLike = "float32", *, available_memory_proportion: Number = 0.6, planner: Literal["poplibs", "quickest"] = "poplibs") -> str:
    """The plan that `matmul` would follow, as text to print or to edit."""

def create_matmul_lhs(name: Text, dtype: DTypeLike, a_shape: Sequence[Integer] | Integer, b_shape: Sequence[Integer] | Integer, partials: DTypeLike = "float32", *, available_memory_proportion: Number = 0.6, plan: Text | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """A variable that is laid out to be the left operand of a product."""

def create_matmul_rhs(name: Text, dtype: DTypeLike, a_shape: Sequence[Integer] | Integer, b_shape: Sequence[Integer] | Integer, partials: DTypeLike = "float32", *, available_memory_proportion: Number = 0.6, plan: Text | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """A variable that is laid out to be the right operand of a product."""

@overload
def floating_point(body: Callable[[], _T], stochastic_rounding: bool = False, overflow: Literal["inf", "saturate", "nan"] = "inf", trap: bool = False) -> _T:
    """Calls `body` with the tiles' float controls set so, and returns its result."""

@overload
def floating_point(*, stochastic_rounding: bool = False, overflow: Literal["inf", "saturate", "nan"] = "inf", trap: bool = False) -> AbstractContextManager[None]:
    """Calls `body` with the tiles' float controls set so, and returns its result."""

def uniform(shape: Sequence[Integer] | Integer, dtype: DTypeLike = "float32", low: Number = 0, high: Number = 1) -> Tensor:
    """Floats, halves or `int32`s from `low` up to `high`, drawn anew each time that the step runs."""

def normal(shape: Sequence[Integer] | Integer, dtype: DTypeLike = "float32", mean: Number = 0, std: Number = 1) -> Tensor:
    """Floats or halves from a normal distribution."""

def truncated_normal(shape: Sequence[Integer] | Integer, dtype: DTypeLike = "float32", mean: Number = 0, std: Number = 1, bound: Number = 2) -> Tensor:
    """The same, within `bound` standard deviations of the mean."""

def bernoulli(shape: Sequence[Integer] | Integer, dtype: DTypeLike = "float32", probability: Number = 0.5) -> Tensor:
    """Floats, halves or `int32`s that are 1 with this probability, and otherwise 0."""

def dropout(t: Tensor, rate: Number) -> Tensor:
    """Zeroes each element with the probability `rate`, and scales the others by `1 / (1 - rate)`."""

def set_seed(seed: Tensor, modifier: Integer = 0) -> None:
    """Seeds the workers' generators from two `uint32`s. The same seed and modifier give the same draws again."""

def max_pool(x: Tensor, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False) -> Tensor:
    """The greatest element of each window of `x`, which is `[batch, channels, …]`, as ONNX's MaxPool."""

def average_pool(x: Tensor, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False, count_include_pad: bool = False) -> Tensor:
    """The mean of each window, as ONNX's AveragePool."""

def sum_pool(x: Tensor, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False) -> Tensor:
    """The sum of each window."""

def max_pool_with_indices(x: Tensor, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False) -> tuple[Tensor, Tensor]:
    """`max_pool`, and the row-major position of each maximum in its channel's plane."""

def max_pool_grad(x: Tensor, dy: Tensor, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False, share_ties: bool = False) -> Tensor:
    """The gradient of `max_pool`. Equal maxima each get all of their window's, unless they `share_ties`."""

def average_pool_grad(dy: Tensor, x_shape: Sequence[Integer] | Integer, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False, count_include_pad: bool = False) -> Tensor:
    """The gradient of `average_pool`."""

def sum_pool_grad(dy: Tensor, x_shape: Sequence[Integer] | Integer, kernel: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, *, ceil_mode: bool = False) -> Tensor:
    """The gradient of `sum_pool`."""

def moments(t: Tensor, dims: Sequence[Integer] | Integer) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `dims`, in `float32`, without those dimensions."""

def batch_norm(x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: Number = 1e-5) -> Tensor:
    """`(x - mean) / sqrt(variance + epsilon) * scale + bias`, with one of each for each channel of `x`."""

def group_norm(x: Tensor, groups: Integer, scale: Tensor, bias: Tensor, epsilon: Number = 1e-5) -> Tensor:
    """Normalises each sample over each group of consecutive channels, then scales and shifts each channel."""

def instance_norm(x: Tensor, scale: Tensor, bias: Tensor, epsilon: Number = 1e-5) -> Tensor:
    """`group_norm` with a group for each channel."""

def pad(t: Tensor, pads: Sequence[Integer] | Integer, mode: Literal["constant", "edge", "reflect", "wrap"] = "constant", value: Tensor | Number = 0) -> Tensor:
    """A view with margins: the leading one of each dimension, then the trailing ones. Negative ones crop."""

def resize(t: Tensor, shape: Sequence[Integer] | Integer, mode: Literal["nearest", "linear", "cubic"] = "nearest", *, coordinates: Literal["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"] = "half_pixel", nearest_mode: Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"] = "round_prefer_floor", cubic_coefficient: Number = -0.75, exclude_outside: bool = False, antialias: bool = False, scales: Sequence[Number] = [], roi: Sequence[Number] = [], extrapolation_value: Number = 0) -> Tensor:
    """`t` stretched or shrunk to `shape`, as by ONNX's Resize."""

def arg_max(t: Tensor, dim: Integer = -1, *, last: bool = False) -> Tensor:
    """The index of the greatest element along `dim`, which is dropped. Of equals the first wins, or the `last`."""

def arg_min(t: Tensor, dim: Integer = -1, *, last: bool = False) -> Tensor:
    """The index of the least element along `dim`."""

def top_k(t: Tensor, k: Integer, dim: Integer = -1, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The `k` largest elements along `dim`, or else the smallest, in order; and their indices."""

def sort(t: Tensor, dim: Integer = -1, *, descending: bool = False) -> tuple[Tensor, Tensor]:
    """The elements in order along `dim`, and the index that each had. Equal ones keep their order."""

def cumsum(t: Tensor, dim: Integer = -1, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """The running sums along `dim`. An `exclusive` one leaves out its own element."""

def cumprod(t: Tensor, dim: Integer = -1, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """The running products along `dim`."""

def conv(x: Tensor, w: Tensor, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, *, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """Convolves `[batch, channels, ...]` with `[filters, channels / groups, ...]`, as ONNX's `Conv`."""

def conv_transpose(x: Tensor, w: Tensor, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, *, output_padding: Sequence[Integer] | Integer | None = None, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """The transposed convolution, with `[channels, filters / groups, ...]`, as ONNX's `ConvTranspose`."""

def conv_grad_input(dy: Tensor, w: Tensor, x_shape: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, *, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """The gradient of `conv` for its input, from the gradient `dy` for its result."""

def conv_grad_weights(x: Tensor, dy: Tensor, w_shape: Sequence[Integer] | Integer, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, *, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """The gradient of `conv` for its weights, from the gradient `dy` for its result."""

def plan_conv(dtype: DTypeLike, x_shape: Sequence[Integer] | Integer, w_shape: Sequence[Integer] | Integer, *, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> str:
    """The plan that `conv` would follow, as text to print or to edit."""

def create_conv_input(name: Text, dtype: DTypeLike, x_shape: Sequence[Integer] | Integer, w_shape: Sequence[Integer] | Integer, *, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """A variable that is laid out to be the input of a convolution."""

def create_conv_weights(name: Text, dtype: DTypeLike, x_shape: Sequence[Integer] | Integer, w_shape: Sequence[Integer] | Integer, *, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """A variable that is laid out to be the weights of a convolution."""

def conv_integer(x: Tensor, w: Tensor, x_zero: Tensor | None = None, w_zero: Tensor | None = None, *, strides: Sequence[Integer] | Integer | None = None, pads: Sequence[Integer] | Integer | None = None, dilations: Sequence[Integer] | Integer | None = None, groups: Integer = 1, input_dilations: Sequence[Integer] | Integer | None = None, partials: DTypeLike = "float32", available_memory_proportion: Number = 0.6, plan: Text | None = None, unrounded: bool = False) -> Tensor:
    """`conv` of 8-bit operands less their zero points, in exact `int32`. `w_zero` may have one for each filter."""

def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> Tensor:
    """`matmul` of 8-bit operands less their zero points, in exact `int32`. Each row or column may have its own."""

def multi_slice(table: Tensor, indices: Tensor, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """Rows of a table: `[D, E]` and `[L]` give `[L, E]`. With a table for each group, `[G, D, E]` and `[G, L]` give `[G, L, E]`."""

def multi_update(table: Tensor, updates: Tensor, indices: Tensor, op: Literal["set", "add", "max", "min", "mul"] = "set", scale: Tensor | Number = 1, *, partials: DTypeLike | None = None, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> None:
    """Combines `updates` with rows of a table, in place."""

def grouped_gather_scatter(attribute: Text, operand: Tensor, indices: Tensor) -> Tensor:
    """The grouped gather or summing scatter that an attribute such as `\"v0 gather half G D E L\"` describes."""

def dynamic_slice(t: Tensor, offsets: Tensor, dims: Sequence[Integer] | Integer, sizes: Sequence[Integer] | Integer, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """The window with `sizes` in `dims`, from `offsets` on. It wraps at the end of each dimension."""

def dynamic_update(t: Tensor, s: Tensor, offsets: Tensor, dims: Sequence[Integer] | Integer, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> None:
    """Writes `s` over a window of `t`, in place."""

def gather(input: Tensor, indices: Tensor, index_vector_dim: Integer, offset_dims: Sequence[Integer] | Integer, slice_sizes: Sequence[Integer] | Integer, collapsed_slice_dims: Sequence[Integer] | Integer, start_index_map: Sequence[Integer] | Integer, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """XLA's Gather."""

def take(input: Tensor, indices: Tensor, axis: Integer = 0, max_elements_per_tile: Integer = 65535, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """`numpy.take`, and ONNX's Gather."""

def create_gather_input(name: Text, dtype: DTypeLike, shape: Sequence[Integer] | Integer, axis: Integer, lookups: Integer, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """A variable that is laid out to be the input of `take`."""

def gather_elements(data: Tensor, indices: Tensor, axis: Integer = 0, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """ONNX's GatherElements."""

def gather_nd(data: Tensor, indices: Tensor, batch_dims: Integer = 0, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """ONNX's GatherND."""

def scatter_elements(data: Tensor, indices: Tensor, updates: Tensor, axis: Integer = 0, op: Literal["set", "add", "max", "min", "mul"] = "set", *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """ONNX's ScatterElements. It returns a changed copy."""

def scatter_nd(data: Tensor, indices: Tensor, updates: Tensor, op: Literal["set", "add", "max", "min", "mul"] = "set", *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """ONNX's ScatterND. It returns a changed copy."""

def scatter_data_grad(grad: Tensor, indices: Tensor, axis: Integer = 0, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """`grad`, with zeros where `scatter_elements` wrote."""

def scatter_update_grad(grad: Tensor, indices: Tensor, axis: Integer = 0, *, out_of_range: Literal["error", "skip", "remap", "clamp"] = "error", available_memory_proportion: Number = 0.6, max_elements_per_tile: Integer = 65535, plan: EmbeddingPlan | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> Tensor:
    """`grad` where each update of `scatter_elements` was written."""

def sequence_slice(source: Tensor, destination: Tensor, lengths: Tensor, source_offsets: Tensor, destination_offsets: Tensor, zero_unused: bool = False) -> None:
    """Copies a run of rows for each entry of the three vectors."""

def packed_data_block(inputs: Sequence[Sequence[Tensor]], result_offsets: Tensor, result_lengths: Tensor, max_sequence_lengths: Sequence[Integer] | Integer, result_size: Integer, callback_batch_size: Integer, callback: Callable[..., object]) -> Tensor:
    """Runs `callback` over padded batches of packed sequences. Each input is `(data, offsets, lengths)`."""

def plan_embedding(dtype: DTypeLike, table_shape: Sequence[Integer] | Integer, lookups: Integer, *, used_for_slice: bool = True, update: Literal["set", "add", "max", "min", "mul"] | None = "add", partials: DTypeLike | None = None, available_memory_proportion: Number = 0.6, group_split: Integer | None = None, row_split: Integer | None = None, column_split: Integer | None = None, lookup_split: Integer | None = None, serial_split: Integer | None = None, planner: Literal["poplibs", "quickest"] = "poplibs") -> EmbeddingPlan:
    """A plan for lookups in a table, to print, share or pin. Any split that is given is kept."""

def create_sliceable_tensor(name: Text, plan: EmbeddingPlan) -> Tensor:
    """A variable for the plan's table."""

def create_slice_tensor(name: Text, plan: EmbeddingPlan) -> Tensor:
    """A variable for the plan's slices or updates."""

def create_indices_tensor(name: Text, plan: EmbeddingPlan) -> Tensor:
    """A variable for the plan's indices, as `uint32`."""

def sparse_input(name: Text, dtype: DTypeLike, batch: Integer, max_density: Number | None = None, *, default: RandomSparse | SparseMatrix | None = None, static: bool = False, block: Integer = 1, planner: Literal["poplibs", "quickest"] = "poplibs", available_memory_proportion: Number = 0.6, shared_buckets: bool = True, do_grad_a_pass: bool = True, do_grad_w_pass: bool = False) -> SparseTensor:
    """Weights from the Matrix Market file that is bound to `name`, in square blocks of side `block`. With `max_density`, any pattern up to that density fits. With `static`, the pattern is compiled in."""

def sparse_variable(name: Text, dtype: DTypeLike, shape: Sequence[Integer] | Integer, batch: Integer, max_density: Number | None = None, *, like: RandomSparse | SparseMatrix | None = None, static: bool = False, block: Integer = 1, planner: Literal["poplibs", "quickest"] = "poplibs", available_memory_proportion: Number = 0.6, shared_buckets: bool = True, do_grad_a_pass: bool = True, do_grad_w_pass: bool = False) -> SparseTensor:
    """Weights that hold nothing yet, with room for any pattern up to `max_density`, or else for that of the matrix `like`."""

def sparse_view(pattern: Tensor, values: Tensor, shape: Sequence[Integer] | Integer, batch: Integer, max_density: Number, *, block: Integer = 1, planner: Literal["poplibs", "quickest"] = "poplibs", available_memory_proportion: Number = 0.6, shared_buckets: bool = True, do_grad_a_pass: bool = True, do_grad_w_pass: bool = False) -> SparseTensor:
    """Dense tensors, seen as the `pattern` and the `values` of weights that are planned so."""

def random_sparse(shape: Sequence[Integer] | Integer, density: Number, seed: Integer | None = None, *, block: Integer = 1) -> RandomSparse:
    """A matrix with scattered entries, or full square blocks of them, for the `default` of a sparse input."""

def sparse_matmul(r: SparseTensor, s: Tensor) -> Tensor:
    """`R·S`: `[Y, Z]` gives `[X, Z]`."""

def sparse_grad_a(r: SparseTensor, q_grad: Tensor) -> Tensor:
    """`Rᵀ·dQ`: `[X, Z]` gives `[Y, Z]`."""

def sparse_grad_w(r: SparseTensor, q_grad: Tensor, s: Tensor) -> SparseTensor:
    """`dQ·Sᵀ` at the stored entries of `r`."""

def all_reduce(tensors: Sequence[Tensor], op: Literal["add", "mul", "max", "min"] = "add") -> list[Tensor]:
    """Joins a tensor from each IPU, element by element, and returns the result on each."""

def all_gather(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Stacks a tensor from each IPU along a new first axis, and returns the result on each."""

def reduce_scatter(tensors: Sequence[Tensor], op: Literal["add", "mul", "max", "min"] = "add") -> list[Tensor]:
    """As `all_reduce`, but each IPU gets only its equal share of the first axis."""

def pipeline(n: Integer, stages: Sequence[Callable[..., object]]) -> None:
    """Passes `n` micro-batches through the stages, stage `i` on IPU `i`, overlapped. The first takes no argument, and each other takes the tensor or tensors that the one before returns."""

def sync() -> None:
    """Makes the chips wait for one another, as they otherwise do only where data passes between them."""

def remote_buffer(name: Text, dtype: DTypeLike, rows: Integer, shape: Sequence[Integer] | Integer) -> RemoteBuffer:
    """Room in streaming memory for so many rows of one shape. They are zero at first."""

def remote_store(buffer: RemoteBuffer, row: Tensor, t: Tensor) -> None:
    """Stores `t` in the row that the scalar `row` names. For a vector of rows, `t` has one along its first axis."""

def remote_load(buffer: RemoteBuffer, row: Tensor) -> Tensor:
    """A new tensor with that row, or those rows."""

def onnx_model(path: Text, inputs: Mapping[str, Tensor], *, half: bool = False) -> dict[str, Tensor]:
    """Builds the model at `path` on `inputs`, and returns its outputs. Both go by the model's names."""
