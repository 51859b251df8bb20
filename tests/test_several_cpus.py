"""One saved program with code for several CPUs."""

import pickle
import platform

import numpy as np
import pytest

import comp
from comp_hal_cpu.device import features
from comp_hal_cpu.device.sources import code_of

WEIGHTS = np.arange(50_000, dtype=np.float32)
SOURCE = """func.func @main(%x: tensor<50000xf32>, %w: tensor<50000xf32> {comp.name = "w"}) -> tensor<50000xf32> {
  %0 = stablehlo.multiply %x, %w : tensor<50000xf32>
  return %0 : tensor<50000xf32>
}"""


def test_the_best_code_that_fits_is_picked_at_each_load(tmp_path, monkeypatch):
    path = tmp_path / "a.comp"
    program = comp.compile(SOURCE, params={"w": WEIGHTS}, cpu=["x86-64-v2", "aarch64", "x86-64-v3", "aarch64"])
    program.save(path)
    assert path.stat().st_size < 1.2 * WEIGHTS.nbytes and len(program.variants) == 3
    is_x86 = platform.machine() == "x86_64"
    best = "aarch64" if not is_x86 else "x86-64-v3" if "avx2" in features.HOST_FEATURES else "x86-64-v2"
    assert code_of(program.image).machine == code_of(comp.load(path).image).machine == best

    monkeypatch.setattr(features, "HOST_FEATURES", features.HOST_FEATURES - {"avx2"})
    older = comp.load(path)
    assert code_of(older.image).machine == ("x86-64-v2" if is_x86 else "aarch64")
    assert older.to_bytes() == path.read_bytes()
    for function in (older["main"], pickle.loads(pickle.dumps(program["main"]))):
        np.testing.assert_array_equal(function(WEIGHTS), WEIGHTS**2)

    monkeypatch.setattr(features, "HOST_FEATURES", frozenset())
    with pytest.raises(comp.Error, match="features that this machine lacks"):
        comp.load(path)


@pytest.mark.parametrize("cpus", [[], ["haswell", 3], ["haswell", "no-such-cpu"]])
def test_a_bad_list_is_refused(cpus):
    with pytest.raises(comp.Error, match="cpu"):
        comp.compile(SOURCE, cpu=cpus)
