"""Makes a module of a formula of `comp_stablehlo.tensors`."""

from comp.ir import DYNAMIC, ELEMENT_TYPES, Builder, Module, TensorType
from comp_stablehlo import tensors as t
from comp_std import func


def module_of(formula, *inputs):
    """An input is an array, or an array and the extents that replace its first ones; -1 is dynamic."""
    types = []
    for each in inputs:
        array, first = each if isinstance(each, tuple) else (each, ())
        shape = [DYNAMIC if extent < 0 else extent for extent in (*first, *array.shape[len(first) :])]
        types.append(TensorType(shape, ELEMENT_TYPES[array.dtype]))
    module = Module.empty()
    function = func.Func.build(Builder(module.body.entry), "main", types)
    b = Builder(function.entry)
    with t.building(b, dynamic_ones=False):
        results = formula(*map(t.Tensor, function.entry.args))
        b.create(func.Return, [each.value for each in (results if isinstance(results, tuple) else [results])])
    function.update_type()
    return module
