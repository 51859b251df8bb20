"""Choices that a pipeline makes: `contraction<rows = 4>` for all ops of a kind, or `line 12: nest<lanes = 8>`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from comp import Context, Error
from comp.ir import Op
from comp.text import parse_attribute
from comp_codegen.analysis.body import Body
from comp_codegen.analysis.stages import Tiling
from comp_codegen.attributes import SCHEDULE, Schedule, codegen
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.ops import Dispatch, Stage

_PIN = re.compile(r"\s*(?:line\s+(\d{1,9})\s*:)?\s*(\w*)(.*)", re.DOTALL)


def pin(dispatches: Sequence[Dispatch], pins: Sequence[str], context: Context) -> None:
    """Write them on the ops, under whatever is written there already."""
    places = [place for dispatch in dispatches for place in _places(dispatch)] if pins else []
    for text in reversed(pins):
        line, schedule = _parse(text, context)
        ops = [op for op, kind in places if kind == schedule.keyword]
        lines = {op: {loc.line for loc in op.loc.parts or (op.loc,)} for op in ops}
        if line and not any(line in each for each in lines.values()):
            found = ", ".join(map(str, sorted(set().union(*lines.values())))) or "none"
            raise Error(f"the schedule '{text}' fits no op", hint=f"the lines that have a {schedule.keyword}: {found}")
        for op in ops:
            written = op.attrs.get(SCHEDULE) or type(schedule)()
            if (not line or line in lines[op]) and type(written) is type(schedule):
                op.attrs[SCHEDULE] = type(schedule)(**schedule.given | written.given)


def _parse(text: str, context: Context) -> tuple[int, Schedule]:
    line, keyword, rest = _PIN.match(text).groups()  # type: ignore[union-attr]
    if keyword not in codegen.attributes:
        raise Error(f"cannot read the schedule '{text}'", hint=f"it starts with {', '.join(codegen.attributes)}")
    return int(line or 0), parse_attribute(f"#codegen.{keyword}{rest}", context.registry)


def _places(dispatch: Dispatch) -> Iterator[tuple[Op, str]]:
    """The ops that take a schedule, each with its kind."""
    yield dispatch, "dispatch"
    ops = dispatch.body.entry.ops
    yield from [(op, "scan" if type(op) is Scan else "scatter") for op in ops if type(op) in (Scan, Scatter)]
    if stages := [op for op in ops if isinstance(op, Stage)]:
        for stage, _, work in Tiling(Body(dispatch, CostModel.of(dispatch)), stages, 0, 1).parts:
            contraction = work.accesses.contraction
            yield (contraction[0], "contraction") if contraction else (stage, "nest")
            yield from [(level.reduction, "fold") for level in work.accesses.folds]
