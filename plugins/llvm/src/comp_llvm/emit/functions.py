"""Functions, calls, and the text of a module.

A function marked `llvm.kernel` takes (begin, end, scratch, arguments...) and gets the C form
`int32 f(const int64 *arguments, int64 begin, int64 end, void *scratch, const volatile int32 *cancel)`.
Other functions with a body are subroutines, which get the cancel flag as an extra first argument. Those without
are C functions. A memref is passed as its address. A kernel may call another.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from comp.errors import Error
from comp.ir import IndexType, IntegerType, MemRefType, Op, Type, index
from comp_affine.machine import Machine
from comp_llvm.emit.control import POLL
from comp_llvm.emit.emitter import Emitter, rule
from comp_llvm.emit.types import LLVM
from comp_std import func, scf

KERNEL = "llvm.kernel"
COLD = "llvm.cold"


class Definition(NamedTuple):
    """One function. `support` has the other globals that it refers to, by name."""

    name: str
    text: str
    support: dict[str, str]
    size: int  # roughly its number of instructions
    cold: bool  # its speed does not matter


def _symbol(name: str) -> str:
    return '@"' + re.sub(rb"[^\w.$-]", lambda match: b"\\%02x" % match[0][0], name.encode()).decode() + '"'


def _returned(results: Sequence[Type]) -> str:
    spelt = [LLVM[type] for type in results]
    return "void" if not spelt else spelt[0] if len(spelt) == 1 else f"{{{', '.join(spelt)}}}"


@rule(func.Call)
def _call(e: Emitter, op: func.Call) -> None:
    callee: Any = e.symbols.get(op.callee)
    if not isinstance(callee, func.Func):
        raise op.error(f"in a kernel needs a kernel, a subroutine or a C function, but @{op.callee} is none")
    if KERNEL in callee.attrs:
        _call_kernel(e, op)
        return
    arguments = [e.typed(operand) for operand in op.operands]
    if not callee.is_declaration:
        arguments.insert(0, "ptr %cancel")
        e.calls_subroutines = True
    returned, symbol = _returned(callee.function_type.results), _symbol(op.callee)
    parameters = ["ptr"] * (not callee.is_declaration) + [LLVM[type] for type in callee.function_type.inputs]
    e.support[op.callee] = f"declare {returned} {symbol}({', '.join(parameters)}) nobuiltin nounwind"
    call = f"call {returned} {symbol}({', '.join(arguments)})"
    if len(op.results) > 1:
        whole = e.put(call)
        e.bind(op.results, [e.put(f"extractvalue {returned} {whole}, {result.index}") for result in op.results])
    elif op.results:
        e.bind(op.results, [e.put(call)])
    else:
        e.lines.append(call)


def _call_kernel(e: Emitter, op: func.Call) -> None:
    """Each call has a list of its own, so an argument that a loop does not change is stored before the loop."""
    arguments, symbol, done = e.name(), _symbol(op.callee), e.name("called")
    e.stack_slots.append(f"{arguments} = alloca [{len(op.operands) - 3} x i64]")
    for slot, operand in enumerate(op.operands[3:]):
        depth = e.depth(operand)
        address = e.hoist(f"getelementptr i64, ptr {arguments}, i64 {slot}", depth)
        e.scopes[depth].lines.append(f"store volatile {e.typed(operand)}, ptr {address}, align 8")
    e.support[op.callee] = f"declare dso_local i32 {symbol}(ptr, i64, i64, ptr, ptr) nounwind"
    status = e.put(f"call i32 {symbol}(ptr {arguments}, {', '.join(map(e.typed, op.operands[:3]))}, ptr %cancel)")
    if any(isinstance(inner, (scf.While, func.Call)) or POLL in inner.attrs for inner in e.symbols[op.callee].walk()):
        # What a cancelled kernel leaves behind may be no valid index.
        e.polls = True
        e.lines.append(f"br i1 {e.put(f'icmp ne i32 {status}, 0')}, label %cancelled, label %{done}")
        e.start(done)


def _kernel(e: Emitter, function: func.Func) -> tuple[str, str]:
    inputs = function.function_type.inputs
    if len(inputs) < 3 or inputs[:2] != (index, index) or not isinstance(inputs[2], MemRefType):
        raise function.error(f"is marked {KERNEL}, so it must start with two indices and a memref")
    refs = ["%begin", "%end", "%scratch"]
    for slot, argument in enumerate(function.entry.args[3:]):
        if not isinstance(argument.type, (MemRefType, IndexType, IntegerType)):
            raise function.error(f"is a kernel, which takes memrefs and integers, not {argument.type}")
        address = e.put(f"getelementptr i64, ptr %arguments, i64 {slot}") if argument.uses else None
        refs.append(e.put(f"load {LLVM[argument.type]}, ptr {address}, align 8") if address else "poison")
    e.inline(function.entry, refs)
    # A subroutine that was cancelled has only returned early.
    e.lines.append(f"ret i32 {e.put('load volatile i32, ptr %cancel') if e.calls_subroutines else 0}")
    e.lines += ["cancelled:", "ret i32 1"] * e.polls
    return "i32", "ptr %arguments, i64 %begin, i64 %end, ptr %scratch, ptr %cancel"


def _subroutine(e: Emitter, function: func.Func) -> tuple[str, str]:
    results = function.function_type.results
    refs, returned = [e.name() for _ in function.entry.args], _returned(results)
    values = e.inline(function.entry, refs)
    whole = values[0] if len(values) == 1 else "poison" * bool(values)
    if len(values) > 1:
        for position, (type, value) in enumerate(zip(results, values)):
            whole = e.put(f"insertvalue {returned} {whole}, {LLVM[type]} {value}, {position}")
    e.lines.append(f"ret {returned} {whole}")
    e.lines += ["cancelled:", f"ret {returned} {'zeroinitializer' * bool(results)}"] * e.polls
    return returned, ", ".join(["ptr %cancel", *map(e.typed, function.entry.args)])


def define(function: func.Func, symbols: dict[str, Op], machine: Machine) -> Definition:
    if len(function.body.blocks) != 1:
        raise function.error("needs a body of one block to become a kernel", hint="use scf for control flow")
    e = Emitter(machine, symbols)
    try:
        returned, parameters = (_kernel if KERNEL in function.attrs else _subroutine)(e, function)
    except Error as error:
        error.loc = error.loc or function.loc
        raise
    head = f"define dso_local {returned} {_symbol(function.sym_name)}({parameters}) #0 {{"
    text = "\n".join([head, "entry:", *e.stack_slots, *e.lines, "}"])
    return Definition(function.sym_name, text, e.support, e.count, COLD in function.attrs)


def module_text(definitions: Sequence[Definition], machine: Machine) -> str:
    """LLVM's parser declares intrinsics by itself."""
    support = {name: text for definition in definitions for name, text in definition.support.items()}
    for definition in definitions:
        support[definition.name] = definition.text
    attributes = f'nounwind "no-builtins" "tune-cpu"="{machine.cpu}"'
    return "\n".join(
        [f'target triple = "{machine.triple}"', *support.values(), f"attributes #0 = {{ {attributes} }}\n"]
    )
