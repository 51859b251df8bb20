"""The text of LLVM functions whose registers lie in a frame, and of the constants that they share."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from comp_export.c_text import utf8
from comp_vm.bytecode.image import Image
from comp_vm.bytecode.instructions import decode

_REGISTER_BYTES = 16


def _quoted(data: bytes) -> str:
    return '"' + re.sub(rb"[^\w ]", lambda found: b"\\%02X" % found[0][0], data).decode() + '"'


class Module:
    """What routines share: declarations and constants."""

    def __init__(self, image: Image, kernels: Mapping[int, str]) -> None:
        self.image, self.code, self.kernels = image, image.code.tolist(), kernels
        self.places = {p.pc: f"{p.file}:{p.line}:{p.column}: " if p.line else f"{p.file}: " for p in image.places}
        self.definitions: dict[str, str] = {}
        self._constants: dict[str, str] = {}

    def table(self, name: str) -> str:
        return self.external(f"comp_{name}")

    def external(self, symbol: str) -> str:
        name = "@" + _quoted(utf8(symbol))
        self.definitions[name] = f"{name} = external hidden global i8"
        return f"ptr {name}"

    def helper(self, name: str, returned: str, arguments: Sequence[str]) -> str:
        parameters = ", ".join(argument.partition(" ")[0] for argument in arguments)
        self.definitions[name] = f"declare hidden {returned} @comp_vm_{name}({parameters}) nounwind"
        return f"call {returned} @comp_vm_{name}({', '.join(arguments)})"

    def string(self, text: str) -> str:
        data = utf8(text) + b"\0"
        return self._constant(f"[{len(data)} x i8] c{_quoted(data)}, align 1")

    def list(self, numbers: Sequence[int]) -> str:
        words = [f"i32 {number}" for number in (len(numbers), *numbers)]
        return self._constant(f"[{len(words)} x i32] [{', '.join(words)}], align 4")

    def _constant(self, value: str) -> str:
        name = self._constants.setdefault(value, f"@constant{len(self._constants)}")
        self.definitions[name] = f"{name} = private constant {value}"
        return f"ptr {name}"


class Routine:
    """One function as it is written. Operands of helpers are given with their types."""

    def __init__(self, module: Module, number: int) -> None:
        self.module, self.image, self.number = module, module.image, number
        self.routine = self.image.routines[number]
        self.constants = dict(self.routine.constants)
        self.instructions = list(decode(module.code, *self.image.extent(number)))
        self.refs, self.returned_at = self._find_refs(), self._find_results()
        self.lines: list[str] = []
        self.most_values = self.pc = 0

    def _find_refs(self) -> set[int]:
        """The registers that may hold a ref."""
        work = [register for register, kind in enumerate(self.routine.arguments) if kind == "r"]
        moves: dict[int, list[int]] = {}
        for _, name, operands in self.instructions:
            if name in ("alloc", "offset", "global.load"):
                work.append(operands[0])
            elif name in ("call", "invoke"):
                kinds = (self.image.routines if name == "call" else self.image.imports)[operands[0]].results
                work += [register for register, kind in zip(operands[2], kinds) if kind == "r"]
            elif name in ("move", "select"):
                for source in operands[1:]:
                    moves.setdefault(source, []).append(operands[0])
        refs = set()
        while work:
            refs.add(register := work.pop())
            work += moves.pop(register, ())
        return refs

    def _find_results(self) -> dict[int, int]:
        """By register, which result of a public function it is."""
        for export in self.image.exports:
            if export.routine == self.number:
                positions = [i for i, slot in enumerate(export.signature.results) for _ in range(slot.registers)]
                returns = [operands[0] for _, name, operands in self.instructions if name == "return"]
                return {register: position for each in returns for register, position in zip(each, positions)}
        return {}

    def put(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def end_block(self, terminator: str) -> None:
        """`%next` in the terminator stands for the block that follows."""
        label = f"after{len(self.lines)}"
        self.lines += [terminator.replace("%next", f"%{label}"), f"{label}:"]

    def slot(self, register: int, base: str = "ptr %frame") -> str:
        return "ptr " + self.put(f"getelementptr i8, {base}, i64 {_REGISTER_BYTES * register}")

    def read(self, register: int) -> str:
        if register in self.constants:
            return str(self.constants[register])
        return self.put(f"load i64, {self.slot(register)}, align 8")

    def write(self, register: int, value: str) -> None:
        self.lines.append(f"store i64 {value}, {self.slot(register)}, align 8")

    def number_in(self, register: int) -> str:
        return f"i64 {self.read(register)}"

    def filled(self, register: int) -> str:
        """The address of a register that a helper reads. A constant is not there until now."""
        if register in self.constants:
            self.write(register, self.read(register))
        return self.slot(register)

    def values(self, registers: Sequence[int]) -> tuple[str, str]:
        self.most_values = max(self.most_values, len(registers))
        for i, register in enumerate(registers):
            value = self.number_in(register)
            self.lines.append(f"store {value}, ptr {self.put(f'getelementptr i64, ptr %values, i64 {i}')}, align 8")
        return "ptr %values", f"i64 {len(registers)}"

    def do(self, helper: str, *arguments: str) -> None:
        self.lines.append(self.module.helper(helper, "void", arguments))

    def attempt(self, helper: str, *arguments: str) -> None:
        where = self.module.string(self.module.places.get(self.pc, ""))
        status = self.put(self.module.helper(helper, "i32", (where, *arguments)))
        self.end_block(f"br i1 {self.put(f'icmp eq i32 {status}, 0')}, label %next, label %failed")

    def require(self, condition: str, complain: Callable[[], None]) -> None:
        label = f"holds{len(self.lines)}"
        self.end_block(f"br i1 {condition}, label %{label}, label %next")
        complain()
        self.lines += ["br label %failed", f"{label}:"]

    def report(self, message: str, registers: Sequence[int] = ()) -> None:
        self.attempt("report", self.module.string(message), *self.values(registers))

    def is_set(self, register: int) -> str:
        return self.put(f"icmp ne i64 {self.read(register)}, 0")

    def global_(self, number: int) -> str:
        return self.slot(number, self.module.table("globals"))
