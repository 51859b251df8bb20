"""Each case builds its results on a `Graph`."""

import numpy as np
from ml_dtypes import bfloat16
from tests.kernels.graph import Graph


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


def folded_patches(g):
    """The two stages share tiles of rows, whose last one is short."""
    patches = g.transpose(g.reshape(g.input(8, 16, 144), 2, 4, 16, 144), 0, 3, 2, 1)
    image = g.reshape(g.transpose(g.reshape(patches, 1152, 4, 2, 2), 0, 2, 1, 3), 2, 144, 8, 8)
    hidden = g.clamp(g.conv(image, g.input(1, 1, 144, 96), pad=0, channels_first=True))
    return [g.conv(hidden, g.input(1, 1, 96, 32), pad=0, channels_first=True)]


def interleaved_rows_times_narrow_weights(g):
    rows = g.reshape(g.transpose(g.input(2, 1024, 2), 2, 1, 0), 2, 2048)
    return [g.einsum("ik,kj->ij", rows, g.constant(g.rng.integers(-2, 3, (2048, 32)).astype("f")))]


def pairs_of_short_rows(g):
    points = g.input(101, 3)
    differences = g.add(g.reshape(points, 101, 1, 3), points)
    return [g.reduce("add", g.clamp(differences), 1)]


def widened(left, right):
    def build(g):
        x, y = (
            g.input(*shape, dtype=dtype, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max + 1)
            for shape, dtype in (((37, 71), left), ((71, 50), right))
        )
        return [g.einsum("ik,kj->ij", g.widen(x), g.widen(y))]

    return build


def joined_in_a_tree(g):
    groups = [g.concatenate(1, *(g.input(7, 30 + i, 13) for i in range(count))) for count in (16, 9, 2)]
    return [g.concatenate(1, *groups, g.clamp(g.input(7, 1, 13)))]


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
    "in slabs, packed at load": product("ik,kj->ij", (26, 4310), (4310, 70), constant=True),
    "ragged": product("ik,kj->ij", (203, 31), (31, 5)),
    "transposed result": product("ki,kj->ji", (40, 101), (40, 33)),
    "batched doubles": product("bik,bkj->bij", (3, 29, 17), (3, 17, 45), "d"),
    "wrapping bytes": product("ik,kj->ij", (33, 700), (700, 67), "b"),
    "signed by unsigned bytes": widened("b", "B"),
    "unsigned by signed bytes": widened("B", "b"),
    "signed bytes": widened("b", "b"),
    "unsigned bytes": widened("B", "B"),
    "shorts by bytes": widened("h", "B"),
    "bf16": lambda g: [
        g.einsum("ik,kj->ij", *(g.widen(g.input(*n, dtype=bfloat16), "f") for n in ((37, 71), (71, 50))))
    ],
    "rows at an edge": product("ik,kj->ij", (17, 300), (300, 640), constant=True),
    "in layers": product("ik,kj->ij", (2, 768), (768, 700)),
    "long sum, few results": product("ki,kj->ij", (4099, 7), (4099, 9)),
    "dot products": product("ik,k->i", (203, 301), (301,)),
    "dot products in streams": product("ik,k->i", (1013, 301), (301,)),
    "streams in a batch": lambda g: [g.clamp(g.reduce("maximum", g.input(3, 203, 517), 2))],
    "perceptron": perceptron,
    "a residual from a short sum": lambda g: [
        g.add(g.einsum("ik,kj->ij", g.input(203, 40), g.input(40, 256)), g.reduce("add", g.input(3, 203, 256), 0))
    ],
    "attention": attention,
    "normalized rows": normalized_rows,
    "convolution": convolution((2, 13, 11, 6), (3, 3, 6, 40), stride=2),
    "grouped convolution": convolution((1, 9, 10, 12), (3, 2, 4, 60), groups=3),
    "depthwise convolution": convolution((1, 13, 11, 40), (3, 3, 1, 40), groups=40),
    "channels first": two_convolutions_channels_first,
    "folded patches": folded_patches,
    "interleaved rows times narrow weights": interleaved_rows_times_narrow_weights,
    "short rows": pairs_of_short_rows,
    "reversed, strided and joined": moved_elements,
    "interleaved pairs": interleaved(2),
    "interleaved triples": interleaved(3),
    "convolution with streamed weights": convolution((1, 3, 3, 100), (3, 3, 100, 400)),
    "tiny matrices": product("bik,bkj->bij", (203, 3, 3), (203, 3, 3)),
    "scatter by owners": lambda g: [g.scatter(g.input(2003, 40), 1501)],
    "times a splat": times_a_splat,
    "gathers": lambda g: [g.clamp(g.take(g.input(50, 37), 203)), g.clamp(g.take(g.input(50), 203))],
    "transpose": transposed("f", 101, 203),
    "transpose of doubles": transposed("d", 35, 7, 101),
    "a short sum of transposes": lambda g: [g.reduce("add", g.transpose(g.input(3, 101, 203), 0, 2, 1), 0)],
    "transpose of bytes": transposed("b", 170, 101),
    "split sum": lambda g: [g.reduce("add", g.input(140_003), 0), g.reduce("maximum", g.input(4096, 33), 0)],
    "sum of columns": lambda g: [g.reduce("add", g.input(203, 5, 101), 0, 1)],
    "scans": lambda g: [g.cumsum(x := g.input(67, 301), 0), g.cumsum(x, 1), g.cumsum(x, 1, reverse=True)],
    "scatter of rows": lambda g: [g.scatter(g.input(50, 1024), 500), g.scatter(g.input(50, 37), 203)],
    "scatter of elements": lambda g: [g.scatter(g.input(50), 3000)],
    "histogram": lambda g: [g.scatter(g.input(37, dtype="i"), 100_003), g.scatter(g.input(5), 30_001, "maximum")],
    "sums of segments": lambda g: [g.scatter(g.input(51, 40), 5003)],
    "colliding assignments": lambda g: [g.assign(g.input(700), 1003)],
    "long scans": lambda g: [g.cumsum(x := g.input(2, 270_000), 1), g.cumsum(x, 1, reverse=True)],
    "long scan down columns": lambda g: [g.cumsum(g.input(180_000, 3, dtype="i"), 0)],
    "many pieces": joined_in_a_tree,
}


def built(name, dynamic=()):
    g = Graph(dynamic)
    results = CASES[name](g)
    return g, results, g.source(results)
