"""What this package contributes to the plugin. `pipelines.yaml`, beside this file, orders the passes."""

from comp.hooks import PassSpec

PASSES = [
    PassSpec(
        "stablehlo-to-matrix",
        "Lower small factorisations and solves, JAX's calls of LAPACK among them, to the matrix dialect.",
        run="comp_stablehlo.to_linalg.matrices:run",
        needs=("func.call", "stablehlo.cholesky", "stablehlo.triangular_solve"),
    ),
    PassSpec(
        "stablehlo-winograd",
        "Compute 3×3 convolutions with constant weights by Winograd's algorithm, where that is faster.",
        run="comp_stablehlo.to_linalg.winograd:run",
        needs=("stablehlo.convolution",),
    ),
    PassSpec(
        "stablehlo-to-linalg-ext",
        "Lower sort, scatter, cumulative reductions, FFT and top-k to linalg_ext.",
        run="comp_stablehlo.to_linalg.passes:to_linalg_ext",
        removes=("stablehlo.sort", "stablehlo.scatter", "stablehlo.fft", "chlo.top_k"),
        per_function=True,
    ),
    PassSpec(
        "stablehlo-share-formulas",
        "Expand each long special function once, as a linalg.formula.",
        run="comp_stablehlo.to_linalg.formulas:run",
        needs=("chlo",),
    ),
    PassSpec(
        "stablehlo-to-linalg",
        "Lower StableHLO to linalg and arith, on signless integers and with complex numbers as two tensors.",
        run="comp_stablehlo.to_linalg.passes:to_linalg",
    ),
    PassSpec(
        "stablehlo-verify-lowered",
        "List every input op that is left.",
        run="comp_stablehlo.to_linalg.passes:verify_lowered",
        removes=("stablehlo", "chlo", "vhlo"),
    ),
]
