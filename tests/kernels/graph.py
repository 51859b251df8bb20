"""Writes a program while NumPy computes it. Inputs are small whole numbers, so sums are exact in any order."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from comp.ir import ELEMENT_TYPES


class Graph:
    """Extents listed in `dynamic` are `?` in its types."""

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

    def widen(self, x, dtype="i"):
        return self.op("convert", [x], x.astype(dtype))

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

    def scatter(self, x, count, name="add"):
        rows = self.input(count, 1, dtype="i", low=-1, high=len(x) + 1)
        updates, result = self.input(count, *x.shape[1:], dtype=x.dtype), x.copy()
        inside = (rows[:, 0] >= 0) & (rows[:, 0] < len(x))
        getattr(np, name).at(result, rows[inside, 0], updates[inside])
        numbers = f"update_window_dims = {list(range(1, x.ndim))}, inserted_window_dims = [0], "
        numbers += "scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
        rest = f"{self.body(name, x)} {{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}}"
        return self.op("scatter", [x, rows, updates], result, rest)

    def assign(self, x, count):
        """The last update of an element wins."""
        rows, updates, result = self.input(count, 1, dtype="i", low=-1, high=len(x) + 1), self.input(count), x.copy()
        updates = self.clamp(self.add(self.clamp(self.add(updates, updates)), self.input(count)))
        for (row,), update in zip(rows, updates):
            result[row : row + 1] = update
        numbers = "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
        body = "({ ^bb0(%a: tensor<f32>, %b: tensor<f32>): stablehlo.return %b : tensor<f32> })"
        rest = f"{body} {{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}}"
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

    def check(self, results, program):
        actual = program["main"](*self.inputs)
        for got, expected in zip(actual if len(results) > 1 else [actual], results, strict=True):
            np.testing.assert_array_equal(got, expected, strict=True)


def ints(values):
    return f"array<i64: {', '.join(map(str, values))}>"
