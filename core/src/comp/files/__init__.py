"""Users' files, with errors that name the cause."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from comp.errors import Error

StrPath = str | PathLike[str]


@contextmanager
def reporting(action: str, path: StrPath) -> Iterator[None]:
    """Turns the system's refusal to `action` a file into a `comp.Error`."""
    if "\0" in str(path):
        raise Error(f"cannot {action} {str(path)!r}: a file's name cannot hold a null character")
    try:
        yield
    except OSError as cause:
        raise Error(f"cannot {action} {path}: {cause.strerror or cause}") from None


def read_bytes(path: StrPath, size: int = -1) -> bytes:
    with reporting("read", path), Path(path).open("rb") as file:
        return file.read(size)


def write_text(path: StrPath, text: str) -> None:
    with reporting("write", path):
        Path(path).write_text(text, encoding="utf-8", errors="backslashreplace")


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as cause:
        line = cause.object.count(b"\n", 0, cause.start) + 1
        message = f"{name} is not UTF-8 text: line {line} has the byte 0x{cause.object[cause.start]:02x}"
        raise Error(message, hint="if it is text, save it as UTF-8") from None
