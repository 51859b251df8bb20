"""What `stablehlo-prepare` expands or folds gives NumPy's results, on both targets."""

import numpy as np
import pytest

import comp
from comp.testing import assert_close

pytestmark = pytest.mark.parametrize("target", ["cpu", "vmla"])
NAMES = {"float32": "f32", "int32": "i32", "int64": "i64", "int8": "i8", "uint32": "ui32", "bool": "i1"}


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def type_of(array):
    return f"tensor<{''.join(f'{n}x' for n in array.shape)}{NAMES[array.dtype.name]}>"


def check_op(target, op, arguments, *expected):
    """`op` is a generic op's name, then what follows its operands."""
    name, _, rest = op.partition(" ")
    inputs, outputs = ", ".join(map(type_of, arguments)), ", ".join(map(type_of, expected))
    operands = [f"%a{i}" for i in range(len(arguments))]
    source = f"""func.func @main({", ".join(f"{v}: {type_of(a)}" for v, a in zip(operands, arguments, strict=True))})
        -> ({outputs}) {{
      %r:{len(expected)} = "{name}"({", ".join(operands)}) {rest} : ({inputs}) -> ({outputs})
      return {", ".join(f"%r#{i}" for i in range(len(expected)))} : {outputs}
    }}"""
    assert_close(comp.compile(source, target)["main"](*arguments), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("config", "shapes"),
    [("bij,bjk->kbi", [(2, 3, 4), (2, 4, 5)]), ("iij,kl->li", [(3, 3, 2), (4, 5)]), ("ji,j", [(2, 3), (2,)])],
)
def test_einsum(target, config, shapes):
    operands = [floats(*shape) for shape in shapes]
    check_op(target, f'stablehlo.einsum {{einsum_config = "{config}"}}', operands, np.einsum(config, *operands))


def test_torch_index_select(target):
    x, picked = floats(2, 3, 4), np.array([[3, 0], [1, 1]], np.int32)
    expected = np.stack([x[i][:, picked[i]] for i in range(2)])
    check_op(target, "stablehlo.torch_index_select {dim = 2, batch_dims = 1}", [x, picked], expected)


def test_implicit_broadcasting(target):
    x, y = floats(3), floats(3, 3)
    check_op(target, "chlo.broadcast_subtract", [x, y], x - y)
    check_op(target, "chlo.broadcast_subtract {broadcast_dimensions = array<i64: 0>}", [x, y], x[:, None] - y)


def test_batch_norm_training_and_its_gradient(target):
    x, scale, offset, grad = floats(5, 3), floats(3), floats(3) + 1, floats(3, 5).T.copy()
    attrs = "{epsilon = 0.25 : f32, feature_index = 1}"

    def normalized(x):
        return (x - x.mean(0)) / np.sqrt(x.var(0) + 0.25)

    expected = normalized(x) * scale + offset
    check_op(target, f"stablehlo.batch_norm_training {attrs}", [x, scale, offset], expected, x.mean(0), x.var(0))
    steps = 1e-6 * np.eye(15).reshape(15, 5, 3)
    slopes = [((normalized(x + step) - normalized(x - step)) * scale * grad).sum() / 2e-6 for step in steps]
    expected = np.float32(slopes).reshape(5, 3), (normalized(x) * grad).sum(0), grad.sum(0)
    check_op(target, f"stablehlo.batch_norm_grad {attrs}", [x, scale, x.mean(0), x.var(0), grad], *expected)


def test_map_with_a_body_that_is_not_elementwise(target):
    body = """({ ^bb0(%x: tensor<f32>):
      %pair = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<2xf32>
      %0 = stablehlo.dot %pair, %pair : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
      stablehlo.return %0 : tensor<f32> }) {dimensions = array<i64: 0, 1>}"""
    x = floats(2, 3)
    check_op(target, f"stablehlo.map {body}", [x], 2 * x * x)


def test_quantized_arithmetic_saturates(target):
    source = """!q = tensor<3x!quant.uniform<i8:f32, 0.5:-20>>
    func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
      %0 = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> !q
      %1 = stablehlo.add %0, %0 : !q
      %2 = stablehlo.uniform_dequantize %1 : (!q) -> tensor<3xf32>
      return %2 : tensor<3xf32>
    }"""
    assert comp.compile(source, target)["main"](np.float32([1.3, 60, -40])).tolist() == [3, 73.5, -54]


@pytest.mark.parametrize("dtype", ["int8", "uint32"])
def test_folds_agree_with_the_target(target, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max, limits.min + 121, 0, 5], dtype)
    y = np.array([3, 1, 2, 7, 4], dtype)
    names = ["add", "subtract", "multiply", "divide", "remainder", "shift_left", "shift_right_logical"]
    names += ["shift_right_arithmetic", "maximum", "xor"]
    t = type_of(x)

    def program(arguments, constants):
        ops = "\n".join(f"%{name} = stablehlo.{name} %x, %y : {t}" for name in names)
        types, results = ", ".join([t] * len(names)), ", ".join(f"%{name}" for name in names)
        source = f"func.func @main({arguments}) -> ({types}) {{ {constants}\n{ops}\nreturn {results} : {types} }}"
        return comp.compile(source, target)["main"]

    constants = f"%x = stablehlo.constant dense<{x.tolist()}> : {t} %y = stablehlo.constant dense<{y.tolist()}> : {t}"
    assert_close(program("", constants)(), program(f"%x: {t}, %y: {t}", "")(x, y))


def test_host_counters_wrap_and_divide_as_tensors_do(target):
    source = """func.func @main(%start: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %three = stablehlo.constant dense<3> : tensor<i32>
      %0:2 = stablehlo.while(%i = %start, %sum = %zero) : tensor<i32>, tensor<i32>
      cond {
        %third = stablehlo.divide %i, %three : tensor<i32>
        %more = stablehlo.compare GT, %third, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %next = stablehlo.multiply %i, %three : tensor<i32>
        %total = stablehlo.add %sum, %three : tensor<i32>
        stablehlo.return %next, %total : tensor<i32>, tensor<i32>
      }
      return %0#0, %0#1 : tensor<i32>, tensor<i32>
    }"""
    main = comp.compile(source, target)["main"]
    assert tuple(map(int, main(np.int32(3)))) == (3**20 - 2**32, 57)
    assert tuple(map(int, main(np.int32(2)))) == (2, 0)


def test_tuples_in_a_signature(target):
    source = """!pair = tuple<tensor<f32>, tensor<f32>>
    func.func @main(%t: !pair) -> !pair {
      %a = stablehlo.get_tuple_element %t[0] : (!pair) -> tensor<f32>
      %b = stablehlo.get_tuple_element %t[1] : (!pair) -> tensor<f32>
      %c = stablehlo.subtract %a, %b : tensor<f32>
      %0 = stablehlo.tuple %c, %a : !pair
      return %0 : !pair
    }"""
    for pipeline in (None, "stablehlo-xla-input") if target == "cpu" else (None,):
        main = comp.compile(source, target, pipeline=pipeline)["main"]
        assert tuple(map(float, main(np.float32(5), np.float32(2)))) == (3, 5)


def test_params_bind_arguments_by_name(target):
    source = """func.func @main(%w: tensor<?xf32> {jax.arg_info = "params['w']"}, %x: tensor<?xf32>) -> tensor<?xf32> {
      %0 = stablehlo.subtract %x, %w : tensor<?xf32>
      return %0 : tensor<?xf32>
    }"""
    w, x = floats(3), floats(4)[:3]
    assert_close(comp.compile(source, target, params={"params.w": w})["main"](x), x - w)
    with pytest.raises(comp.Error, match=r"is float64\[3\], but must be tensor<\?xf32>"):
        comp.compile(source, target, params={"params.w": np.zeros(3)})
    with pytest.raises(comp.Error, match="no argument named 'v'"):
        comp.compile(source, target, params={"v": w})


def test_scan_stacks_slices_and_carries_state(target):
    source = """!row = tensor<2xf32>
    func.func @main(%x: tensor<2x?xf32>, %start: !row) -> (tensor<2x?xf32>, !row) {
      %0:2 = chlo.scan (%x) inits (%start) dimension = 1 attributes {is_reverse = true} {
      ^bb0(%column: !row, %carry: !row):
        %next = stablehlo.subtract %column, %carry : !row
        stablehlo.return %carry, %next : !row, !row
      } : (tensor<2x?xf32>, !row) -> (tensor<2x?xf32>, !row)
      return %0#0, %0#1 : tensor<2x?xf32>, !row
    }"""
    x, start = np.float32([[1, 2, 4], [8, 16, 32]]), np.float32([1, 2])
    expected = np.float32([[-1, 3, 1], [-14, 30, 2]]), np.float32([2, 22])
    for shapes in (None, [x.shape, None]):
        assert_close(comp.compile(source, target, shapes=shapes)["main"](x, start), expected)


def test_a_quantized_sum_rescales_its_operands(target):
    source = """!fine = !quant.uniform<i8:f32, 0.5:3>
    !coarse = !quant.uniform<i16:f32, 2.0:-1>
    func.func @main(%x: tensor<3xf32>, %start: tensor<f32>) -> tensor<f32> {
      %0 = stablehlo.uniform_quantize %x : (tensor<3xf32>) -> tensor<3x!fine>
      %1 = stablehlo.uniform_quantize %start : (tensor<f32>) -> tensor<!fine>
      %2 = "stablehlo.reduce"(%0, %1) ({ ^bb0(%a: tensor<!coarse>, %b: tensor<!coarse>):
        %c = stablehlo.add %a, %b : tensor<!coarse>
        stablehlo.return %c : tensor<!coarse>
      }) {dimensions = array<i64: 0>} : (tensor<3x!fine>, tensor<!fine>) -> tensor<!coarse>
      %3 = stablehlo.uniform_dequantize %2 : (tensor<!coarse>) -> tensor<f32>
      return %3 : tensor<f32>
    }"""
    assert comp.compile(source, target)["main"](np.float32([60, 50, 40]), np.float32(0)) == 150
