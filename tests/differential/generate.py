"""Whole programs from a seed: recipes drawn by weight, with loops and branches around some."""

from contextlib import suppress
from dataclasses import replace

from . import arithmetic, batches, folds, motifs, movement, rounds, tables
from .arithmetic import exact, is_real, tame
from .generator import Generator, Unsuitable, can_be_whole, require
from .program import ANYTHING, Facts, Program, is_inexact

PLAIN = arithmetic.RECIPES | movement.RECIPES | folds.RECIPES | motifs.RECIPES | tables.RECIPES


def grow(g, count, recipes):
    for _ in range(20 * count):
        (recipe,) = g.choices(list(recipes), list(recipes.values()))
        steps, pool = len(g.steps), len(g.pool)
        with suppress(Unsuitable):
            recipe(g)
            if (count := count - 1) == 0:
                return
            continue
        del g.steps[steps:], g.pool[pool:]


def successor(g, x):
    """A value computed from `x` that has its type, and of which its facts hold."""
    g.pool.append(x)
    grow(g, g.randint(1, 3), RECIPES if g.chance(0.15) else PLAIN)

    def suits(value):
        return value is not x and exact(value) and (value.facts.whole or not x.facts.whole)

    result = g.op(g.choice(["add", "add", "maximum"]), [x, g.find(x.shape, x.element, suits)], x)
    if x.rank and g.chance(0.4):
        result = movement.dynamic_update_slice(g, g.choice([x, result]))
        require(suits(result))
    if not x.facts.tame:
        return result
    return g.op("clamp", [g.scalar(-3, x.element), result, g.scalar(3, x.element)], x)


def state(g):
    """A value for a loop or a branch to change, with facts that can be kept up."""

    def suits(value):
        return exact(value) and (not is_inexact(value.element) or not tame(value) or value.facts.whole)

    x = g.pick(suits, lambda element: is_real(element) and can_be_whole(element))
    return replace(x, facts=Facts(max(x.facts.bound, 3), True) if x.facts.whole else ANYTHING)


def while_(g):
    carried = [g.scalar(0, "i32"), *(state(g) for _ in range(g.randint(1, 2)))]
    trips = g.given(g.choice([0, 1, 2, 3, 5, 20]), "i32", constant=g.chance(0.6))

    def body(counter, *values):
        g.pool += [counter, *values]
        following = [value if g.chance(0.1) else successor(g, value) for value in values]
        if len({(value.type, value.shape, value.facts) for value in values}) == 1:
            following = g.shuffled(following)
        return [g.op("add", [counter, g.scalar(1, "i32")], counter), *following]

    regions = [g.region(carried, lambda counter, *_: [g.compare("LT", counter, trips)]), g.region(carried, body)]
    g.pool += g.emit("while", carried, carried, regions=regions)


def branch(g):
    x = state(g)
    name, element, count = g.choice([("if", "i1", 2), ("case", "i32", g.randint(1, 3))])
    regions = [g.region([], lambda: [x if g.chance(0.2) else successor(g, x)]) for _ in range(count)]
    g.op(name, [g.find((), element)], x, regions=regions)


RECIPES = PLAIN | rounds.RECIPES | {while_: 3, branch: 1.5}


def generate(seed):
    """Every fifth program has dynamic extents. One in ten starts with a batch of problems, and one with tiny ops."""
    g = Generator(seed, dynamic=seed % 5 == 4)
    if seed % 10 == 1:
        grow(g, 1, batches.RECIPES)
    if seed % 10 == 2:
        g.extents, g.large = [1, 2, 2, g.choice([2, 4, 9])], False
        grow(g, 60, RECIPES)
    grow(g, g.choice([1, 2, 3, 4, 6, 8, 12, 16]), RECIPES)
    computed = [
        value for step in g.steps if "stablehlo.constant" not in step.text.split("\n")[0] for value in step.results
    ]
    read = {name for step in g.steps for name in step.names - {value.name for value in step.results}}
    results = [value for value in computed if value.name not in read or g.chance(0.05)]
    return Program(g.arguments, tuple(g.steps)).returning(results)
