"""The pass `vmla-wrap-executable`: the program moves to the device, and the host keeps a stub per public function.

Every function becomes a private one of a single executable, so that calls among them, even recursive ones, stand.
An entry point loads its input bindings, calls its function, and stores the results.
"""

from comp.context import Context
from comp.ir import Block, Builder, Op, Region, symbols
from comp_hal import ops as hal
from comp_std import func, interface

HOST_ATTRIBUTES = ("iree.module.export", interface.ATTRIBUTE, interface.IREE_ATTRIBUTE)


def unused_name(wanted: str, taken: dict[str, Op]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted


def run(module: Op, context: Context) -> None:
    taken = symbols(module)
    functions = [op for op in taken.values() if isinstance(op, func.Func)]
    host, device = Builder(module.regions[0].entry, loc=module.loc), Builder(Block())
    executable = host.create(hal.Executable, regions=[Region([device.block])], sym_name=unused_name("program", taken))
    for function in functions:
        device.insert(function.detach())
        if function.is_public and not function.is_declaration:
            host.loc = device.loc = function.loc
            entry = _entry_point(device, function, unused_name(f"{function.sym_name}_entry", taken))
            taken[entry.sym_name] = entry
            _stub(host, function, executable, entry)
        function.sym_visibility = "private"


def _entry_point(device: Builder, function: func.Func, name: str) -> func.Func:
    signature, entry = function.function_type, func.Func.build(device, name, ())
    b = device.at(entry.entry)
    inputs = [b.emit(hal.InterfaceLoad, binding=i, type=type) for i, type in enumerate(signature.inputs)]
    for result in b.create(func.Call, inputs, callee=function.sym_name, types=signature.results).results:
        b.create(hal.InterfaceStore, result, binding=result.index)
    b.create(func.Return, ())
    return entry


def _stub(host: Builder, function: func.Func, executable: hal.Executable, entry: func.Func) -> None:
    signature = function.function_type
    stub = func.Func.build(host, function.sym_name, signature.inputs, signature.results)
    stub.attrs |= {key: function.attrs.pop(key) for key in HOST_ATTRIBUTES if key in function.attrs}
    b = host.at(stub.entry)
    call = b.create(
        hal.Call, stub.entry.args, types=signature.results, executable=executable.sym_name, entry_point=entry.sym_name
    )
    b.create(func.Return, call.results)
