"""The dialect's attributes: structures of dimension numbers, enumerations, and the codecs of its ops' fields."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from comp.ir import DYNAMIC, DenseAttr, Dialect, TensorType, Type, codecs, i64, index
from comp.ir.codecs import Codec
from comp_stablehlo.dialects.types import float_text, stablehlo

Dims = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]
MAX_TABLE_SIZE = 1 << 20  # A splat can claim any size.


class Struct:
    """An attribute spelt `#dialect.name<field = value, ...>`. Fields with their default value are left out."""

    prefix: ClassVar[str]
    always_spelt: ClassVar[tuple[str, ...]] = ()

    def __str__(self) -> str:
        return f"{self.prefix}{self.body()}"

    def body(self) -> str:
        values = ((field, getattr(self, field.name)) for field in fields(self))  # type: ignore[arg-type]
        spelt = (f"{f.name} = {_text(v)}" for f, v in values if v != f.default or f.name in self.always_spelt)
        return f"<{', '.join(spelt)}>"


def _text(value: Any) -> str:
    from comp.text import print_attribute

    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    if type(value) in (int, float):
        return float_text(value)
    return print_attribute(value)


def struct(name: str, dialect: Dialect = stablehlo) -> Any:
    def declare(declared: Any) -> Any:
        declared.prefix = f"#{dialect.name}.{name}"
        return dialect.attribute(name)(declared)

    return declare


@struct("dot")
@dataclass(frozen=True)
class DotNumbers(Struct):
    lhs_batching_dimensions: Dims = ()
    rhs_batching_dimensions: Dims = ()
    lhs_contracting_dimensions: Dims = ()
    rhs_contracting_dimensions: Dims = ()


@struct("dot_algorithm")
@dataclass(frozen=True)
class DotAlgorithm(Struct):
    lhs_precision_type: Type
    rhs_precision_type: Type
    accumulation_type: Type
    lhs_component_count: int
    rhs_component_count: int
    num_primitive_operations: int
    allow_imprecise_accumulation: bool


@struct("gather")
@dataclass(frozen=True)
class GatherNumbers(Struct):
    offset_dims: Dims = ()
    collapsed_slice_dims: Dims = ()
    operand_batching_dims: Dims = ()
    start_indices_batching_dims: Dims = ()
    start_index_map: Dims = ()
    index_vector_dim: int = 0


@struct("scatter")
@dataclass(frozen=True)
class ScatterNumbers(Struct):
    update_window_dims: Dims = ()
    inserted_window_dims: Dims = ()
    input_batching_dims: Dims = ()
    scatter_indices_batching_dims: Dims = ()
    scatter_dims_to_operand_dims: Dims = ()
    index_vector_dim: int = 0


@struct("conv")
@dataclass(frozen=True)
class ConvNumbers(Struct):
    input_batch_dimension: int = 0
    input_feature_dimension: int = 0
    input_spatial_dimensions: Dims = ()
    kernel_input_feature_dimension: int = 0
    kernel_output_feature_dimension: int = 0
    kernel_spatial_dimensions: Dims = ()
    output_batch_dimension: int = 0
    output_feature_dimension: int = 0
    output_spatial_dimensions: Dims = ()

    @property
    def input(self) -> Dims:
        """Batch, feature, then the spatial dimensions."""
        return self.input_batch_dimension, self.input_feature_dimension, *self.input_spatial_dimensions

    @property
    def kernel(self) -> Dims:
        """Input feature, output feature, then the spatial dimensions."""
        features = self.kernel_input_feature_dimension, self.kernel_output_feature_dimension
        return *features, *self.kernel_spatial_dimensions

    @property
    def output(self) -> Dims:
        """Batch, feature, then the spatial dimensions."""
        return self.output_batch_dimension, self.output_feature_dimension, *self.output_spatial_dimensions

    @staticmethod
    def of(input: Dims, kernel: Dims, output: Dims) -> ConvNumbers:
        """The inverse of the three properties."""
        i, k, o = input, kernel, output
        return ConvNumbers(i[0], i[1], i[2:], k[0], k[1], k[2:], o[0], o[1], o[2:])

    def layouts(self) -> str:
        """`[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`"""

        def layout(dims: Dims, letters: str) -> str:
            labels = dict(zip(dims, [*letters, *map(str, range(len(dims) - 2))], strict=True))
            return f"[{', '.join(labels.get(d, '?') for d in range(len(dims)))}]"

        return f"{layout(self.input, 'bf')}x{layout(self.kernel, 'io')}->{layout(self.output, 'bf')}"

    def body(self) -> str:
        return f"<{self.layouts()}>"


@struct("channel_handle")
@dataclass(frozen=True)
class ChannelHandle(Struct):
    handle: int
    type: int


@struct("output_operand_alias")
@dataclass(frozen=True)
class OutputOperandAlias(Struct):
    output_tuple_indices: Dims
    operand_index: int
    operand_tuple_indices: Dims


@struct("type_extensions")
@dataclass(frozen=True)
class Bounds(Struct):
    """The encoding of a tensor type whose dynamic extents have upper bounds; DYNAMIC where there is none."""

    bounds: Dims

    def __str__(self) -> str:
        return f"#stablehlo.bounds<{', '.join('?' if bound == DYNAMIC else str(bound) for bound in self.bounds)}>"


@struct("result_accuracy")
@dataclass(frozen=True)
class ResultAccuracy(Struct):
    mode: Any
    atol: float = 0.0
    rtol: float = 0.0
    ulps: int = 0

    def body(self) -> str:
        tolerances = f"atol = {float_text(self.atol)}, rtol = {float_text(self.rtol)}, ulps = {self.ulps}"
        return f"<{tolerances}, mode = #stablehlo.result_accuracy_mode<{self.mode.case}>>"


@struct("sub_axis_info")
@dataclass(frozen=True)
class SubAxis(Struct):
    pre_size: int
    size: int

    def __str__(self) -> str:
        return f"({self.pre_size}){self.size}"


@struct("axis_ref")
@dataclass(frozen=True)
class AxisRef(Struct):
    name: str
    sub_axis_info: SubAxis | None = None


@struct("mesh_axis")
@dataclass(frozen=True)
class MeshAxis(Struct):
    name: str
    size: int


@struct("mesh")
@dataclass(frozen=True)
class Mesh(Struct):
    axes: tuple[Any, ...]
    device_ids: DenseAttr | None = None


@struct("replica_group_mesh_axes")
@dataclass(frozen=True)
class MeshAxesGroups(Struct):
    """Replica groups, given as the axes of a mesh (a `Mesh` or a symbol) along which their members differ."""

    mesh: Any
    axes: tuple[Any, ...]


ENUMS = {
    "comparison_direction": ("EQ", "NE", "GE", "GT", "LE", "LT"),
    "comparison_type": ("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"),
    "precision": ("DEFAULT", "HIGH", "HIGHEST"),
    "fft_type": ("FFT", "IFFT", "RFFT", "IRFFT"),
    "transpose": ("TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"),
    "rng_distribution": ("INVALID", "UNIFORM", "NORMAL"),
    "rng_algorithm": ("DEFAULT", "THREE_FRY", "PHILOX"),
    "result_accuracy_mode": ("DEFAULT", "HIGHEST", "TOLERANCE"),
}
"""The cases of each enumeration, in the order of their numbers in bytecode."""


@dataclass(frozen=True)
class EnumAttr:
    """`#stablehlo<precision HIGH>`. In an op's field it is just the string."""

    dialect: str
    name: str
    case: str

    def __str__(self) -> str:
        return f"#{self.dialect}<{self.name} {self.case}>"


def enum(name: str, dialect: Dialect = stablehlo) -> Codec:
    """Declare an enumeration, and give the codec of a field that holds one of its cases."""

    def decode(attribute: Any) -> str:
        case = attribute.case if isinstance(attribute, EnumAttr) and attribute.name == name else attribute
        if case not in ENUMS[name]:
            raise ValueError(attribute)
        return str(case)

    return Codec(f"one of {', '.join(ENUMS[name])}", decode, lambda case: EnumAttr(dialect.name, name, case))


def tuple_of(item: Codec) -> Codec:
    def decode(attribute: Any) -> tuple[Any, ...]:
        if not isinstance(attribute, tuple):
            raise ValueError(attribute)
        return tuple(map(item.decode, attribute))

    return Codec(f"a list in which each item is {item.expected}", decode, lambda items: tuple(map(item.encode, items)))


def _table(columns: int | None) -> Codec:
    """Rows of integers, spelt as a dense matrix."""

    def decode(attribute: Any) -> tuple[Dims, ...]:
        if not (isinstance(attribute, DenseAttr) and attribute.type.rank == 2 and attribute.type.element is i64):
            raise ValueError(attribute)
        if (
            columns not in (None, attribute.type.shape[1])
            or max(attribute.type.size, *attribute.type.shape) > MAX_TABLE_SIZE
        ):
            raise ValueError(attribute)
        return tuple(map(tuple, attribute.array.tolist()))

    def encode(rows: tuple[Dims, ...]) -> DenseAttr:
        return DenseAttr(TensorType((len(rows), len(rows[0]) if rows else columns or 0), i64), np.array(rows))

    return Codec(f"a matrix of i64{f' with {columns} columns' if columns else ''}", decode, encode)


PAIRS, _MATRIX = _table(2), _table(None)
GROUPS = Codec(
    f"{_MATRIX.expected}, or mesh axes",
    lambda attribute: attribute if isinstance(attribute, MeshAxesGroups) else _MATRIX.decode(attribute),
    lambda groups: groups if isinstance(groups, MeshAxesGroups) else _MATRIX.encode(groups),
)
LAYOUTS = tuple_of(
    Codec("a vector of indices", codecs.I64_ARRAY.decode, lambda dims: DenseAttr(TensorType((len(dims),), index), dims))
)
DIRECTION, COMPARISON_TYPE, PRECISION = enum("comparison_direction"), enum("comparison_type"), enum("precision")
FFT_TYPE, TRANSPOSE, ACCURACY_MODE = enum("fft_type"), enum("transpose"), enum("result_accuracy_mode")
RNG_DISTRIBUTION, RNG_ALGORITHM = enum("rng_distribution"), enum("rng_algorithm")
PRECISIONS = tuple_of(PRECISION)
