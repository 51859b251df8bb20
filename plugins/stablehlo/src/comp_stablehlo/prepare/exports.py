"""The pass `stablehlo-export-functions`: records how callers see each public function, after the user's settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from comp.context import Context, Settings
from comp.errors import Error
from comp.files.names import ArgumentNames
from comp.ir import (
    DTYPES,
    DYNAMIC,
    UNIT,
    Builder,
    DenseAttr,
    DictAttr,
    Op,
    TensorType,
    TupleType,
    UnrankedTensorType,
    Value,
    references,
)
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import func, tensor
from comp_std.interface import Interface

_NAME_KEYS = ("jax.arg_info", func.ARGUMENT_NAME)
_DONATION_KEYS = ("tf.aliasing_output", "jax.buffer_donor")


def run(root: Op, context: Context) -> None:
    functions = [op for op in root.regions[0].entry.ops if isinstance(op, func.Func)]
    public = [function for function in functions if function.is_public and not function.is_declaration]
    settings = context.settings
    entry = None
    if settings.shapes or settings.params or settings.donate:
        entry = _entry_function(root, public)
    for function in public:
        if Interface.of(function).signature is None:
            _export(function, settings if function is entry else Settings())


def _entry_function(root: Op, public: list[func.Func]) -> func.Func:
    entry = next((f for f in public if f.sym_name == "main"), public[0] if len(public) == 1 else None)
    if entry is None:
        raise Error("shapes, params and donation apply to @main, which this program lacks", root.loc)
    if any(entry.sym_name in references(op) for op in root.walk() if op.attrs and op.schema.results):
        raise entry.error(f"@{entry.sym_name} is called by the program, so its arguments cannot be changed")
    return entry


def _export(function: func.Func, settings: Settings) -> None:
    if settings.params:
        bind(function, settings.params, settings.spare_params)
    arguments, attrs, names = function.entry.args, _attributes(function), _names(function)
    if settings.shapes:
        _refine(function, settings.shapes)
    Interface.update(function, signature=function.function_type)
    if any(names[argument] for argument in arguments):
        Interface.update(function, names=tuple(names[argument] or f"arg{argument.index}" for argument in arguments))
    if any(result_names := tuple(map(_result_name, function.res_attrs or ()))):
        Interface.update(function, result_names=result_names)
    if settings.donate:
        marked = [arg.index for arg in arguments if any(key in attrs[arg] for key in _DONATION_KEYS)]
        Interface.update(function, donated=_donated(function, marked if settings.donate is True else settings.donate))
    function.attrs.setdefault("iree.module.export", UNIT)


def _attributes(function: func.Func) -> dict[Value, Any]:
    arguments = function.entry.args
    return dict(zip(arguments, function.arg_attrs or [DictAttr()] * len(arguments), strict=True))


def _names(function: func.Func) -> dict[Value, str | None]:
    described = _attributes(function).items()
    return {arg: next((attrs[key] for key in _NAME_KEYS if key in attrs), None) for arg, attrs in described}


def _result_name(attrs: Any) -> str:
    """JAX calls a lone result `result`, which says nothing."""
    name = attrs.get("jax.result_info")
    return name if isinstance(name, str) and name != "result" else ""


def _donated(function: func.Func, positions: Sequence[int]) -> tuple[int, ...]:
    inputs = function.function_type.inputs
    for position in positions:
        if not 0 <= position < len(inputs):
            raise Error(f"cannot donate argument {position}: @{function.sym_name} takes {len(inputs)}", function.loc)
    if positions and any(isinstance(type, TupleType) for type in inputs):
        raise Error(f"cannot donate arguments of @{function.sym_name}, which takes tuples", function.loc)
    return tuple(positions)


def _fits(type: Any, shape: Sequence[int]) -> bool:
    if isinstance(type, UnrankedTensorType):
        return min(shape, default=0) >= 0
    if not isinstance(type, TensorType) or type.rank != len(shape):
        return False
    triples = zip(shape, type.shape, hlo.bounds_of(type), strict=True)
    return all(
        n >= 0 and declared in (DYNAMIC, n) and (bound == DYNAMIC or n <= bound) for n, declared, bound in triples
    )


def _stand_in(function: func.Func, argument: Value, value: Value, declared: Any) -> None:
    """The argument's users get `value`, seen as the type that they expect."""
    users = list(argument.uses)
    if value.type is not declared:
        owner = value.owner
        b = Builder.after(owner) if isinstance(owner, Op) else Builder(owner, owner.first, function.loc)
        value = b.emit(tensor.Cast, value, type=declared)
    argument.replace_uses(value, users)


def bind(function: func.Func, params: Mapping[str, Any], spare: bool = False) -> None:
    """The arguments of these names become constants."""
    attrs, known = _attributes(function), ArgumentNames(list(_names(function).values()))
    positions = {name: position for name in params if (position := known.position(name)) is not None}
    b = Builder(function.entry, function.entry.first, function.loc)
    bound = set()
    # A checkpoint may hold more than the program takes, but one that fits nowhere is surely the wrong file.
    for name in positions if spare and positions else params:
        if name not in positions:
            hint = f"its arguments are {', '.join(known.labels)}"
            raise Error(f"@{function.sym_name} has no argument named '{name}'", hint=hint)
        argument, array = function.entry.args[positions[name]], np.asarray(params[name])
        declared = argument.type
        if not _fits(declared, array.shape) or DTYPES.get(declared.element) != array.dtype:
            raise Error(f"the parameter '{name}' is {array.dtype}{list(array.shape)}, but must be {declared}")
        if argument.index in bound:
            raise Error(f"the parameter '{name}' names an argument that another has already bound")
        value = b.emit(hlo.Constant, value=DenseAttr(TensorType(array.shape, declared.element), array))
        value.owner.attrs[func.WEIGHT_NAME] = name  # type: ignore[union-attr]
        _stand_in(function, argument, value, declared)
        bound.add(argument.index)
    updated = Interface.of(function).updated
    if not bound.isdisjoint(updated):
        raise Error(
            f"@{function.sym_name} updates its argument {min(bound & set(updated))}, so that cannot be a parameter"
        )
    Interface.update(function, updated=tuple(i - sum(j < i for j in bound) for i in updated))
    function.entry.erase_arguments(bound)
    function.arg_attrs = tuple(attrs[argument] for argument in function.entry.args)
    function.update_type()


def _refine(function: func.Func, shapes: Sequence[tuple[int, ...] | None]) -> None:
    arguments = function.entry.args
    if len(shapes) != len(arguments):
        raise Error(f"got {len(shapes)} shapes, but @{function.sym_name} takes {len(arguments)} arguments")
    for argument, shape in zip(arguments, shapes, strict=True):
        declared = argument.type
        if shape is not None:
            if not _fits(declared, shape):
                raise Error(f"argument {argument.index} is {declared}, and cannot have the shape {list(shape)}")
            argument.type = TensorType(shape, declared.element)
            _stand_in(function, argument, argument, declared)
    function.update_type()
