"""Programs that look for cliffs: odd extents, other layouts, gradients, narrow types, and updates inside loops.

Each takes a seeded generator and returns a JAX function with its arguments. `versus_xla.py` times them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Workload = tuple[Callable[..., Any], tuple[Any, ...]]
Rng = np.random.Generator
WORKLOADS: dict[str, Callable[[Rng], Workload]] = {}


def workload(build: Callable[[Rng], Workload]) -> Callable[[Rng], Workload]:
    WORKLOADS[build.__name__] = build
    return build


def floats(rng: Rng, *shape: int, scale: float = 1.0) -> Any:
    return (scale * rng.standard_normal(shape)).astype(np.float32)


def weights(rng: Rng, *shape: int) -> Any:
    return floats(rng, *shape, scale=(np.prod(shape) / shape[-1]) ** -0.5)


def nhwc(x: Any, w: Any, stride: int = 1) -> Any:
    return lax.conv_general_dilated(x, w, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))


@workload
def matmul_primes(rng: Rng) -> Workload:
    return jnp.matmul, (floats(rng, 509, 761), floats(rng, 761, 383))


@workload
def matmul_both_transposed(rng: Rng) -> Workload:
    return (lambda a, b: a.T @ b.T), (floats(rng, 1024, 512), floats(rng, 768, 1024))


@workload
def matmul_few_rows(rng: Rng) -> Workload:
    return (lambda x, a, b: jnp.tanh(x @ a) @ b.T), (
        floats(rng, 8, 1024),
        weights(rng, 1024, 4096),
        weights(rng, 1024, 4096),
    )


@workload
def matmul_small_batches(rng: Rng) -> Workload:
    return jnp.matmul, (floats(rng, 4096, 12, 12), floats(rng, 4096, 12, 12))


@workload
def matmul_bf16(rng: Rng) -> Workload:
    def run(a: Any, b: Any) -> Any:
        return jnp.matmul(a.astype(jnp.bfloat16), b.astype(jnp.bfloat16), preferred_element_type=jnp.float32)

    return run, (floats(rng, 512, 1024), floats(rng, 1024, 512))


@workload
def matmul_int8(rng: Rng) -> Workload:
    a, b = (rng.integers(-100, 100, shape, dtype=np.int8) for shape in ((256, 1024), (1024, 1024)))
    return (lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32)), (a, b)


@workload
def gram_of_tall(rng: Rng) -> Workload:
    return (lambda x: x.T @ x), (floats(rng, 100_000, 24),)


@workload
def convnet_nchw(rng: Rng) -> Workload:
    def run(filters: Any, x: Any) -> Any:
        for w in filters:
            x = jax.nn.relu(lax.conv(x, w, (1, 1), "SAME"))
            x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        return x

    sizes = ((32, 3), (64, 32), (128, 64))
    return run, ([floats(rng, o, i, 3, 3, scale=0.1) for o, i in sizes], floats(rng, 8, 3, 64, 64))


@workload
def convnet_gradient(rng: Rng) -> Workload:
    def loss(filters: Any, x: Any) -> Any:
        x = jax.nn.relu(nhwc(x, filters[0]))
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        x = jax.nn.relu(nhwc(x, filters[1], 2))
        return (nhwc(x, filters[2]) ** 2).mean()

    return jax.grad(loss), (
        [weights(rng, 3, 3, i, o) for i, o in ((3, 32), (32, 64), (64, 64))],
        floats(rng, 16, 32, 32, 3),
    )


@workload
def upsampling_decoder(rng: Rng) -> Workload:
    def run(up: Any, smooth: Any, x: Any) -> Any:
        x = jax.nn.silu(lax.conv_transpose(x, up, (2, 2), "SAME"))
        return nhwc(jax.image.resize(x, (1, 128, 128, 64), "nearest"), smooth)

    return run, (weights(rng, 4, 4, 128, 64), weights(rng, 3, 3, 64, 3), floats(rng, 1, 32, 32, 128))


@workload
def image_blur(rng: Rng) -> Workload:
    return (lambda x, w: jax.scipy.signal.convolve2d(x, w, "same")), (floats(rng, 720, 1280), floats(rng, 5, 5))


@workload
def batch_statistics(rng: Rng) -> Workload:
    return (lambda x: (x - x.mean(0)) * lax.rsqrt(x.var(0) + 1e-5)), (floats(rng, 8192, 300),)


@workload
def group_norm(rng: Rng) -> Workload:
    def run(x: Any) -> Any:
        groups = x.reshape(2, 64, 64, 32, 4)
        centred = groups - groups.mean((1, 2, 4), keepdims=True)
        return jax.nn.silu(centred * lax.rsqrt((centred**2).mean((1, 2, 4), keepdims=True) + 1e-5)).reshape(x.shape)

    return run, (floats(rng, 2, 64, 64, 128),)


@workload
def transposes(rng: Rng) -> Workload:
    return (lambda a, b: (a.T + 1, b.transpose(0, 3, 1, 2))), (floats(rng, 1500, 1024), floats(rng, 8, 56, 56, 64))


@workload
def short_rows(rng: Rng) -> Workload:
    def run(a: Any, b: Any) -> Any:
        normal = jnp.cross(a, b)
        return normal / jnp.linalg.norm(normal, axis=-1, keepdims=True)

    return run, (floats(rng, 300_000, 3), floats(rng, 300_000, 3))


@workload
def cross_entropy_of_ten(rng: Rng) -> Workload:
    def loss(logits: Any, labels: Any) -> Any:
        return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, 10)).sum(-1).mean()

    return jax.value_and_grad(loss), (floats(rng, 65_536, 10), rng.integers(0, 10, 65_536, dtype=np.int32))


@workload
def adam_update(rng: Rng) -> Workload:
    def run(w: Any, g: Any, m: Any, v: Any) -> Any:
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        return w - 1e-3 * m / (jnp.sqrt(v) + 1e-8), m, v

    return run, (*(floats(rng, 1000, 1001) for _ in range(3)), np.abs(floats(rng, 1000, 1001)))


@workload
def llama_layers_under_scan(rng: Rng) -> Workload:
    length, width, heads = 96, 512, 8

    def rms(x: Any) -> Any:
        return x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)

    def rotate(x: Any) -> Any:
        angle = jnp.arange(length)[:, None, None] * 1e4 ** (-jnp.arange(32) / 32)
        a, b = jnp.split(x, 2, -1)
        return jnp.concatenate([a * jnp.cos(angle) - b * jnp.sin(angle), b * jnp.cos(angle) + a * jnp.sin(angle)], -1)

    def layer(x: Any, p: Any) -> Any:
        q, k, v = ((rms(x) @ w).reshape(length, heads, -1) for w in p[:3])
        mixed = jax.nn.dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
        x += mixed.reshape(x.shape) @ p[3]
        return x + (jax.nn.silu(rms(x) @ p[4]) * (rms(x) @ p[5])) @ p[6], None

    shapes = [(width, width)] * 4 + [(width, 1376)] * 2 + [(1376, width)]
    stacked = [floats(rng, 4, *shape, scale=shape[0] ** -0.5) for shape in shapes]
    return (lambda p, x: lax.scan(layer, x, p)[0]), (stacked, floats(rng, length, width))


@workload
def kmeans_step(rng: Rng) -> Workload:
    def run(points: Any, centres: Any) -> Any:
        nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(-1)
        return jax.ops.segment_sum(points, nearest, 64) / (1 + jnp.bincount(nearest, length=64))[:, None]

    return run, (floats(rng, 20_000, 16), floats(rng, 64, 16))


@workload
def nearest_neighbours(rng: Rng) -> Workload:
    return (lambda q, x: lax.top_k(q @ x.T, 10)[0]), (floats(rng, 32, 128), floats(rng, 20_000, 128))


@workload
def embedding_bags(rng: Rng) -> Workload:
    return (lambda table, ids: table[ids].mean(1)), (
        floats(rng, 50_000, 64),
        rng.integers(0, 50_000, (2048, 30), dtype=np.int32),
    )


@workload
def spectrogram(rng: Rng) -> Workload:
    def run(signal: Any) -> Any:
        frames = signal[jnp.arange(998)[:, None] * 160 + jnp.arange(400)]
        return jnp.log1p(jnp.abs(jnp.fft.rfft(frames * jnp.hanning(400))) ** 2)

    return run, (floats(rng, 160_000),)


@workload
def mandelbrot(rng: Rng) -> Workload:
    def run(c: Any) -> Any:
        def step(_: Any, z: Any) -> Any:
            return jnp.where(z.real**2 + z.imag**2 < 4, z * z + c, z)

        return jnp.minimum(jnp.abs(lax.fori_loop(0, 12, step, c)), 2)

    return run, ((floats(rng, 400, 400) + 1j * floats(rng, 400, 400)).astype(np.complex64),)


@workload
def periodic_stencil(rng: Rng) -> Workload:
    def step(_: Any, u: Any) -> Any:
        return 0.4 * u + 0.1 * sum(jnp.roll(u, shift, axis) for shift in (1, -1) for axis in range(3))

    return (lambda u: lax.fori_loop(0, 20, step, u)), (floats(rng, 60, 60, 60),)


@workload
def monte_carlo_paths(rng: Rng) -> Workload:
    def run(seed: Any) -> Any:
        steps = 0.01 * jax.random.normal(jax.random.wrap_key_data(seed), (4096, 250))
        return jnp.maximum(jnp.exp(jnp.cumsum(steps, 1)).mean(1) - 1, 0).mean()

    return run, (np.array([3, 4], np.uint32),)


@workload
def viterbi(rng: Rng) -> Workload:
    def run(transitions: Any, emissions: Any) -> Any:
        def step(best: Any, emitted: Any) -> Any:
            scores = best[:, None] + transitions
            return scores.max(0) + emitted, scores.argmax(0)

        return lax.scan(step, emissions[0], emissions)

    return run, (floats(rng, 48, 48), floats(rng, 1000, 48))


@workload
def rows_updated_in_a_loop(rng: Rng) -> Workload:
    def run(table: Any, rows: Any) -> Any:
        return lax.fori_loop(0, 2000, lambda i, t: t.at[rows[i]].set(t[rows[i] // 2] * 0.5 + 1), table)

    return run, (floats(rng, 20_000, 64), rng.integers(0, 20_000, 2000, dtype=np.int32))


@workload
def conjugate_gradient(rng: Rng) -> Workload:
    root = floats(rng, 700, 700, scale=0.03)
    matrix = root @ root.T + np.eye(700, dtype=np.float32)
    return (lambda a, b: jax.scipy.sparse.linalg.cg(a, b, tol=0, maxiter=25)[0]), (matrix, floats(rng, 700))


@workload
def recurrent_gradient(rng: Rng) -> Workload:
    def loss(p: Any, xs: Any) -> Any:
        def step(h: Any, x: Any) -> Any:
            gate = jax.nn.sigmoid(x @ p[0] + h @ p[1])
            return gate * h + (1 - gate) * jnp.tanh(x @ p[2] + h @ p[3]), None

        return (lax.scan(step, jnp.zeros((16, 96)), xs)[0] ** 2).sum()

    return jax.grad(loss), ([weights(rng, n, 96) for n in (40, 96, 40, 96)], floats(rng, 64, 16, 40))


@workload
def attention_gradient(rng: Rng) -> Workload:
    def loss(q: Any, k: Any, v: Any) -> Any:
        return (jax.nn.dot_product_attention(q, k, v) ** 2).sum()

    return jax.grad(loss, (0, 1, 2)), tuple(floats(rng, 2, 256, 8, 64) for _ in range(3))


@workload
def grouped_convolution(rng: Rng) -> Workload:
    def run(x: Any, w: Any) -> Any:
        return lax.conv_general_dilated(x, w, (1, 1), "SAME", feature_group_count=32)

    return run, (floats(rng, 2, 128, 56, 56), floats(rng, 128, 4, 3, 3))


@workload
def triangular_solve(rng: Rng) -> Workload:
    solve = partial(lax.linalg.triangular_solve, left_side=True, lower=True)
    return solve, (floats(rng, 256, 256) + 20 * np.eye(256, dtype=np.float32), floats(rng, 256, 64))


@workload
def matmul_f64(rng: Rng) -> Workload:
    return jnp.matmul, (rng.standard_normal((700, 700)), rng.standard_normal((700, 700)))
