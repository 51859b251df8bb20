"""A generated program: its values, what is known about them, and its text."""

import math
import re
from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np

from comp.ir.types import DTYPES

DTYPE = {str(element): dtype for element, dtype in DTYPES.items()}


class Unknown(int):
    """An extent that the program's text gives as `?`."""

    __str__ = int.__repr__


def is_float(element):
    return element[0] in "fb"


def is_complex(element):
    return element.startswith("complex")


def is_integer(element):
    return element[0] in "iu" and element != "i1"


def is_inexact(element):
    return is_float(element) or is_complex(element)


def epsilon(element):
    return float(ml_dtypes.finfo(DTYPE[element]).eps)


def tensor(shape, element):
    return f"tensor<{''.join('?x' if isinstance(n, Unknown) else f'{n}x' for n in shape)}{element}>"


@dataclass(frozen=True)
class Facts:
    """What holds for each element of a float tensor. It decides which ops may follow, and how results are compared.

    Two right targets may differ, by reordered sums, fused multiply-adds and their transcendentals. So most floats are
    small whole numbers, on which every order agrees, and for the rest the difference has a bound.
    """

    bound: float = math.inf  # on the magnitude; infinite if it may be anything, even NaN
    whole: bool = False
    error: float = 0.0  # on the difference between targets; infinite if only a relative one holds, and no op may follow

    @property
    def exact(self):
        return self.error == 0

    @property
    def tame(self):
        return self.bound < math.inf

    def __or__(self, other):
        return Facts(max(self.bound, other.bound), self.whole and other.whole, max(self.error, other.error))


ANYTHING = Facts()
FINAL = Facts(error=math.inf)


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    element: str
    facts: Facts = ANYTHING

    @property
    def type(self):
        return tensor(self.shape, self.element)

    @property
    def rank(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def is_static(self):
        return "?" not in self.type


@dataclass(frozen=True)
class Step:
    """One op, with all that is in its regions."""

    results: tuple
    text: str

    @property
    def names(self):
        return set(re.findall(r"%\w+", self.text))


@dataclass(frozen=True)
class Program:
    arguments: dict = field(default_factory=dict)  # each Value, with its array
    steps: tuple = ()
    results: tuple = ()

    @property
    def inputs(self):
        return list(self.arguments.values())

    @property
    def is_static(self):
        return all(argument.is_static for argument in self.arguments)

    def returning(self, results):
        """The same program with other results, and without what they do not need."""
        needed, steps = {value.name for value in results}, []
        given = {argument.name for argument in self.arguments}
        for step in reversed(self.steps):
            if any(value.name in needed - given for value in step.results):
                steps.append(step)
                needed |= step.names
        arguments = {value: array for value, array in self.arguments.items() if value.name in needed}
        return Program(arguments, tuple(reversed(steps)), tuple(results))

    def cut_at(self, step, arrays):
        """The same program, but given the results of `step` as arguments."""
        arguments = self.arguments | dict(zip(step.results, map(np.array, arrays), strict=True))
        return replace(self, arguments=arguments).returning(self.results)

    def __str__(self):
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.arguments)
        names, types = (", ".join(getattr(value, part) for value in self.results) for part in ("name", "type"))
        lines = [f"func.func @main({arguments}) -> ({types}) {{"]
        lines += [f"  {line}" for step in self.steps for line in step.text.splitlines()]
        return "\n".join([*lines, f"  func.return {names} : {types}", "}", ""])
