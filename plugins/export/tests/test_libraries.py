"""The files that `comp export` writes, as C compilers, linkers and loaders see them."""

import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import comp
from comp.hooks import CustomCallSpec, hookimpl
from comp.registry import Registry
from comp.testing import run_comp
from comp_export import export
from comp_export.names import Names
from comp_export.testing import Library
from comp_hal_cpu.device import features
from comp_vm.custom_calls import CSource, NativeCode

EXAMPLES = Path(__file__).parents[3] / "examples"
CLASSIFIER = EXAMPLES / "classifier.mlir"
STRICT = ("-pedantic", "-Wall", "-Wextra", "-Werror")
WEIGHTS = np.random.default_rng(0).random(100_000, np.float32)
SCALE = f"""func.func @main(%x: tensor<100000xf32>) -> tensor<100000xf32> {{
  %w = stablehlo.constant dense<"0x{WEIGHTS.tobytes().hex()}"> : tensor<100000xf32>
  %0 = stablehlo.multiply %x, %w : tensor<100000xf32>
  return %0 : tensor<100000xf32>
}}"""
CALL = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = stablehlo.custom_call @scale(%x) {backend_config = {factor = 3.0 : f64}, api_version = 4 : i32}
    : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}"""
only_x86 = pytest.mark.xfail(platform.machine() != "x86_64", reason="names CPUs of x86-64", run=False)


def shell(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_example_runs_on_a_small_library_that_needs_only_libc():
    run_comp("export", CLASSIFIER, "-o", "libclassifier.so")
    linking = ("-I.", "-L.", "-lclassifier", "-lm", "-pthread", "-Wl,-rpath,.")
    shell("cc", "-std=c99", *STRICT, EXAMPLES / "c/classify.c", *linking)
    assert "all results are right" in shell("./a.out")
    assert Path("libclassifier.so").stat().st_size < 200_000
    needed = re.findall(r"NEEDED.*\[(.*)\]", shell("readelf", "-d", "libclassifier.so"))
    assert set(needed) <= {"libc.so.6", "libm.so.6", "libpthread.so.0"}
    symbols = shell("nm", "-D", "--defined-only", "-j", "libclassifier.so").split()
    assert symbols == ["classifier_error", "classifier_free", "classifier_main"]


def test_two_static_libraries_link_into_one_program():
    run_comp("compile", CLASSIFIER, "-o", "saved.comp")
    for name in ("classifier", "other"):
        run_comp("export", "saved.comp", "-o", f"lib{name}.a")
    others = ("-include", "other.h", "-Wl,--whole-archive", "libother.a", "-Wl,--no-whole-archive")
    shell("c++", *STRICT, "-I.", "-xc++", EXAMPLES / "c/classify.c", "-xnone", "libclassifier.a", *others, "-pthread")
    assert "all results are right" in shell("./a.out")


def test_two_libraries_are_loaded_used_and_unloaded_many_times():
    program = comp.compile(CLASSIFIER)
    export(program, "libone.so"), export(program, "libtwo.so")
    shell("cc", Path(__file__).with_name("data") / "lifetimes.c", "-pthread", "-ldl")
    assert shell("./a.out") == "nothing is left\n"


def test_names_from_the_model_stay_text():
    names = ["free", "a.b", "a_b", "A_b", "a_b_RESULTS", r"*/ #error \0A /* ??/", r"\E5\90\8D", "x__y"]
    body = '(%x: tensor<i32> loc("*/ #error ??/")) -> tensor<i32> { return %x : tensor<i32> }\n'
    program = comp.compile("".join(f'func.func public @"{name}"{body}' for name in names))
    made = export(program, "lib3 d-é.so.1")
    assert made.header == Path("3 d-é.h") and made.header.read_text().isascii()
    for compiler, language, standard in (("cc", "c", "c99"), ("c++", "c++", "c++11")):
        shell(compiler, f"-x{language}", f"-std={standard}", *STRICT, "-fsyntax-only", made.header)
    assert Names.of(made.library).symbols(names)["a_b"] == "model_3_d_a_b"
    library = Library(made.library, program)
    assert [library[name](7) for name in program] == [7] * len(names)


@only_x86
def test_several_cpus_share_read_only_weights_and_the_best_that_fits_runs(monkeypatch):
    program = comp.compile(SCALE, cpu=["x86-64-v2", "x86-64-v4"])
    monkeypatch.setitem(features.X86_FEATURES, "avx512f", (1, 2, 16, 0))  # a bit that no processor sets
    made = export(program, "libseveral.so")
    assert "It holds code for x86-64-v4, x86-64-v2." in made.header.read_text()
    assert made.library.stat().st_size < 1.5 * WEIGHTS.nbytes
    np.testing.assert_array_equal(Library(made.library, program)["main"](WEIGHTS), WEIGHTS**2)
    mapped = [re.split("[- ]", line, maxsplit=2) for line in Path("/proc/self/maps").read_text().splitlines()]
    large = [rest for start, end, rest in mapped if int(end, 16) - int(start, 16) >= WEIGHTS.nbytes]
    assert [rest[:4] for rest in large if rest.endswith("libseveral.so")] == ["r--p"]

    monkeypatch.setitem(features.X86_FEATURES, "popcnt", (1, 2, 16, 0))
    with pytest.raises(comp.Error, match="needs CPU features that this machine lacks: popcnt$"):
        Library(export(program, "libnone.so").library, program)["main"](WEIGHTS)


def test_a_bad_number_of_threads_fails_the_call_and_the_next_tries_again(exported, monkeypatch):
    _, library = exported(EXAMPLES / "fibonacci.mlir")
    monkeypatch.setenv("COMP_THREADS", "many")
    with pytest.raises(comp.Error, match="COMP_THREADS must be a positive whole number, got 'many'"):
        library["main"](10)
    monkeypatch.delenv("COMP_THREADS")
    assert library["main"](10) == 55


def registry_with(code):
    class Plugin:
        @hookimpl
        def comp_custom_calls(self):
            return [CustomCallSpec("scale", code)]

    registry = Registry.load()
    registry.add("test", Plugin())
    return registry


def test_a_plugins_custom_call_is_linked_from_its_source(tmp_path):
    (tmp_path / "scale.h").write_text("""#include "comp_native.h"
    static int32_t scale(const CompCustomCall *call) {
        const CompTensor *x = call->arguments;
        if (x->shape[0] > *(int *)call->state) return comp_fail(call, "too long");
        float *y = call->allocate(call, 0, x->shape);
        const double *factor = comp_attribute(call, "factor")->data;
        for (int i = 0; i < x->shape[0]; i++) y[i] = ((float *)x->data)[i] * *factor;
        return COMP_DONE;
    }""")
    registry = registry_with(NativeCode(1, source=lambda *_: CSource(tmp_path / "scale.h", "scale", "int", "2")))
    program = comp.compile(CALL, registry=registry)
    library = Library(export(program, "libscale.so", registry=registry).library, program)
    assert library["main"]([1, 2]).tolist() == [3, 6]
    with pytest.raises(comp.Error, match=r":2:\d+: the custom call 'scale' failed on \(float32\[3\]\): too long"):
        library["main"]([1, 2, 3])


@pytest.mark.parametrize(
    ("code", "why"), [(lambda call, x: x, "runs Python"), (NativeCode(1), "comes without C source")]
)
def test_other_custom_calls_are_refused_by_name_and_line(code, why):
    registry = registry_with(code)
    with pytest.raises(comp.Error, match=f":2:.*cannot export the custom call 'scale', which {why}"):
        export(comp.compile(CALL, registry=registry), "libmodel.so", registry=registry)


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["-o", "model.dll"], {}, "name it libNAME.so or libNAME.a"),
        (["-o", "missing/libmodel.so"], {}, "cannot write missing/libmodel.so"),
        (["-o", "libinput.so"], {}, "would overwrite the input"),
        (["-o", "libmodel.so", "--cpu", "haswell", "--cpu", "aarch64"], {}, "both aarch64 and x86_64"),
        (["-o", "libmodel.so"], {"CC": "no-such-compiler"}, "cannot run no-such-compiler"),
        (["-o", "libmodel.so"], {"CFLAGS": "-fno-such-flag"}, "no-such-flag"),
    ],
)
def test_a_failed_export_says_why_and_changes_no_file(arguments, variables, message, monkeypatch):
    files = {"input.h": CLASSIFIER.read_text(), "libmodel.so": "old", "model.h": "old"}
    for name, text in files.items():
        Path(name).write_text(text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(comp.Error, match=message):
        run_comp("export", "input.h", *arguments)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files
