"""What this package contributes to the plugin."""

from comp.hooks import CompileOptionSpec, CustomCallSpec, DialectSpec, Option, PassSpec, PatternSpec

DIALECTS = [DialectSpec("hlo_ext", "comp_stablehlo.prepare.windows:hlo_ext")]
CUSTOM_CALLS = [CustomCallSpec("comp.absent_call", "comp_stablehlo.prepare.platforms:refuse")]
PATTERNS = [PatternSpec("canonicalize", "comp_stablehlo.prepare.canonical:canonical")]
PASSES = [
    PassSpec(
        "stablehlo-expand-extensions",
        "Expand scaled and sparse dots, comparisons in weak order, and fma of narrow floats.",
        run="comp_stablehlo.prepare.extensions:run",
    ),
    PassSpec(
        "stablehlo-export-functions",
        "Apply shapes, params and donation, and record the signature of each public function.",
        run="comp_stablehlo.prepare.exports:run",
    ),
    PassSpec(
        "stablehlo-legalize-custom-calls",
        "Turn the custom calls and composites that stand for known ops into those ops.",
        run="comp_stablehlo.prepare.known_calls:run",
        needs=("stablehlo.custom_call", "stablehlo.composite"),
    ),
    PassSpec(
        "stablehlo-control-flow-to-scf",
        "Turn while, if and case into scf.",
        run="comp_stablehlo.prepare.control_flow:run",
        removes=("stablehlo.while", "stablehlo.if", "stablehlo.case"),
        needs=("stablehlo.while", "stablehlo.if", "stablehlo.case"),
    ),
    PassSpec(
        "stablehlo-flatten-tuples",
        "Pass the leaves of tuples through scf, calls and returns.",
        run="comp_stablehlo.prepare.tuples:run",
        options=(Option("branches", False, "No effect: the arguments of cf branches are always flattened."),),
    ),
    PassSpec(
        "stablehlo-to-storage-types",
        "Compute on quantized tensors through their integers, and turn tokens into empty tensors.",
        run="comp_stablehlo.prepare.storage_types:run",
        removes=("stablehlo.uniform_quantize", "stablehlo.uniform_dequantize", "stablehlo.after_all"),
    ),
    PassSpec(
        "stablehlo-preprocess",
        "Expand composites, batch norm, map, einsum and other ops that the rest can express.",
        run="comp_stablehlo.prepare.preprocess:run",
        removes=("stablehlo.composite", "stablehlo.dot", "stablehlo.einsum", "stablehlo.map"),
    ),
    PassSpec(
        "stablehlo-steering-to-host",
        "Compute loop counters, conditions and slice starts as host scalars.",
        run="comp_stablehlo.prepare.steering:run",
        needs=("tensor.extract", "stablehlo.dynamic_slice", "stablehlo.dynamic_update_slice"),
    ),
    PassSpec(
        "stablehlo-outline-custom-calls",
        "Turn the remaining custom calls into calls of functions that the runtime provides.",
        run="comp_stablehlo.prepare.outline_calls:run",
        removes=("stablehlo.custom_call",),
        needs=("stablehlo.custom_call",),
    ),
]

COMPILE_OPTIONS = [
    CompileOptionSpec(
        "shapes",
        str,
        None,
        "The next argument's shape; _ leaves it as it is.",
        check="comp_stablehlo.prepare.options:check_shapes",
        parse="comp_stablehlo.prepare.options:parse_shapes",
        flag="--shape",
        metavar="2x3",
    ),
    CompileOptionSpec(
        "donate",
        bool,
        False,
        "Let calls overwrite the arguments marked for it.",
        check="comp_stablehlo.prepare.options:check_donate",
    ),
]
