"""The pass `onnx-bind-defaults`."""

from __future__ import annotations

from comp.context import Context
from comp.ir import Builder, Op
from comp_onnx.convert.support import graphs_in, name_of
from comp_onnx.dialect import named_constant
from comp_onnx.keys import DEFAULT


def run(module: Op, context: Context) -> None:
    for function in graphs_in(module):
        entry, described = function.entry, function.arg_attrs or ()
        b = Builder(entry, entry.first, function.loc)
        bound = {
            position
            for position, attrs in enumerate(described)
            if DEFAULT in attrs and name_of(function, position) not in context.settings.params
        }
        for position in sorted(bound):
            argument = entry.args[position]
            default = named_constant(b, name_of(function, position), described[position][DEFAULT], argument.type)
            argument.replace_uses(default)
        if bound:
            entry.erase_arguments(bound)
            function.arg_attrs = tuple(attrs for position, attrs in enumerate(described) if position not in bound)
            function.update_type()
