"""Saved programs. All numbers are little-endian.

offset  size
     0     8  MAGIC
     8     4  the format version
    12     4  the CRC-32 of everything from offset 16 on
    16     8  the size of the file
    24     8  the size of the index
    32        the index: the image as JSON (see `comp_vm.index`)
              its arrays and bytes, from the next multiple of 64 on, each at a multiple of 64
"""

from __future__ import annotations

import io
import json
import mmap
import os
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from comp.errors import Error
from comp.files import StrPath, replacing
from comp_vm import index
from comp_vm.bytecode.image import Image
from comp_vm.bytecode.verify import verify
from comp_vm.plugin import MAGIC, MARK

VERSION = 2  # which adds fallbacks. A program without any is written as version 1, so that older releases read it.
_HEADER = struct.Struct("<8sIIQQ")
_CHECKED_FROM = 16
MAPPED_FROM = 64 << 20  # A file this large is worth sharing between processes. A smaller one is copied, which is safer.
_READ_ONLY_MAPPED_FROM = 16 << 20  # Nothing writes over such a file, but each mapping holds a file descriptor.


def write(image: Image, path: StrPath, inputs: Iterable[Path] = ()) -> None:
    """Readers see the old file or the new one, and programs that have mapped the old one keep it."""
    with replacing(path, inputs) as partial, partial.open("wb") as file:
        file.writelines(_parts(image))


def to_bytes(image: Image) -> bytes:
    return b"".join(_parts(image))


def from_bytes(data: bytes) -> Image:
    return parse(_aligned(len(data), io.BytesIO(data)))


def _aligned(size: int, file: Any) -> memoryview:
    """A private copy of a file's bytes, whose arrays start at cache lines."""
    memory = np.empty(size + index.ALIGNMENT, np.uint8)
    data = memory[index.padding(memory.ctypes.data) :][:size].data
    return data[: file.readinto(data)].toreadonly()


def size_of(image: Image) -> int:
    return _HEADER.size + sum(map(len, _contents(image)))


def _contents(image: Image) -> list[Any]:
    """The index, and all that follows it."""
    blobs = index.Blobs(merges=bool(image.fallbacks))
    text = json.dumps(index.pack_image(image, blobs), separators=(",", ":")).encode()
    return [text, bytes(index.padding(_HEADER.size + len(text))), *blobs.parts]


def _parts(image: Image) -> list[Any]:
    parts, version = _contents(image), 2 if image.fallbacks else 1
    text, size = parts[0], _HEADER.size + sum(map(len, parts))
    checksum = zlib.crc32(_HEADER.pack(MAGIC, version, 0, size, len(text))[_CHECKED_FROM:])
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return [_HEADER.pack(MAGIC, version, checksum, size, len(text)), *parts]


def read(path: str | os.PathLike[str]) -> Image:
    """The verified image. Its arrays are views of the file, or of a copy."""
    try:
        with open(path, "rb") as file:
            state = os.fstat(file.fileno())
            if state.st_size < (MAPPED_FROM if state.st_mode & 0o222 else _READ_ONLY_MAPPED_FROM):
                return parse(_aligned(state.st_size, file))
            return parse(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    except OSError as error:
        raise Error(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    except Error as error:
        raise Error(f"{os.fspath(path)} {error.message}", hint=error.hint) from None


def parse(data: memoryview) -> Image:
    if not data or not MARK.startswith(data[: len(MARK)]):
        raise Error("is not a saved program")
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise Error("is damaged: its line endings were converted", hint="copy it again, as binary and not as text")
    if len(data) < _HEADER.size:
        raise Error(f"is truncated: it has only {len(data)} bytes")
    _, version, checksum, size, index_size = _HEADER.unpack(data[: _HEADER.size])
    if version > VERSION:
        raise Error(
            f"has format version {version}, and this release of comp reads up to {VERSION}",
            hint="upgrade comp, or compile the program again",
        )
    if len(data) < size:
        raise Error(f"is truncated: it has {len(data)} of {size} bytes")
    if version == 0 or len(data) > size or zlib.crc32(data[_CHECKED_FROM:]) != checksum:
        raise Error("is damaged: its checksum does not match")
    end = _HEADER.size + index_size
    try:
        image = index.unpack_image(json.loads(bytes(data[_HEADER.size : end])), data[end + index.padding(end) :])
        for variant in image.variants:
            verify(variant)
    except Error as error:
        raise Error(f"is malformed: {error.message}") from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise Error(f"is malformed: its index cannot be read ({error})") from None
    return image
