"""A recipe for a long formula that is used more than once, like the rounds of a random generator."""

from .generator import array
from .motifs import part, splat


def hashed(g, x, y, key, table, trips):
    """Rounds that mix two tensors with a key of lower rank, and take their shifts from a table that turns."""
    counter = g.scalar(0, "i32")

    def body(counter, x, y, key, table):
        for i in range(3):
            shift = g.broadcast(g.op("reshape", [part(g, table, 0, i, i + 1)], table, shape=()), x.shape, [])
            x = g.op("add", [x, y], x)
            y = g.op("xor", [x, g.op("shift_left", [y, shift], y)], y)
        x = g.op("add", [x, g.broadcast(key, x.shape, range(key.rank))], x)
        y = g.op("add", [y, g.broadcast(g.op("convert", [counter], counter, element=y.element), y.shape, [])], y)
        table = g.op("reverse", [table], table, f"dimensions = {array([0])}")
        return [g.op("add", [counter, g.scalar(1, "i32")], counter), x, y, g.op("not", [key], key), table]

    carried = [counter, x, y, key, g.given(table, x.element, constant=True)]
    regions = [g.region(carried, lambda i, *_: [g.compare("LT", i, g.scalar(trips, "i32"))]), g.region(carried, body)]
    return g.emit("while", carried, carried, regions=regions)[1:3]


def rounds(g):
    x = g.pick(lambda value: value.is_static, lambda element: element in ("i32", "ui32", "i64"))
    y, rank = g.find(x.shape, x.element), g.randint(0, x.rank)
    for _ in range(g.randint(1, 3)):
        table, key = g.choice([[3, 5, 7], [3, 5, 7], [1, 9, 4]]), g.find(x.shape[:rank], x.element)
        x, y = hashed(g, x, g.choice([y, y, x, splat(g, 1, x)]), key, table, g.choice([5, 5, 6]))
        g.pool += g.choice([[x], [y], [x, y], [g.op("xor", [x, y], x)]])


RECIPES = {rounds: 1}
