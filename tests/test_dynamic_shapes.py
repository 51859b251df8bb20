"""One compile serves every size, and sizes that do not fit are errors."""

import numpy as np
import pytest

import comp
from comp.testing import assert_close

pytestmark = pytest.mark.parametrize("target", ["cpu", "vmla"])


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 7 - 2


def check_sizes(source, target, reference, argument_lists):
    """The dynamic program and its refined twins agree with NumPy."""
    main = comp.compile(source, target)["main"]
    for arguments in argument_lists:
        twin = comp.compile(source, target, shapes=[argument.shape for argument in arguments])["main"]
        assert_close(main(*arguments), reference(*arguments))
        assert_close(twin(*arguments), reference(*arguments))


ADD = """func.func @main(%x: tensor<?x?xf32>, %y: tensor<?x3xf32>) -> tensor<?x?xf32> {
  %0 = stablehlo.add %x, %y : (tensor<?x?xf32>, tensor<?x3xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}"""


def test_extents_must_agree(target):
    check_sizes(ADD, target, np.add, [(ramp(n, 3), ramp(n, 3) + 1) for n in (0, 1, 17)])
    main = comp.compile(ADD, target)["main"]
    for x, message in ((ramp(2, 3), "got 2 and 5"), (ramp(5, 4), "got 4 and 3")):
        with pytest.raises(comp.Error, match=f"(?s):2:8: error: .*needs equal extents, {message}"):
            main(x, ramp(5, 3))


def test_refinement_refuses_what_does_not_fit(target):
    with pytest.raises(comp.Error, match="needs equal extents, got 2 and 5"):
        comp.compile(ADD, target, shapes=[(2, 3), (5, 3)])
    with pytest.raises(comp.Error, match=r"cannot have the shape \[2, 4\]"):
        comp.compile(ADD, target, shapes=[None, (2, 4)])


def test_shape_assertion_has_the_exporters_message(target):
    source = """func.func @main(%x: tensor<?xf32>) -> tensor<?x2xf32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %two = stablehlo.constant dense<2> : tensor<i32>
      %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
      %rest = stablehlo.remainder %size, %two : tensor<i32>
      %even = stablehlo.compare EQ, %rest, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.custom_call @shape_assertion(%even, %rest, %size)
        {error_message = "{1} leaves {0} {over}", has_side_effect = true} : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
      %n = stablehlo.divide %size, %two : tensor<i32>
      %rows = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
      %columns = stablehlo.constant dense<2> : tensor<1xi32>
      %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
      %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x2xf32>
      return %0 : tensor<?x2xf32>
    }"""
    check_sizes(source, target, lambda x: x.reshape(-1, 2), [(ramp(n),) for n in (0, 6)])
    with pytest.raises(comp.Error, match="3 leaves 1 {over}"):
        comp.compile(source, target)["main"](ramp(3))
    with pytest.raises(comp.Error, match="3 leaves 1 {over}"):
        comp.compile(source, target, shapes=[(3,)])


def test_extents_from_data_are_checked(target):
    source = """func.func @main(%x: tensor<?xf32>, %shape: tensor<3xi64>) -> tensor<?x?x?xf32> {
      %0 = stablehlo.dynamic_reshape %x, %shape : (tensor<?xf32>, tensor<3xi64>) -> tensor<?x?x?xf32>
      %1 = stablehlo.negate %0 : tensor<?x?x?xf32>
      return %1 : tensor<?x?x?xf32>
    }"""
    main = comp.compile(source, target)["main"]
    assert_close(main(ramp(6), np.int64([1, 3, 2])), -ramp(1, 3, 2))
    wraps_to_six = [6, 274177, 67280421310721]  # The last two multiply to 2**64 + 1.
    for shape, message in (([-1, -3, 2], "negative extent -1"), ([2, 2, 2], "6 elements"), (wraps_to_six, "overflows")):
        with pytest.raises(comp.Error, match=message):
            main(ramp(6), np.int64(shape))


def test_a_dynamic_extent_of_one_broadcasts(target):
    source = """func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
      %0 = chlo.broadcast_subtract %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }"""
    check_sizes(source, target, np.subtract, [(ramp(m), 2 * ramp(n)) for m, n in ((1, 9), (9, 1), (4, 4), (1, 0))])
    with pytest.raises(comp.Error, match="the extents 2 and 3 do not broadcast together"):
        comp.compile(source, target)["main"](ramp(2), ramp(3))


def test_extents_vary_through_loops_and_branches(target):
    source = """!v = tensor<?xf32>
    func.func @main(%x: !v, %y: !v) -> (!v, !v) {
      %limit = stablehlo.constant dense<10> : tensor<i32>
      %0:2 = stablehlo.while(%grown = %x, %kept = %y) : !v, !v
      cond {
        %n = stablehlo.get_dimension_size %grown, dim = 0 : (!v) -> tensor<i32>
        %more = stablehlo.compare LT, %n, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %longer = stablehlo.concatenate %grown, %kept, dim = 0 : (!v, !v) -> !v
        %doubled = stablehlo.add %kept, %kept : !v
        stablehlo.return %longer, %doubled : !v, !v
      }
      %n = stablehlo.get_dimension_size %0#0, dim = 0 : (!v) -> tensor<i32>
      %exact = stablehlo.compare EQ, %n, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %1 = "stablehlo.if"(%exact) ({ stablehlo.return %x : !v }, { stablehlo.return %0#1 : !v }) : (tensor<i1>) -> !v
      return %0#0, %1 : !v, !v
    }"""

    def reference(x, y):
        grown = x
        while len(grown) < 10:
            grown, y = np.concatenate([grown, y]), y + y
        return grown, x if len(grown) == 10 else y

    check_sizes(source, target, reference, [(ramp(m), ramp(n)) for m, n in ((0, 3), (2, 4), (12, 1))])


def test_windows_of_any_geometry(target):
    source = """func.func @main(%x: tensor<?xf32>, %window: tensor<1xi32>, %pad: tensor<1x2xi32>) -> tensor<?xf32> {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %one = stablehlo.constant dense<1> : tensor<1xi32>
      %two = stablehlo.constant dense<2> : tensor<1xi32>
      %0 = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %window, %two, %one, %one, %pad)
        {called_computations = [@add]} : (tensor<?xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>,
                                          tensor<1xi32>, tensor<1x2xi32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    }
    func.func private @add(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.add %a, %b : tensor<f32>
      return %0 : tensor<f32>
    }"""

    def reference(x, window, pad):
        x = np.pad(x, pad)
        return np.float32([x[i : i + window[0]].sum() for i in range(0, len(x) - window[0] + 1, 2)])

    cases = [(ramp(n), np.int32([w]), np.int32([[low, 1]])) for n, w, low in ((9, 3, 2), (5, 1, 0), (0, 4, 0))]
    check_sizes(source, target, reference, cases)


def test_bounded_extents(target):
    source = """!bounded = tensor<?xf32, #stablehlo.bounds<6>>
    func.func @main(%x: tensor<6xf32>, %n: tensor<i32>) -> (!bounded, tensor<f32>) {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %0 = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<6xf32>, tensor<i32>) -> !bounded
      %1 = stablehlo.reduce(%0 init: %zero) applies stablehlo.add across dimensions = [0]
        : (!bounded, tensor<f32>) -> tensor<f32>
      return %0, %1 : !bounded, tensor<f32>
    }"""
    main = comp.compile(source, target)["main"]
    for n in (0, 4):
        assert_close(main(ramp(6), np.int32(n)), (ramp(6)[:n], ramp(6)[:n].sum()))
    with pytest.raises(comp.Error, match="0:7 of an extent of 6"):
        main(ramp(6), np.int32(7))


def test_random_bits_equal_those_of_the_static_op(target):
    source = """func.func @main(%state: tensor<2xui64>, %shape: tensor<2xi32>)
        -> (tensor<2xui64>, tensor<?x?xui32>, tensor<2xui64>, tensor<3x5xui32>) {
      %0:2 = stablehlo.custom_call @stablehlo.dynamic_rng_bit_generator(%state, %shape)
        {rng_algorithm = #stablehlo<rng_algorithm PHILOX>}
        : (tensor<2xui64>, tensor<2xi32>) -> (tensor<2xui64>, tensor<?x?xui32>)
      %1:2 = stablehlo.rng_bit_generator %state, algorithm = PHILOX
        : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3x5xui32>)
      return %0#0, %0#1, %1#0, %1#1 : tensor<2xui64>, tensor<?x?xui32>, tensor<2xui64>, tensor<3x5xui32>
    }"""
    results = comp.compile(source, target)["main"](np.uint64([7, 9]), np.int32([3, 5]))
    assert_close(results[:2], results[2:])
