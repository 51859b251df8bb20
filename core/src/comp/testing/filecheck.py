"""The part of LLVM's FileCheck that IR tests need.

    CHECK: text         occurs after the last match; also CHECK-LABEL, and CHECK-COUNT-3 for three in a row
    CHECK-NEXT: text    occurs on the line after the last match
    CHECK-SAME: text    occurs later on the same line
    CHECK-NOT: text     does not occur between the matches around it
    CHECK-DAG: text     occurs after the last match, in any order with the CHECK-DAGs beside it

In text, `{{regex}}` is a regular expression, `[[X:regex]]` names what one matched, and `[[X]]` is that again.
"""

from __future__ import annotations

import re

_DIRECTIVE = re.compile(r"//\s*CHECK(?:-([A-Z]+)(?:-(\d+))?)?:(.*)")
_PART = re.compile(r"\{\{(.*?\}*)\}\}|\[\[([A-Za-z_]\w*)(?::((?:\[[^\]]*\]|[^\]])*))?\]\]|(\s+)|(.)")
_KINDS = (None, "LABEL", "COUNT", "NEXT", "SAME", "NOT", "DAG")


def filecheck(output: str, checks: str) -> None:
    """Raise `AssertionError` unless `output` satisfies the directives in the comments of `checks`."""
    checker = _Checker(output)
    for number, line in enumerate(checks.split("\n"), 1):
        if directive := _DIRECTIVE.search(line):
            label = f"line {number}: {directive[0].strip()}"
            if directive[1] not in _KINDS or not directive[3].strip():
                raise AssertionError(f"{label}\nis not a directive that can be checked")
            for _ in range(int(directive[2] or 1)):
                checker.check(directive[1], directive[3].strip(), label)
    checker.check_absent(len(output))


class _Checker:
    def __init__(self, output: str) -> None:
        self.output = output
        self.position = 0
        self.variables: dict[str, str] = {}
        self.absent: list[tuple[str, str]] = []
        self.unordered: list[tuple[int, int]] = []  # what the current run of CHECK-DAGs has matched

    def check(self, kind: str | None, text: str, label: str) -> None:
        if kind != "DAG":
            self.end_unordered()
        if kind == "NOT":
            self.absent.append((text, label))
            return
        start, end = self.position, len(self.output)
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
        end = self.output.find("\n", offset)
        return len(self.output) if end < 0 else end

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
