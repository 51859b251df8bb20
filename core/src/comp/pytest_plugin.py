"""Makes pytest collect file tests. It loads in every pytest run, so it imports the compiler only for an .mlir file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from comp.errors import Error


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix == ".mlir" and b"RUN: comp " in file_path.read_bytes():
        return MlirFile.from_parent(parent, path=file_path)
    return None


class MlirFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from comp.testing import file_tests

        for test in file_tests(self.path):
            yield Piece.from_parent(self, name=test.name, test=test)


class Piece(pytest.Item):
    def __init__(self, *, test: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.test = test

    def runtest(self) -> None:
        self.test.run()

    def repr_failure(self, excinfo: Any, style: Any = None) -> Any:
        if isinstance(excinfo.value, (Error, AssertionError)) and str(excinfo.value):
            return f"{self.path}:{self.test.line}\n{excinfo.value}"
        return super().repr_failure(excinfo, "short")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.test.line - 1, self.name
