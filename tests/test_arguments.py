"""Odd arguments and impossible sizes, through whole programs on both targets."""

import numpy as np
import pytest

import comp

pytestmark = pytest.mark.parametrize("target", ["cpu", "vmla"])

SUBTRACT = """func.func @main(%a: tensor<5x37xf32>, %b: tensor<5x37xf32>) -> (tensor<5x37xf32>, tensor<5x37xf32>) {
  %back = stablehlo.reverse %b, dims = [0, 1] : tensor<5x37xf32>
  %0 = stablehlo.subtract %a, %back : tensor<5x37xf32>
  return %0, %b : tensor<5x37xf32>, tensor<5x37xf32>
}"""

X = np.arange(5 * 37, dtype=np.float32).reshape(5, 37)
LAYOUTS = {
    "dense": X.copy,
    "transposed": lambda: np.asfortranarray(X),
    "strided": lambda: np.repeat(X, 2, axis=1)[:, ::2],
    "broadcast": lambda: np.broadcast_to(X[0], X.shape),
    "read-only": lambda: np.frombuffer(X.tobytes(), np.float32).reshape(X.shape),
    "unaligned": lambda: np.frombuffer(bytearray(b"\0" + X.tobytes()), np.float32, offset=1).reshape(X.shape),
    "aligned to an element only": lambda: np.append(np.float32(0), X)[1:].reshape(X.shape),
    "byte-swapped": lambda: X.astype(">f4"),
}


@pytest.mark.parametrize("donate", [(), (0,)])
def test_any_layout_also_aliased(target, donate):
    main = comp.compile(SUBTRACT, target, donate=donate)["main"]
    for name, make in LAYOUTS.items():
        values, both, second = make().copy(), make(), make()
        for arguments in ((make(), second), (both, both)):
            difference, same = main(*arguments)
            np.testing.assert_array_equal(difference, values - values[::-1, ::-1], name)
            np.testing.assert_array_equal(same, values, name)
            np.testing.assert_array_equal(arguments[1], values, name)
            assert not np.shares_memory(same, arguments[1])


def test_a_later_call_leaves_earlier_results_alone(target):
    main = comp.compile(SUBTRACT, target)["main"]
    rows = [main(X * i, 0 * X)[0][2] for i in range(20)]  # only views keep these alive
    np.testing.assert_array_equal(rows, [X[2] * i for i in range(20)])


def test_a_result_that_no_memory_could_hold(target):
    text = """func.func @main(%x: tensor<f32>) -> tensor<1000000x1000000xf32> {
      %0 = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<1000000x1000000xf32>
      return %0 : tensor<1000000x1000000xf32>
    }"""
    main = comp.compile(text, target)["main"]
    with pytest.raises(comp.Error, match="memory"):
        main(1.0)
