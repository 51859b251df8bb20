"""Programs that an earlier release saved. What the targets' imports expect is part of the format too.

Run as a script, this saves the files of the current version. Never do that for a version that has been released.
"""

import platform
from pathlib import Path

import numpy as np
import pytest

import comp
from comp_vm.container import VERSION

HERE = Path(__file__).parent
# By version and machine. Only a program for several CPUs is written as version 2.
SAVED = {
    (1, "x86_64"): {"target": "cpu", "cpu": "x86-64-v2"},
    (1, "vmla"): {"target": "vmla"},
    (2, "x86_64"): {"target": "cpu", "cpu": ["x86-64-v2", "x86-64-v4"]},
}

SOURCE = """func.func @main(%x: tensor<?x2xf32>) -> tensor<?xf32> {
  %w = stablehlo.constant dense<[[1.0, 2.0, 3.0], [-4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.dot %x, %w : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<?x3xf32>
  %1 = stablehlo.tanh %0 : tensor<?x3xf32>
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [1]
    : (tensor<?x3xf32>, tensor<f32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}"""


def test_each_version_has_a_file():
    assert {version for version, _ in SAVED} == set(range(1, VERSION + 1))


@pytest.mark.parametrize(("version", "name"), SAVED)
def test_every_version_still_runs(name, version):
    path = HERE / f"version_{version}_{name}.comp"
    if name not in ("vmla", platform.machine()):
        with pytest.raises(comp.Error, match=name):
            comp.load(path)
        return
    x = np.linspace(-0.3, 0.3, 10, dtype=np.float32).reshape(5, 2)
    expected = np.tanh(x @ [[1, 2, 3], [-4, 5, 6]]).sum(axis=1)
    np.testing.assert_allclose(comp.load(path)["main"](x), expected, atol=1e-6)


if __name__ == "__main__":
    for (version, name), options in SAVED.items():
        if version == VERSION:
            comp.compile(SOURCE, **options).save(HERE / f"version_{VERSION}_{name}.comp")
