"""Functions of kernel IR to relocatable objects, which a loader links to each other and to the C library."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Future
from functools import lru_cache, partial
from typing import Any, NamedTuple

from comp.ir import Op
from comp_affine.machine import Machine
from comp_llvm.backend import generate, is_prepared, prepare
from comp_llvm.emit import Definition, define, module_text
from comp_llvm.workers import Workers
from comp_std.func import Func

# Instructions for one module, which itself costs LLVM as much as thirty do. Small first ones start threads early.
BATCH_SIZES = range(100, 501, 25)
MOST_THREADS = 4  # Python cannot write functions fast enough for more.
_NOTHING = Definition("nothing", "define void @nothing() #0 { ret void }", {}, 0, cold=False)


# Small programs, such as the single ops of eager JAX, often differ only in what the host does around their kernel.
_shared = lru_cache(maxsize=512)(generate)


class _Written(NamedTuple):
    function: Func
    snapshot: list[Any]
    definition: Definition


def _snapshot(function: Op) -> list[Any]:
    return [(op, op.operands, op.attrs.copy()) for op in function.walk()]


class Compilation:
    """Compiles functions on `threads` threads, the caller's included, starting while others are still being built.

    The objects depend on the order of the functions, but not on the number or the timing of threads.
    """

    def __init__(self, machine: Machine, threads: int = 1) -> None:
        self.machine = machine
        threads = min(threads, MOST_THREADS)
        self._workers = Workers(threads - 1)
        if threads > 1 and not is_prepared(machine):  # LLVM starts up while the first function is being built.
            self._workers.submit(partial(prepare, module_text([_NOTHING], machine), machine, threads))
        self._symbols: dict[str, Op] = {}
        self._open: dict[bool, list[_Written]] = {False: [], True: []}  # by whether they are cold
        self._batches: list[tuple[list[_Written], Future[bytes]]] = []

    def start(self, function: Op) -> None:
        """Begin on a function whose callees came before it. If it changes later, `finish` compiles it afresh."""
        if isinstance(function, Func):
            self._symbols[function.sym_name] = function
            if not function.is_declaration:
                self._add(function)

    def finish(self, functions: Iterable[Op]) -> list[bytes]:
        """Objects that define exactly these functions."""
        self._symbols = {function.sym_name: function for function in functions if isinstance(function, Func)}
        self._batches = [batch for batch in self._batches if all(map(self._is_current, batch[0]))]
        self._open = {cold: list(filter(self._is_current, batch)) for cold, batch in self._open.items()}
        done = {each.function for batch in (*self._open.values(), *(b for b, _ in self._batches)) for each in batch}
        try:
            for function in self._symbols.values():
                if function not in done and function.regions[0].blocks:
                    self._add(function)
            if rest := self._open[False] + self._open[True]:
                self._submit(rest, is_last=True)
        finally:
            self._workers.finish()
        return [outcome.result() for _, outcome in self._batches]

    def _is_current(self, written: _Written) -> bool:
        function = written.function
        return self._symbols.get(written.definition.name) is function and _snapshot(function) == written.snapshot

    def _add(self, function: Any) -> None:
        definition = define(function, self._symbols, self.machine)
        batch = self._open[definition.cold]
        batch.append(_Written(function, _snapshot(function), definition))
        enough = BATCH_SIZES[min(len(self._batches), len(BATCH_SIZES) - 1)]
        if sum(each.definition.size for each in batch) >= enough:
            self._submit(batch)
            self._open[definition.cold] = []

    def _submit(self, batch: list[_Written], *, is_last: bool = False) -> None:
        definitions = [each.definition for each in batch]
        cold = all(definition.cold for definition in definitions)
        make = generate if self._batches or not is_last else _shared
        job = partial(make, module_text(definitions, self.machine), self.machine, cold=cold)
        self._batches.append((batch, self._workers.submit(job, is_last=is_last)))


def compile_kernels(functions: Iterable[Op], machine: Machine, threads: int = 1) -> list[bytes]:
    return Compilation(machine, threads).finish(functions)


def llvm_text(functions: Iterable[Op], machine: Machine) -> str:
    """The functions as one module of LLVM's IR, for reading."""
    symbols: dict[str, Any] = {function.sym_name: function for function in functions if isinstance(function, Func)}
    return module_text([define(f, symbols, machine) for f in symbols.values() if not f.is_declaration], machine)


def assembly(functions: Iterable[Op], machine: Machine) -> str:
    """The functions' machine code, for reading."""
    return generate(llvm_text(functions, machine), machine, as_assembly=True).decode()
