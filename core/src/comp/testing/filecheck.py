"""The part of LLVM's FileCheck that IR tests need.

    CHECK: text         occurs after the last match; CHECK-COUNT-3 asks for three in a row
    CHECK-LABEL: text   is found first, and cuts the output there: no other check can match across a label
    CHECK-NEXT: text    occurs on the line after the last match
    CHECK-SAME: text    occurs later on the same line
    CHECK-NOT: text     does not occur between the matches around it
    CHECK-DAG: text     occurs after the last match, in any order with the CHECK-DAGs beside it

In text, `{{regex}}` is a regular expression, `[[X:regex]]` names what one matched, and `[[X]]` is that again.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_DIRECTIVE = re.compile(r"//\s*CHECK(?:-([A-Z]+)(?:-(\d+))?)?:(.*)")
_PART = re.compile(r"\{\{(.*?\}*)\}\}|\[\[([A-Za-z_]\w*)(?::((?:\[[^\]]*\]|[^\]])*))?\]\]|(\s+)|(.)")
_KINDS = (None, "LABEL", "COUNT", "NEXT", "SAME", "NOT", "DAG")


def filecheck(output: str, checks: str) -> None:
    """Raise `AssertionError` unless `output` satisfies the directives in the comments of `checks`."""
    checker, section = _Checker(output), []
    for directive in _directives(checks):
        section.append(directive)
        if directive.kind == "LABEL":
            checker.check_section(section, checker.end_of_label(directive))
            section = []
    checker.check_section(section, len(output))


class _Directive(NamedTuple):
    kind: str | None
    text: str
    label: str  # for a message


def _directives(checks: str) -> Iterator[_Directive]:
    for number, line in enumerate(checks.split("\n"), 1):
        if found := _DIRECTIVE.search(line):
            kind, text, label = found[1], found[3].strip(), f"line {number}: {found[0].strip()}"
            if kind not in _KINDS or not text:
                raise AssertionError(f"{label}\nis not a directive that can be checked")
            if kind == "LABEL" and any(part[2] for part in _PART.finditer(text)):
                raise AssertionError(f"{label}\ncannot define or use a variable, since labels are matched first")
            yield from [_Directive(kind, text, label)] * int(found[2] or 1)


class _Checker:
    def __init__(self, output: str) -> None:
        self.output = output
        self.position = 0
        self.end = 0  # of the section in hand
        self.variables: dict[str, str] = {}
        self.absent: list[tuple[str, str]] = []
        self.unordered: list[tuple[int, int]] = []  # what the current run of CHECK-DAGs has matched

    def end_of_label(self, directive: _Directive) -> int:
        if match := self.compile(directive.text).search(self.output, self.end):
            return match.end()
        raise self.failure(directive.label, "has no match from", self.end)

    def check_section(self, directives: list[_Directive], end: int) -> None:
        """A section ends with the next label, which is matched again as its last check."""
        self.position, self.end = self.end, end
        for directive in directives:
            self.check(*directive)
        self.check_absent(end)

    def check(self, kind: str | None, text: str, label: str) -> None:
        if kind != "DAG":
            self.end_unordered()
        if kind == "NOT":
            self.absent.append((text, label))
            return
        start, end = self.position, self.end
        if kind == "NEXT":
            start = min(self.line_end(start) + 1, end)
        if kind in ("NEXT", "SAME"):
            end = self.line_end(start)
        for match in self.compile(text).finditer(self.output, start, end):
            if not any(match.start() < to and since < match.end() for since, to in self.unordered):
                break
        else:
            raise self.failure(label, "has no match from", start)
        self.variables |= match.groupdict()
        if kind == "DAG":
            self.unordered.append(match.span())
        else:
            self.check_absent(match.start())
            self.position = match.end()

    def end_unordered(self) -> None:
        if spans := self.unordered:
            self.unordered = []
            self.check_absent(min(spans)[0])
            self.position = max(end for _, end in spans)

    def check_absent(self, end: int) -> None:
        self.end_unordered()
        absent, self.absent = self.absent, []
        for text, label in absent:
            if match := self.compile(text).search(self.output, self.position, end):
                raise self.failure(label, "matches at", match.start())

    def line_end(self, offset: int) -> int:
        end = self.output.find("\n", offset, self.end)
        return self.end if end < 0 else end

    def compile(self, text: str) -> re.Pattern[str]:
        defined: set[str] = set()

        def translate(part: re.Match[str]) -> str:
            regex, name, definition, space, character = part.groups()
            if definition is not None:
                defined.add(name)
                return f"(?P<{name}>{definition})"
            if name in defined:
                return f"(?P={name})"
            if name:
                assert name in self.variables, f"[[{name}]] is used before it is defined"
                return re.escape(self.variables[name])
            return r"[ \t]+" if space else re.escape(character) if character else f"(?:{regex})"

        return re.compile(_PART.sub(translate, text), re.MULTILINE)

    def failure(self, label: str, what: str, offset: int) -> AssertionError:
        marked = self.output.count("\n", 0, offset)
        lines = [f"{'>>' if i == marked else '  '} {line[:240]}" for i, line in enumerate(self.output.split("\n"))]
        shown = "\n".join(lines[max(marked - 30, 0) : marked + 50])
        return AssertionError(f"{label}\n{what} the marked line of the output:\n{shown}")
