import contextlib
import json
import math
import mmap
import os
import random
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

import comp
from comp.context import Context
from comp.testing import run_comp
from comp_vm import container
from comp_vm.bytecode.disassemble import disassemble
from comp_vm.bytecode.instructions import OPCODES, decode
from comp_vm.program import Program

DATA = Path(__file__).with_name("data")
VERSION_1 = DATA / "version_1.comp"
FUZZ_INPUTS = int(os.environ.get("COMP_FUZZ", "1500"))


def bind_config(float, nan, text, nothing, type, list, splat, code):
    assert math.copysign(1, float) == -1 and math.isnan(nan)
    assert (text, nothing, type.name, list, code) == ("ü", None, "bfloat16", (1, (True,)), b"\1\2\3")
    assert splat.shape == (10**6, 10**6) and splat[5, 5] == 7
    return lambda: 100


PLUGIN = {"imports": {"config": bind_config}, "custom_calls": {"double": lambda call, x: x * 2}}


def check(program):
    table, quotient = program["main"](np.array([1, 2], np.int32), 7)
    assert (table.tolist(), quotient) == ([20, 6, 60], 14)
    assert (program.metadata, program["main"].reflection) == ({"author": "tests"}, {"note": "a"})
    assert [slot.name for slot in program["main"].parameters] == ["x", "divisor"]
    with pytest.raises(comp.Error, match=r":\d+:\d+: error: integer division by zero\n +%q = arith.divsi"):
        program["main"](np.array([1], np.int32), 0)
    with pytest.raises(comp.Error, match="x has 0 elements"):
        program["main"](np.zeros(0, np.int32), 1)


@pytest.fixture(scope="module")
def registry(make_registry):
    return make_registry(**PLUGIN)


def test_a_saved_program_is_the_same_program(build, registry, tmp_path):
    program = build((DATA / "saved.mlir").read_text(encoding="utf-8"), **PLUGIN)
    check(program)
    program.save(tmp_path / "a.comp")
    loaded = comp.load(tmp_path / "a.comp", registry=registry)
    check(loaded)
    assert loaded.disassemble() == program.disassemble()
    assert [path.name for path in tmp_path.iterdir()] == ["a.comp"]


def test_version_1_still_loads(registry):
    check(comp.load(VERSION_1, registry=registry))


def test_version_1_keeps_its_opcodes():
    names = """move release select jump jump_unless call return invoke assert add sub mul div.s div.u rem.s rem.u and or
    xor shl shr.s shr.u min.s min.u max.s max.u eq ne lt.s lt.u lte.s lte.u ext.s ext.u checked_add checked_mul alloc
    offset unique copy load store global.load global.store"""
    assert [OPCODES[name] for name in names.split()] == list(range(44))


def test_large_constants_are_mapped_and_survive_saving_over_them(registry, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAPPED_FROM", 1)
    path = tmp_path / "a.comp"
    path.write_bytes(VERSION_1.read_bytes())
    program = comp.load(path, registry=registry)
    (held,) = [entry.value for entry in program.image.globals if entry.value is not None]
    assert held.ctypes.data % 64 == 0
    while isinstance(held, np.ndarray):
        held = held.base
    assert isinstance(held.obj, mmap.mmap)
    program.save(path)
    check(program)
    assert path.read_bytes() == VERSION_1.read_bytes()


def test_a_failed_save_leaves_the_old_file(registry, tmp_path, monkeypatch):
    program, path = comp.load(VERSION_1, registry=registry), tmp_path / "a.comp"
    with pytest.raises(comp.Error, match=r"cannot write .*No such file"):
        program.save(tmp_path / "absent" / "a.comp")

    def full(*_):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(comp.Error, match="No space left"):
        program.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:20], "is truncated"),
        (lambda data: data[:-1], r"is truncated: it has \d+ of \d+ bytes"),
        (lambda data: data[:-70] + bytes([data[-70] ^ 1]) + data[-69:], "is damaged"),
        (lambda data: data + b"\n", "is damaged"),
        (lambda data: data[:8] + b"\3" + data[9:], "has format version 3, and this release of comp reads up to 2"),
        (lambda data: data.replace(b"\r\n", b"\n"), "is damaged: its line endings were converted"),
        (lambda data: data[1:], "is not a saved program"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(registry, tmp_path, change, message):
    (tmp_path / "a.comp").write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(comp.Error, match=rf"a\.comp {message}"):
        comp.load(tmp_path / "a.comp", registry=registry)


def test_inspect_needs_none_of_the_imports():
    text = run_comp("inspect", VERSION_1)
    assert "export @main(x: int32[?], divisor: int32[]) -> (int32[3], int32[])" in text
    assert "r2 = div.s.i32 r0, r1" in text and "code = <3 bytes>" in text


def mutate(data, rng):
    """Change the index or the code, and make the header agree, so that the checksum does not hide the rest."""
    end = 32 + struct.unpack_from("<Q", data, 24)[0]
    index, blobs = data[32:end], bytearray(data[end + -end % 64 :])
    odd = [-1, 0, 1, 2, 3, 5, 43, 64, 65, 2**31 - 1, -(2**31)]
    for _ in range(rng.choice([1, 1, 2, 4])):
        kind = rng.randrange(4)
        if kind == 0:
            struct.pack_into("<i", blobs, 4 * rng.randrange(len(blobs) // 4), rng.choice([*odd, rng.randrange(40)]))
        elif kind == 1:
            at = rng.randrange(len(index))
            index = index[:at] + rng.randbytes(rng.randrange(2)) + index[at + rng.randrange(3) :]
        else:
            start, stop = rng.choice([m.span() for m in re.finditer(rb'-?\d+|"\w*"|null|\[[^][]*\]', index)])
            value = rng.choice([*odd, 2**63, 1.5, None, True, "r", "scalar", "float32", [], [0], {}, {"dtype": "int8"}])
            index = index[:start] + json.dumps(value).encode() + index[stop:]
    rest = index + bytes(-(32 + len(index)) % 64) + blobs
    checked = struct.pack("<QQ", 32 + len(rest), len(index)) + rest
    return data[:12] + struct.pack("<I", zlib.crc32(checked)) + checked


def test_fuzzed_files_load_or_are_refused(make_registry):
    context = Context(make_registry(**PLUGIN))
    context.registry.runtime_modules["test"].load().resolve = lambda name, config: lambda *_: 100
    rng, data, loaded = random.Random(1), VERSION_1.read_bytes(), 0
    for _ in range(FUZZ_INPUTS):
        with contextlib.suppress(comp.Error):
            image = container.parse(memoryview(mutate(data, rng)))
            # A mutation can give a valid program whose initializer loops for ever.
            run = [step for i in image.initializers for step in decode(image.code.tolist(), *image.extent(i))]
            if all(name != "jump" for _, name, _ in run):
                Program(image, context)
            disassemble(image)
            loaded += 1
    assert FUZZ_INPUTS // 20 < loaded < FUZZ_INPUTS // 2
