"""Rules for moving lanes."""

from __future__ import annotations

from comp_affine import vector
from comp_llvm.emit.emitter import Emitter, rule
from comp_llvm.emit.types import LLVM


@rule(vector.Broadcast)
def _broadcast(e: Emitter, op: vector.Broadcast) -> str:
    source, type = op.source, op.result.type
    if e.refs[source][0] != "%":
        return f"splat ({e.typed(source)})"
    spelt, depth = LLVM[type], e.depth(source)
    first = e.hoist(f"insertelement {spelt} poison, {e.typed(source)}, i64 0", depth)
    return e.hoist(f"shufflevector {spelt} {first}, {spelt} poison, <{type.shape[0]} x i32> zeroinitializer", depth)


@rule(vector.Shuffle)
def _shuffle(e: Emitter, op: vector.Shuffle) -> str:
    return e.numbers(op.first).shuffle(op.picks, e.numbers(op.second)).ref


@rule(vector.Extract)
def _extract(e: Emitter, op: vector.Extract) -> str:
    return e.put(f"extractelement {e.typed(op.source)}, i64 {op.lane}")


@rule(vector.Insert)
def _insert(e: Emitter, op: vector.Insert) -> str:
    return e.put(f"insertelement {e.typed(op.into)}, {e.typed(op.value)}, i64 {op.lane}")
