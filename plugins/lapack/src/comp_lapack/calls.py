"""The code of each custom call. At load, a LAPACK call is held to its routine's signature; extents wait for the run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comp.errors import Error
from comp.program import ArraySpec, CustomCall
from comp_lapack import _calls, library
from comp_lapack.plugin import LAPACK_CALLS
from comp_lapack.signatures import EXTENTS, ROUTINES, Variant
from comp_vm.custom_calls import CSource, NativeCode
from comp_vm.signature import describe

_DTYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
_PREFIXES = {dtype: prefix for prefix, dtype in _DTYPES.items()}
_C = Path(__file__).with_name("c")
_LIBRARIES = ("liblapack.so.3", "libblas.so.3")  # the names under which systems offer whichever LAPACK they have


class _Site(NamedTuple):
    """The `Site` of c/problem.h."""

    routine: int
    prefix: str
    functions: Sequence[str]  # of LAPACK and BLAS; none, or all six
    options: list[int]
    forms: list[tuple[list[int], bool, int]]

    def state(self) -> bytes:
        addresses = [library.address(name) for name in self.functions] or [0] * 6
        return _calls.site_state(self.routine, list(_DTYPES).index(self.prefix), addresses, self.options, self.forms)

    def source(self) -> CSource:
        forms = [
            _braces([len(extents), _braces(extents), int(is_batched), source])
            for extents, is_batched, source in self.forms
        ]
        fields = [
            f"&ROUTINES[{self.routine}]",
            f"&precision_{self.prefix}",
            *[f"(Fortran){f}_" for f in self.functions],
        ]
        state = _braces([*fields, f".options = {_braces(self.options)}", _braces(forms)])
        declarations = "".join(f"void {name}_(void); " for name in self.functions)
        return CSource(_C / "linked.h", "run_lapack", "Site", state, declarations, _LIBRARIES if self.functions else ())


def _braces(items: Sequence[object]) -> str:
    return "{" + (", ".join(map(str, items)) or "0") + "}"


def _lapack_site(call: CustomCall, operands: Sequence[ArraySpec]) -> _Site:
    symbol = call.name.split("_")[1]  # `dgetrf` for `lapack_dgetrf_ffi`
    prefix = symbol[0]
    helpers = ("gemm", "herk" if prefix in "cz" else "syrk", "trsm", "trsv", "laswp")
    return _site(call, operands, LAPACK_CALLS[call.name], prefix, [symbol, *[prefix + helper for helper in helpers]])


def _perturbed_site(call: CustomCall, operands: Sequence[ArraySpec]) -> _Site:
    prefix = _PREFIXES.get(operands[0].dtype.name, "s") if operands else "s"
    return _site(call, operands, "perturbed_gtsv", prefix, [])


def _site(call: CustomCall, operands: Sequence[ArraySpec], name: str, prefix: str, functions: list[str]) -> _Site:
    routine = ROUTINES[name]
    numbers = {key: _option(call, key, letters) for key, letters in routine.options.items()}
    options = {key: chr(number) if routine.options[key] else number for key, number in numbers.items()}
    variant = Variant(options, prefix in "cz", len(operands))
    signature = routine.signature if isinstance(routine.signature, str) else routine.signature(variant)
    takes, gives = ([tensor.split(":") for tensor in side.split()] for side in signature.split("->"))
    batch_rank = max(len(operands[0].shape) - len(takes[0][1][1:]), 0) if operands else 0
    _check(call, "operands", operands, takes, np.dtype(_DTYPES[prefix]), batch_rank)
    _check(call, "results", call.results, gives, np.dtype(_DTYPES[prefix]), batch_rank)
    positions = {label: position for position, (label, _) in enumerate(takes)}
    sources = [-1] * len(takes) + [positions.get(label, -1) for label, _ in gives]
    forms = [
        ([EXTENTS.index(extent) for extent in form[1:]], form[0].islower(), source)
        for (_, form), source in zip(takes + gives, sources, strict=True)
    ]
    return _Site(_calls.routine_number(name.encode()), prefix, functions, list(numbers.values()), forms)


def _option(call: CustomCall, key: str, letters: str | None) -> int:
    if key not in call.config:
        raise Error(f"{call.name} needs the option '{key}' in its backend_config")
    value = call.config[key]
    if not isinstance(value, Integral) or not 0 <= int(value) < 1 << 31:
        raise Error(f"the option '{key}' of {call.name} must be a whole number below 2^31, got {value!r}")
    if letters and int(value) not in letters.encode():
        raise Error(f"the option '{key}' of {call.name} must be the code of {' or '.join(letters)}, got {value}")
    return int(value)


def _check(
    call: CustomCall, role: str, given: Sequence[ArraySpec], forms: list[list[str]], own: np.dtype, batch_rank: int
) -> None:
    dtypes = {"t": own, "r": np.finfo(own).dtype, "c": np.result_type(own, np.complex64), "i": np.dtype(np.int32)}
    wanted = [(dtypes[form[0].lower()], ["?"] * batch_rank * form[0].islower() + list(form[1:])) for _, form in forms]
    if [(spec.dtype, len(spec.shape)) for spec in given] != [(dtype, len(shape)) for dtype, shape in wanted]:
        expected = ", ".join(f"{dtype}[{', '.join(shape)}]" for dtype, shape in wanted)
        got = ", ".join(describe(spec.dtype, spec.shape) for spec in given)
        raise Error(f"{call.name} needs the {role} ({expected}), got ({got})")


def _code(site: Callable[[CustomCall, Sequence[ArraySpec]], _Site]) -> NativeCode:
    return NativeCode(_calls.RUN_LAPACK, lambda *place: site(*place).state(), lambda *place: site(*place).source())


lapack = _code(_lapack_site)
perturbed_tridiagonal = _code(_perturbed_site)
sparse_product = NativeCode(  # Its state is a task's time.
    _calls.MULTIPLY_SPARSE,
    lambda *_: np.float32(0).tobytes(),
    lambda *_: CSource(_C / "sparse.h", "multiply_sparse", "float"),
)
sink = NativeCode(_calls.DO_NOTHING, source=lambda *_: CSource(_C / "sink.h", "do_nothing"))
