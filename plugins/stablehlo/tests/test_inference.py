"""A builder gets its result types from the inference that the verifier uses."""

import pytest

import comp
from comp.ir import DYNAMIC, Block, Builder, ComplexType, TensorType, f32, i1
from comp_stablehlo.dialects import stablehlo as hlo

CHANNELS_LAST = hlo.ConvNumbers.of((0, 2, 1), (1, 2, 0), (0, 2, 1))
CONVOLUTION = {"numbers": CHANNELS_LAST, "feature_group_count": 2, "batch_group_count": 1}


def emit(op, shapes, **attrs):
    block = Block([TensorType(shape, f32) for shape in shapes])
    result = Builder(block).emit(op, *block.args, **attrs)
    result.owner.verify()
    assert all(list(argument.uses) == [result.owner] for argument in block.args)
    return result.type


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "expected"),
    [
        (hlo.Add, [(DYNAMIC, 3), (2, DYNAMIC)], {}, TensorType((2, 3), f32)),
        (hlo.Compare, [(2,), (2,)], {"direction": "LT"}, TensorType((2,), i1)),
        (hlo.Transpose, [(2, 3, 4)], {"dims": (2, 0, 1)}, TensorType((4, 2, 3), f32)),
        (hlo.Slice, [(9,)], {"start_indices": (1,), "limit_indices": (8,), "strides": (3,)}, TensorType((3,), f32)),
        (
            hlo.DotGeneral,
            [(2, 5, 3), (3, 7, 5)],
            {"numbers": hlo.DotNumbers((1,), (2,), (2,), (0,))},
            TensorType((5, 2, 7), f32),
        ),
        (hlo.Convolution, [(1, 9, 4), (3, 2, 6)], CONVOLUTION, TensorType((1, 7, 6), f32)),
        (hlo.Convolution, [(1, 9, 4), (3, 2, 6)], {**CONVOLUTION, "rhs_dilation": (5,)}, TensorType((1, 0, 6), f32)),
        (hlo.Fft, [(2, 9)], {"fft_type": "RFFT", "fft_length": (9,)}, TensorType((2, 5), ComplexType(f32))),
    ],
)
def test_result_type(op, shapes, attrs, expected):
    assert emit(op, shapes, **attrs) is expected


def test_a_builder_is_held_to_the_constraints():
    with pytest.raises(comp.Error, match="needs operands of one shape"):
        emit(hlo.Multiply, [(2,), (3,)])
