"""Long float sums, a run at a time. Adding a run to the total loses nothing: its error starts the next run."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.ir import Value
from comp_affine.index import Expr
from comp_codegen.analysis.pieces import Piece, Pieces
from comp_codegen.kernel import Function, Values
from comp_std import arith

Sweep = Callable[[Piece, Values, dict[int, Value]], Values]


def two_sum(f: Function, a: Value, b: Value) -> tuple[Value, Value]:
    """The rounded sum, and exactly what rounding took from it (Knuth). That is -0 if the sum is not finite."""
    total = f.pure(arith.AddF, a, b)
    b_part = f.pure(arith.SubF, total, a)
    a_part = f.pure(arith.SubF, total, b_part)
    error = f.pure(arith.AddF, f.pure(arith.SubF, a, a_part), f.pure(arith.SubF, b, b_part))
    nothing = f.constant(-0.0, a.type)  # Unlike +0, it leaves a sum of negative zeros negative.
    return total, f.pure(arith.Select, f.pure(arith.CmpF, error, nothing, predicate="one"), error, nothing)


def in_runs(f: Function, runs: Pieces, sums: Sequence[int], starts: Values, sweep: Sweep) -> Values:
    """`sweep(run, accumulators, earlier)` goes through one run. For the accumulators at the positions `sums`,
    `earlier` has the total of the runs before it.
    """
    if not runs.grid:
        return sweep(runs.whole, starts, {})
    count = len(starts)

    def inside(coordinates: list[Expr], carried: Values) -> Values:
        if len(coordinates) < len(runs.grid):
            return f.loop(runs.grid[len(coordinates)], lambda i, *held: inside([*coordinates, i], held), carried)
        totals = dict(zip(sums, carried[count:], strict=True))
        held = list(sweep(runs.at(coordinates), carried[:count], totals))
        for position in sums:
            totals[position], held[position] = two_sum(f, totals[position], held[position])
        return [*held, *totals.values()]

    fresh = [f.constant(-0.0, start.type) if position in sums else start for position, start in enumerate(starts)]
    ends = inside([], [*fresh, *(starts[position] for position in sums)])
    return [ends[count + sums.index(position)] if position in sums else ends[position] for position in range(count)]
