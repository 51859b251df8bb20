"""No file is lost, and a program outlives the files that it came from."""

import os
import pickle
import resource
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save, save_file

import comp
from comp.testing import run_comp
from comp_stablehlo.formats.named import Export

TYPE = "tensor<2000xf32>"
MODEL = f"""func.func @main(%x: {TYPE} loc("p['x']"), %w: {TYPE} loc("p['w']")) -> {TYPE} {{
  %0 = stablehlo.subtract %x, %w : {TYPE}
  return %0 : {TYPE}
}}"""
W = np.arange(2000, dtype=np.float32)
WRITERS = [
    "run -i random -o r.npy",
    "run -i random -o r.npz",
    "compile -o m.comp",
    "opt -o o.mlir",
    "opt --report r.html",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(MODEL)
    save_file({"w": W}, "w.safetensors")


def command(line):
    return run_comp(*line.split(), "m.mlir", "--target", "vmla")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@contextmanager
def full_disk(room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("line", WRITERS)
def test_an_output_is_replaced_whole_through_its_link_and_keeps_its_mode(line):
    output, real = Path(line.split()[-1]), Path("real")
    command(line)
    size = output.rename(real).stat().st_size
    output.symlink_to(real)
    real.write_text("old")
    real.chmod(0o640)
    before = contents()
    for room in (130, size - 40):
        with pytest.raises(comp.Error, match=f"cannot write {output}: File too large"), full_disk(room):
            command(line)
        assert contents() == before
    command(line)
    assert (output.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
    assert real.stat().st_size > 130


@pytest.mark.parametrize(
    "line",
    [
        "opt -o m.mlir",
        "opt --report ./m.mlir",
        "compile -o link",
        "compile -o twin",
        "compile --params w.safetensors -o w.safetensors",
        "compile --params index.json -o w.safetensors",
        "compile --params index.json -o index.json",
        "compile --pipelines my.yaml -o my.yaml",
        "run -i x.npy -i 1 -o x.npy",
        "run -i @values -i 1 -o values",
    ],
)
def test_no_output_replaces_an_input(line):
    os.symlink("m.mlir", "link")
    os.link("m.mlir", "twin")
    np.save("x.npy", W)
    Path("values").write_text("1")
    Path("my.yaml").write_text("pipelines: {}")
    Path("index.json").write_text('{"weight_map": {"w": "w.safetensors"}}')
    before = contents()
    with pytest.raises(comp.Error, match="would overwrite the input"):
        command(line)
    assert contents() == before


def test_nor_does_a_program_that_is_saved_later():
    program = comp.compile(Path("m.mlir"), "vmla", params="w.safetensors")
    for path in ("m.mlir", "w.safetensors"):
        with pytest.raises(comp.Error, match="would overwrite the input"):
            program.save(path)
    program.save("m.comp")
    comp.load("m.comp").save("m.comp")
    with pytest.raises(comp.Error, match="would overwrite the input"):
        run_comp("run", "m.comp", "-i", "1", "-o", "m.comp")
    with pytest.raises(comp.Error, match="both name"):
        command("opt -o both --report both")


def test_an_export_replaces_both_of_its_files_or_neither():
    export, before = Export(comp.parse(MODEL), {"w": W + 1}), contents()
    with pytest.raises(comp.Error, match="cannot write w.safetensors"), full_disk(1000):
        export.save("w.mlir")
    with pytest.raises(comp.Error, match="both the program and its weights"):
        export.save("w.safetensors")
    assert contents() == before


def test_a_pipe_is_written_as_it_is_and_a_full_standard_output_is_an_error():
    opt = [sys.executable, "-m", "comp", "opt", "m.mlir"]
    assert b"stablehlo.subtract" in subprocess.check_output([*opt, "-o", "/dev/stdout"])
    with open("/dev/full", "w") as full:
        done = subprocess.run(opt, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot write the output: No space left on device\n")


def test_weights_come_from_several_files():
    save_file({"p.x": 3 * W}, "x.safetensors")
    assert "=0.0 2.0 4.0 " in command("run --params w.safetensors --params x.safetensors")


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_a_program_keeps_its_weights_and_goes_to_other_processes(target):
    program = comp.compile(MODEL, target, params="w.safetensors")
    program.save("m.comp")
    loaded = comp.load("m.comp")
    Path("w.safetensors").write_bytes(save({"w": W + 1}))
    Path("m.comp").write_bytes(b"")
    copy, function = pickle.loads(pickle.dumps([loaded, program["main"]]))
    for main in (program["main"], loaded["main"], copy["main"], function):
        np.testing.assert_array_equal(main(3 * W), 2 * W)


def test_an_error_goes_to_another_process():
    with pytest.raises(comp.Error) as raised:
        comp.parse(MODEL.replace("subtract", "minus"))
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
