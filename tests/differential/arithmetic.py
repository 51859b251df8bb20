"""Recipes for elementwise ops. A recipe adds one op to a generator, with whatever that op needs."""

import math

import ml_dtypes

from .generator import EVERY, can_be_whole, require
from .program import ANYTHING, DTYPE, FINAL, Facts, epsilon, is_complex, is_float, is_inexact, is_integer

INTEGER_BINARY = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "remainder",
    "power",
    "maximum",
    "minimum",
    "and",
    "or",
    "xor",
]
SHIFTS = ["shift_left", "shift_right_logical", "shift_right_arithmetic"]
# Functions whose value and slope are at most 1.
GENTLE = ["tanh", "sine", "cosine", "logistic"]
TRANSCENDENTAL = [*GENTLE, "exponential", "exponential_minus_one", "log", "log_plus_one", "tan", "cbrt", "rsqrt"]


def exact(value):
    return value.facts.exact


def tame(value):
    return value.facts.tame or not is_inexact(value.element)


def is_real(element):
    return not is_complex(element)


def rounded(element, bound, whole, error, free):
    """The facts of a rounded result. A `free` one may be reordered or fused, and so differ by itself."""
    if not is_inexact(element):
        return ANYTHING
    unit = epsilon(element)
    if whole and not error and bound <= 2 / unit:
        return Facts(bound, True)
    if error or free:
        require(math.isfinite(bound))
        error += 4 * unit * bound + float(ml_dtypes.finfo(DTYPE[element]).smallest_subnormal)
    return Facts(bound * (1 + unit), whole and not error, error)


def sum_of(x, y):
    a, b = x.facts, y.facts
    return rounded(x.element, a.bound + b.bound, a.whole and b.whole, a.error + b.error, free=False)


def product_of(x, y, element, terms=1):
    a, b = x.facts, y.facts
    require(tame(x) and tame(y))
    if not is_inexact(element):
        return ANYTHING
    error = terms * (a.error * (b.bound + b.error) + b.error * a.bound)
    return rounded(element, terms * a.bound * b.bound, a.whole and b.whole, error, free=True)


def arithmetic(g):
    x = g.pick(elements=lambda element: element != "i1")
    name = g.choice(["add", "add", "subtract", "multiply", "multiply", "maximum", "minimum"])
    y = g.find(x.shape, x.element, tame if not exact(x) else bool)
    x, y = g.shuffled([x, y])
    if name == "multiply":
        facts = product_of(x, y, x.element) if tame(x) and tame(y) else FINAL
        require(facts is not FINAL or (exact(x) and exact(y)))
    elif name in ("add", "subtract"):
        facts = sum_of(x, y)
    else:
        require(is_real(x.element))
        facts = x.facts | y.facts
    g.op(name, [x, y], x, facts=facts)


def integer_op(g):
    x = g.pick(elements=lambda element: not is_inexact(element))
    if g.chance(0.25):
        signed = ["negate", "abs", "sign"] if x.element[0] == "i" else []
        g.op(g.choice(["not"] if x.element == "i1" else ["not", "popcnt", "count_leading_zeros", *signed]), [x], x)
    else:
        names = ["and", "or", "xor", "add", "multiply", "maximum"] if x.element == "i1" else INTEGER_BINARY + SHIFTS
        g.op(g.choice(names), [x, g.find(x.shape, x.element)], x)


def exact_float_op(g):
    x = g.pick(exact, lambda element: is_float(element) and can_be_whole(element))
    name = g.choice(["floor", "ceil", "round_nearest_even", "round_nearest_afz", "sign", "sqrt", "divide", "remainder"])
    if name in ("divide", "remainder"):
        g.op(name, [x, g.find(x.shape, x.element, exact)], x, facts=ANYTHING)
    else:
        g.op(name, [x], x, facts=Facts(x.facts.bound + 1, True) if x.facts.tame and name != "sqrt" else ANYTHING)


def sign_op(g):
    x = g.pick(elements=lambda element: is_inexact(element) and can_be_whole(element))
    g.op(g.choice(["negate", "abs"] if is_float(x.element) else ["negate"]), [x], x)


def smooth_op(g):
    x = g.pick(tame, lambda element: element in ("f32", "f64", "bf16", "f16"))
    if x.facts.bound + x.facts.error < 8 and g.chance(0.4):
        top = math.exp(x.facts.bound + x.facts.error)
        g.op("exponential", [x], x, facts=rounded(x.element, top, False, top * x.facts.error, free=True))
    else:
        g.op(g.choice(GENTLE), [x], x, facts=rounded(x.element, 1, False, x.facts.error, free=True))


def transcendental(g):
    x = g.pick(exact, lambda element: element in ("f32", "f64", "bf16", "f16"))
    if g.chance(0.2):
        g.op(g.choice(["power", "atan2"]), [x, g.find(x.shape, x.element, exact)], x, facts=FINAL)
    else:
        g.op(g.choice(TRANSCENDENTAL), [x], x, facts=FINAL)


def has_known_bits(g, x):
    """The sign and payload of a computed NaN are the target's choice."""
    return exact(x) and (tame(x) or x in g.arguments)


def predicate(g):
    x = g.pick(exact)
    if is_float(x.element) and g.chance(0.15):
        g.op("is_finite", [x], x, element="i1")
        return
    y = g.find(x.shape, x.element, exact)
    total = is_float(x.element) and has_known_bits(g, x) and has_known_bits(g, y) and g.chance(0.3)
    mask = g.compare(
        g.choice(["EQ", "NE", "LT", "LE", "GT", "GE"] if is_real(x.element) else ["EQ", "NE"]), x, y, total
    )
    if g.chance(0.7):
        other = g.find(x.shape, x.element, exact)
        g.op("select", [mask, x, other], x, facts=x.facts | other.facts)


def select(g):
    x = g.pick()
    y = g.find(x.shape, x.element)
    g.op("select", [g.find(g.choice([x.shape, x.shape, ()]), "i1"), x, y], x, facts=x.facts | y.facts)


def clamp(g):
    x = g.pick(elements=is_real)
    low, high = (g.find(g.choice([x.shape, ()]), x.element) for _ in range(2))
    g.op("clamp", [low, x, high], x, facts=x.facts | low.facts | high.facts)


def convert(g):
    x = g.pick()
    element = g.choice(EVERY) if g.chance(0.3) else g.element(lambda element: element != x.element)
    facts = x.facts
    if not is_inexact(x.element):
        bits = 1 if x.element == "i1" else ml_dtypes.iinfo(DTYPE[x.element]).bits
        facts = Facts(2.0**bits, True)
    if is_inexact(element) and can_be_whole(element):
        facts = rounded(element, facts.bound, facts.whole, facts.error, free=False)
        require(facts.tame or is_real(element))
    else:
        require(facts.exact)
        facts = ANYTHING
    g.op("convert", [x], x, element=element, facts=facts)


def width(element):
    return (ml_dtypes.finfo if is_float(element) else ml_dtypes.iinfo)(DTYPE[element]).bits


def bitcast(g):
    def plain(element):
        return is_float(element) or is_integer(element)

    x = g.pick(lambda value: has_known_bits(g, value), plain)
    element = g.choice([element for element in EVERY if plain(element)])
    source, target = width(x.element), width(element)
    require(source % target == 0 or (target % source == 0 and x.is_static and x.shape[-1:] == (target // source,)))
    shape = x.shape if source == target else (*x.shape, source // target) if source > target else x.shape[:-1]
    g.op("bitcast_convert", [x], x, shape=shape, element=element, facts=ANYTHING)


def reduce_precision(g):
    x = g.pick(exact, lambda element: element in ("f32", "f64", "bf16", "f16"))
    attributes = (
        f"exponent_bits = {g.choice([2, 5, 8, 11])} : i32, mantissa_bits = {g.choice([0, 1, 3, 7, 10, 23])} : i32"
    )
    g.op("reduce_precision", [x], x, attributes, facts=ANYTHING)


def complex_parts(g):
    x = g.pick(tame, lambda element: is_complex(element) or element in ("f32", "f64"))
    if is_complex(x.element):
        g.op(g.choice(["real", "imag"]), [x], x, element=x.element[8:-1])
    else:
        y = g.find(x.shape, x.element, tame)
        g.op("complex", [x, y], x, element=f"complex<{x.element}>", facts=sum_of(x, y))


RECIPES = {
    arithmetic: 16,
    integer_op: 4,
    exact_float_op: 2,
    sign_op: 1,
    smooth_op: 3,
    transcendental: 1,
    predicate: 3,
    select: 1,
    clamp: 1,
    convert: 4,
    bitcast: 1,
    reduce_precision: 0.3,
    complex_parts: 0.5,
}
