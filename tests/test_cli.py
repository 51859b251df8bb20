import io
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import comp
from comp.driver import progress
from comp.hooks import PassSpec, hookimpl
from comp.ir import Builder
from comp.registry import Registry
from comp.testing import filecheck, run_comp
from comp_stablehlo.dialects.stablehlo import Subtract

ROOT = Path(__file__).parents[1]
MODEL = """func.func @main(%x: tensor<2x2xf32> loc("x"), %w: tensor<2x2xf32> loc("größe")) -> tensor<2x2xf32> {
  %0 = stablehlo.dot %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = call @root(%0, %x) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = stablehlo.add %1, %w : tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}
func.func private @root(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = stablehlo.subtract %a, %b : tensor<2x2xf32> loc("model.py":12:3)
  %1 = stablehlo.sqrt %0 : tensor<2x2xf32> loc("model.py":13:3)
  return %1 : tensor<2x2xf32>
}
"""
INPUTS = ["--input", "2x2xf32=1 4 9 16", "--input", "2x2xf32=2 0 0 2"]
RESULT = "out0: 2x2xf32=[3.0 2.0][3.0 6.0]\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.mlir").write_text(MODEL, encoding="utf-8")


def process(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "comp", *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_run_compile_and_run_what_was_saved(target):
    assert run_comp("run", "model.mlir", "--target", target, *INPUTS) == RESULT
    run_comp("compile", "model.mlir", "--target", target, "-o", "model.comp")
    run_comp("run", "model.comp", *INPUTS, "--output", "r.npz")
    assert np.load("r.npz")["out0"].tolist() == [[3, 2], [3, 6]]


def test_standard_input_as_windows_saves_it_in_an_ascii_locale():
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = process("run", "-", *INPUTS, input="\ufeff" + MODEL.replace("\n", "\r\n"), encoding="utf-8", env=env)
    assert (done.stdout, done.stderr) == (RESULT, "")


def test_params_bind_by_name():
    save_file({"unused": np.zeros(1)}, "w.safetensors")
    with pytest.raises(comp.Error, match="no argument named 'unused'"):
        run_comp("run", "model.mlir", "--params", "w.safetensors", *INPUTS)
    save_file({"größe": np.float32([[2, 0], [0, 2]]), "unused": np.zeros(1)}, "w.safetensors")
    assert run_comp("run", "model.mlir", "--params", "w.safetensors", *INPUTS[:2]) == RESULT


def test_bound_arrays_and_a_given_module_are_left_alone():
    module, weights = comp.parse(MODEL), np.float32([[2, 0], [0, 2]])
    text = str(module)
    main = comp.compile(module, params={"größe": weights})["main"]
    weights[:] = 0
    assert main(np.float32([[1, 4], [9, 16]])).tolist() == [[3, 2], [3, 6]]
    assert str(module) == text


@pytest.mark.parametrize(
    "options", [{"shapes": {"x": (2, 2)}}, {"shapes": [2, 2]}, {"donate": 0}, {"params": {"x": {}}}]
)
def test_options_of_the_wrong_kind(options):
    with pytest.raises(comp.Error, match="must be a"):
        comp.compile(MODEL, **options)


def test_shapes_make_a_dynamic_program_static():
    Path("dynamic.mlir").write_text("func.func @f(%x: tensor<?xi8>) -> tensor<?xi8> { return %x : tensor<?xi8> }")
    assert run_comp("run", "dynamic.mlir", "--shape", "3", "--input", "1 2 3") == "out0: 3xi8=1 2 3\n"


def test_bad_input_is_a_located_message_and_the_status_1():
    Path("bad.mlir").write_text(MODEL.replace("stablehlo.add", "stablehlo.plus"), encoding="utf-8")
    done = process("run", "bad.mlir")
    assert done.returncode == 1
    assert re.match(r"bad.mlir:4:8: error: .*stablehlo.plus.*\n  %2 = stablehlo.plus .*\n {7}\^\n", done.stderr)
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu model.mlir", "unknown command 'rnu'.*'run'"),
        ("run absent.mlir", "cannot read absent.mlir"),
        ("run model.mlir -i 2x2xf32=1", r"takes 2 inputs \(2x2xf32, 2x2xf32\), got 1"),
        ("run model.mlir -i 2x2xf32=1 -i 2xf32=1", r"must be float32\[2, 2\], got float32\[2\]"),
        ("run model.mlir -i 2x2xf32=1 -i 2x2xi32=1", "got int32"),
        ("run model.mlir --function mian", "unknown function 'mian'"),
        ("run model.mlir --target gpu", "unknown target 'gpu'"),
        ("run model.mlir --pipeline stablehlo-inptu", "did you mean 'stablehlo-input'"),
        ("run model.mlir --pipeline stablehlo-input --target vmla", "use the input pipeline 'stablehlo-prepare'"),
        ("run model.mlir --shape 2by2", "not a shape"),
        ("run model.mlir -i random -o no/r.npz", "cannot write no/r.npz"),
        ("compile model.mlir -o model.mlir", "would overwrite"),
        ("opt model.mlir --passes cse,inlien", "did you mean 'inline'"),
    ],
)
def test_bad_command_lines(arguments, message):
    with pytest.raises(comp.Error, match=f"(?s){message}"):
        run_comp(*arguments.split())


def test_opt_prints_the_generic_form_the_steps_and_their_times(capsys):
    output = run_comp("opt", "model.mlir", "--passes", "inline,cse", "--generic", "--timing", "--print-after", "cse")
    filecheck(output, '// CHECK: "stablehlo.sqrt"(\n// CHECK-NOT: @root')
    checks = "// CHECK: after cse\n// CHECK: stablehlo.sqrt\n// CHECK: inline {{.*}}% 7\n// CHECK: total"
    filecheck(capsys.readouterr().err, checks)


def test_the_local_pipelines_file_is_read_and_steps_show_their_origin():
    Path("pipelines.yaml").write_text(
        "pipelines:\n  mine:\n    steps:\n      - pipeline: stablehlo-input\n      - cse\n"
    )
    assert {"mine", "stablehlo-input", "stablehlo-xla-input", "lmhlo-input"} <= set(run_comp("pipelines").split())
    checks = "// CHECK: inline mine > stablehlo-input > stablehlo-prepare comp_stablehlo/pipelines.yaml:\n"
    filecheck(run_comp("pipelines", "mine"), checks + "// CHECK: cse mine pipelines.yaml:5")
    assert run_comp("run", "model.mlir", "--pipeline", "mine", *INPUTS) == RESULT


def test_listings_import_neither_numpy_nor_llvm():
    script = """if True:
        import contextlib, sys, comp.cli
        for command in ("--help", "plugins", "passes", "pipelines"):
            with contextlib.suppress(SystemExit):
                comp.cli.main([command])
        sys.exit(" ".join(sys.modules.keys() & {"numpy", "llvmlite", "comp.ir"}) or None)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "new-plugin" in done.stdout
    assert "PROBLEM" not in done.stdout


def test_a_plugin_that_fails_to_import_is_named_and_the_rest_work():
    Path("broken-1.dist-info").mkdir()
    Path("broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    Path("broken-1.dist-info/entry_points.txt").write_text("[comp]\nabsent = no_such_module\na_thief = thief\n")
    hook = "@hookimpl\ndef comp_dialects(): return [DialectSpec('stablehlo', None)]"
    Path("thief.py").write_text(f"from comp.hooks import *\n{hook}")
    done = process("run", "model.mlir", "--target", "vmla", *INPUTS)
    assert done.stdout == RESULT
    assert "warning: the plugin 'absent' failed to load: ModuleNotFoundError" in done.stderr
    assert "the plugin 'a_thief' claims the dialect 'stablehlo'" in done.stderr
    filecheck(process("plugins").stdout, "// CHECK: absent 1\n// CHECK-NEXT: PROBLEM: it failed to load")


@pytest.mark.parametrize(("pipeline", "target"), [("find-nan", "cpu"), ("find-nan-vmla", "vmla")])
def test_the_variant_that_finds_the_first_nan(pipeline, target):
    command = ["run", "model.mlir", "--pipelines", ROOT / "pipelines.yaml", "--pipeline", pipeline, "--target", target]
    assert run_comp(*command, *INPUTS) == RESULT
    with pytest.raises(comp.Error, match=r"(?s)model.mlir:9:.*stablehlo.sqrt gives a NaN at \[1, 0\].*model.py:13"):
        run_comp(*command, "--input", "2x2xf32=1 4 -9 16", *INPUTS[2:])
    with pytest.raises(comp.Error, match=r"argument 1 holds a NaN at \[0, 0\]"):
        run_comp(*command, *INPUTS[:2], "--input", "nan")


def test_the_variant_without_fusion_and_the_profile():
    unfused = ["--pipelines", ROOT / "pipelines.yaml", "--target-pipeline", "cpu-unfused"]
    assert run_comp("run", "model.mlir", *unfused, *INPUTS) == RESULT
    fused, apart = (run_comp("bench", "model.mlir", "--seconds", "0", "--profile", *more) for more in ([], unfused))
    dispatches = [len(re.findall(r"% .* model\.(mlir|py):\d", listing)) for listing in (apart, fused)]
    assert dispatches[0] == 4 > dispatches[1] > 0
    filecheck(fused, "// CHECK: @main: median\n// CHECK: GFLOP/s GB/s of limit source\n// CHECK: peak memory")


class WrongPlugin:
    @hookimpl
    def comp_passes(self):
        return [PassSpec("swap-operands", "", self.swap)]

    def swap(self, module, context):
        for op in module.walk():
            if isinstance(op, Subtract):
                op.replace_with([Builder.before(op).emit(Subtract, op.rhs, op.lhs)])


@pytest.mark.parametrize("against", [[], ["--against-pipeline", "stablehlo-input"]])
def test_diff_names_the_op_that_a_wrong_pass_spoils(monkeypatch, against):
    registry = Registry.load()
    registry.add("wrong", WrongPlugin())
    monkeypatch.setattr("comp.cli.options.default_registry", lambda: registry)
    Path("pipelines.yaml").write_text("pipelines: {wrong: {steps: [swap-operands, {pipeline: stablehlo-input}]}}")
    assert "agree on @main" in run_comp("diff", "model.mlir", *against, *INPUTS)
    expected = r"(?s)model.mlir:8:.* first differ at stablehlo.subtract: at \[0, 0\], -1.0 against 1.0.*model.py:12"
    with pytest.raises(comp.Error, match=expected):
        run_comp("diff", "model.mlir", "--pipeline", "wrong", *against, *INPUTS)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_compile_shows_progress_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    comp.compile(MODEL, "vmla")
    assert re.fullmatch(r".*pass \d+ of \d+, inline.*\r\x1b\[K" * terminal, stream.getvalue())


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_a_program_of_ordinary_types_does_not_import_ml_dtypes(target):
    model = Path(__file__).parents[1] / "examples/classifier.mlir"
    script = "import sys, comp.cli; sys.modules['ml_dtypes'] = None; comp.cli.main()"
    command = [sys.executable, "-c", script, "run", model, "--input", "random", "--target", target]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.startswith("out0: 384x32xf32"), done.stderr
