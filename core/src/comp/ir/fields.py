"""The annotations that declare an op's fields, and the schema that is read from them.

    lhs: Operand[TensorType]             one operand, whose type must be a TensorType (a union or Any also work)
    mask: OptionalOperand[VectorType]    a value or None
    inputs: Operands[TensorType]         a tuple of values
    result: Result[TensorType]           or `Results[...]`
    dims: Attr[tuple[int, ...]] = attr("permutation", default=(), codec=...)
    body: Body                           a region, or `Bodies`
    target: Successor                    a block, or `Successors`

Several operand fields of varying length are told apart by the attribute `operandSegmentSizes`, which builders
fill in; with the trait `same_sizes` they are equally long instead.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, Union, get_args, get_origin

from comp.ir import codecs
from comp.ir.core import Block, Op, Region, Value
from comp.ir.types import Type

T = TypeVar("T")
REQUIRED: Any = object()
SEGMENTS = "operandSegmentSizes"


class Field:
    """One declared field. `group` names the tuple of the op that holds it."""

    group: ClassVar[str]
    arity: ClassVar[str] = "one"  # or "optional" or "many"
    name: str
    position: int
    constraint: Any = None  # the class, or union of classes, of a value's type

    @property
    def varies(self) -> bool:
        return self.arity != "one"


class Operand(Field, Generic[T]):
    group = "operands"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> Value[T]: ...


class OptionalOperand(Field, Generic[T]):
    group, arity = "operands", "optional"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> Value[T] | None: ...


class Operands(Field, Generic[T]):
    group, arity = "operands", "many"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> tuple[Value[T], ...]: ...


class Result(Operand[T]):
    group = "results"


class Results(Operands[T]):
    group = "results"


class Body(Field):
    group = "regions"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> Region: ...


class Bodies(Field):
    group, arity = "regions", "many"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> tuple[Region, ...]: ...


class Successor(Field):
    group = "successors"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> Block: ...


class Successors(Field):
    group, arity = "successors", "many"
    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> tuple[Block, ...]: ...


class Attr(Field, Generic[T]):
    """`key` is the attribute's name in MLIR and in `op.attrs`. `X | None` makes it optional."""

    group = "attrs"

    def __init__(self, key: str = "", default: Any = REQUIRED, codec: codecs.Codec | None = None) -> None:
        self.key = key
        self.default = default
        self.codec: codecs.Codec = codec  # type: ignore[assignment]  # read from the annotation if None

    if TYPE_CHECKING:

        def __get__(self, op: Any, owner: Any = None) -> T: ...
        def __set__(self, op: Any, value: T) -> None: ...


def attr(key: str = "", *, default: Any = REQUIRED, codec: codecs.Codec | None = None) -> Any:
    """Say more about an `Attr` field: its name in MLIR, its value when absent, or how it is spelt."""
    return Attr(key, default, codec)


@dataclass
class Schema:
    """An op's fields in declaration order: all by name, and by group. `attrs` goes by MLIR's names."""

    same_sizes: bool = False
    fields: dict[str, Any] = field(default_factory=dict)
    operands: list[Field] = field(default_factory=list)
    results: list[Field] = field(default_factory=list)
    regions: list[Field] = field(default_factory=list)
    successors: list[Field] = field(default_factory=list)
    attrs: dict[str, Attr[Any]] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # field name to MLIR name, where they differ
    varying: set[str] = field(default_factory=set)  # the groups with a field that varies in length
    variadic: bool = False  # some operand field varies in length
    segmented: bool = False  # its ops carry SEGMENTS

    @classmethod
    def read(cls, declared: type, same_sizes: bool) -> Schema:
        schema = cls(same_sizes)
        for base in reversed(declared.__mro__[: declared.__mro__.index(Op)]):
            if "schema" in vars(base):
                schema.fields |= {name: _copy(found) for name, found in vars(base)["schema"].fields.items()}
                continue
            for name, annotation in inspect.get_annotations(base).items():
                if found := _read_field(name, _evaluate(annotation, base.__module__), vars(base).get(name, REQUIRED)):
                    schema.fields[name] = found
        for name, found in schema.fields.items():
            assert not hasattr(Op, name), f"{declared.__name__}.{name} hides a member of Op"
            if isinstance(found, Attr):
                schema.attrs[found.key] = found
            else:
                found.position = len(getattr(schema, found.group))
                getattr(schema, found.group).append(found)
        schema.renamed = {found.name: key for key, found in schema.attrs.items() if found.name != key}
        schema.varying = {found.group for found in schema.fields.values() if found.varies}
        varying = sum(found.varies for found in schema.operands)
        schema.variadic, schema.segmented = varying > 0, varying > 1 and not same_sizes
        if schema.segmented:
            schema.attrs[SEGMENTS] = Attr(SEGMENTS, REQUIRED, codecs.I32_ARRAY)
            schema.attrs[SEGMENTS].name = SEGMENTS
        return schema

    def sizes(self, op: Op, group: str) -> Sequence[int]:
        """How many items each field of a group has in `op`."""
        if self.segmented and group == "operands":
            return op.attrs[SEGMENTS]  # type: ignore[no-any-return]
        fields = getattr(self, group)
        varying = sum(found.varies for found in fields)
        each = (len(getattr(op, group)) - len(fields) + varying) // max(varying, 1)
        return [each if found.varies else 1 for found in fields]

    def accessor(self, found: Field) -> property:
        if isinstance(found, Attr):
            key, default = found.key, found.default
            return property(lambda op: op.attrs.get(key, default), lambda op, value: op.attrs.__setitem__(key, value))
        return property(self._getter(found))

    def _getter(self, found: Field) -> Callable[[Any], Any]:
        group, position = found.group, found.position
        fields = getattr(self, group)
        varies_before = any(other.varies for other in fields[:position])
        if not varies_before and not found.varies:  # The common case gets the shortest code.
            if group == "operands":
                return lambda op: op.operands[position]
            if group == "results":
                return lambda op: op.results[position]
            return lambda op: getattr(op, group)[position]
        if not varies_before and found.arity == "many" and found is fields[-1]:
            return lambda op: getattr(op, group)[position:]
        is_many, is_segmented = found.arity == "many", self.segmented and group == "operands"

        def get(op: Op) -> Any:
            sizes = op.attrs[SEGMENTS] if is_segmented else self.sizes(op, group)
            size = sizes[position]
            if not size:
                return () if is_many else None
            start, items = sum(sizes[:position]), getattr(op, group)
            return items[start : start + size] if is_many else items[start]

        return get


_evaluated: dict[tuple[str, str], Any] = {}


def _evaluate(annotation: Any, module: str) -> Any:
    if not isinstance(annotation, str):
        return annotation
    if annotation.startswith("ClassVar"):
        return None
    if (annotation, module) not in _evaluated:
        _evaluated[annotation, module] = eval(annotation, vars(sys.modules[module]))
    return _evaluated[annotation, module]


def _copy(found: Field) -> Field:
    twin = object.__new__(type(found))
    vars(twin).update(vars(found))
    return twin


def _read_field(name: str, annotation: Any, assigned: Any) -> Field | None:
    kind = get_origin(annotation) or annotation
    if not (isinstance(kind, type) and issubclass(kind, Field)):
        return None
    (inner,) = get_args(annotation) or (Any,)
    found: Field
    if kind is Attr:
        given: Attr[Any] = assigned if isinstance(assigned, Attr) else Attr(default=assigned)
        options = get_args(inner) if get_origin(inner) in (Union, UnionType) else (inner,)
        default = None if NoneType in options and given.default is REQUIRED else given.default
        found = Attr(given.key or name, default, given.codec or _codec_for([o for o in options if o is not NoneType]))
    else:
        found = kind()
        found.constraint = None if inner in (Any, Type) else inner
    found.name = name
    return found


def _codec_for(options: list[Any]) -> codecs.Codec:
    if len(options) == 1 and options[0] in codecs.BY_ANNOTATION:
        return codecs.BY_ANNOTATION[options[0]]
    classes = tuple(get_origin(option) or option for option in options)
    return codecs.instance_of(classes, "a " + " or ".join(kind.__name__ for kind in classes))
