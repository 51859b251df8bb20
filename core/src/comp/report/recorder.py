"""Keeps the IR after each pass, and writes the page."""

from __future__ import annotations

import base64
import gzip
import json
import re
from pathlib import Path
from typing import Any

from comp.ir import Op
from comp.pipelines import Step
from comp.report.graph import dispatch_graph
from comp.report.lineage import Lineage
from comp.report.listing import Line, listing, source_lines

_PAGE = Path(__file__).with_name("page")
_SCRIPTS = ("dom", "model", "listing", "graph", "passes", "main")  # one module, in this order
_MAX_COLUMNS = 1000
_SAME, _ADDED, _CHANGED, _REMOVED = range(4)
_VALUE_NAME = re.compile(r"%[\w$.#-]+")


class Recorder:
    """An observer of passes. An op is known by its identity from one pass to the next, so nothing is diffed."""

    def __init__(self, module: Op, title: str) -> None:
        self.title = title
        source = next((op.loc.source for op in module.walk() if op.loc.source), None)
        self.source = source.text if source else ""
        self.texts: dict[str, int] = {}  # Most lines outlive many passes, so each is stored once.
        self.origins: dict[tuple[int, ...], int] = {}
        self.stages: list[dict[str, Any]] = []
        self.graph: list[dict[str, Any]] = []
        self.graph_stage = 0
        self.lineage = Lineage()
        self.previous: list[Line] = []
        self.previous_operands: dict[Op, Any] = {}
        self._record("input", module, 0.0)

    def __call__(self, step: Step, module: Op, seconds: float) -> None:
        self._record(str(step), module, seconds)

    def _record(self, name: str, module: Op, seconds: float) -> None:
        lines = listing(module)
        ops = module.walk()
        self.lineage.update(ops)
        before = {op: text for op, text in self.previous if op is not None}
        removed, removed_last = self._removed_before({op for op, _ in lines})
        rows: list[int] = []
        for op, text in lines:
            for gone, old_text in removed.pop(op, ()):
                rows += self._row(gone, old_text, _REMOVED)
            rows += self._row(op, text, self._state(op, text, before))
        for gone, old_text in removed_last:
            rows += self._row(gone, old_text, _REMOVED)
        self.stages.append({"name": name, "seconds": seconds, "ops": len(ops), "rows": rows})
        self.previous, self.previous_operands = lines, {op: op.operands for op in ops}
        # Later passes hide which dispatch waits for which, so the graph is of the first IR that has the most.
        if sum("dispatch" in op.traits for op in ops) > len(self.graph):
            self.graph, self.graph_stage = dispatch_graph(ops, self.lineage.numbers), len(self.stages) - 1

    def _removed_before(self, present: set[Op | None]) -> tuple[dict[Op | None, list[Line]], list[Line]]:
        """The lines of the ops that are gone, by the next op that stayed, and those after the last such op."""
        groups: dict[Op | None, list[Line]] = {}
        group: list[Line] = []
        for op, text in self.previous:
            if op is not None and op not in present:
                group.append((op, text))
            elif op is not None and group:
                groups[op], group = group, []
        return groups, group

    def _state(self, op: Op | None, text: str, before: dict[Op, str]) -> int:
        if op is None or not before:
            return _SAME
        if op not in before:
            return _ADDED
        if op.operands != self.previous_operands[op]:
            return _CHANGED
        renumbered = text == before[op] or _VALUE_NAME.sub("", text).strip() == _VALUE_NAME.sub("", before[op]).strip()
        return _SAME if renumbered else _CHANGED

    def _row(self, op: Op | None, text: str, state: int) -> tuple[int, int, int, int]:
        text, origin = text[:_MAX_COLUMNS], source_lines(op.loc) if op else ()
        places = self.texts.setdefault(text, len(self.texts)), self.origins.setdefault(origin, len(self.origins))
        return *places, state, self.lineage.numbers[op] if op else -1

    def page(self) -> str:
        data = {
            "title": self.title,
            "source": [line[:_MAX_COLUMNS].rstrip() for line in self.source.split("\n") if self.source],
            "texts": list(self.texts),
            "origins": list(self.origins),
            "stages": self.stages,
            "graph": self.graph,
            "graphStage": self.graph_stage,
            "parents": self.lineage.parents,
        }
        # As base64, nothing from the program can be read as markup.
        packed = base64.b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 4)).decode()
        script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
        page = _read("index.html").replace("/* STYLE */", _read("style.css")).replace("/* SCRIPT */", script)
        return page.replace("@DATA@", packed)


def _read(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")
