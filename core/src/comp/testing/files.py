"""File tests. Each `// -----` piece of a file is one test, run in this process with every pass verified.

    // RUN: comp opt --passes canonicalize      any command; the piece is appended, or stands for %s
    // CHECK: ...                               see `comp.testing.filecheck`
    // expected-error @+1 {{part of it}}        the command fails there: @+N, @-N, @above, @below, or on this line

A piece with no RUN line has those of the nearest piece before it. `%S` is the file's folder.
Whatever `comp opt` prints must also parse back and verify.
"""

from __future__ import annotations

import io
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from comp.cli import invoke
from comp.driver.api import parse
from comp.errors import Error
from comp.files import StrPath, decode
from comp.files.sources import split_pieces
from comp.testing.filecheck import filecheck

_RUN = re.compile(r"^\s*//\s*RUN:(.*)", re.MULTILINE)
_EXPECTED = re.compile(r"//\s*expected-error\s*(?:@([+-]\d+|above|below|unknown))?\s*\{\{(.*)\}\}")


def run_comp(*arguments: StrPath) -> str:
    """Run a `comp` command in this process and return what it prints. Bad input raises `comp.Error`."""
    with redirect_stdout(io.StringIO()) as output:
        try:
            invoke([str(argument) for argument in arguments])
        except SystemExit as end:
            if end.code:
                raise AssertionError(f"the command ended with the status {end.code}\n{output.getvalue()}") from None
    return output.getvalue()


@dataclass(frozen=True)
class FileTest:
    """One piece of a file. Its text keeps the file's line numbers."""

    path: Path
    text: str
    commands: Sequence[str]

    @property
    def line(self) -> int:
        return len(self.text) - len(self.text.lstrip("\n")) + 1

    @property
    def name(self) -> str:
        function = re.search(r"^[^/\n]*func[\w. ]* @(\w+)", self.text, re.MULTILINE)
        return f"{function[1] if function else 'line'}:{self.line}"

    def run(self) -> None:
        """Raise `AssertionError`, or an error that the piece did not expect."""
        assert self.commands, "the piece has no RUN line"
        with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, COMP_VERIFY="1", COMP_CACHE="off"):
            piece = Path(folder, self.path.name)
            piece.write_text(self.text, encoding="utf-8")
            for command in self.commands:
                program, *words = shlex.split(command)
                assert program == "comp", f"a RUN line starts with `comp`, not `{program}`"
                words = words if "%s" in words else [*words, "%s"]
                self._check(
                    [str(piece) if word == "%s" else word.replace("%S", str(self.path.parent)) for word in words]
                )

    def _check(self, arguments: list[str]) -> None:
        expected = self._expected_errors()
        try:
            output = run_comp(*arguments)
        except Error as error:
            if not expected:
                raise
            # An error about several ops names each of them in a note.
            lines = {loc.line for loc in (error.loc, *(loc for loc, _ in error.notes)) if loc}
            message = "\n".join([error.message, *(text for _, text in error.notes), error.hint or ""])
            for line, text in expected:
                if text not in message or (line is not None and line not in lines):
                    raise AssertionError(f"expected {{{{{text}}}}} on line {line}, but got\n{error}") from None
            return
        assert not expected, f"expected the error {{{{{expected[0][1]}}}}}, but the command gave\n{output}"
        filecheck(output, self.text)
        if arguments[0] == "opt" and output:
            parse(output)

    def _expected_errors(self) -> list[tuple[int | None, str]]:
        lines = self.text.split("\n")
        code = [number for number, line in enumerate(lines, 1) if line.strip() and not line.lstrip().startswith("//")]
        expected: list[tuple[int | None, str]] = []
        for number, line in enumerate(lines, 1):
            if marker := _EXPECTED.search(line):
                places = {
                    "above": max((other for other in code if other < number), default=0),
                    "below": min((other for other in code if other > number), default=0),
                    "unknown": None,
                }
                where = marker[1] or "0"
                expected.append((places[where] if where in places else number + int(where), marker[2]))
        return expected


def file_tests(path: StrPath) -> list[FileTest]:
    """The pieces of a file; none if it has no RUN line."""
    text = decode(Path(path).read_bytes(), str(path))
    tests = []
    commands: list[str] = []
    for piece in split_pieces(text) if _RUN.search(text) else ():
        commands = _RUN.findall(piece) or commands
        if piece.strip():
            tests.append(FileTest(Path(path), piece, commands))
    return tests
