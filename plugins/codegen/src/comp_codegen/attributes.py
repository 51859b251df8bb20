"""The codegen dialect: a schedule, as the attribute `schedule` of a dispatch and of the ops in it.

A field that is left out is open, and `codegen-schedule` chooses it. Loops are named by their place in `extents`.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from comp.ir import Dialect
from comp.text import Parser

codegen = Dialect("codegen", "How each dispatch runs: its tiles, vectors, packing, micro-kernel and tasks.")

SCHEDULE = "schedule"
OPEN: Any = None
Numbers = tuple[int, ...]

_KINDS = {
    "int": (int, "an integer"),
    "bool": (bool, "true or false"),
    "str": (str, "a string"),
    "Numbers": (tuple, "a list of integers"),
}


@dataclass(frozen=True)
class Schedule:
    keyword: ClassVar[str]
    facts: ClassVar[tuple[str, ...]] = ("extents",)  # fields that inform the reader, and steer nothing

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not OPEN}

    @classmethod
    def parse(cls, p: Parser) -> Self:
        kinds = {field.name: _KINDS[str(field.type)] for field in fields(cls)}

        def entry() -> tuple[str, Any]:
            name = p.keyword(*kinds)
            p.expect("=")
            start, value = p.pos, p.attribute()
            kind, expected = kinds[name]
            if type(value) is not kind or (isinstance(value, tuple) and any(type(each) is not int for each in value)):
                raise p.error(f"'{name}' must be {expected}", start)
            return name, value

        return cls(**dict(p.delimited("<", entry, ">")))

    def __str__(self) -> str:
        return f"#codegen.{self.keyword}<{', '.join(f'{k} = {json.dumps(v)}' for k, v in self.given.items())}>"


@codegen.attribute("dispatch")
@dataclass(frozen=True)
class DispatchSchedule(Schedule):
    """On a `linalg.dispatch`."""

    keyword, facts = "dispatch", ("cycles", "flops")
    tiled_loops: int = OPEN  # of those that several stages share: a task takes one index of each but the last ...
    tile: int = OPEN  # ... and this many of the last
    cold: bool = OPEN  # compiled quickly rather than well
    cycles: int = OPEN  # predicted, for one core whose data is in its cache
    flops: int = OPEN


@codegen.attribute("nest")
@dataclass(frozen=True)
class NestSchedule(Schedule):
    """On a `linalg.stage` without a contraction."""

    keyword = "nest"
    extents: Numbers = OPEN  # of the loops, once they are split and merged to suit the addresses; -1 is dynamic
    order: Numbers = OPEN  # outermost first
    vector: Numbers = OPEN  # the loop that vectors run along: none, one, or the two innermost taken as one
    lanes: int = OPEN
    chunks: Numbers = OPEN  # the steps of each outer loop that a task takes; with none there is one task
    turn: Numbers = OPEN  # the loop along which some inputs lie, if they are transposed in blocks and not gathered
    block: int = OPEN  # the side of such a block
    streams: int = OPEN  # distant rows that its reduction reads at once


@codegen.attribute("fold")
@dataclass(frozen=True)
class FoldSchedule(Schedule):
    """On a `linalg.reduce` that needs loops."""

    keyword = "fold"
    extents: Numbers = OPEN
    vector: Numbers = OPEN  # if not empty, each lane reduces a share of this loop
    lanes: int = OPEN
    run: int = OPEN  # the most steps that a float sum takes before its rounding error is carried on; 0 for any number


@codegen.attribute("scan")
@dataclass(frozen=True)
class ScanSchedule(NestSchedule):
    """On a `linalg_ext.scan`. The nest is over its lines."""

    keyword = "scan"
    line_lanes: int = OPEN  # the elements of a line that are scanned at once, in registers
    run: int = OPEN


@codegen.attribute("scatter")
@dataclass(frozen=True)
class ScatterSchedule(NestSchedule):
    """On a `linalg_ext.scatter`. If its updates may collide, the nest is over those of one task.

    Vectors may then run along the last loop all the same: a `block` of updates is computed, and then applied in order.
    """

    keyword = "scatter"
    cut: Numbers = OPEN  # a dimension of the updates whose indices meet different elements, if tasks share it out
    part: int = OPEN  # the indices of it that a task takes
    owners: int = OPEN  # tasks that each go through all updates, and apply those to their share of the target


@codegen.attribute("contraction")
@dataclass(frozen=True)
class ContractionSchedule(Schedule):
    """On a `linalg.contract`."""

    keyword = "contraction"
    extents: Numbers = OPEN  # batch, rows, columns, sum
    micro_kernel: str = OPEN
    rows: int = OPEN  # of the register tile
    vectors: int = OPEN  # in each of its rows. That width of the columns, for the whole sum, is a panel.
    edge_rows: int = OPEN  # of a lower tile, which is used where no more rows than that are left; 0 for none
    strategy: str = OPEN  # where panels come from: "laid_out", "ahead", "packed", "in_place" or "streamed"
    turn: Numbers = OPEN  # the loop of the sum along which packing reads the columns, if it then transposes them
    run: int = OPEN  # as for a fold
    slab: int = OPEN  # the most steps of the sum that all tiles of a task take before the next; 0 for any number
    row_tiles: int = OPEN  # in a task
    panels: int = OPEN  # in a task
    threaded: bool = OPEN
    rows_inside: bool = OPEN  # each panel meets all the rows of its task, and not each row tile all the panels
    prefetch: int = OPEN  # the row tiles that each fetch a share of the next panel
    prefetch_alone: bool = OPEN  # a tile of one row fetches all of it
    unroll: int = OPEN  # steps of the sum in one turn of its loop
    prefetch_rows: bool = OPEN  # the row tiles after those of `prefetch` fetch the rows of the next one
    skips_zeros: bool = OPEN  # a tile leaves out the steps at which all its rows are zero
    most_live: int = OPEN  # sixteenths of the steps; where more are not zero, it takes them all
    kept_lists: int = OPEN  # row tiles whose lists of the other steps a thread keeps from one task to the next
    finished_vectors: int = OPEN  # of a tile's row, that the rest of the stage takes at once ...
    finished_rows: int = OPEN  # ... in each of so many rows
    prefetch_finish: bool = OPEN  # a tile fetches its share of what the rest of the stage reads and writes
