import gc
import weakref

from comp_affine import index, interning
from comp_affine.index import variable


class Thing:
    pass


def test_a_sweep_drops_the_dead_and_keeps_the_living(monkeypatch):
    monkeypatch.setattr(interning, "_LEAST_SWEPT", 8)
    table, kept, key = interning.WeakTable(), Thing(), Thing()
    assert table.add("kept", kept) is table.add("kept", Thing()) is kept
    table.add(key, Thing())
    watched = weakref.ref(key)
    del key
    for number in range(20):
        table.add(number, Thing())
    assert watched() is None and table.get(19) is None and table.get("kept") is kept


def test_the_parts_of_a_forgotten_expression_die_with_it():
    x = variable("forgotten", 0, 9999)
    watched, _ = weakref.ref(x), ((x.expr * 7 + 3) // 5 + 1) % 11 * 3
    del x, _
    for remembering in [each for each in vars(index).values() if hasattr(each, "cache_clear")]:
        remembering.cache_clear()
    gc.collect()
    assert watched() is None


def test_an_expression_stays_itself_when_the_caches_forget():
    x = variable("x", 0, 99).expr
    held = [x, (3 * x + 1) // 7, x + 5]
    for number in range(40_000):
        x * (number + 2) + number
    gc.collect()
    assert all(new is old for new, old in zip([x + 5 - 5, (3 * x + 1) // 7, x + 5], held, strict=True))
