"""The VM's routines as LLVM functions. Arithmetic and branches become machine code; `c/instructions.h` has the rest.

A routine is `i32 (ptr %fiber, ptr %frame)`. Its registers lie in the frame, which its caller clears, so a failure
only has to return. The image's tables are symbols that `tables.py` defines.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from comp_export.host import integers
from comp_export.host.writer import Module, Routine
from comp_vm.bytecode.image import Image
from comp_vm.bytecode.instructions import OPERANDS


def host_module(image: Image, kernels: Mapping[int, str], triple: str) -> str:
    """`kernels` has the symbol of the kernel of each import that dispatches one."""
    module = Module(image, kernels)
    functions = [_function(Routine(module, number)) for number in range(len(image.routines))]
    return "\n".join([f'target triple = "{triple}"', *module.definitions.values(), *functions])


def _function(r: Routine) -> str:
    targets = {operands[-1] for _, name, operands in r.instructions if "t" in OPERANDS[name]}
    for pc, name, operands in r.instructions:
        r.pc = pc
        if pc in targets:
            r.lines += [f"br label %at{pc}", f"at{pc}:"]
        _RULES[name](r, *operands)
    head = f"define hidden i32 @comp_code_{r.number}(ptr %fiber, ptr %frame) nounwind {{"
    values = f"%values = alloca [{r.most_values} x i64]"
    return "\n".join([head, "entry:", values, *r.lines, "unreachable", "failed:", "ret i32 1", "}"])


def _move(r: Routine, target: int, source: int) -> None:
    if target in r.refs or source in r.refs:
        r.do("assign", r.slot(target), r.filled(source))
    else:
        r.write(target, r.read(source))


def _release(r: Routine, registers: Sequence[int]) -> None:
    for register in registers:
        r.do("release", r.slot(register))


def _select(r: Routine, target: int, condition: int, *choices: int) -> None:
    operand = r.filled if target in r.refs else r.number_in
    chosen = r.put(f"select i1 {r.is_set(condition)}, {', '.join(map(operand, choices))}")
    if target in r.refs:
        r.do("assign", r.slot(target), f"ptr {chosen}")
    else:
        r.write(target, chosen)


def _return(r: Routine, registers: Sequence[int]) -> None:
    for position, register in enumerate(registers):
        _move(r, r.routine.registers + position, register)
    r.end_block("ret i32 0")


def _call(r: Routine, helper: str, callee: str, arguments: Sequence[int], results: Sequence[int]) -> None:
    for register in arguments:
        r.filled(register)
    lists = r.module.list(arguments), r.module.list(results)
    r.attempt(helper, "ptr %fiber", r.module.table(callee), "ptr %frame", *lists)


def _invoke(r: Routine, number: int, arguments: Sequence[int], results: Sequence[int]) -> None:
    declared = r.image.imports[number]
    if declared.signature is not None:
        _call(r, "custom_call", f"import_{number}", arguments, results)
    elif declared.name == "cpu.load":
        for user, kernel in r.module.kernels.items():
            r.do("bind", r.module.table(f"import_{user}"), r.module.external(kernel))
    else:
        site = r.module.table(f"import_{number}")
        r.attempt(declared.name.replace(".", "_"), "ptr %fiber", site, *r.values(arguments))


def _assert(r: Routine, condition: int, message: int, registers: Sequence[int]) -> None:
    r.require(r.is_set(condition), lambda: r.report(r.image.messages[message], registers))


def _alloc(r: Routine, target: int, size: int) -> None:
    result = r.returned_at.get(target, -1)
    r.attempt("alloc", "ptr %fiber", r.slot(target), r.number_in(size), f"i64 {result}")


_RULES: dict[str, Callable[..., None]] = {
    **integers.RULES,
    "move": _move,
    "release": _release,
    "select": _select,
    "return": _return,
    "invoke": _invoke,
    "assert": _assert,
    "alloc": _alloc,
    "jump": lambda r, to: r.end_block(f"br label %at{to}"),
    "jump_unless": lambda r, condition, to: r.end_block(f"br i1 {r.is_set(condition)}, label %next, label %at{to}"),
    "call": lambda r, routine, *lists: _call(r, "call", f"routine_{routine}", *lists),
    "offset": lambda r, target, ref, by: r.do("offset", r.slot(target), r.slot(ref), r.number_in(by)),
    "unique": lambda r, ref, size: r.attempt("unique", r.slot(ref), r.number_in(size)),
    "copy": lambda r, source, target, size: r.attempt("copy", r.slot(source), r.slot(target), r.number_in(size)),
    "load": lambda r, to, ref, at, bits: r.attempt("load", r.slot(to), r.slot(ref), r.number_in(at), f"i64 {bits}"),
    "store": lambda r, x, ref, at, bits: r.attempt(
        "store", r.number_in(x), r.slot(ref), r.number_in(at), f"i64 {bits}"
    ),
    "global.load": lambda r, target, number: r.do("assign", r.slot(target), r.global_(number)),
    "global.store": lambda r, number, source: r.do("assign", r.global_(number), r.filled(source)),
}
