"""An entry point's bindings become calls on its `!vmla.interface` argument."""

from comp.conversion import ConversionBuilder
from comp.errors import Error
from comp.ir import Op, Value
from comp.rewrite import PatternSet
from comp_hal import ops as hal
from comp_std import func
from comp_vmla.ops import INTERFACE, KERNEL_OPS, emit

patterns = PatternSet()


def add_interface(function: func.Func) -> None:
    signature = function.function_type
    if signature.inputs or signature.results:
        raise Error(
            f"exported functions must have no I/O, but @{function.sym_name} has the type {signature}",
            function.loc,
            hint="run vmla-wrap-executable first: it passes arguments and results through bindings",
        )
    function.entry.add_argument(INTERFACE)
    function.attrs.pop("arg_attrs", None)
    function.update_type()


def _interface(op: Op) -> Value | None:
    function = op.parent_op
    while function is not None and not isinstance(function, func.Func):
        function = function.parent_op
    return function.entry.args[0] if function is not None and function.is_public else None


@patterns.pattern
def load(op: hal.InterfaceLoad, b: ConversionBuilder) -> Value | None:
    if (interface := _interface(op)) is None:
        return None
    return emit(b, "interface_load", interface, binding=op.binding, type=b.types.convert(op.result.type))


@patterns.pattern
def store(op: hal.InterfaceStore, b: ConversionBuilder) -> Op | None:
    """The binding takes the buffer itself, and with it the shape that only the entry point knows."""
    if (interface := _interface(op)) is None:
        return None
    return b.create(KERNEL_OPS["interface_store"], [interface, b.converted(op.value)], binding=op.binding, types=())
