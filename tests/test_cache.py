import os
import subprocess
import sys

import numpy as np
import pytest

import comp
from comp.driver import cache
from comp.driver.job import Job

SOURCE = """func.func @main(%x: tensor<2xf32> loc("x"), %w: tensor<2xf32> loc("w")) -> tensor<2xf32> {
  %0 = stablehlo.subtract %x, %w : tensor<2xf32>
  return %0 : tensor<2xf32>
}"""
X, W = np.float32([5, 7]), np.float32([1, 2])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COMP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def builds(monkeypatch):
    """Grows by one for each real compile."""
    calls, build = [], Job._build
    monkeypatch.setattr(Job, "_build", lambda *arguments: calls.append(1) or build(*arguments))
    return calls


def result(**options):
    return comp.compile(SOURCE, **options)["main"](X, W).tolist()


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_a_second_compile_is_a_load(folder, builds, target):
    assert result(target=target) == result(target=target) == [4, 5]
    assert len(builds) == len(list(folder.iterdir())) == 1


def test_the_key_covers_what_the_result_depends_on(folder, builds, tmp_path):
    assert result() == result(target="vmla") == result(pipeline="stablehlo-xla-input") == result(donate=[]) == [4, 5]
    assert comp.compile(SOURCE.replace("subtract", "add"))["main"](X, W).tolist() == [6, 9]
    for weights in (W, X):
        assert np.array_equal(comp.compile(SOURCE, params={"w": weights})["main"](X), X - weights)
    for step in ("cse", "inline"):
        (tmp_path / "my.yaml").write_text(f"pipelines: {{mine: {{steps: [{step}, {{pipeline: stablehlo-input}}]}}}}")
        assert result(pipeline="mine", pipelines=[tmp_path / "my.yaml"]) == [4, 5]
    assert len(builds) == 9


def test_the_key_follows_a_plugins_files(tmp_path):
    (tmp_path / "passes.py").write_text("a = 1")
    before = list(cache._file_states(str(tmp_path)))
    (tmp_path / "passes.py").write_text("a = 12")
    assert list(cache._file_states(str(tmp_path))) != before


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + b"\xa5"])
def test_a_damaged_entry_costs_one_compile(folder, builds, damage):
    result()
    (entry,) = folder.iterdir()
    data = entry.read_bytes()
    entry.unlink()
    entry.write_bytes(damage(data))
    assert result() == result() == [4, 5]
    assert len(builds) == 2


def test_a_folder_that_cannot_be_written_costs_only_compiles(folder, builds):
    folder.write_text("a file in the way")
    assert result() == result() == [4, 5]
    assert len(builds) == 2


def test_the_oldest_entries_go_and_other_files_stay(folder, builds, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    folder.mkdir()
    (folder / "mine.comp").write_text("a user's")
    for name in "abac":
        comp.compile(f"{SOURCE} // {name}", "vmla")
        for file in folder.iterdir():
            os.utime(file, (0, file.stat().st_mtime - 10))
    comp.compile(f"{SOURCE} // a", "vmla")
    assert len(builds) == len(list(folder.iterdir())) == 3
    assert (folder / "mine.comp").exists()


def test_processes_fill_it_at_once_and_a_full_disk_leaves_nothing(folder, tmp_path):
    (tmp_path / "m.mlir").write_text(SOURCE)
    command = [sys.executable, "-m", "comp", "run", "--target", "vmla", tmp_path / "m.mlir", "-i", "5 7", "-i", "1 2"]
    no_room = ["sh", "-c", 'ulimit -f 0; exec "$@"', "-"]
    assert subprocess.check_output([*no_room, *command]) == b"out0: 2xf32=4.0 5.0\n"
    assert not list(folder.iterdir())
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == [b"out0: 2xf32=4.0 5.0\n"] * 2
    assert len(list(folder.iterdir())) == 1


def test_a_large_file_counts_by_its_state(folder, builds, tmp_path, monkeypatch):
    monkeypatch.setattr("comp.files.sources._LARGE_FILE", 16)
    for text, wanted in ((SOURCE, [4, 5]), (SOURCE.replace("subtract", "multiply"), [5, 14])):
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / "large.mlir")
        for _ in range(2):
            assert comp.compile(tmp_path / "large.mlir")["main"](X, W).tolist() == wanted
    assert len(builds) == 2


def test_a_load_imports_neither_a_code_generator_nor_the_narrow_types(folder):
    result()
    script = f"import sys, comp; comp.compile({SOURCE!r}); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"ml_dtypes", "llvmlite", "yaml", "comp.text", "comp_stablehlo.dialects.base"}.isdisjoint(imported)
