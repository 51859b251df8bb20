"""A plugin's custom call, as an import: registers become typed arrays, and results are checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from comp.errors import Error
from comp.program import CustomCall
from comp_vm.boundary import fits, view_as
from comp_vm.signature import Signature, describe

if TYPE_CHECKING:
    from comp.context import Context
    from comp_vm._interpreter import Function


@dataclass(frozen=True)
class CallSite(CustomCall):
    """A custom call that also knows its program: how it was compiled or loaded, and its functions, hidden ones too."""

    context: Context
    function: Callable[[str], Function]


@dataclass(frozen=True)
class Binder:
    """The code of a custom call that has work to do at load. `bind(site)` returns a function of the arrays alone."""

    bind: Callable[[CallSite], Callable[..., Any]]


def bind(site: CallSite, signature: Signature) -> Callable[..., Any]:
    code = site.context.registry.custom_call(site.name)
    run = code.bind(site) if isinstance(code, Binder) else partial(code, site)

    def invoke(*registers: Any) -> Any:
        rest = iter(registers)
        arrays = []
        for slot in signature.arguments:
            held = next(rest)
            if slot.kind == "scalar":
                array = np.asarray(held).astype(slot.dtype)
            else:
                array = view_as(held, slot.dtype, tuple([next(rest) if size is None else size for size in slot.shape]))
            array = np.require(array, requirements=["C", "A"]).view()
            array.flags.writeable = False
            arrays.append(array)
        results = _flatten(site.name, signature, run(*arrays))
        return results[0] if len(results) == 1 else results

    return invoke


def _flatten(name: str, signature: Signature, returned: Any) -> list[Any]:
    values = () if returned is None else returned if isinstance(returned, (tuple, list)) else (returned,)
    if len(values) != len(signature.results):
        raise Error(f"the custom call '{name}' must give {len(signature.results)} results, but gave {len(values)}")
    registers: list[Any] = []
    for position, (slot, value) in enumerate(zip(signature.results, values, strict=True)):
        array = np.asarray(value)
        if array.dtype != slot.dtype or not fits(array.shape, slot):
            got = describe(array.dtype, array.shape)
            raise Error(f"result {position} of the custom call '{name}' must be {slot}, but is {got}")
        registers.append(int(array) if slot.kind == "scalar" else array)
        registers += [got for got, wanted in zip(array.shape, slot.shape, strict=True) if wanted is None]
    return registers
