"""Branches, loops, functions and sequences, each compiled once and run on several inputs."""

import numpy as np
import pytest

import comp

pytest.importorskip("onnx")

TARGETS = pytest.mark.parametrize("target", ["vmla", "cpu"])


def compiled(made, target="vmla"):
    return comp.compile(made.SerializeToString(), target=target)["main"]


@TARGETS
def test_branches_may_give_different_extents(model, agrees, normal, target):
    made = model("""(bool c, float[N, 2] x) => (y) {
        z = If(c) <then_branch = a () => (p) { p = Concat<axis = 0>(x, x) }, else_branch = b () => (q) { q = Neg(x) }>
        y = Softmax<axis = 0>(z) }""")
    agrees(made, [np.array(True), normal(3, 2)], [np.array(False), normal(5, 2)], target=target)


@TARGETS
def test_shapes_are_checked_only_in_the_branch_that_is_taken(model, normal, target):
    """Decoders with and without a past are published as one model so."""
    main = compiled(
        model("""(bool c, float[N, K] x, float[M, 2] w) => (y) {
        y = If(c) <then_branch = a () => (p) { p = MatMul(x, w) }, else_branch = b () => (q) { q = Identity(w) }> }"""),
        target,
    )
    x, w = normal(2, 3), normal(3, 2)
    np.testing.assert_allclose(main(True, x, w), x @ w, rtol=1e-5)
    np.testing.assert_array_equal(main(False, x, w[:1]), w[:1])
    with pytest.raises(comp.Error, match="3 and 1"):
        main(True, x, w[:1])


@TARGETS
def test_what_a_branch_requires_does_not_hold_after_it(model, agrees, normal, target):
    made = model(
        """(bool c, float[N, K] x, float[M] v) => (y) {
        z = If(c) <then_branch = a () => (p) { j = Concat<axis = 0>(x, fixed) s = Add(j, v) p = MatMul(s, w) },
                   else_branch = b () => (q) { q = Identity(x) }>
        total = ReduceSum(z)
        y = Mul(v, total) }""",
        fixed=normal(2, 3),
        w=normal(3, 4),
    )
    calls = [True, normal(2, 3), normal(3)], [True, normal(1, 3), normal(1)], [False, normal(2, 5), normal(7)]
    agrees(made, *([np.array(taken), x, v] for taken, x, v in calls), target=target)


def test_a_branch_that_cannot_be_converted_fails_only_when_taken(model, normal):
    main = compiled(
        model("""(bool c, float[2, 3] x) => (y) {
        y = If(c) <then_branch = a () => (p) { p = MatMul(x, x) }, else_branch = b () => (q) { q = Neg(x) }> }""")
    )
    x = normal(2, 3)
    np.testing.assert_array_equal(main(False, x), -x)
    with pytest.raises(comp.Error, match="cannot multiply"):
        main(True, x)


@TARGETS
def test_a_while_loop_with_a_growing_state_and_a_scanned_output(model, normal, target):
    made = model(
        """(float[N] x, float limit) => (y, all) {
        y, all = Loop("", yes, x) <body = b (int64 i, bool c, float[?] s) => (more, next, row) {
            total = ReduceSum(s)
            next = Concat<axis = 0>(s, total)
            scalar = Squeeze(total)
            more = Less(scalar, limit)
            row = Mul(x, total) }> }""",
        yes=True,
    )
    main = compiled(made, target)
    for x, limit, turns in ([1, 2], 100, 7), ([5], 0, 1):
        x = np.float32(x)
        totals = x.sum() * 2.0 ** np.arange(turns)
        y, rows = main(x, np.float32(limit))
        np.testing.assert_array_equal(y, [*x, *totals])
        np.testing.assert_array_equal(rows, np.outer(totals, x))


@TARGETS
def test_a_counted_loop_may_not_run_at_all(model, normal, target):
    made = model(
        """(int64 n, float[N] x) => (y, all) {
        y, all = Loop(n, yes, x) <body = b (int64 i, bool c, float[N] s) => (more, next, row) {
            more = Identity(c)
            next = Add(s, x)
            row = Gather(s, i) }> }""",
        yes=True,
    )
    main, x = compiled(made, target), normal(4)
    for turns in (3, 0, -1):
        y, rows = main(np.int64(turns), x)
        np.testing.assert_allclose(y, x * (1 + max(turns, 0)), rtol=1e-6)
        np.testing.assert_allclose(rows, [x[i] * (i + 1) for i in range(turns)], rtol=1e-6)


def test_a_scan_along_other_axes_and_backwards(model, normal):
    made = model("""(float[N] s, float[N, T] x) => (y, all) {
        y, all = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = b (a, v) => (next, row) { next = Add(a, v) row = Identity(next) }> }""")
    s, x = normal(2), normal(2, 5)
    wanted = s[:, None] + x[:, ::-1].cumsum(1)[:, ::-1]
    y, rows = compiled(made)(s, x)
    np.testing.assert_allclose(rows, wanted, rtol=1e-5)
    np.testing.assert_allclose(y, wanted[:, 0], rtol=1e-5)


def test_a_loop_may_fill_a_sequence(model, agrees, normal):
    made = model(
        """(float[3, N] x) => (y, n) {
        rows = SplitToSequence<keepdims = 0>(x)
        count = SequenceLength(rows)
        none = SequenceEmpty()
        some = Loop(count, yes, none) <body = b (int64 i, bool c, s) => (more, next) {
            more = Identity(c)
            row = SequenceAt(rows, i)
            next = SequenceInsert(s, row, zero) }>
        fewer = SequenceErase(some)
        squares = SequenceMap(fewer) <body = m (v) => (w) { w = Mul(v, v) }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(squares)
        n = SequenceLength(squares) }""",
        yes=True,
        zero=0,
    )
    x = normal(3, 4)
    y, n = compiled(made)(x)
    np.testing.assert_array_equal(y, (x[:0:-1] ** 2).T)
    assert n == 2


def test_local_functions_take_attributes_and_call_each_other(model):
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    made = model(f"""(float[N] x) => (y) {{ y = local.twice<slope = 0.5>(x) }}
        {header} leaky <slope> (a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}
        {header} twice <slope> (a) => (c) {{
            b = local.leaky<slope: float = @slope>(a)
            c = local.leaky<slope = 0.25>(b) }}""")
    np.testing.assert_array_equal(compiled(made)(np.float32([-8, 3])), [-1, 3])
