"""Users' files, with errors that name the cause. Every output is written through `replacing`."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from comp.errors import Error

StrPath = str | PathLike[str]

_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")  # names of files that are already open
_inputs: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def reporting(action: str, path: StrPath) -> Iterator[None]:
    """Turns the system's refusal to `action` a file into a `comp.Error`."""
    if "\0" in str(path):
        raise Error(f"cannot {action} {str(path)!r}: a file's name cannot hold a null character")
    try:
        yield
    except OSError as cause:
        raise Error(f"cannot {action} {path}: {cause.strerror or cause}") from None


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Around a command or a compile: no file that is read inside can be written inside."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(path: StrPath) -> None:
    """Count a file among the inputs. `reading` does so by itself."""
    if (inputs := _inputs.get()) is not None:
        inputs.add(Path(path).absolute())


def protected() -> frozenset[Path]:
    """The inputs so far, for something that will be saved later."""
    return frozenset(_inputs.get() or ())


@contextmanager
def reading(path: StrPath) -> Iterator[BinaryIO]:
    with reporting("read", path), Path(path).open("rb") as file:
        protect(path)
        yield file


def read_bytes(path: StrPath, size: int = -1) -> bytes:
    with reading(path) as file:
        return file.read(size)


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as cause:
        line = cause.object.count(b"\n", 0, cause.start) + 1
        message = f"{name} is not UTF-8 text: line {line} has the byte 0x{cause.object[cause.start]:02x}"
        raise Error(message, hint="if it is text, save it as UTF-8") from None


def check_output(path: StrPath, inputs: Iterable[Path] = ()) -> None:
    """Refuse now what `replacing` would refuse after the work is done."""
    with reporting("write", path):
        os.stat(Path(os.path.realpath(path)).parent)
        if not os.path.isfile(path):
            return
        for given in (*protected(), *inputs):
            if given.exists() and given.samefile(path):
                raise Error(f"the output {path} would overwrite the input {given}", hint="name another file")
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def replacing(path: StrPath, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Gives a file to write, which then takes the place, owner and mode of `path`. On any failure the old one stays.

    An input is refused under any of its names, and a link is followed. A pipe or a device is given as it is.
    """
    check_output(path, inputs)
    with reporting("write", path):
        target, old = Path(os.path.realpath(path)), None
        with suppress(FileNotFoundError):
            old = os.stat(path)
        if old and (not stat.S_ISREG(old.st_mode) or os.path.abspath(path).startswith(_DESCRIPTORS)):
            yield Path(path)
            return
        partial = target.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            partial.touch(0o600 if old else 0o666, exist_ok=False)
            mode = stat.S_IMODE((old or partial.stat()).st_mode)
            yield partial
            if old:
                with partial.open("rb") as file:
                    os.fsync(file.fileno())  # Or a power cut could lose both.
                with suppress(OSError):  # Only root may give a file away.
                    os.chown(partial, old.st_uid, old.st_gid)
            with suppress(PermissionError):  # Some file systems have no modes.
                partial.chmod(mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")
