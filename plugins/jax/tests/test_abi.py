"""The plugin declares XLA's structures itself. A compiler holds them to the real headers, where those are at hand."""

import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from comp_jax import _native, elements
from comp_jax.pjrt import abi

NATIVE = Path(_native.__file__).with_name("native")
PJRT = Path(__file__).parents[4] / "shared/upstream/pjrt"
JAXLIB = find_spec("jaxlib")
WORD = 8
# The newest jaxlib has other names for these.
RENAMED = {"Error_GetMessage": "Error_GetDetails", "ExecutionContext_Get": "InvokeContext_Get"}


def declared_in(file, prefix):
    """The Cython file's structures in C, under other names, and the claims that each field is in its place."""
    text, claims = "", []
    for name, body in re.findall(rf"cdef struct ({prefix}\w+):\n((?:    .*\n)+)", (NATIVE / file).read_text()):
        lines = [
            re.sub(r"(\[\d+\]) (\w+)", r" \2\1", line).removesuffix(" noexcept nogil") for line in body.splitlines()
        ]
        text += re.sub(rf"\b({prefix}\w+)\b(?!\))", r"own_\1", f"typedef struct {{ {'; '.join(lines)}; }} {name};\n")
        fields = [re.search(r"\(\*(\w+)\)|(\w+)(\[\d+\])?$", line) for line in lines]
        claims += [f"offsetof({name}, {f[1] or f[2]}) == offsetof(own_{name}, {f[1] or f[2]})" for f in fields]
    assert len(claims) > 20
    return text, claims


def check(headers, text, claims):
    source = "".join(f"{path.read_text()}\n" for path in headers).replace('#include "xla', "// ")
    source += text + "".join(f"static_assert({claim});\n" for claim in claims)
    done = subprocess.run(["c++", "-fsyntax-only", "-xc++", "-"], input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def element(dtype):
    name = re.sub(r"^(b?f|u|c)\D*", r"\1", dtype.name.replace("bool", "pred")).replace("int", "s")
    return name.replace("_", "").upper()


@pytest.mark.skipif(not PJRT.exists(), reason="needs OpenXLA's headers")
def test_pjrt():
    text, claims = declared_in("pjrt_structs.pxi", "PJRT_")
    claims += [f"offsetof(PJRT_Api, PJRT_{name}) == {WORD * i}" for i, name in enumerate(abi.FUNCTIONS, 5)]
    claims += [f"sizeof(PJRT_Api) == {WORD * (5 + len(abi.FUNCTIONS))}", f"PJRT_API_MINOR == {abi.VERSION[1]}"]
    claims += [
        f"offsetof(PJRT_{name}, {field}) == {getattr(structure, field).offset}"
        for name, structure in abi.STRUCTURES.items()
        for field, _ in structure._fields_
    ]
    claims += [f"PJRT_Extension_Type_{names[0].split('_')[0]} == {kind}" for kind, names in abi.EXTENSIONS.items()]
    claims += [f"PJRT_Buffer_Type_{element(dtype)} == {number}" for dtype, number in elements.PJRT_NUMBERS.items()]
    claims += [f"PJRT_Buffer_Type_TOKEN == {elements.PJRT_TOKEN}"]
    check([PJRT / "pjrt_c_api.h", PJRT / "pjrt_c_api_ffi_extension.h"], text, claims)


@pytest.mark.skipif(not JAXLIB, reason="needs jaxlib's header")
def test_the_foreign_function_interface():
    header = Path(JAXLIB.origin).parent / "include/xla/ffi/api/c_api.h"
    text, claims = declared_in("ffi_structs.pxi", "XLA_FFI_")
    names = [new if (new := RENAMED.get(name, name)) in header.read_text() else name for name in _native.FFI_FUNCTIONS]
    claims += [f"offsetof(XLA_FFI_Api, XLA_FFI_{name}) == {WORD * i}" for i, name in enumerate(names, 6)]
    claims += [f"XLA_FFI_DataType_{element(dtype)} == {number}" for dtype, number in elements.FFI_NUMBERS.items()]
    claims += [f"XLA_FFI_DataType_TOKEN == {elements.FFI_TOKEN}"]
    check([header], text, claims)


def test_every_function_in_c_has_a_place_in_a_table():
    assert set(_native.IN_C) <= {*abi.FUNCTIONS, *(name for names in abi.EXTENSIONS.values() for name in names)}
