"""An image as text, for people."""

from __future__ import annotations

from typing import Any

import numpy as np

from comp_vm.bytecode.image import Image
from comp_vm.bytecode.instructions import OPERANDS, decode
from comp_vm.signature import describe


def disassemble(image: Image) -> str:
    lines = [f"export @{export.name}{export.signature}" for export in image.exports]
    lines += [f"initializer @{image.routines[routine].name}" for routine in image.initializers]
    for i, declared in enumerate(image.imports):
        config = _show(declared.config) if declared.config else ""
        lines.append(f"import {i}: {declared.name} {declared.signature or ''}{config}".rstrip())
    for i, (name, value, _) in enumerate(image.globals):
        lines.append(f"global {i}: {name if value is None else _show(value)}")
    code = image.code.tolist()
    for number in range(len(image.routines)):
        lines += ["", *_routine(image, code, number)]
    return "\n".join(lines)


def _routine(image: Image, code: list[int], number: int) -> list[str]:
    routine = image.routines[number]
    constants = dict(routine.constants)

    def show(letter: str, word: Any) -> str:
        if letter in "DS":
            return f"({', '.join(show('s', register) for register in word)})"
        if letter in "ds":
            return str(constants[word]) if word in constants else f"r{word}"
        if letter == "f":
            return f"@{image.routines[word].name}"
        if letter == "i":
            return f"{image.imports[word].name}#{word}"
        return repr(image.messages[word]) if letter == "m" else {"t": "^", "g": "g"}[letter] + str(word)

    lines = [f"@{routine.name}{show('S', range(len(routine.arguments)))}:"]
    for pc, name, operands in decode(code, *image.extent(number)):
        pairs = list(zip(OPERANDS[name], operands, strict=True))
        written = [pair for pair in pairs if pair[0] in "dD" and name not in ("release", "unique")]
        width = "".join(f".i{word}" for letter, word in pairs if letter in "bw")
        results = "".join(f"{show(*pair).strip('()')} = " for pair in written if pair[1] != [])
        rest = ", ".join(show(*pair) for pair in pairs if pair not in written and pair[0] not in "bw")
        lines.append(f"{pc:6}  {results}{name}{width} {rest}")
    return lines


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return describe(value.dtype, value.shape)
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (tuple, list)):
        return f"[{', '.join(_show(item) for item in value)}]"
    return str(value)
