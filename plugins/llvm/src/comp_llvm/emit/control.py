"""Rules for loops and branches. Their regions become blocks, and what these pass on becomes phis."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Block, Op, Value
from comp_affine import ops as affine
from comp_llvm.emit.emitter import Emitter, Written, rule
from comp_llvm.emit.types import LLVM
from comp_std import scf

POLL = "llvm.poll"
"""An attribute for a counted loop that may run for long, so that it looks at the cancel flag as `scf.while` does."""

NONEMPTY = "llvm.nonempty"
"""An attribute for a counted loop that is sure to run at least once, which saves the test before it."""

Edge = tuple[str, Sequence[str]]
"""The label that control comes from, and the values that it brings."""


def _phis(e: Emitter, values: Sequence[Value], refs: Sequence[str], edges: Sequence[Edge]) -> None:
    for position, (value, ref) in enumerate(zip(values, refs)):
        incoming = ", ".join([f"[{brought[position]}, %{label}]" for label, brought in edges])
        e.lines.append(f"{ref} = phi {LLVM[value.type]} {incoming}")


def _join(e: Emitter, label: str, results: Sequence[Value], edges: Sequence[Edge]) -> None:
    e.start(label)
    refs = edges[0][1]
    if len(edges) > 1:
        refs = [e.name() for _ in results]
        _phis(e, results, refs, edges)
    e.bind(results, refs)


def _poll(e: Emitter, then: str) -> None:
    e.polls = True
    cancelled = e.put(f"icmp ne i32 {e.put('load volatile i32, ptr %cancel')}, 0")
    e.lines.append(f"br i1 {cancelled}, label %cancelled, label %{then}")


def _counted_loop(e: Emitter, op: Op, body: Block, bounds: Sequence[str], inits: Sequence[str]) -> None:
    """The test is at the bottom, with another before a loop that might not run at all."""
    lower, upper, step = bounds
    known = not any(bound[0] == "%" for bound in bounds)
    if known and int(lower) + int(step) >= int(upper):
        e.bind(op.results, e.inline(body, [lower, *inits]) if int(lower) < int(upper) else inits)
        return
    e.loops += 1
    head, end, type, loops = e.name("for"), e.name("end"), LLVM[body.args[0].type], e.loops
    counter, *carried = arguments = [e.name() for _ in body.args]
    multiples = {1: counter}
    written = e.nested(head, body, arguments, multiples)
    # An innermost loop steps the multiples of its counter. Outer ones multiply, and so hold no registers for them.
    steps_multiples = e.loops == loops and lower[0] != "%" and step[0] != "%"
    stepped = {factor: ref for factor, ref in multiples.items() if factor == 1 or steps_multiples}
    # Testing a multiple often leaves the counter itself unused.
    tested = min((f for f in stepped if known and f > 1 and abs(int(upper) * f) < 2**31), default=1)
    if tested != 1 and counter not in written.text and counter not in written.values:
        del stepped[1], multiples[1]
    exits: list[Edge] = []
    if not known and NONEMPTY not in op.attrs:
        exits.append((e.label, inits))
        e.lines.append(f"br i1 {e.put(f'icmp slt {type} {lower}, {upper}')}, label %{head}.entry, label %{end}")
        e.start(f"{head}.entry")
    entry, latch = e.label, f"{head}.latch" if POLL in op.attrs else written.last_label
    e.lines.append(f"br label %{head}")
    e.start(head)
    _phis(e, body.args[1:], carried, [(entry, inits), (latch, written.values)])
    for factor, ref in stepped.items():
        e.lines.append(f"{ref} = phi {type} [{_times(lower, factor)}, %{entry}], [{ref}.next, %{latch}]")
    e.lines += [f"{ref} = mul i64 {counter}, {factor}" for factor, ref in multiples.items() if factor not in stepped]
    e.lines.append(written.text)
    if POLL in op.attrs:
        _poll(e, latch)
        e.start(latch)
    e.lines += [f"{ref}.next = add {type} {ref}, {_times(step, factor)}" for factor, ref in stepped.items()]
    more = e.put(f"icmp slt {type} {stepped[tested]}.next, {_times(upper, tested)}")
    e.lines.append(f"br i1 {more}, label %{head}, label %{end}")
    _join(e, end, op.results, [*exits, (latch, written.values)])


def _times(ref: str, factor: int) -> str:
    return ref if factor == 1 else str(int(ref) * factor)


@rule(scf.For)
def _for(e: Emitter, op: scf.For) -> None:
    refs = [e.refs[operand] for operand in op.operands]
    _counted_loop(e, op, op.body.entry, refs[:3], refs[3:])


@rule(affine.For)
def _affine_for(e: Emitter, op: affine.For) -> None:
    _counted_loop(e, op, op.body.entry, [str(op.lower), str(op.upper), str(op.step)], ())


@rule(scf.While)
def _while(e: Emitter, op: scf.While) -> None:
    e.loops += 1
    head, body, end = e.name("while"), e.name("do"), e.name("end")
    arguments = [e.name() for _ in op.inits]
    before = e.nested(head, op.before.entry, arguments)
    condition, *passed = before.values
    after = e.nested(body, op.after.entry, passed)
    entry: Edge = (e.label, [e.refs[init] for init in op.inits])
    e.lines.append(f"br label %{head}")
    e.start(head)
    _phis(e, op.inits, arguments, [entry, (after.last_label, after.values)])
    e.lines += [before.text, f"br i1 {condition}, label %{body}, label %{end}", f"{body}:", after.text]
    _poll(e, head)
    _join(e, end, op.results, [(before.last_label, passed)])


def _arms(e: Emitter, op: Op) -> dict[str, Written]:
    labels = [e.name("arm") for _ in op.regions]
    return {label: e.nested(label, region.entry) for label, region in zip(labels, op.regions) if region.blocks}


def _merge(e: Emitter, op: Op, arms: dict[str, Written], end: str) -> None:
    for label, arm in arms.items():
        e.lines += [f"{label}:", arm.text, f"br label %{end}"]
    _join(e, end, op.results, [(arm.last_label, arm.values) for arm in arms.values()])


@rule(scf.If)
def _if(e: Emitter, op: scf.If) -> None:
    arms, end = _arms(e, op), e.name("end")
    then, otherwise, *_ = *arms, end
    if not op.results and otherwise in arms and not arms[otherwise].text:
        del arms[otherwise]
        otherwise = end
    e.lines.append(f"br {e.typed(op.condition)}, label %{then}, label %{otherwise}")
    _merge(e, op, arms, end)


@rule(scf.IndexSwitch)
def _switch(e: Emitter, op: scf.IndexSwitch) -> None:
    arms = _arms(e, op)
    default, *labels = arms
    cases = " ".join(f"i64 {case}, label %{label}" for case, label in zip(op.cases, labels))
    e.lines.append(f"switch {e.typed(op.selector)}, label %{default} [{cases}]")
    _merge(e, op, arms, e.name("end"))
