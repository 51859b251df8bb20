import shutil
import subprocess
import sys
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
import pytest

import comp
from comp.registry import Registry
from comp.testing import compare_targets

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
