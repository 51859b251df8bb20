"""From what a user hands over to a verified module."""

from __future__ import annotations

import mmap
import os
import re
from dataclasses import dataclass
from functools import cached_property
from os import PathLike

from comp.errors import Error
from comp.files import decode, read_bytes, reading
from comp.hooks import FormatSpec, resolve
from comp.ir import Module, verify
from comp.ir.collector import collector_paused
from comp.ir.float_mode import ieee_mode
from comp.registry import Registry

HEAD_BYTES = 64
_LARGE_FILE = 16 << 20

_EXPORT = "export the model with jax.export or torch.export, or as ONNX"
# Files that people mistake for programs: how each starts, what it is, and what to do.
_WRONG_KINDS = (
    (rb"\s*HloModule\b", "XLA's HLO text, not StableHLO", "in JAX, use jax.jit(f).lower(...).as_text()"),
    (rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a]", "an ONNX model or another protocol buffer", "install comp-onnx"),
    (rb"\x93NUMPY", "a NumPy array", "give arrays with --input"),
    (rb"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or an .npz file", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"\x1f\x8b", "compressed with gzip", "unpack it first"),
    (rb"(?s).{4}\0\0\0\0\{", "a safetensors file of weights", "give weights with --params"),
    (rb"(?s).{4}TFL3", "a TensorFlow Lite model", _EXPORT),
    (rb"ML\xefR", "MLIR bytecode, which no installed plugin reads", "install comp-stablehlo, or save it as text"),
    (rb"\xff\xfe|\xfe\xff", "UTF-16 text", "save it as UTF-8"),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with git lfs pull"),
    (rb"(?i)\s*<(!doctype|html)", "a web page", "download the raw file"),
)


@dataclass(frozen=True)
class Input:
    """A program's text or bytes, and the name that messages give it."""

    data: str | bytes
    name: str = "<input>"

    @classmethod
    def of(cls, source: Input | str | bytes | PathLike[str]) -> Input:
        if isinstance(source, Input):
            return source
        if isinstance(source, PathLike):
            is_large = os.path.isfile(source) and os.path.getsize(source) >= _LARGE_FILE
            return _LargeFile(source) if is_large else cls(read_bytes(source), str(source))
        if isinstance(source, str):
            if re.fullmatch(r"[^\n\"{}]{1,4096}\.(mlir|mlirbc|bc|jaxexport|onnx|comp|txt)", source):
                raise Error(f"'{source}' is taken as a program's text", hint="give a file as a pathlib.Path")
            return cls(source)
        if isinstance(source, (bytes, bytearray, memoryview)):
            return cls(bytes(source))
        raise Error(f"a program must be text, bytes, a path or a Module, got {type(source).__name__}")

    @property
    def head(self) -> bytes:
        head = self.contents[:HEAD_BYTES]
        return head if isinstance(head, bytes) else head.encode(errors="replace")

    @property
    def contents(self) -> str | bytes | mmap.mmap:
        """`data`, or a view of it that costs nothing to get."""
        return self.data

    @property
    def identity(self) -> bytes:
        """Equal only for equal data."""
        return self.data if isinstance(self.data, bytes) else self.data.encode(errors="surrogatepass")

    def format_in(self, registry: Registry) -> FormatSpec | None:
        formats = registry.formats.values() if not isinstance(self.contents, str) else ()
        return next((spec for spec in formats if resolve(spec.matches)(self.head)), None)

    def companions(self, registry: Registry) -> list[str]:
        """The other files that reading it may open, whether or not they exist."""
        spec = self.format_in(registry)
        found = resolve(spec.companions)(self.contents, self.name) if spec and spec.companions else ()
        return sorted(map(os.path.abspath, found))


class _LargeFile(Input):
    """It is known by its place and times, so that the cache can answer without reading it."""

    def __init__(self, path: PathLike[str]) -> None:
        with reading(path) as file:
            state = os.fstat(file.fileno())
            facts = state.st_dev, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
            vars(self).update(name=str(path), _facts=facts, _map=mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    data = cached_property(lambda self: self._map[:])  # type: ignore[assignment]
    contents = property(lambda self: self._map)
    identity = property(lambda self: repr(self._facts).encode())


def read_module(source: Input, registry: Registry) -> Module:
    with collector_paused(), ieee_mode():
        module = _read_unverified(source, registry)
        verify(module)
    return module


def _read_unverified(source: Input, registry: Registry) -> Module:
    data, head = source.data, source.head
    if spec := source.format_in(registry):
        return resolve(spec.read)(data, registry, source.name)
    if any(head.startswith(loader.magic) for loader in registry.loaders.values()):
        raise Error(f"{source.name} is a compiled program", hint="use `comp run` or `comp.load`, or give its source")
    for start, kind, hint in _WRONG_KINDS:
        if re.match(start, head):
            raise Error(f"{source.name} is {kind}", hint=hint)
    text = decode(data, source.name) if isinstance(data, bytes) else data.removeprefix("\ufeff")
    if not text or text.isspace():
        raise Error(f"{source.name} is empty")
    from comp.text import parse_module  # A program from the cache needs no parser.

    return parse_module(text, registry, source.name)


def split_pieces(text: str) -> list[str]:
    """The parts between `// -----` lines. Each starts with blank lines, so that its lines keep their numbers."""
    pieces, lines = [], 0
    for piece in re.split(r"(?m)^[ \t]*// -----.*$", text):
        pieces.append("\n" * lines + piece)
        lines += piece.count("\n")
    return pieces
