"""A sample use of each op, for any element type T. What the last op gives is the result.

`<4x4>` is short for `tensor<4x4xT>`, and `<>` for `tensor<T>`. Elementwise ops follow one pattern and need no entry.
"""

ARGUMENTS = {
    "x": "<4x4>",
    "y": "<4x4>",
    "positive_definite": "<4x4>",
    "v": "<4>",
    "s": "<>",
    "dynamic": "<?x4>",
    "image": "<1x4x2>",
    "filter": "<2x2x2>",
    "i": "tensor<i32>",
    "rows": "tensor<3x1xi32>",
    "p": "tensor<i1>",
    "mask": "tensor<4x4xi1>",
    "state": "tensor<2xui64>",
}
HELPERS = "func.func private @same(%a: <4x4>) -> <4x4> { return %a : <4x4> }"

ADD = "{ ^bb0(%a: <>, %b: <>): %c = stablehlo.add %a, %b : <>\n stablehlo.return %c : <> }"
LESS = (
    "{ ^bb0(%a: <>, %b: <>): %c = stablehlo.compare LT, %a, %b : (<>, <>) -> tensor<i1>\n"
    "stablehlo.return %c : tensor<i1> }"
)
EITHER = "{ stablehlo.return %x : <4x4> }, { stablehlo.return %y : <4x4> }"
ZERO = "%false = stablehlo.constant dense<false> : tensor<i1>\n%zero = stablehlo.convert %false : (tensor<i1>) -> <>\n"
TOKEN = "%token = stablehlo.create_token : !stablehlo.token\n"
PAIR = "%pair = stablehlo.tuple %x, %v : tuple<<4x4>, <4>>\n"
FIRST = "%r = stablehlo.get_tuple_element %pair[0] : (tuple<<4x4>, <4>>) -> <4x4>"
QUANTIZED = "tensor<4x4x!quant.uniform<i8:T, 0.5:1>>"
REQUANTIZE = (
    f"%q = stablehlo.uniform_quantize %x : (<4x4>) -> {QUANTIZED}\n"
    f"%r = stablehlo.uniform_dequantize %q : ({QUANTIZED}) -> <4x4>"
)
ASYNC = (
    '%f = "stablehlo.async_start"(%x) ({ ^bb0(%a: <4x4>): %c = "stablehlo.collective_permute"(%a) '
    "{source_target_pairs = dense<[[0, 0]]> : tensor<1x2xi64>} : (<4x4>) -> <4x4>\n stablehlo.return %c : <4x4> }) "
    ': (<4x4>) -> !stablehlo.future<<4x4>>\n%r = "stablehlo.async_done"(%f) : (!stablehlo.future<<4x4>>) -> <4x4>'
)
ROWS = (
    "dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], "
    "start_index_map = [0], index_vector_dim = 1>"
)
CONV = (
    "dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, "
    "feature_group_count = 1, batch_group_count = 1"
)
NORM = "epsilon = 0.5 : f32, feature_index = 1"
ALONE = "replica_groups = dense<[[0]]> : tensor<1x1xi64>"
CHANNEL = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>"


def vector(name, *values):
    return f"%{name} = stablehlo.constant dense<{list(values)}> : tensor<{len(values)}xi32>\n"


def use(operands, results="<4x4>", attributes="", regions="", before="", **types):
    """The op OP in generic form. `types` has those of the operands that `before` defines."""
    names, known = operands.split(), ARGUMENTS | {"zero": "<>", "token": "!stablehlo.token"} | types
    count = results.count("<") + results.count("!") - results.count("complex<")
    inputs = ", ".join(known.get(name, "tensor<2xi32>") for name in names)
    return (
        f'{before}%r:{count} = "OP"({", ".join(f"%{name}" for name in names)}) {f"({regions})" if regions else ""} '
        f"{{{attributes}}} : ({inputs}) -> ({results})"
    )


STABLEHLO = {
    "after_all": use("token", "!stablehlo.token", before=TOKEN),
    "all_gather": use("x", attributes=f"all_gather_dim = 0, {ALONE}"),
    "all_reduce": use("x", attributes=ALONE, regions=ADD),
    "all_to_all": use("x", attributes=f"split_dimension = 0, concat_dimension = 1, split_count = 1, {ALONE}"),
    "async_done": ASYNC,
    "async_start": ASYNC,
    "batch_norm_grad": use("x v v v y", "<4x4>, <4>, <4>", NORM),
    "batch_norm_inference": use("x v v v v", attributes=NORM),
    "batch_norm_training": use("x v v", "<4x4>, <4>, <4>", NORM),
    "bitcast_convert": use("x"),
    "broadcast": use("v", "<3x4>", "broadcast_sizes = array<i64: 3>"),
    "broadcast_in_dim": use("v", "<4x3>", "broadcast_dimensions = array<i64: 0>"),
    "case": use("i", regions=EITHER),
    "cholesky": use("positive_definite", attributes="lower = true"),
    "clamp": use("s x y"),
    "collective_broadcast": use("x", attributes=ALONE),
    "collective_permute": use("x", attributes="source_target_pairs = dense<[[0, 0]]> : tensor<1x2xi64>"),
    "collective_reduce": use("x", attributes=ALONE, regions=ADD),
    "compare": use("x y", "tensor<4x4xi1>", "comparison_direction = #stablehlo<comparison_direction LT>"),
    "complex": use("x y", "tensor<4x4xcomplex<T>>"),
    "composite": use("x", attributes='name = "sample.same", decomposition = @same'),
    "concatenate": use("x y", "<4x8>", "dimension = 1"),
    "constant": "%r = stablehlo.constant dense<ONE> : <4>",
    "convert": use("x", "tensor<4x4xf64>"),
    "convolution": use("image filter", "<1x3x2>", CONV),
    "create_token": TOKEN,
    "cross-replica-sum": use("x", attributes=ALONE),
    "custom_call": use("x x", "tensor<i1>", 'call_target_name = "check.eq"'),
    "dot": use("x v", "<4>"),
    "dot_general": "%r = stablehlo.dot_general %x, %y, contracting_dims = [1] x [1] : (<4x4>, <4x4>) -> <4x4>",
    "dynamic_broadcast_in_dim": use("v n", "<?x?>", "broadcast_dimensions = array<i64: 0>", before=vector("n", 4, 3)),
    "dynamic_conv": use(
        "image filter n",
        "<1x5x2>",
        CONV,
        before="%n = stablehlo.constant dense<1> : tensor<1x2xi32>\n",
        n="tensor<1x2xi32>",
    ),
    "dynamic_gather": use("x rows n", "<3x?>", ROWS, before=vector("n", 1, 3)),
    "dynamic_iota": use("n", "<?x?>", "iota_dimension = 1", before=vector("n", 3, 2)),
    "dynamic_pad": use("dynamic s n n n", "<?x?>", before=vector("n", 1, 2)),
    "dynamic_reshape": use("dynamic n", "<?x?>", before=vector("n", 6, 2)),
    "dynamic_slice": use("x i i", "<2x3>", "slice_sizes = array<i64: 2, 3>"),
    "dynamic_update_slice": use("x dynamic i i"),
    "einsum": use("x y", attributes='einsum_config = "ab,cb->ca"'),
    "fft": use("x", attributes="fft_type = #stablehlo<fft_type FFT>, fft_length = array<i64: 4, 4>"),
    "fma": use("x y x"),
    "gather": use("x rows", "<3x2>", f"{ROWS}, slice_sizes = array<i64: 1, 2>"),
    "get_dimension_size": use("dynamic", "tensor<i32>", "dimension = 0"),
    "get_tuple_element": PAIR + FIRST,
    "if": use("p", regions=EITHER),
    "infeed": use("token", "<4>, !stablehlo.token", before=TOKEN),
    "iota": use("", "<3x2>", "iota_dimension = 1"),
    "map": use("x y", attributes="dimensions = array<i64: 0, 1>", regions=ADD),
    "optimization_barrier": use("x"),
    "outfeed": use("x token", "!stablehlo.token", before=TOKEN),
    "pad": "%r = stablehlo.pad %v, %s, low = [-1], high = [2], interior = [1] : (<4>, <>) -> <8>",
    "partition_id": use("", "tensor<ui32>"),
    "real_dynamic_slice": use("x from to from", "<?x?>", before=vector("from", 1, 2) + vector("to", 4, 4)),
    "recv": use("token", "<4>, !stablehlo.token", CHANNEL, before=TOKEN),
    "reduce": use("x zero", "<4>", "dimensions = array<i64: 1>", ADD, ZERO),
    "reduce_precision": use("x", attributes="exponent_bits = 3 : i32, mantissa_bits = 1 : i32"),
    "reduce_scatter": use("x", attributes=f"scatter_dimension = 0, {ALONE}", regions=ADD),
    "reduce_window": use("x zero", "<3x4>", "window_dimensions = array<i64: 2, 1>", ADD, ZERO),
    "replica_id": use("", "tensor<ui32>"),
    "reshape": use("x", "<2x8>"),
    "return": use("p", regions=EITHER).replace("OP", "stablehlo.if"),
    "reverse": use("x", attributes="dimensions = array<i64: 1>"),
    "rng": use(
        "zero one n",
        "<4x4>",
        "rng_distribution = #stablehlo<rng_distribution UNIFORM>",
        before=ZERO + vector("n", 4, 4) + "%one = stablehlo.constant dense<ONE> : <>\n",
        one="<>",
    ),
    "rng_bit_generator": use("state", "tensor<2xui64>, <4x4>", "rng_algorithm = #stablehlo<rng_algorithm PHILOX>"),
    "scatter": use(
        "x rows dynamic",
        attributes="scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], "
        "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>",
        regions=ADD,
    ),
    "select": use("mask x y"),
    "select_and_scatter": use(
        "x part zero",
        attributes="window_dimensions = array<i64: 2, 1>",
        regions=f"{LESS}, {ADD}",
        before=ZERO + "%part = stablehlo.slice %y [0:3, 0:4] : (<4x4>) -> <3x4>\n",
        part="<3x4>",
    ),
    "send": use("x token", "!stablehlo.token", CHANNEL, before=TOKEN),
    "set_dimension_size": use("x i", "tensor<?x4xT, #stablehlo.bounds<4, ?>>", "dimension = 0").replace("%r:2", "%r"),
    "slice": "%r = stablehlo.slice %x [1:4:2, 0:3] : (<4x4>) -> <2x3>",
    "sort": use("x", attributes="dimension = 0, is_stable = true", regions=LESS),
    "torch_index_select": use("x rows", "<3x1x4>", "dim = 0, batch_dims = 0"),
    "transpose": use("x", attributes="permutation = array<i64: 1, 0>"),
    "triangular_solve": use(
        "positive_definite y",
        attributes="left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>",
    ),
    "tuple": PAIR + FIRST,
    "unary_einsum": use("x", attributes='einsum_config = "ab->ba"'),
    "uniform_dequantize": REQUANTIZE,
    "uniform_quantize": REQUANTIZE,
    "while": use(
        "p x",
        "tensor<i1>, <4x4>",
        regions="{ ^bb0(%go: tensor<i1>, %a: <4x4>): stablehlo.return %go : tensor<i1> }, "
        "{ ^bb0(%go: tensor<i1>, %a: <4x4>): %stop = stablehlo.not %go : tensor<i1>\n"
        "%b = stablehlo.reverse %a, dims = [0] : <4x4>\n stablehlo.return %stop, %b : tensor<i1>, <4x4> }",
    ),
}
CHLO = {
    "broadcast_compare": use("x v", "tensor<4x4xi1>", "comparison_direction = #chlo<comparison_direction NE>"),
    "broadcast_complex": use("x v", "tensor<4x4xcomplex<T>>"),
    "broadcast_select": use("mask v s"),
    "constant": "%r = chlo.constant dense<ONE> : <4>",
    "constant_like": use("x", attributes="value = ONE : T"),
    "ragged_dot": use(
        "part filter n",
        "<4x2>",
        "ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], "
        "rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>",
        before=vector("n", 1, 3) + "%part = stablehlo.reshape %image : (<1x4x2>) -> <4x2>\n",
        part="<4x2>",
    ),
    "scan": "%r:2 = chlo.scan (%v) inits (%s) dimension = 0 { ^bb0(%a: <>, %b: <>): "
    "%c = stablehlo.maximum %a, %b : <>\nstablehlo.return %c, %c : <>, <> } : (<4>, <>) -> (<4>, <>)",
    "top_k": use("x", "<4x2>, tensor<4x2xi32>", "k = 2"),
}
SAMPLES = {f"stablehlo.{name}": text for name, text in STABLEHLO.items()} | {
    f"chlo.{name}": text for name, text in CHLO.items()
}
