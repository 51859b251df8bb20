"""The public builder: each formula gives NumPy's result, with static extents and with dynamic ones."""

import operator

import numpy as np
import pytest

import comp
from comp.ir import DYNAMIC, ELEMENT_TYPES, Builder, Module, TensorType, f32, i64
from comp.text import print_op
from comp_stablehlo import tensors as t
from comp_std import func

X = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
AT = np.array([3, 0, 2, 2])


def run(formula, *arrays, dynamic, target="vmla"):
    module = Module.empty()
    types = [TensorType([DYNAMIC] * a.ndim if dynamic else a.shape, ELEMENT_TYPES[a.dtype]) for a in arrays]
    function = func.Func.build(Builder(module.body.entry), "main", types)
    b = Builder(function.entry)
    with t.building(b):
        b.create(func.Return, [formula(*map(t.Tensor, function.entry.args)).value])
    function.update_type()
    return comp.compile(print_op(module), target=target)["main"](*arrays)


def added_at(x, at):
    total = x.copy()
    np.add.at(total, at, x)
    return total


def same(formula):
    return formula, formula


FORMULAS = {
    "broadcast": same(lambda x, at: 2 * x - x[:1] / x[:, -1, None]),
    "slices": same(lambda x, at: x[1:, ::-2] + x[:-1, ::2]),
    "slice_past_the_end": same(lambda x, at: x[-9:2, 3:99]),
    "reshape": same(lambda x, at: x.reshape([2, -1])[:, : x.shape[1] // 2]),
    "matmul": same(lambda x, at: x[None] @ x.mT[None]),
    "floor_divide": (lambda x, at: t.floor_divide(at - 2, -2), lambda x, at: (at - 2) // -2),
    "modulo": (lambda x, at: t.modulo(x, 0.75), lambda x, at: x % 0.75),
    "mean": (lambda x, at: t.mean(x, 1, True), lambda x, at: x.mean(1, keepdims=True)),
    "argmax": (lambda x, at: t.argmax(x, 0), lambda x, at: x.argmax(0)),
    "cumsum": (lambda x, at: t.cumsum(x, 1), lambda x, at: x.cumsum(1)),
    "join": (lambda x, at: t.concatenate([x, t.tile(x, [1, 2])], 1), lambda x, at: np.tile(x, [1, 3])),
    "pad": (
        lambda x, at: t.pad_along(x, 1, x.shape[0], 1, 7),
        lambda x, at: np.pad(x, [(0, 0), (4, 1)], constant_values=7),
    ),
    "gather": (lambda x, at: t.gather(x, [at, at[:, None]]), lambda x, at: x[at, at[:, None]]),
    "take": (lambda x, at: t.take(x, at, 1), lambda x, at: x[:, at]),
    "take_along": (lambda x, at: t.take_along(x, at[:, None], 1), lambda x, at: np.take_along_axis(x, at[:, None], 1)),
    "scatter": (lambda x, at: t.scatter(x, [at], x, operator.add), added_at),
    "nonzero": (lambda x, at: t.stack(t.nonzero(x > 0)), lambda x, at: np.stack(np.nonzero(x > 0))),
    "sort": (lambda x, at: t.sort(x, 0)[1], lambda x, at: x.argsort(0)),
    "top_k": (lambda x, at: t.top_k(x, 2)[0], lambda x, at: -np.sort(-x)[:, :2]),
    "search": (lambda x, at: t.search_sorted(t.sort(x[0])[0], x), lambda x, at: np.searchsorted(np.sort(x[0]), x)),
    "cond": (lambda x, at: t.cond(at[0] > 1, lambda: [x[1:]], lambda: [x])[0], lambda x, at: x[1:]),
    "loop": (lambda x, at: t.for_loop(at[0], lambda i, y: y + i.to(f32), [x])[0], lambda x, at: x + 3),
    "extent": (lambda x, at: t.arange(t.as_extent(at[0]) + x.shape[0], i64), lambda x, at: np.arange(7)),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", FORMULAS)
def test_formula(name, dynamic):
    formula, reference = FORMULAS[name]
    np.testing.assert_allclose(
        run(formula, X, AT, dynamic=dynamic), reference(X, AT), rtol=1e-5, atol=1e-6, strict=True
    )


def test_a_requirement_fails_the_call():
    def checked(at):
        t.require(at[0] < 3, "{0} is too large", at[0])
        return at

    with pytest.raises(comp.Error, match="3 is too large"):
        run(checked, AT, dynamic=False, target="cpu")


def test_shapes_that_do_not_broadcast_are_refused():
    with pytest.raises(comp.Error, match=r"cannot broadcast \[4, 5\] and \[4\]"):
        run(lambda x: x + x[:, 0], X, dynamic=False)
