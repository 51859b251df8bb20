"""Real installs in fresh environments, used from outside the checkout. Run them with `pytest -m installs`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.installs

ROOT = Path(__file__).parents[1]
MODEL = """func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = stablehlo.dot %x, %x : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}"""
RUN = ("comp", "run", "model.mlir", "--input", "2x2xf32=1 2 3 4")
RESULT = "out0: 2x2xf32=[7.0 10.0][15.0 22.0]\n"
FOR_VMLA = ("std", "shape", "vm", "hal", "stablehlo", "vmla")
FOR_CPU = ("affine", "linalg", "codegen", "llvm", "hal_cpu")


@pytest.fixture
def clone(tmp_path):
    """The last commit, so that nothing untracked or already built can help."""
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    return tmp_path / "clone"


@pytest.fixture
def run(tmp_path):
    """Runs a program of a new virtual environment, and returns what it printed."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    (tmp_path / "model.mlir").write_text(MODEL)
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "COMP_PLUGINS")}

    def run(program, *arguments, status=0, **variables):
        command = [tmp_path / "venv" / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_a_git_url(clone, run):
    run("pip", "install", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    assert run(*RUN) == RESULT


def test_part_by_part_and_vmla_without_llvm(clone, run):
    install = ("pip", "install", "--no-build-isolation")  # An environment for each build would triple the time.
    run("pip", "install", "setuptools>=77", "Cython>=3.1")
    run(*install, clone / "core", *(clone / "plugins" / name for name in FOR_VMLA))
    assert "llvmlite" not in run("pip", "list")
    assert run(*RUN, "--target", "vmla") == RESULT
    assert "install comp-hal-cpu" in run(*RUN, status=1)
    run(*install, *(clone / "plugins" / name for name in FOR_CPU))
    shutil.rmtree(clone)
    assert run(*RUN) == RESULT


def test_a_manylinux_wheel_without_a_compiler_and_third_party_plugins(clone, run, tmp_path):
    run("pip", "install", "build", "auditwheel", "patchelf")
    run("python", "-m", "build", "--outdir", "dist", clone)  # It builds the wheel from the sdist.
    examples = shutil.move(clone / "examples" / "plugins", tmp_path / "examples")
    shutil.rmtree(clone)

    # Until the plugins are built, there is no compiler, nor any other program of the system's.
    bare = {"PATH": str(tmp_path / "venv/bin"), "CC": "cc"}
    run("auditwheel", "repair", *tmp_path.glob("dist/*.whl"), **bare)
    (wheel,) = tmp_path.glob("wheelhouse/*-manylinux_*.whl")
    run("pip", "install", "--only-binary", ":all:", wheel, **bare)
    assert run(*RUN, **bare) == RESULT
    run("comp", "compile", "model.mlir", "-o", "model.comp", **bare)
    assert run("comp", "run", "model.comp", *RUN[3:], **bare) == RESULT
    run("comp", "opt", "model.mlir", "--report", "report.html", **bare)
    assert "comp export needs GCC" in run("comp", "export", "model.comp", "-o", "libmodel.so", status=1, **bare)
    run("comp", "export", "model.comp", "-o", "libmodel.so")

    run("comp", "new-plugin", "my-plugin")
    run("pip", "install", "./my-plugin")
    assert "my-plugin 0.1.0" in run("comp", "plugins")
    assert "my-plugin-input" in run("comp", "pipelines")
    assert "2 passed" in run("pytest", "my-plugin")
    assert run(*RUN, "--pipeline", "my-plugin-input") == RESULT
    run("pip", "uninstall", "--yes", "my-plugin")
    assert "my-plugin" not in run("comp", "plugins") + run("comp", "pipelines")

    run("pip", "install", *(examples / name for name in ("grid", "custom_calls", "interpreter")))
    assert "[4.0 4.0 4.0 4.0]" in run("comp", "run", examples / "grid/blur.mlir", "--input", "1")
    assert "out1: i32=111" in run("comp", "run", examples / "custom_calls/calls.mlir", "--input", "1", "--input", "27")
    assert "out0: 2x3xf32" in run(
        "comp", "run", examples / "interpreter/gate.mlir", "--target=interpreter", "-i", "random"
    )

    run("pip", "install", examples / "shortcuts")
    assert "shortcuts-divide" in run("comp", "pipelines", "stablehlo-input")
    thirds = ("comp", "run", examples / "shortcuts/thirds.mlir", "--input", "5")
    assert ("1.6666666" in run(*thirds), "1.6666667" in run(*thirds, "--division", "fast")) == (True, True)
    product = run(
        "comp", "run", examples / "shortcuts/product.mlir", "-i", "1", "-i", "2", "--print-after=codegen-schedule"
    )
    assert "bf16-pairs" in product
    assert "out0: 48x80xf32=[202.0 202.0" in product
