"""What this package contributes to the plugin."""

from comp.hooks import PassSpec

PASSES = [
    PassSpec(
        "chlo-to-stablehlo",
        "Expand CHLO's special functions, and top_k as a sort.",
        run="comp_stablehlo.expand.passes:expand_chlo",
        per_function=True,
    ),
    PassSpec(
        "stablehlo-expand-complex",
        "Compute complex functions from real ones; sums and data movement stay complex.",
        run="comp_stablehlo.expand.passes:expand_complex",
        per_function=True,
    ),
    PassSpec(
        "stablehlo-expand-algorithms",
        "Expand the random generators, cholesky, triangular_solve and ragged_dot into simpler ops and loops.",
        run="comp_stablehlo.expand.passes:expand_algorithms",
        per_function=True,
    ),
]
