"""Ops on narrow floats that depend on the type's own bits, which `cpu` computes in f32."""

import ml_dtypes
import numpy as np
import pytest

import comp


@pytest.mark.parametrize("target", ["cpu", "vmla"])
@pytest.mark.parametrize("kept", [0, 3, 9])
def test_reduce_precision_rounds_subnormals_by_their_own_bits(kept, target):
    bits, dropped = np.arange(2048, dtype=np.uint16), 10 - kept
    expected = (bits + (bits >> dropped & 1) + (1 << dropped - 1) - 1) >> dropped << dropped
    source = f"""func.func @main(%x: tensor<2048xf16>) -> tensor<2048xf16> {{
      %0 = stablehlo.reduce_precision %x, format = e5m{kept} : tensor<2048xf16>
      return %0 : tensor<2048xf16>
    }}"""
    np.testing.assert_array_equal(comp.compile(source, target)["main"](bits.view(np.float16)).view(np.uint16), expected)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_six_bits_split_into_pairs(target):
    bits = np.arange(64, dtype=np.uint8)
    source = """func.func @main(%x: tensor<64xf6E2M3FN>) -> tensor<64x3xui2> {
      %0 = stablehlo.bitcast_convert %x : (tensor<64xf6E2M3FN>) -> tensor<64x3xui2>
      return %0 : tensor<64x3xui2>
    }"""
    pairs = comp.compile(source, target)["main"](bits.view(ml_dtypes.float6_e2m3fn))
    np.testing.assert_array_equal(pairs.astype(np.uint8), bits[:, None] >> [0, 2, 4] & 3)
