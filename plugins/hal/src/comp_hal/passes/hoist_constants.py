"""Moves dispatches that depend on constants alone into an initialiser, which runs once when the program loads.

Only what the function still reads is kept, as globals; the steps on the way there are freed.
"""

from __future__ import annotations

from typing import Any

from comp.context import Context
from comp.ir import UNIT, Builder, Op, TensorType, Value, constant_of
from comp_hal.host import host_functions
from comp_hal.ops import Dispatch, GlobalLoad, GlobalStore
from comp_hal.storage import ALIASES, static_bytes
from comp_std import arith, tensor
from comp_std.func import Func, Return

# Beyond these, work and memory must be in proportion to the constants that the program came with.
_FREE_FLOPS, _FLOPS_PER_BYTE = 1 << 28, 256
_FREE_BYTES, _GROWTH = 1 << 24, 8
_SMALL_BYTES = 1 << 14


def run(module: Op, context: Context) -> None:
    for function in host_functions(module):
        if "vm.initializer" not in function.attrs:
            _hoist(function)


def _hoist(function: Func) -> None:
    known = _constant_ops(function)
    if not any(isinstance(op, Dispatch) for op in known):
        return
    kept, needed, leaving = _choose(known)
    if not kept:
        return
    name = function.sym_name
    initializer = Func.build(Builder.before(function), f"{name}.initializer", (), sym_visibility="private")
    initializer.attrs["vm.initializer"] = UNIT
    b = Builder(initializer.entry, loc=function.loc)
    copies: dict[Any, Any] = {}
    for op in known:
        if op in needed:
            b.insert(op.clone(copies))
    for number, value in enumerate(reversed(kept)):
        b.create(GlobalStore, copies[value], name=f"{name}.{number}")
        load = Builder.before(value.owner).emit(GlobalLoad, name=f"{name}.{number}", type=value.type)  # type: ignore[arg-type]
        value.replace_uses(load)
    b.create(Return, ())
    for op in leaving:
        op.erase()


def _constant_ops(function: Func) -> dict[Op, None]:
    """The ops of the entry block that could run at load time, in order."""
    known: dict[Op, None] = {}
    for op in function.entry.ops:
        kind = type(op)
        if kind is arith.Constant:
            known[op] = None
        elif kind is Dispatch or kind is tensor.Empty or kind in ALIASES:
            is_constant = all(value.owner in known for value in op.operands)
            is_static = is_constant and all(result.type.is_static for result in op.results)
            if is_static and (not isinstance(op, Dispatch) or _is_affordable(op)):
                known[op] = None
    return known


def _choose(known: dict[Op, None]) -> tuple[list[Value], set[Op], dict[Op, None]]:
    """The values to keep as globals, the ops that compute them, and the ops that the function no longer needs."""
    kept: list[Value] = []
    needed: set[Op] = set()
    leaving: dict[Op, None] = {}
    for op in reversed(known):
        still_read = [result for result in op.results if any(user not in leaving for user in result.uses)]
        is_kept = bool(still_read) and isinstance(op, Dispatch) and _is_worth_keeping(op)
        if is_kept:
            kept += still_read
        if is_kept or not still_read:
            leaving[op] = None
        if is_kept or any(user in needed for result in op.results for user in result.uses):
            needed.add(op)
    return kept, needed, leaving


def _traffic(op: Dispatch) -> tuple[int, int]:
    """The bytes that a dispatch reads and writes. A splat counts for nothing, as it takes no room in the program."""
    stored = [v for v in op.operands if isinstance(v.type, TensorType) and not getattr(constant_of(v), "is_splat", 0)]
    return sum(static_bytes(value.type) for value in stored), sum(static_bytes(value.type) for value in op.results)


def _is_affordable(op: Dispatch) -> bool:
    read, written = _traffic(op)
    is_quick = not op.unbounded and op.flops <= _FREE_FLOPS + _FLOPS_PER_BYTE * read
    return is_quick and max(written, op.bytes) <= _FREE_BYTES + 2 * _GROWTH * read


def _is_worth_keeping(op: Dispatch) -> bool:
    """A big result made cheaply from little, such as a fill, is quicker to make again than to fetch."""
    read, written = _traffic(op)
    return written <= max(_SMALL_BYTES, _GROWTH * read, op.flops // 2)
