import pytest

import comp
from comp.passes import inline


def calls(depth, width):
    bodies = [f"call @f{i + 1}(%x) : (i32) -> ()\n" * width for i in range(depth)] + ["%0 = arith.addi %x, %x : i32"]
    heads = [f"func.func {'private' if i else ''} @f{i}(%x: i32)" for i in range(depth + 1)]
    return comp.parse("\n".join(f"{head} {{ {body} return }}" for head, body in zip(heads, bodies, strict=True)))


def test_a_deep_call_chain_needs_no_recursion():
    module = calls(3000, 1)
    inline.run(module)
    assert [op.op_name for op in module.walk()[2:]] == ["arith.addi", "func.return"]


def test_calls_that_double_at_each_level_are_refused_before_any_is_inlined():
    with pytest.raises(comp.Error, match="more than 5,000,000 ops"):
        inline.run(calls(60, 2))
