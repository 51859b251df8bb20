"""The pass `vmla-link`: executables dissolve into the module, since their code runs in the same VM as the host's."""

from comp.context import Context
from comp.ir import Builder, Op, Value, symbols
from comp.rewrite import erase_dead
from comp_hal import ops as hal
from comp_shape import shapex
from comp_std import func
from comp_vmla.flat import FLAT, with_extents
from comp_vmla.ops import INTERFACE, Function, emit
from comp_vmla.wrap import unused_name


def run(module: Op, context: Context) -> None:
    taken = symbols(module)
    stubs = [op for op in taken.values() if isinstance(op, func.Func)]
    executables = [op for op in taken.values() if isinstance(op, hal.Executable)]
    names = {executable.sym_name: _dissolve(executable, taken) for executable in executables}
    for stub in stubs:
        if not stub.is_declaration and isinstance(call := stub.entry.first, hal.Call):
            _relink(stub, names[call.executable][call.entry_point])
    ties = [op for op in module.walk() if isinstance(op, shapex.TieShape)]
    for tie in ties:
        tie.replace_with([tie.operand])
    if ties:
        erase_dead(module)


def _dissolve(executable: hal.Executable, taken: dict[str, Op]) -> dict[str, str]:
    """Move its functions out, and return their new names."""
    names, inside = {}, executable.walk()
    for name, function in symbols(executable).items():
        names[name] = unused_name(f"{executable.sym_name}.{name}", taken)
        taken[names[name]] = function
        function.attrs |= {"sym_name": names[name], "sym_visibility": "private"}
        function.move_before(executable)
    for op in inside:
        if isinstance(op, (func.Call, Function)):
            op.attrs["callee"] = names[op.callee]
    executable.erase()
    return names


def _relink(stub: func.Func, entry_point: str) -> None:
    """Rebuild a stub in the VM's flat form, as a call of its entry point on a fresh interface."""
    signature, b = stub.function_type, Builder.before(stub)
    linked = func.Func.build(b, stub.sym_name, FLAT.flat(signature.inputs), FLAT.flat(signature.results))
    linked.attrs = stub.attrs | linked.attrs
    b = b.at(linked.entry)
    buffers = [parts[0] for parts in FLAT.grouped(stub.entry.args, linked.entry.args)]
    interface = emit(b, "interface_create", *buffers, type=INTERFACE)
    b.create(func.Call, [interface], callee=entry_point, types=())
    outputs: list[Value] = []
    for i, type in enumerate(signature.results):
        outputs += with_extents(b, emit(b, "interface_result", interface, binding=i, type=FLAT.parts(type)[0]), type)
    b.create(func.Return, outputs)
    stub.erase()
