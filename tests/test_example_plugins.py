import re
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import comp
from comp.registry import Registry
from comp.testing import compare_targets, run_comp

EXAMPLES = Path(__file__).parents[1] / "examples" / "plugins"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("examples") / "plugins")
    native = folder / "custom_calls" / "comp_extras"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "collatz.c", "-o", f"collatz{EXTENSION_SUFFIXES[0]}"], cwd=native, check=True
    )
    registry = Registry.load()
    with pytest.MonkeyPatch.context() as patch:
        for plugin in folder.glob("*/comp_*/plugin.py"):
            patch.syspath_prepend(plugin.parents[1])
            registry.add(plugin.parent.name, import_module(f"{plugin.parent.name}.plugin"))
        assert not registry.problems
        yield registry
    for name in [name for name, module in sys.modules.items() if str(folder) in str(getattr(module, "__file__", ""))]:
        del sys.modules[name]


def test_a_new_dialect_picks_its_pipeline_and_runs_natively(registry):
    cells = np.arange(12, dtype=np.float32).reshape(3, 4) ** 2
    moved = np.roll(cells, (1, -1), (0, 1))
    expected = sum(np.roll(moved, shift, axis) for shift in (1, -1) for axis in (0, 1))
    program = comp.compile(EXAMPLES / "grid/blur.mlir", registry=registry)
    assert np.array_equal(program["main"](cells), expected)


def test_a_dialect_that_no_pipeline_leads_to_a_target_from_names_the_pair_that_works(registry):
    with pytest.raises(comp.Error, match="from grid to 'vmla'(.|\n)*'grid-input' with the target 'cpu'"):
        comp.compile(EXAMPLES / "grid/blur.mlir", "vmla", registry=registry)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_custom_calls_in_python_and_c(registry, target):
    main = comp.compile(EXAMPLES / "custom_calls/calls.mlir", target, registry=registry)["main"]
    x = np.float32([[3, 1, 2], [9, 7, 8]])
    medians, steps = main(x, np.int32(27))
    assert (medians.tolist(), steps) == ([2, 8], 111)
    with pytest.raises(comp.Error, match="calls.mlir:4.*extras.collatz.*status 1"):
        main(x, np.int32(0))


def test_a_target_of_its_own(registry):
    result = compare_targets(EXAMPLES / "interpreter/gate.mlir", targets=["interpreter", "cpu"], registry=registry)
    assert result.shape == (2, 3)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_a_pass_at_a_point_runs_unasked_and_follows_its_option(registry, target):
    source, x = EXAMPLES / "shortcuts/thirds.mlir", np.float32([5, 7, 10, 14])
    exact, fast = (comp.compile(source, target, registry=registry, **o)["main"](x) for o in ({}, {"division": "fast"}))
    assert np.array_equal(exact, [x / 3, x / 4])
    assert np.array_equal(fast, [x * np.float32(1 / 3), x / 4])
    assert not np.array_equal(exact, fast)


def test_the_command_line_shows_who_added_a_pass_and_a_user_can_drop_it(registry, monkeypatch, tmp_path):
    monkeypatch.setattr("comp.registry._load_once", lambda _: registry)
    assert re.search(r"after-prepare +comp_shortcuts +shortcuts-divide", run_comp("pipelines"))
    assert re.search(r"shortcuts-divide .* added by comp_shortcuts", run_comp("pipelines", "stablehlo-input"))
    prepare = ("opt", EXAMPLES / "shortcuts/thirds.mlir", "--pipeline", "stablehlo-prepare")
    assert run_comp(*prepare).count("stablehlo.divide") == 1
    assert run_comp(*prepare, "--division", "fast").count("stablehlo.divide") == 0
    (tmp_path / "my.yaml").write_text(
        "pipelines: {stablehlo-prepare: {steps: [{pipeline: stablehlo-prepare, edits: [{drop: shortcuts-divide}]}]}}"
    )
    assert run_comp(*prepare, "--pipelines", tmp_path / "my.yaml").count("stablehlo.divide") == 2


def test_a_micro_kernel_is_chosen_unasked(registry, monkeypatch):
    source, random = EXAMPLES / "shortcuts/product.mlir", np.random.default_rng(0)
    a, b = (random.integers(-100, 100, shape).astype(ml_dtypes.bfloat16) for shape in ((48, 101), (101, 80)))
    assert np.array_equal(comp.compile(source, registry=registry)["main"](a, b), a.astype(int) @ b.astype(int))
    monkeypatch.setattr("comp.registry._load_once", lambda _: registry)
    passes = ("opt", source, "--pipeline", "stablehlo-input", "--passes")
    scheduled = run_comp(
        *passes, "select-cpu,linalg-shape-reductions,codegen-group-narrow,linalg-fuse,codegen-schedule"
    )
    assert re.search(r'micro_kernel = "?bf16-pairs', scheduled), scheduled
