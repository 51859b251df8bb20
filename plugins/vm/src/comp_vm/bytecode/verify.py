"""The checks that let the interpreter run an image from a file without checking any index itself."""

from __future__ import annotations

from typing import Any

from comp.errors import Error
from comp_vm.bytecode.image import Image
from comp_vm.bytecode.instructions import OPERANDS, decode
from comp_vm.signature import Signature, register_kinds

_MAX_RANK = 64


def verify(image: Image) -> None:
    """Raise a `comp.Error` that says what is wrong. The image's fields must already have their types."""
    _require(image.code.dtype == "int32" and image.code.ndim == 1, "the code is not a list of 32-bit words")
    code = image.code.tolist()
    routines = range(len(image.routines))
    for routine in image.initializers:
        _require(routine in routines, "an initializer is not a routine")
        _require(not image.routines[routine].arguments, "an initializer takes arguments")
    for export in image.exports:
        _require(export.routine in routines, f"@{export.name} is not a routine")
        _verify_signature(export.signature, image.routines[export.routine])
    for declared in image.imports:
        if declared.signature is not None:
            _verify_signature(declared.signature, declared)
    _require(all(entry.routine is None or entry.routine in routines for entry in image.globals), "a routine is missing")
    for number in routines:
        _verify_routine(image, code, number)


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise Error(problem)


def _verify_signature(signature: Signature, user: Any) -> None:
    kinds = register_kinds(signature.arguments), register_kinds(signature.results)
    _require(kinds == (user.arguments, user.results), f"{user.name} does not match its signature")
    for slot in signature.arguments + signature.results:
        is_integer = not slot.shape and slot.dtype.kind in "biu"
        _require(
            len(slot.shape) <= _MAX_RANK
            and len(slot.bounds) in (0, len(slot.shape))
            and all(extent is None or extent >= 0 for extent in slot.shape + slot.bounds)
            and (slot.kind != "scalar" or is_integer),
            f"{user.name} has an impossible argument or result",
        )


def _verify_routine(image: Image, code: list[int], number: int) -> None:
    routine, (start, end) = image.routines[number], image.extent(number)
    _require(0 <= start < end <= len(code), f"@{routine.name} lies outside the code")
    _require(len(routine.arguments) <= routine.registers <= 1 << 24, f"@{routine.name} has an impossible frame")
    registers = range(routine.registers)
    _require(all(register in registers for register, _ in routine.constants), "a constant is outside its frame")
    instructions = list(decode(code, start, end))
    allowed: dict[str, Any] = {
        **dict.fromkeys("dsDS", registers),
        "t": {pc for pc, _, _ in instructions},
        "b": range(1, 65),
        "w": (8, 16, 32, 64),
        "f": range(len(image.routines)),
        "i": range(len(image.imports)),
        "g": range(len(image.globals)),
        "m": range(len(image.messages)),
    }
    for pc, name, operands in instructions:
        for letter, operand in zip(OPERANDS[name], operands, strict=True):
            for word in operand if letter in "DS" else (operand,):
                if word not in allowed[letter]:
                    raise Error(f"the {name} at {pc} has the impossible operand {word}")
        if name in ("call", "invoke"):
            callee = (image.routines if name == "call" else image.imports)[operands[0]]
            fits = (len(operands[1]), len(operands[2])) == (len(callee.arguments), len(callee.results))
            _require(fits, f"the {name} at {pc} does not match {callee.name}")
            _require(
                name == "invoke" or operands[0] not in image.initializers, f"the call at {pc} is of an initializer"
            )
        elif name == "return":
            _require(len(operands[0]) == len(routine.results), f"the return at {pc} does not match @{routine.name}")
        elif name == "jump_unless":
            _require(operands[1] > pc, f"the jump_unless at {pc} goes backwards")
        elif name == "global.store":
            _require(number in image.initializers, f"the global.store at {pc} is outside an initializer")
    _require(instructions[-1][1] in ("return", "jump"), f"@{routine.name} runs past its end")
