"""The system's C compiler and binary tools, as `CC`, `CFLAGS` and `LDFLAGS` choose them."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from comp.driver import cache
from comp.errors import Error
from comp_hal_cpu.device import sources as device
from comp_vm import native
from comp_vm.custom_calls import INCLUDE

_FOLDERS = (Path(__file__).with_name("c"), native.SOURCES, INCLUDE, device.SOURCES)
_FLAGS = (
    *("-std=gnu11", "-D_GNU_SOURCE", "-pthread", "-fPIC", "-fwrapv", "-fvisibility=hidden"),
    *("-ffunction-sections", "-fdata-sections"),
)
_SHOWN_LINES = 12  # of a tool's complaint

_compiled: dict[str, bytes] = {}


def _variable(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as cause:
        raise Error(f"cannot read the variable {name}: {cause}") from None


class Toolchain:
    """Works in `folder`, for `architecture`; if that is None, for whichever the compiler makes code for."""

    def __init__(self, folder: Path, architecture: str | None) -> None:
        self._folder, self._numbers = folder, count()
        is_native = architecture in (None, platform.machine())
        self._cc = _variable("CC") or ["cc" if is_native else f"{architecture}-linux-gnu-gcc"]
        self._flags = _variable("CFLAGS")
        self._identity = self._run([*self._cc, "-dumpmachine"]) + self._run([*self._cc, "--version"])
        self.architecture = self._identity.partition(b"-")[0].decode()
        if architecture not in (None, self.architecture):
            message = f"the program is for {architecture}, and {self._cc[0]} compiles for {self.architecture}"
            raise Error(message, hint="set CC to a compiler for that architecture")

    def file(self, suffix: str, contents: bytes = b"") -> Path:
        path = self._folder / f"{next(self._numbers)}{suffix}"
        path.write_bytes(contents)
        return path

    def assemble(self, text: str) -> Path:
        self._run([*self._cc, "-c", self.file(".s", text.encode()), "-o", made := self.file(".o")])
        return made

    def compile_tables(self, text: str) -> Path:
        """For C that is nearly all data. The lowest level that drops the functions that it does not use."""
        self._run([*self._command("-O1"), "-c", self.file(".c", text.encode()), "-o", made := self.file(".o")])
        return made

    def compile(self, text: str) -> Path:
        """For C that many libraries share, and which is therefore kept."""
        source, command = self.file(".c", os.fsencode(text)), self._command("-O3")
        facts = [self._identity, repr(self._flags).encode(), self._run([*command, "-E", "-P", source])]
        key = hashlib.sha256(b"\0".join(facts)).hexdigest()

        def build() -> bytes:
            self._run([*command, "-c", source, "-o", made := self.file(".o")])
            return made.read_bytes()

        if key not in _compiled:
            _compiled[key] = cache.remembered(key, build)
        return self.file(".o", _compiled[key])

    def join(self, objects: Iterable[Path | str], public: Iterable[str]) -> Path:
        """One object, in which only the `public` symbols can be seen or can clash with others."""
        joined, kept = self.file(".o"), self.file(".txt", "\n".join(public).encode())
        self._run([*self._cc, "-r", "-nostdlib", *objects, "-o", joined])
        self._run([self._tool("objcopy"), f"--keep-global-symbols={kept}", joined])
        return joined

    def archive(self, objects: Sequence[Path]) -> Path:
        self._run([self._tool("ar"), "rcsD", made := self._folder / "library.a", *objects])
        return made

    def link(self, objects: Sequence[Path], name: str, options: Sequence[str]) -> Path:
        made = self._folder / "library.so"
        linker = ["-Wl,--gc-sections,--as-needed,-z,defs", "-Xlinker", f"-soname={name}", *_variable("LDFLAGS")]
        self._run([*self._cc, *self._flags, "-shared", *linker, *objects, *options, "-lm", "-pthread", "-o", made])
        return made

    def has_library(self, option: str) -> bool:
        command = [*self._cc, "-shared", *_variable("LDFLAGS"), option, "-o", str(self.file(".so"))]
        return subprocess.run(command, capture_output=True).returncode == 0

    def _command(self, level: str) -> list[str]:
        return [*self._cc, level, *_FLAGS, *[f"-iquote{folder}" for folder in _FOLDERS], *self._flags]

    def _tool(self, name: str) -> str:
        return os.fsdecode(self._run([*self._cc, f"-print-prog-name={name}"]).strip())

    def _run(self, command: Sequence[str | Path]) -> bytes:
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as cause:
            hint = "comp export needs GCC and binutils; CC names another compiler"
            raise Error(f"cannot run {command[0]}: {cause.strerror}", hint=hint) from None
        if done.returncode:
            complaint = [line[:300] for line in done.stderr.decode(errors="replace").splitlines()[-_SHOWN_LINES:]]
            raise Error("\n".join([f"{command[0]} failed with the status {done.returncode}", *complaint]))
        return done.stdout
