"""The SSA graph, declared fields and the verifier, with a dialect of the test's own."""

import gc
import os
import random
from typing import Any

import numpy as np
import pytest

import comp
from comp.ir import (
    DYNAMIC,
    Attr,
    Block,
    Body,
    Builder,
    DenseAttr,
    Dialect,
    IntegerType,
    Module,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    Successor,
    TensorType,
    UnrealizedCast,
    attr,
    attributes_key,
    f32,
    i32,
    symbols,
    verify,
)
from comp.ir.collector import collector_paused, freeing_erased_ops
from comp.ir.wide import WIDE

toy = Dialect("toy")


@toy.op("any")
class AnyOp(Op):
    inputs: Operands[Any]
    outputs: Results[Any]


@toy.op("fields", pure=True)
class Fields(Op):
    first: Operand[IntegerType]
    rest: Operands[Any]
    last: OptionalOperand[Any]
    count: Attr[int] = attr("mlir_count")
    label: Attr[str] = attr(default="none")
    result: Result[Any]


@toy.op("pairs", same_sizes=True)
class Pairs(Op):
    keys: Operands[Any]
    middle: Operand[Any]
    values: Operands[Any]


@toy.op("scope", pure=True)
class Scope(Op):
    body: Body


@toy.op("island", isolated=True)
class Island(Scope):
    pass


@toy.op("end", terminator=True)
class End(Op):
    values: Operands[Any]


@toy.op("fork", terminator=True)
class Fork(Op):
    left: Successor
    right: Successor


def start(count=3):
    module = Module.empty()
    b = Builder(module.body.entry)
    return module, b, b.create(AnyOp, [], types=[i32] * count).results


def scope(b, cls=Scope, blocks=1):
    op = b.create(cls, regions=[Region(Block() for _ in range(blocks))])
    return op, *(b.at(block) for block in op.body.blocks)


def test_use_lists_count_repeated_operands():
    _, b, (x, y, z) = start()
    user, other = b.create(AnyOp, [x, y, x], types=[]), b.create(AnyOp, [x], types=[])
    x.replace_uses(y, [user])
    assert (user.operands, x.uses, y.uses) == ((y, y, y), {other: 1}, {user: 3})
    user.set_operand(1, z)
    assert (y.uses, z.uses) == ({user: 2}, {user: 1})


def test_erasing_releases_what_nested_ops_read():
    module, b, (x, *_) = start()
    op, inner = scope(b)
    end = inner.create(End, [x])
    assert op.captures() == [x]
    op.erase()
    assert not x.uses
    assert end.block is None
    assert module.body.entry.ops == [x.owner]


def test_moving_keeps_the_list_whole_in_both_directions():
    module, b, (x, *_) = start()
    first, second, third = x.owner, b.create(AnyOp, [], types=[]), b.create(AnyOp, [], types=[])
    third.move_before(first)
    first.move_before(third)
    second.move_before(third)
    block = module.body.entry
    assert block.ops == [first, second, third]
    assert [block.last, third.prev, second.prev, first.prev] == [third, second, first, None]


def test_a_clone_has_its_own_values_and_shares_outer_ones():
    _, b, (x, *_) = start()
    op, inner = scope(b)
    made = inner.emit(AnyOp, [x], type=f32)
    inner.create(End, [made, x])
    twin, end = op.clone({}).body.entry.ops
    assert end.operands == (twin.results[0], x)
    assert len(made.uses) == 1


def test_a_pure_op_has_the_effects_of_its_regions():
    _, b, _ = start()
    op, inner = scope(b)
    end = inner.create(End, [])
    assert op.is_effect_free
    Builder.before(end).create(AnyOp, [], types=[])
    assert not op.is_effect_free


def test_fields_of_varying_length():
    _, b, (x, y, z) = start()
    full, bare = b.create(Fields, x, [y, y], z, count=2), b.create(Fields, x, [], None, count=2, label="bare")
    assert (full.first, full.rest, full.last, full.label, full.attrs["mlir_count"]) == (x, (y, y), z, "none", 2)
    assert (bare.rest, bare.last, bare.label, bare.result.type) == ((), None, "bare", i32)
    pairs = b.create(Pairs, [x, y], z, [y, x])
    assert (pairs.keys, pairs.middle, pairs.values) == ((x, y), z, (y, x))


def test_types_are_interned():
    assert TensorType([DYNAMIC, np.int64(2)], IntegerType(32)) is TensorType((DYNAMIC, 2), i32)
    assert str(TensorType([DYNAMIC, 2], IntegerType(8, "u"))) == "tensor<?x2xui8>"


def test_attributes_tell_the_zeros_apart():
    type = TensorType([2], f32)
    assert DenseAttr(type, 0.0) == DenseAttr(type, 0.0) != DenseAttr(type, -0.0)
    assert attributes_key({"x": 0.0}) != attributes_key({"x": -0.0})


def test_large_constants_are_not_copied():
    weights = np.zeros((1000, 1000), np.float32)
    assert np.shares_memory(DenseAttr.of(weights).array, weights)
    assert DenseAttr(TensorType([10**6, 10**6], f32), 1).array.strides == (0, 0)


def missing_attribute(b, x):
    b.create(Fields, x, [], None)


def wrong_kind(b, x):
    b.create(Fields, b.emit(AnyOp, [], type=f32), [], None, count=1)


def unequal_groups(b, x):
    b.create(Pairs, [x, x], x, [x])


def use_before_definition(b, x):
    Builder.before(x.owner).create(AnyOp, [x], types=[])


def use_across_isolation(b, x):
    scope(b, Island)[1].create(End, [x])


def use_after_the_region(b, x):
    _, inner = scope(b)
    made = inner.emit(AnyOp, [], type=i32)
    inner.create(End, [])
    b.create(AnyOp, [made], types=[])


def use_from_one_branch(b, x):
    _, entry, left, joined = scope(b, blocks=3)
    entry.create(Fork, successors=[left.block, joined.block])
    made = left.emit(AnyOp, [], type=i32)
    left.create(Fork, successors=[joined.block] * 2)
    joined.create(End, [made])


def no_terminator(b, x):
    scope(b)


def early_terminator(b, x):
    _, inner = scope(b)
    inner.create(End, [])
    inner.create(End, [])


def branch_to_the_entry(b, x):
    _, entry, other = scope(b, blocks=2)
    entry.create(Fork, successors=[other.block] * 2)
    other.create(Fork, successors=[entry.block] * 2)


UNDEFINED = "reads a value that is not defined before it"
FAULTS = {
    missing_attribute: "needs the attribute 'mlir_count'",
    wrong_kind: "kind integer for 'first', got f32",
    unequal_groups: "has 4 operands, which do not fit",
    use_before_definition: UNDEFINED,
    use_across_isolation: UNDEFINED,
    use_after_the_region: UNDEFINED,
    use_from_one_branch: UNDEFINED,
    no_terminator: "does not end with a terminator",
    early_terminator: "must be the last op",
    branch_to_the_entry: "other than the first",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_verifier_names_each_fault(fault):
    module, b, (x, *_) = start()
    verify(module)
    fault(b, x)
    with pytest.raises(comp.Error, match=FAULTS[fault]):
        verify(module)


def test_dominance_does_not_follow_the_order_of_blocks():
    module, b, _ = start()
    _, entry, late, early = scope(b, blocks=3)
    entry.create(Fork, successors=[early.block] * 2)
    made = early.emit(AnyOp, [], type=i32)
    early.create(Fork, successors=[late.block, early.block])
    late.create(End, [made])
    verify(module)
    verify(module.clone({}))


def test_a_symbol_is_defined_once():
    module, b, _ = start()
    named = b.create(AnyOp, [], types=[], sym_name="f")
    assert symbols(module) == {"f": named}
    b.create(AnyOp, [], types=[], sym_name="f")
    with pytest.raises(comp.Error, match="@f is defined twice"):
        verify(module)


def test_replacing_the_operands_of_a_wide_op_agrees_with_a_plain_list():
    rng, block = random.Random(0), Block([i32] * 30)
    expected = rng.choices(block.args, k=3 * WIDE)
    user, snapshots = UnrealizedCast(expected), []
    for _ in range(300):
        old, new = rng.choices(block.args, k=2)
        old.replace_uses(new)
        expected = [new if value is old else value for value in expected]
        snapshots.append((user.operands, tuple(expected)))
        if rng.random() < 0.1:
            assert user.operands[5:] + () == tuple(expected[5:])
            assert type(user.operands) is tuple
            assert [value.uses.get(user, 0) for value in block.args] == list(map(expected.count, block.args))
            user.set_operands(expected := rng.choices(block.args, k=3 * WIDE))
    for seen, wanted in rng.sample(snapshots, len(snapshots)):
        assert (seen, hash(seen), len(seen), () + seen) == (wanted, hash(wanted), len(wanted), wanted)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("was_on", [True, False])
def test_a_child_forked_during_a_pause_has_the_collector_as_it_was(was_on):
    (gc.enable if was_on else gc.disable)()
    try:
        with collector_paused(), collector_paused():
            if (child := os.fork()) == 0:
                os._exit(gc.isenabled())
            assert not gc.isenabled()
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == gc.isenabled() == was_on
    finally:
        gc.enable()


def test_erased_ops_are_freed_without_the_collector():
    text = """func.func @f(%c: i1, %x: i32) {
      %0 = scf.if %c -> (i32) { %1 = arith.addi %x, %x : i32
        scf.yield %1 : i32 } else { scf.yield %x : i32 }
      return }"""
    module = comp.parse(text)
    gc.collect()
    with collector_paused(), freeing_erased_ops():
        branch = module.walk()[2]
        branch.erase()
        assert len(branch.results) == 1
        del branch
    assert gc.collect() == 0
