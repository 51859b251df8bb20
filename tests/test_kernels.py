"""The kernels of `cpu` against NumPy, at sizes that reach each path of the code generator, at each vector width.

Inputs are small whole numbers, so sums are exact in any order and results must be equal.
"""

import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import comp
from comp.ir import ELEMENT_TYPES
from comp_llvm.testing import runnable_machines


class Graph:
    """Writes a program while NumPy computes it. Extents listed in `dynamic` are `?` in its types."""

    def __init__(self, dynamic=()):
        self.dynamic, self.lines, self.inputs, self.names, self.values = dynamic, [], [], {}, []
        self.rng = np.random.default_rng(0)

    def type(self, x):
        return f"tensor<{''.join('?x' if n in self.dynamic else f'{n}x' for n in x.shape)}{ELEMENT_TYPES[x.dtype]}>"

    def name(self, x):
        self.values.append(x)  # It must stay alive for its id to be its own.
        return self.names.setdefault(id(x), f"%v{len(self.names)}")

    def input(self, *shape, dtype="f", low=-2, high=3):
        self.inputs.append(self.rng.integers(low, high, shape).astype(dtype))
        return self.inputs[-1]

    def op(self, name, operands, result, rest="", dialect="stablehlo"):
        result = np.array(result)
        uses, types = ", ".join(map(self.name, operands)), ", ".join(map(self.type, operands))
        self.lines.append(f'{self.name(result)} = "{dialect}.{name}"({uses}) {rest} : ({types}) -> {self.type(result)}')
        return result

    def constant(self, x):
        x = np.array(x)
        return self.op("constant", [], x, f'{{value = dense<"0x{x.tobytes().hex()}"> : {self.type(x)}}}')

    def body(self, name, x):
        t = f"tensor<{ELEMENT_TYPES[x.dtype]}>"
        return f"({{ ^bb0(%a: {t}, %b: {t}): %c = stablehlo.{name} %a, %b : {t} stablehlo.return %c : {t} }})"

    def einsum(self, config, x, y):
        exact = np.einsum(config, x.astype("d"), y.astype("d"), optimize=True).astype(np.int64)
        return self.op("einsum", [x, y], exact.astype(x.dtype), f'{{einsum_config = "{config}"}}')

    def add(self, x, y):
        return self.op("broadcast_add", [x, y], x + y, dialect="chlo")

    def clamp(self, x):
        low, high = (self.constant(x.dtype.type(limit)) for limit in (-3, 3))
        return self.op("clamp", [low, x, high], x.clip(-3, 3))

    def transpose(self, x, *dims):
        return self.op("transpose", [x], x.transpose(dims), f"{{permutation = {ints(dims)}}}")

    def widen(self, x):
        return self.op("convert", [x], x.astype("i"))

    def reverse(self, x, *dims):
        return self.op("reverse", [x], np.flip(x, dims), f"{{dimensions = {ints(dims)}}}")

    def concatenate(self, dim, *parts):
        return self.op("concatenate", parts, np.concatenate(parts, dim), f"{{dimension = {dim}}}")

    def every(self, x, step):
        ranges = f"start_indices = {ints([0] * x.ndim)}, limit_indices = {ints(x.shape)}"
        return self.op("slice", [x], x[..., ::step], f"{{{ranges}, strides = {ints([*[1] * (x.ndim - 1), step])}}}")

    def take(self, x, count):
        rows = self.input(count, dtype="i", low=-1, high=len(x) + 1)
        numbers = f"offset_dims = {list(range(1, x.ndim))}, collapsed_slice_dims = [0], start_index_map = [0]"
        attrs = f"dimension_numbers = #stablehlo.gather<{numbers}, index_vector_dim = 1>"
        result = x[rows.clip(0, len(x) - 1)]
        return self.op("gather", [x, rows], result, f"{{{attrs}, slice_sizes = {ints([1, *x.shape[1:]])}}}")

    def reshape(self, x, *shape):
        return self.op("reshape", [x], x.reshape(shape))

    def reduce(self, name, x, *dims):
        function, start = {"add": (np.add, 0), "maximum": (np.maximum, -99)}[name]
        result = function.reduce(x, dims, x.dtype, initial=start)
        rest = f"{self.body(name, x)} {{dimensions = {ints(dims)}}}"
        return self.op("reduce", [x, self.constant(x.dtype.type(start))], result, rest)

    def cumsum(self, x, dim, reverse=False):
        window = [x.shape[d] if d == dim else 1 for d in range(x.ndim)]
        padding = [[0, n - 1] if reverse else [n - 1, 0] for n in window]
        flip = (lambda a: np.flip(a, dim)) if reverse else np.asarray
        attrs = f"window_dimensions = {ints(window)}, padding = dense<{padding}> : tensor<{x.ndim}x2xi64>"
        operands, result = [x, self.constant(x.dtype.type(0))], flip(flip(x).cumsum(dim, x.dtype))
        return self.op("reduce_window", operands, result, f"{self.body('add', x)} {{{attrs}}}")

    def scatter_add(self, x, count):
        rows = self.input(count, 1, dtype="i", low=-1, high=len(x) + 1)
        updates, result = self.input(count, *x.shape[1:]), x.copy()
        inside = (rows[:, 0] >= 0) & (rows[:, 0] < len(x))
        np.add.at(result, rows[inside, 0], updates[inside])
        numbers = f"update_window_dims = {list(range(1, x.ndim))}, inserted_window_dims = [0], "
        numbers += "scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
        rest = f"{self.body('add', x)} {{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}}"
        return self.op("scatter", [x, rows, updates], result, rest)

    def conv(self, x, w, stride=1, pad=1, groups=1, channels_first=False):
        """`w` is (height, width, inputs, outputs)."""
        image = x.transpose(0, 2, 3, 1) if channels_first else x
        padded = np.pad(image, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
        windows = sliding_window_view(padded, w.shape[:2], (1, 2))[:, ::stride, ::stride]
        windows = windows.reshape(*windows.shape[:3], groups, -1, *w.shape[:2])
        y = np.einsum("bhwgixy,xyigo->bhwgo", windows, w.reshape(*w.shape[:3], groups, -1), optimize=True)
        y = y.reshape(*y.shape[:3], -1)
        layout = "[b, f, 0, 1]" if channels_first else "[b, 0, 1, f]"
        attrs = f"""{{dimension_numbers = #stablehlo.conv<{layout}x[0, 1, i, o]->{layout}>,
          window_strides = {ints([stride] * 2)}, padding = dense<{pad}> : tensor<2x2xi64>,
          feature_group_count = {groups}, batch_group_count = 1}}"""
        return self.op("convolution", [x, w], y.transpose(0, 3, 1, 2) if channels_first else y, attrs)

    def source(self, results):
        arguments = ", ".join(f"{self.name(x)}: {self.type(x)}" for x in self.inputs)
        types, names = ", ".join(map(self.type, results)), ", ".join(map(self.name, results))
        return "\n".join([f"func.func @main({arguments}) -> ({types}) {{", *self.lines, f"return {names} : {types} }}"])

    def check(self, *results, cpu=None):
        actual = comp.compile(self.source(results), "cpu", cpu=cpu)["main"](*self.inputs)
        for got, expected in zip(actual if len(results) > 1 else [actual], results, strict=True):
            np.testing.assert_array_equal(got, expected, strict=True)


def ints(values):
    return f"array<i64: {', '.join(map(str, values))}>"


def product(config, x, y, dtype="f", constant=False):
    def build(g):
        left = g.input(*x, dtype=dtype)
        right = g.constant(g.rng.integers(-2, 3, y).astype(dtype)) if constant else g.input(*y, dtype=dtype)
        return [g.einsum(config, left, right)]

    return build


def convolution(x, w, **options):
    return lambda g: [g.conv(g.input(*x), g.input(*w), **options)]


def perceptron(g):
    hidden = g.clamp(g.add(g.einsum("ik,kj->ij", g.input(203, 48), g.input(48, 80)), g.input(80)))
    return [g.einsum("ik,kj->ij", hidden, g.input(80, 37))]


def attention(g):
    q, k, v = (g.input(2, 101, 4, 16) for _ in range(3))
    scores = g.einsum("bqhd,bkhd->bhqk", q, k)
    peaks = g.transpose(g.add(g.transpose(scores, 3, 0, 1, 2), g.reduce("maximum", scores, 3)), 1, 2, 3, 0)
    return [g.einsum("bhqk,bkhd->bqhd", g.clamp(peaks), v)]


def normalized_rows(g):
    x = g.input(203, 101)
    centered = g.transpose(g.add(g.transpose(x, 1, 0), g.reduce("add", x, 1)), 1, 0)
    return [centered, g.reduce("maximum", centered, 1)]


def two_convolutions_channels_first(g):
    hidden = g.clamp(g.conv(g.input(2, 5, 13, 11), g.input(3, 3, 5, 24), channels_first=True))
    return [g.conv(hidden, g.input(3, 3, 24, 20), stride=2, channels_first=True)]


def pairs_of_short_rows(g):
    points = g.input(101, 3)
    differences = g.add(g.reshape(points, 101, 1, 3), points)
    return [g.reduce("add", g.clamp(differences), 1)]


def widened_bytes(g):
    x, y = g.input(37, 71, dtype="b", low=-128, high=128), g.input(71, 50, dtype="B", low=0, high=256)
    return [g.einsum("ik,kj->ij", g.widen(x), g.widen(y))]


def moved_elements(g):
    x = g.input(35, 203)
    joined = g.concatenate(1, g.reverse(x, 1), g.every(x, 2), g.every(x, 3), g.every(x, 7))
    return [g.clamp(joined), g.reduce("add", g.reshape(g.input(303), 101, 3), 1)]


def interleaved(count):
    return lambda g: [g.concatenate(2, *(g.clamp(g.input(7, 1013, 1)) for _ in range(count)))]


def times_a_splat(g):
    splat = g.op("constant", [], np.full((32, 3), 2, "q"), "{value = dense<2> : tensor<32x3xi64>}")
    return [g.einsum("ik,kj->ij", g.input(203, 32, dtype="q"), splat)]


def transposed(dtype, *shape):
    return lambda g: [g.clamp(g.transpose(g.input(*shape, dtype=dtype), *range(1, len(shape)), 0))]


CASES = {
    "packed": product("ik,kj->ij", (203, 70), (70, 130)),
    "packed at load": product("ik,kj->ij", (101, 70), (70, 130), constant=True),
    "packed by transposing": product("ik,jk->ij", (101, 75), (70, 75)),
    "packed by gathering": product("ik,jk->ij", (101, 40), (35, 40), "h"),
    "read in place": product("ik,kj->ij", (3, 70), (70, 128)),
    "streamed": product("k,kj->j", (333,), (333, 1100)),
    "in slabs": product("ik,kj->ij", (26, 5003), (5003, 70)),
    "in slabs, packed at load": product("ik,kj->ij", (26, 2310), (2310, 70), constant=True),
    "ragged": product("ik,kj->ij", (203, 31), (31, 5)),
    "transposed result": product("ki,kj->ji", (40, 101), (40, 33)),
    "batched doubles": product("bik,bkj->bij", (3, 29, 17), (3, 17, 45), "d"),
    "wrapping bytes": product("ik,kj->ij", (33, 700), (700, 67), "b"),
    "widened bytes": widened_bytes,
    "long sum, few results": product("ki,kj->ij", (4099, 7), (4099, 9)),
    "dot products": product("ik,k->i", (203, 301), (301,)),
    "perceptron": perceptron,
    "attention": attention,
    "normalized rows": normalized_rows,
    "convolution": convolution((2, 13, 11, 6), (3, 3, 6, 40), stride=2),
    "grouped convolution": convolution((1, 9, 10, 12), (3, 2, 4, 60), groups=3),
    "depthwise convolution": convolution((1, 13, 11, 40), (3, 3, 1, 40), groups=40),
    "channels first": two_convolutions_channels_first,
    "short rows": pairs_of_short_rows,
    "reversed, strided and joined": moved_elements,
    "interleaved pairs": interleaved(2),
    "interleaved triples": interleaved(3),
    "convolution with streamed weights": convolution((1, 3, 3, 100), (3, 3, 100, 400)),
    "tiny matrices": product("bik,bkj->bij", (203, 3, 3), (203, 3, 3)),
    "scatter by owners": lambda g: [g.scatter_add(g.input(51, 40), 5003)],
    "times a splat": times_a_splat,
    "gathers": lambda g: [g.clamp(g.take(g.input(50, 37), 203)), g.clamp(g.take(g.input(50), 203))],
    "transpose": transposed("f", 101, 203),
    "transpose of doubles": transposed("d", 35, 3, 101),
    "transpose of bytes": transposed("b", 70, 101),
    "split sum": lambda g: [g.reduce("add", g.input(140_003), 0), g.reduce("maximum", g.input(4096, 33), 0)],
    "sum of columns": lambda g: [g.reduce("add", g.input(203, 5, 101), 0, 1)],
    "scans": lambda g: [g.cumsum(x := g.input(67, 301), 0), g.cumsum(x, 1), g.cumsum(x, 1, reverse=True)],
    "scatter of rows": lambda g: [g.scatter_add(g.input(50, 1024), 500), g.scatter_add(g.input(50, 37), 203)],
    "scatter of elements": lambda g: [g.scatter_add(g.input(50), 3000)],
}
CPUS = [None, *(machine.cpu for machine in runnable_machines()[1:])]
SYMBOLIC = [
    *(("packed", [203]), ("packed", [203, 70, 130]), ("packed by transposing", [75, 70]), ("read in place", [3])),
    *(("perceptron", [203]), ("attention", [2, 101]), ("normalized rows", [203, 101]), ("convolution", [2, 13, 7])),
    *(("times a splat", [203]), ("transpose", [101, 203]), ("scatter of rows", [50, 500])),
]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", CASES)
def test_static(name, cpu):
    g = Graph()
    g.check(*CASES[name](g), cpu=cpu)


@pytest.mark.parametrize(("name", "dynamic"), SYMBOLIC, ids=str)
def test_symbolic(name, dynamic):
    g = Graph(dynamic)
    g.check(*CASES[name](g))


def rounded_bits(sources):
    """The results on inputs whose sums round, and so depend on their order."""
    import hashlib

    import numpy as np

    import comp

    digest, rng = hashlib.sha256(), np.random.default_rng(0)
    for source in sources:
        main = comp.compile(source, "cpu")["main"]
        results = main(*((rng.random(p.shape) * 40).astype(p.dtype) for p in main.parameters))
        for result in results if isinstance(results, tuple) else [results]:
            digest.update(result.tobytes())
    return digest.hexdigest()


def test_one_thread_gives_the_same_bits():
    names = ("in slabs", "streamed", "long sum, few results", "split sum", "scatter of rows")
    sources = [(g := Graph()).source(CASES[name](g)) for name in names]
    script = f"{inspect.getsource(rounded_bits)}\nprint(rounded_bits({sources!r}))"
    environment = os.environ | {"COMP_THREADS": "1"}
    alone = subprocess.run([sys.executable], input=script, env=environment, capture_output=True, text=True, check=True)
    assert alone.stdout.strip() == rounded_bits(sources)
