import pytest

from .functions import FUNCTIONS, worst_error

CASES = [
    pytest.param(function, name, id=f"{function.op}-{name}") for function in FUNCTIONS for name in function.types()
]


@pytest.mark.parametrize("target", ["cpu", "vmla"])
@pytest.mark.parametrize(("function", "type"), CASES)
def test_stays_within_its_bound(function, type, target):
    error, argument = worst_error(function, type, target, 30 if "complex" in type else 150)
    assert error <= function.limit(type), f"at {argument!r}"
