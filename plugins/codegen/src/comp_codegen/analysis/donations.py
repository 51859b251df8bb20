"""Which results of a dispatch can be written over arguments that the caller has donated."""

from __future__ import annotations

from collections.abc import Iterable

from comp.ir import Op, TensorType, Value
from comp_codegen.analysis.nest import Nest
from comp_codegen.analysis.stages import Tiling
from comp_codegen.attributes import SCHEDULE
from comp_linalg.ops import Dispatch
from comp_std.func import Func
from comp_std.interface import Interface


def spare_operands(functions: Iterable[Func]) -> dict[Op, tuple[int, ...]]:
    """For each dispatch, the positions of the donated arguments that it is the last to read."""
    found: dict[Op, tuple[int, ...]] = {}
    for function in functions:
        donated = set(Interface.of(function).donated)
        order = {op: position for position, op in enumerate(function.entry.ops)} if donated else {}
        for argument in [
            each for each in function.entry.args if each.index in donated and each.uses and _is_static(each)
        ]:
            if all(type(user) is Dispatch and user in order for user in argument.uses):
                last = max(argument.uses, key=order.__getitem__)
                if argument.uses[last] == 1:
                    found[last] = (*found.get(last, ()), last.operands.index(argument))
    return found


def _is_static(value: Value) -> bool:
    return type(value.type) is TensorType and value.type.is_static


def overwritten(tiling: Tiling, spare: Iterable[int]) -> dict[Value, Value]:
    """For some results, a spare argument of which nothing is read but the element that each is about to replace."""
    body, pairs = tiling.body, dict[Value, Value]()
    for argument in [body.block.args[position] for position in spare]:
        readers = [part for part in tiling.parts if _may_read(part.work, argument)]
        if len(readers) != 1 or not isinstance(nest := readers[0].work, Nest) or readers[0].op.attrs[SCHEDULE].turn:
            continue
        if any(access.tensor is argument for level in nest.accesses.folds for access in level.accesses):
            continue
        read = {access.address for access in nest.accesses.levels[0].accesses if access.tensor is argument}
        stored = [value for value in readers[0].op.results if value.uses]
        stores = nest.accesses.levels[0].accesses[-len(stored) :]
        for value, store in zip(stored, stores, strict=True):
            if value in body.results and value not in pairs and value.type is argument.type and read == {store.address}:
                pairs[value] = argument
                break
    return pairs


def _may_read(work: object, argument: Value) -> bool:
    """The reads of a contraction are not listed."""
    return not isinstance(work, Nest) or any(access.tensor is argument for access in work.accesses.all)
