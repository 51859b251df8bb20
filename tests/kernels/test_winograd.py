"""Winograd's algorithm stays within its stated error, and an infinity or NaN reaches no more outputs than it should."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from tests.kernels.formulas import module_of
from tests.kernels.scheduling import scheduled, schedules

import comp
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import nn

RNG = np.random.default_rng(0)
SHAPES = {36: ((2, 40, 27, 22), 56, (1, 2), (0, 1)), 16: ((1, 192, 10, 10), 200, (1, 1), (1, 1))}  # by products


def case(products):
    shape, outputs, low, high = SHAPES[products]
    x, w = RNG.standard_normal(shape, "f"), RNG.standard_normal((outputs, shape[1], 3, 3), "f")

    def exact(x, w=w):
        windows = sliding_window_view(np.pad(x.astype("d"), [(0, 0), (0, 0), *zip(low, high)]), (3, 3), (2, 3))
        return np.einsum("bihwxy,oixy->bohw", windows, w, optimize=True)

    window = nn.Window.of([3, 3], low=low, high=high)
    return module_of(lambda x: nn.convolve(x, t.constant(w), window), x), x, w, exact


@pytest.mark.parametrize("products", SHAPES)
def test_results(products):
    module, x, w, exact = case(products)
    assert products in [each.extents[0] for each in schedules(scheduled(module), "contraction")]
    main = comp.compile(module)["main"]
    assert abs(main(x) - exact(x)).max() <= 2.0**-20 * abs(x).max() * abs(w).sum((1, 2, 3)).max()
    for number in (np.nan, np.inf, 1e36):
        x[0, 3, 4, 5] = number
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(main(x), exact(x), rtol=1e-4, atol=1e-3)


def test_the_highest_precision_is_direct():
    highest = "#stablehlo<precision HIGHEST>"
    text = str(case(36)[0]).replace(
        "batch_group_count", f"precision_config = [{highest}, {highest}], batch_group_count"
    )
    assert len(schedules(scheduled(text), "contraction")) == 1
