"""What StableHLO gained after 1.20: as text, and as the newest JAX writes it."""

import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import comp
from comp.ir import ELEMENT_TYPES

both_targets = pytest.mark.parametrize("target", ["cpu", "vmla"])


def program(op, arrays, result):
    """`op` reads %0, %1, ..., and its signature is left out."""
    *inputs, output = [
        "x".join(["tensor<" + "x".join(map(str, x.shape)), f"{ELEMENT_TYPES[x.dtype]}>"]) for x in [*arrays, result]
    ]
    arguments = ", ".join(f"%{i}: {type}" for i, type in enumerate(inputs))
    body = f"%r = stablehlo.{op} : ({', '.join(inputs)}) -> {output}\nreturn %r : {output}"
    return f"func.func @main({arguments}) -> {output} {{\n{body}\n}}"


def check(op, arrays, wanted, target):
    """From the printed text and, if jaxlib is new enough to write one, from an artifact."""
    sources = [str(comp.parse(program(op, arrays, wanted)))]
    try:
        from jaxlib.mlir.dialects import stablehlo as writer
    except ImportError:
        writer = None
    if writer and tuple(map(int, writer.get_current_version().split("."))) >= (1, 27):
        sources.append(writer.serialize_portable_artifact_str(sources[0], "1.27.0"))
    for source in sources:
        got = comp.compile(source, target)["main"](*arrays)
        np.testing.assert_array_equal(got.astype(np.float64), wanted.astype(np.float64))


@both_targets
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_fma_rounds_once(dtype, target):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    a, b = (1 + rng.integers(0, 2**10, (2, 200)) * 2.0 ** -(info.nmant // 2 + 2)).astype(dtype)
    c = np.where(rng.random(200) < 0.5, -a * b, rng.choice([-1, 1], 200) * info.eps**2).astype(dtype)

    def nearest(exact):
        guess = dtype(float(exact))
        candidates = [guess, *np.nextafter(guess, np.array([-np.inf, np.inf], dtype))]
        return min(candidates, key=lambda x: abs(Fraction(float(x)) - exact))

    wanted = [nearest(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a.tolist(), b.tolist(), c.tolist())]
    big, tiny = float(info.max), float(info.smallest_subnormal)
    corners = [(big, 2, -big, big), (big, big, -np.inf, -np.inf), (0, np.inf, 1, np.nan), (tiny, 0.5, tiny, 2 * tiny)]
    *arrays, wanted = np.concatenate([[a, b, c, wanted], np.transpose(corners)], axis=1).astype(dtype)
    check("fma %0, %1, %2", arrays, wanted, target)


@both_targets
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_of_two_are_exact(dtype, target):
    exponents = np.arange(-149, 128)
    powers = np.ldexp(1.0, exponents).astype(dtype)
    check("exp2 %0", [exponents.astype(dtype)], powers, target)
    check("log2 %0", [powers], exponents.astype(dtype), target)


@both_targets
def test_the_weak_order_has_one_zero_and_one_nan(target):
    ranked = [(-np.inf, 0), (-0.0, 1), (0.0, 1), (2, 2), (np.inf, 3), (np.nan, 4), (-np.nan, 4)]
    (x, i), (y, j) = np.float32(list(itertools.product(ranked, ranked))).transpose(1, 2, 0)
    check("compare LT, %0, %1, WEAKORDER", [x, y], i < j, target)
    check("compare EQ, %0, %1, WEAKORDER", [x, y], i == j, target)


@both_targets
def test_the_unsigned_float_of_scales_converts_both_ways(target):
    every = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e5m3fnu)
    check("convert %0", [every], every.astype(np.float32), target)
    exact = every[:-1].astype(np.float32)
    between = np.concatenate([exact, (exact[1:] + exact[:-1]) / 2, np.float32([-1, -0.0, 1e9, np.inf, np.nan])])
    check("convert %0", [between], between.astype(every.dtype), target)


@both_targets
def test_a_dot_scales_blocks_and_spreads_a_sparse_operand(target):
    rng = np.random.default_rng(0)
    lhs, scale, zero, rhs = (
        rng.integers(-4, 5, shape).astype(np.float32) for shape in ((2, 16), (2, 4), (2, 4), (4, 3))
    )
    slots, blocks, dense = (
        rng.integers(0, 4, (4, 3), np.int32),
        np.repeat([0, 1, 0, 1, 2, 3, 2, 3], 2),
        np.zeros((16, 3)),
    )
    for k, n in np.ndindex(4, 3):
        dense[k // 2 * 8 + slots[k, n] * 2 + k % 2, n] = rhs[k, n]
    op = """dot_general %0, %1, [%2, %3, %4], contracting_dims = [1] x [0] {
      block_scaling_config = #stablehlo.block_scaling_config<
        lhs = <scale_idx = 2, zero_idx = 3, strides = [0, 4], steps = [1, 2]>>,
      sparsity_config = #stablehlo.sparsity_config<
        rhs = <num_non_zero = 1, block_size = 4, dimension = 0, stride = 2, idx = 4>>}"""
    wanted = ((lhs - zero[:, blocks]) * scale[:, blocks] @ dense).astype(np.float32)
    check(op, [lhs, rhs, scale, zero, slots], wanted, target)
    with pytest.raises(comp.Error, match="refers to the operand 7"):
        comp.parse(program(op.replace("idx = 4", "idx = 7"), [lhs, rhs, scale, zero, slots], wanted))


@both_targets
def test_the_special_functions_of_jaxlib_are_known(target):
    x = np.float64([0.5, 3, 20])
    main = comp.compile(program("custom_call @cpu_lgamma_ffi(%0)", [x], x), target)["main"]
    np.testing.assert_allclose(main(x), list(map(math.lgamma, x)), rtol=1e-14)


@both_targets
def test_what_the_installed_jax_emits_runs(target):
    jax = pytest.importorskip("jax")
    jnp, special = jax.numpy, pytest.importorskip("jax.scipy.special")

    def f(seed, x):
        normal = jax.random.normal(jax.random.key(seed), x.shape)
        return normal, jnp.exp2(x), jnp.log2(x), special.gammaln(x), special.digamma(x), jnp.sort(x), jnp.arcsinh(x)

    arguments = np.int32(3), np.float32([2.5, 0.25, 9, 1e-3])
    text, export = jax.jit(f).lower(*arguments).as_text(), jax.export.export(jax.jit(f))(*arguments)
    for source in (text, bytes(export.serialize())):
        for got, wanted in zip(comp.compile(source, target)["main"](*arguments), jax.jit(f)(*arguments), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-5)
