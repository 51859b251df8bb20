"""The dialect's attributes: structures of dimension numbers, enumerations, and the codecs of its ops' fields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from types import SimpleNamespace
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np

from comp.ir import DYNAMIC, DenseAttr, Dialect, TensorType, Type, codecs, i64, index
from comp.ir.codecs import Codec
from comp.text import Parser, format_attribute
from comp_stablehlo.dialects.types import float_text, stablehlo

Dims = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]
AnyStruct = TypeVar("AnyStruct", bound="Struct")
MAX_TABLE_SIZE = 1 << 20  # A splat can claim any size.


class Struct:
    """An attribute spelt `#dialect.name<field = value, ...>`. Fields with their default value are left out."""

    prefix: ClassVar[str]

    @classmethod
    def parse(cls, p: Parser) -> Self:
        p.expect("<")
        return cls.parse_fields(p)

    @classmethod
    def parse_fields(cls, p: Parser) -> Self:
        """Reads up to and including the closing bracket."""
        unread, values = {field.name: field for field in fields(cls)}, {}  # type: ignore[arg-type]
        while unread and not p.peek(">"):
            field = unread.pop(p.keyword(*unread))
            p.expect("=")
            values[field.name] = _FIELD_READERS[str(field.type)](p)
            if not p.accept(","):
                break
        if missing := [name for name, field in unread.items() if field.default is MISSING]:
            raise p.expected(f"'{missing[0]}'")
        p.expect(">")
        return cls(**values)

    def __str__(self) -> str:
        return f"{self.prefix}{self.body()}"

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def body(self) -> str:
        values = ((field, getattr(self, field.name)) for field in fields(self))  # type: ignore[arg-type]
        spelt = (f"{f.name} = {_text(v)}" for f, v in values if v != f.default)
        return f"<{', '.join(spelt)}>"


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    if type(value) in (int, float):
        return float_text(value)
    return format_attribute(value)


def _extent(p: Parser) -> int:
    return DYNAMIC if p.accept("?") else p.integer()


def _attribute_of(kind: Callable[[], type], what: str) -> Callable[[Parser], Any]:
    def read(p: Parser) -> Any:
        start, value = p.pos, p.attribute()
        if not isinstance(value, kind()):
            raise p.error(f"expected {what}", start)
        return value

    return read


def _nested(p: Parser, kind: Any) -> Any:
    """A structure inside another may go without its name."""
    return kind.parse(p) if p.peek("<") else _attribute_of(lambda: kind, kind.prefix)(p)


# By a field's annotation.
_FIELD_READERS: dict[str, Callable[[Parser], Any]] = {
    "Dims": lambda p: tuple(p.delimited("[", lambda: _extent(p), "]")),
    "int": Parser.integer,
    "int | None": Parser.integer,
    "BlockScaling | None": lambda p: _nested(p, BlockScaling),
    "Sparsity | None": lambda p: _nested(p, Sparsity),
    "float": lambda p: float(p.number()),
    "bool": lambda p: p.keyword("true", "false") == "true",
    "Type": Parser.type,
    "Any": Parser.attribute,
    "str": _attribute_of(lambda: str, "a string"),
    "tuple[Any, ...]": _attribute_of(lambda: tuple, "a list"),
    "EnumAttr": _attribute_of(lambda: EnumAttr, "a mode"),
    "DenseAttr | None": _attribute_of(lambda: DenseAttr, "a tensor"),
    "SubAxis | None": lambda p: (
        SubAxis.parse_short(p) if p.peek("(") else _attribute_of(lambda: SubAxis, "a sub-axis")(p)
    ),
}


@dataclass_transform(frozen_default=True)
def struct(name: str, dialect: Dialect = stablehlo) -> Callable[[type[AnyStruct]], type[AnyStruct]]:
    """Declare a frozen dataclass. Generating a method takes long, so it inherits all that it can."""

    def declare(declared: type[AnyStruct]) -> type[AnyStruct]:
        declared.prefix = f"#{dialect.name}.{name}"
        declared.__doc__ = declared.__doc__ or declared.prefix
        return dialect.attribute(name)(dataclass(frozen=True, eq=False, repr=False)(declared))

    return declare


@struct("dot")
class DotNumbers(Struct):
    lhs_batching_dimensions: Dims = ()
    rhs_batching_dimensions: Dims = ()
    lhs_contracting_dimensions: Dims = ()
    rhs_contracting_dimensions: Dims = ()


@struct("dot_algorithm")
class DotAlgorithm(Struct):
    lhs_precision_type: Type
    rhs_precision_type: Type
    accumulation_type: Type
    lhs_component_count: int
    rhs_component_count: int
    num_primitive_operations: int
    allow_imprecise_accumulation: bool


@struct("tensor_block_scaling_config")
class BlockScaling(Struct):
    """An element of a dot's operand stands for `(element - zero) * scale` of its block. An `_idx` counts operands.

    A block is one run of elements, or runs of `steps` elements that start `strides` apart.
    """

    scale_idx: int
    zero_idx: int | None = None
    strides: Dims = ()
    steps: Dims = ()
    block_sizes: Dims = ()


@struct("tensor_sparsity_config")
class Sparsity(Struct):
    """A dot's operand holds one of each `block_size` elements that lie `stride` apart. The operand `idx` says which."""

    num_non_zero: int
    block_size: int
    dimension: int
    stride: int
    idx: int


@struct("block_scaling_config")
class DotScaling(Struct):
    lhs: BlockScaling | None = None
    rhs: BlockScaling | None = None


@struct("sparsity_config")
class DotSparsity(Struct):
    lhs: Sparsity | None = None
    rhs: Sparsity | None = None


@struct("gather")
class GatherNumbers(Struct):
    offset_dims: Dims = ()
    collapsed_slice_dims: Dims = ()
    operand_batching_dims: Dims = ()
    start_indices_batching_dims: Dims = ()
    start_index_map: Dims = ()
    index_vector_dim: int = 0


@struct("scatter")
class ScatterNumbers(Struct):
    update_window_dims: Dims = ()
    inserted_window_dims: Dims = ()
    input_batching_dims: Dims = ()
    scatter_indices_batching_dims: Dims = ()
    scatter_dims_to_operand_dims: Dims = ()
    index_vector_dim: int = 0


@struct("conv")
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

    @classmethod
    def parse(cls, p: Parser) -> ConvNumbers:
        p.expect("<")
        if p.accept("raw"):
            return cls.parse_fields(p)
        numbers = cls.parse_layouts(p)
        p.expect(">")
        return numbers

    @staticmethod
    def parse_layouts(p: Parser) -> ConvNumbers:
        def layout(letters: str, *then: str) -> Dims:
            start = p.pos
            labels = p.delimited("[", lambda: "?" if p.accept("?") else p.optional_keyword() or str(p.integer()), "]")
            known = [label for label in labels if label != "?"]
            wanted = [*letters, *map(str, range(len(known) - 2))]
            if sorted(known) != sorted(wanted):
                raise p.error(f"expected each of {', '.join(wanted)} once, found {', '.join(known)}", start)
            p.expect(*then)
            return tuple(map(labels.index, wanted))

        return ConvNumbers.of(layout("bf", "x"), layout("io", "->"), layout("bf"))

    def layouts(self) -> str:
        """`[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`"""

        def layout(dims: Dims, letters: str) -> str:
            labels = dict(zip(dims, [*letters, *map(str, range(len(dims) - 2))], strict=True))
            return f"[{', '.join(labels.get(d, '?') for d in range(len(dims)))}]"

        return f"{layout(self.input, 'bf')}x{layout(self.kernel, 'io')}->{layout(self.output, 'bf')}"

    def body(self) -> str:
        sides = self.input, self.kernel, self.output
        if all(sorted(dims) == list(range(len(dims))) for dims in sides):
            return f"<{self.layouts()}>"
        return f"<raw {super().body()[1:]}"


@struct("channel_handle")
class ChannelHandle(Struct):
    handle: int
    type: int


@struct("output_operand_alias")
class OutputOperandAlias(Struct):
    output_tuple_indices: Dims
    operand_index: int
    operand_tuple_indices: Dims


@struct("type_extensions")
class Bounds(Struct):
    """The encoding of a tensor type whose dynamic extents have upper bounds; DYNAMIC where there is none."""

    bounds: Dims

    def __str__(self) -> str:
        return f"#stablehlo.bounds<{', '.join('?' if bound == DYNAMIC else str(bound) for bound in self.bounds)}>"


stablehlo.attributes["bounds"] = SimpleNamespace(
    parse=lambda p: Bounds(tuple(p.delimited("<", lambda: _extent(p), ">")))
)


@struct("result_accuracy")
class ResultAccuracy(Struct):
    mode: EnumAttr
    atol: float = 0.0
    rtol: float = 0.0
    ulps: int = 0

    def body(self) -> str:
        tolerances = f"atol = {float_text(self.atol)}, rtol = {float_text(self.rtol)}, ulps = {self.ulps}"
        return f"<{tolerances}, mode = #stablehlo.result_accuracy_mode<{self.mode.case}>>"


@struct("sub_axis_info")
class SubAxis(Struct):
    pre_size: int
    size: int

    @classmethod
    def parse_short(cls, p: Parser) -> SubAxis:
        p.expect("(")
        pre_size = p.integer()
        p.expect(")")
        return cls(pre_size, p.integer())

    def __str__(self) -> str:
        return f"({self.pre_size}){self.size}"


@struct("axis_ref")
class AxisRef(Struct):
    name: str
    sub_axis_info: SubAxis | None = None


@struct("mesh_axis")
class MeshAxis(Struct):
    name: str
    size: int


@struct("mesh")
class Mesh(Struct):
    axes: tuple[Any, ...]
    device_ids: DenseAttr | None = None


@struct("replica_group_mesh_axes")
class MeshAxesGroups(Struct):
    """Replica groups, given as the axes of a mesh (a `Mesh` or a symbol) along which their members differ."""

    mesh: Any
    axes: tuple[Any, ...]


ENUMS = {
    "comparison_direction": ("EQ", "NE", "GE", "GT", "LE", "LT"),
    "comparison_type": ("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", "WEAKORDER"),
    "precision": ("DEFAULT", "HIGH", "HIGHEST"),
    "fft_type": ("FFT", "IFFT", "RFFT", "IRFFT"),
    "transpose": ("TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"),
    "rng_distribution": ("INVALID", "UNIFORM", "NORMAL"),
    "rng_algorithm": ("DEFAULT", "THREE_FRY", "PHILOX"),
    "result_accuracy_mode": ("DEFAULT", "HIGHEST", "TOLERANCE"),
    "api_version": tuple(
        f"API_VERSION_{case}"
        for case in ("UNSPECIFIED", "ORIGINAL", "STATUS_RETURNING", "STATUS_RETURNING_UNIFIED", "TYPED_FFI")
    ),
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


DEFAULT_ACCURACY = ResultAccuracy(EnumAttr("stablehlo", "result_accuracy_mode", "DEFAULT"))


def enum(name: str, dialect: Dialect = stablehlo) -> Codec:
    """Declare an enumeration, and give the codec of a field that holds one of its cases."""

    def parse(p: Parser) -> EnumAttr:
        bracketed, case = p.accept("<"), p.keyword(*ENUMS[name])
        p.expect(*">" * bracketed)
        return EnumAttr(dialect.name, name, case)

    dialect.attributes[name] = SimpleNamespace(parse=parse)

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
API_VERSION = enum("api_version")
PRECISIONS = tuple_of(PRECISION)
