"""The state of a program that is being generated: which values exist, and how to find or make one."""

import itertools
import math
import random
from contextlib import contextmanager
from dataclasses import replace

import ml_dtypes
import numpy as np

from .program import ANYTHING, DTYPE, Facts, Step, Unknown, Value, is_complex, is_float, is_inexact, is_integer

COMMON = ["f32"] * 10 + ["i32"] * 3 + ["f64", "f64", "bf16", "f16", "i64", "i8", "ui8", "ui32", "i1", "complex<f32>"]
EVERY = [name for name in DTYPE if name != "index" and not name.startswith("si")]
AWKWARD = [0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 7, 8, 9, 15, 16, 17, 33, 65]
LARGE = [1, 3, 6, 16, 17, 31, 32, 48, 64, 65, 100, 128, 129, 200, 256, 300, 513, 1030]


class Unsuitable(Exception):
    """A recipe cannot go on with the values that it drew."""


def require(condition):
    if not condition:
        raise Unsuitable


def array(values):
    return f"array<i64{': ' if len(values) else ''}{', '.join(map(str, values))}>"


def can_be_whole(element):
    return element != "f8E8M0FNU"


class Generator(random.Random):
    def __init__(self, seed, dynamic=False):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.names = (f"%v{i}" for i in itertools.count())
        self.arguments, self.steps, self.pool = {}, [], []
        self.large = self.chance(0.3)
        self.share_of_constants = self.choice([0, 0.1, 0.1, 0.6])
        self.most_elements = 300_000 if self.large else 6000
        self.elements = [self.choice(EVERY if self.chance(0.25) else COMMON) for _ in range(2)]
        # Few distinct extents, so that values often fit each other.
        self.extents = [self.choice(LARGE if self.large else AWKWARD) for _ in range(3)] + [self.randint(1, 4)]
        if dynamic:
            for i in range(self.randint(1, 2)):
                self.extents[i] = Unknown(self.choice([0, 1, self.extents[i], self.extents[i], self.extents[i]]))

    def chance(self, probability):
        return self.random() < probability

    def subset(self, items):
        return [item for item in items if self.chance(0.5)]

    def shuffled(self, items):
        return self.sample(list(items), len(items))

    def extent(self):
        return self.choice(self.extents)

    def element(self, allowed=bool):
        for choices in ([self.elements[0]] * 3 + self.elements if self.chance(0.9) else [], COMMON, EVERY):
            if fitting := [element for element in choices if allowed(element)]:
                return self.choice(fitting)
        raise Unsuitable

    def shape(self, ranks=(0, 1, 1, 2, 2, 2, 2, 3, 3, 4)):
        shape = [self.extent() for _ in range(self.choice(ranks))]
        while math.prod(shape) > self.most_elements:
            shape[self.randrange(len(shape))] = self.randint(1, 3)
        return tuple(shape)

    def data(self, shape, element, tame):
        """An array, and what is true of it."""
        dtype, draw = DTYPE[element], self.numbers
        if element == "i1":
            return draw.random(shape) < self.choice([0.5, 0.5, 0.05, 0.95]), ANYTHING
        if is_integer(element):
            limits = ml_dtypes.iinfo(dtype)
            if tame:
                return draw.integers(max(limits.min, -4), min(limits.max, 9), shape, endpoint=True), ANYTHING
            wide = np.uint64 if limits.min == 0 else np.int64
            edges = np.array(
                [limits.min, limits.max, 0, 1, -1 if limits.min else 2, limits.bits - 1, limits.bits], wide
            )
            anything = draw.integers(limits.min, limits.max, shape, wide, endpoint=True)
            return np.where(draw.random(shape) < 0.5, draw.choice(edges, shape), anything), ANYTHING
        if is_complex(element):
            return draw.integers(-3, 4, shape) + 1j * draw.integers(-3, 4, shape), Facts(5, whole=True)
        if tame and can_be_whole(element):
            whole = self.chance(0.85)
            return draw.integers(-3, 4, shape) if whole else draw.uniform(-2, 2, shape), Facts(3, whole)
        info = ml_dtypes.finfo(dtype)
        edges = [0.0, np.inf, np.nan, 0.5, 1, 1.5, 2.5, 2**31, 2**63, info.max, info.tiny, info.smallest_subnormal]
        edge = draw.choice(np.array(edges, np.float64), shape) * draw.choice([-1, 1], shape)
        return np.where(
            draw.random(shape) < 0.4, edge, draw.normal(size=shape) * 10.0 ** draw.integers(-3, 5, shape)
        ), ANYTHING

    def given(self, data, element, facts=ANYTHING, shape=None, constant=False):
        """A value with these contents: an argument, or a constant."""
        with np.errstate(all="ignore"):
            data = np.array(data).astype(DTYPE[element])
        value = Value(next(self.names), data.shape if shape is None else tuple(shape), element, facts)
        if not (constant and value.is_static):
            self.arguments[value] = data
            return value
        if element == "i1" or is_integer(element):
            literal = str(data.tolist()).lower() if data.size else ""
        else:
            literal = f'"0x{data.tobytes().hex()}"' if data.size else ""
        self.steps.append(Step((value,), f"{value.name} = stablehlo.constant dense<{literal}> : {value.type}"))
        return value

    def scalar(self, number, element):
        facts = Facts(abs(number), number == int(number)) if math.isfinite(number) else ANYTHING
        return self.given(number, element, facts if is_inexact(element) else ANYTHING, constant=True)

    def fresh(self, shape, element, tame=None):
        require(math.prod(shape) <= self.most_elements)
        data, facts = self.data(shape, element, self.chance(0.7) if tame is None else tame)
        constant = math.prod(shape) < 40_000 and self.chance(self.share_of_constants)
        self.pool.append(self.given(data, element, facts, shape, constant))
        return self.pool[-1]

    def pick(self, suits=bool, elements=bool, ranks=None):
        """A value that exists, and most often a recent one; failing that, a new one."""
        found = [v for v in self.pool if elements(v.element) and suits(v) and (ranks is None or v.rank in ranks)]
        if found and self.chance(0.95):
            return found[-1] if self.chance(0.6) else self.choice(found)
        value = self.fresh(self.shape(ranks) if ranks else self.shape(), self.element(elements))
        require(suits(value))
        return value

    def find(self, shape, element, suits=bool):
        """A value of this type: one that exists, the broadcast of one, or a new one."""
        wanted = Value("", tuple(shape), element)
        candidates = [value for value in self.pool if value.element == element and suits(value)]
        if self.chance(0.75):
            for value in self.shuffled(candidates) if self.chance(0.5) else reversed(candidates):
                if (value.type, value.shape) == (wanted.type, wanted.shape) and self.chance(0.6):
                    return value
                if value.rank < wanted.rank and (dims := self.embedding(value.shape, shape)) is not None:
                    return self.broadcast(value, shape, dims)
        if shape and self.chance(0.2):
            value = self.broadcast(self.fresh((), element, tame=True), shape, [])
        else:
            value = self.fresh(shape, element, tame=None if suits is bool else True)
        require(suits(value))
        return value

    def embedding(self, small, shape):
        dims = []
        for extent in small:
            free = [d for d, n in enumerate(shape) if d not in dims and (type(n), n) == (type(extent), extent)]
            if not free:
                return None
            dims.append(self.choice(free))
        return dims

    def broadcast(self, x, shape, dims):
        attributes = f"broadcast_dimensions = {array(dims)}"
        if any(isinstance(n, Unknown) for n in shape):
            return self.op("dynamic_broadcast_in_dim", [x, self.extents_of(shape)], x, attributes, shape=shape)
        return self.op("broadcast_in_dim", [x], x, attributes, shape=shape)

    def extents_of(self, shape):
        """A shape as a tensor, computed as exporters compute it."""
        parts = []
        for extent in shape:
            if isinstance(extent, Unknown):
                places = [
                    (v, d) for v in self.pool for d, n in enumerate(v.shape) if isinstance(n, Unknown) and n == extent
                ]
                x, d = self.choice(places) if places else (self.fresh((extent,), "i32"), 0)
                size = self.emit("get_dimension_size", [x], [Value("", (), "i32")], f"dimension = {d} : i64")
                parts += self.emit("reshape", size, [Value("", (1,), "i32")])
            else:
                parts.append(self.given([extent], "i32", constant=True))
        return self.emit("concatenate", parts, [Value("", (len(shape),), "i32")], "dimension = 0 : i64")[0]

    def emit(self, name, operands, like, attributes="", regions=()):
        """Add an op, in generic form, with a result like each value of `like`."""
        results = tuple(replace(value, name=next(self.names), shape=tuple(value.shape)) for value in like)
        require(all(value.size <= self.most_elements for value in results))
        text = f'{", ".join(v.name for v in results)} = "{name if "." in name else "stablehlo." + name}"'
        text += f"({', '.join(v.name for v in operands)})"
        text += f" ({', '.join(regions)})" * bool(regions) + f" {{{attributes}}}" * bool(attributes)
        text += f" : ({', '.join(v.type for v in operands)}) -> ({', '.join(v.type for v in results)})"
        self.steps.append(Step(results, text))
        return results

    def op(self, name, operands, like, attributes="", regions=(), **changes):
        """Add an op with one result, which later ops may use."""
        like = replace(like, **changes)
        if not is_inexact(like.element):
            like = replace(like, facts=ANYTHING)
        elif like.facts.tame and like.facts.bound + like.facts.error > float(ml_dtypes.finfo(DTYPE[like.element]).max):
            require(like.facts.exact and is_float(like.element))
            like = replace(like, facts=ANYTHING)
        (result,) = self.emit(name, operands, [like], attributes, regions)
        if result.facts.error < math.inf:
            self.pool.append(result)
        return result

    @contextmanager
    def nested(self):
        outer = self.steps, self.pool
        self.steps, self.pool = [], list(self.pool)
        try:
            yield
        finally:
            self.steps, self.pool = outer

    def region(self, like, body):
        """The text of a region with an argument like each value of `like`, which returns `body(*arguments)`."""
        with self.nested():
            arguments = [replace(value, name=next(self.names)) for value in like]
            results = body(*arguments)
            lines = [line for step in self.steps for line in step.text.splitlines()]
        lines.append(f"stablehlo.return {', '.join(v.name for v in results)} : {', '.join(v.type for v in results)}")
        head = f"^bb0({', '.join(f'{v.name}: {v.type}' for v in arguments)}):\n" if arguments else ""
        return "{\n" + head + "".join(f"  {line}\n" for line in lines) + "}"

    def compare(self, direction, x, y, total=False):
        attributes = f"comparison_direction = #stablehlo<comparison_direction {direction}>"
        attributes += ", compare_type = #stablehlo<comparison_type TOTALORDER>" * total
        return self.op("compare", [x, y], x, attributes, element="i1")
