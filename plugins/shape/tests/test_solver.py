import pytest

import comp
from comp_shape.polynomial import Polynomial, exact_quotient
from comp_shape.solver import Solver
from comp_std import cf


def solver_of_three():
    function = comp.parse("func.func @f(%a: index, %b: index, %c: index) { return }").body.entry.first
    solver = Solver(function)
    return function, solver, [solver.unknown(argument, solver.entry, low=0) for argument in function.entry.args]


def assertions(function):
    return [op for op in function.walk() if isinstance(op, cf.Assert)]


def test_equal_polynomials_are_spelt_alike():
    x, y = Polynomial.unknown(0), Polynomial.unknown(1)
    assert (x + y) * (x - y) == x * x - y * y
    assert (x + 3) - x == 3
    assert exact_quotient(6 * x * y + 2 * x, 2 * x) == 3 * y + 1
    assert exact_quotient(x + 1, 2) is None


def test_a_checked_equation_gives_both_sides_one_value():
    function, solver, (a, b, c) = solver_of_three()
    solver.require_equal(a, 2 * b, "first")
    solver.require_equal(b, c, "second")
    solver.require_equal(a + 1, b + c + 1, "follows from the others")
    assert solver.value(a) is solver.value(c + c)
    assert [op.message for op in assertions(function)] == ["first", "second"]


def test_a_checked_bound_proves_weaker_ones_only():
    function, solver, (a, b, _) = solver_of_three()
    solver.require(solver.at_least(a, 3), "checked")
    solver.require(solver.at_least(a * a + b, 9), "proved")
    solver.require(solver.at_least(a, 4), "stronger")
    assert [op.message for op in assertions(function)] == ["checked", "stronger"]


def test_what_is_known_to_fail_is_refused_at_once():
    _, solver, (a, _, _) = solver_of_three()
    solver.require_equal(a, 3, "checked")
    with pytest.raises(comp.Error, match="got 6 and 7"):
        solver.require_equal(2 * a, 7, "got {0} and {1}")
