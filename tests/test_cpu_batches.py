"""Which programs `codegen-batches` cuts into tiles of problems, and which it must leave alone."""

import re

import pytest
from tests.lowered import lowered_until


def after_batches(text):
    return lowered_until(text, "codegen-batches")


def rounds(width, shared):
    """Twelve products of 4096 vectors with a matrix, and the sum of their outer products over the batch."""
    vectors, square = f"tensor<4096x{width}xf32>", f"tensor<{width}x{width}xf32>"
    matrix, batching = (square, "") if shared else (f"tensor<4096x{width}x{width}xf32>", "batching_dims = [0] x [0], ")
    body = "".join(
        f"""%p{i} = stablehlo.dot_general %x{i}, %m, {batching}contracting_dims = [1] x [1]
              : ({vectors}, {matrix}) -> {vectors}
            %x{i + 1} = stablehlo.add %p{i}, %x{i} : {vectors}\n"""
        for i in range(12)
    )
    return f"""func.func @main(%x0: {vectors}, %m: {matrix}) -> {square} {{
      {body}
      %r = stablehlo.dot_general %x12, %x11, contracting_dims = [0] x [0] : ({vectors}, {vectors}) -> {square}
      return %r : {square}
    }}"""


def test_a_product_that_is_summed_over_the_batch_is_not_stored():
    text = after_batches(rounds(3, shared=False))
    assert "codegen.independent" in text
    assert not re.search(r"tensor\.empty.*3x3x4096", text)


@pytest.mark.parametrize("width", [16, 32])
def test_a_network_is_left_to_its_contractions(width):
    assert "codegen.independent" not in after_batches(rounds(width, shared=True))
