"""What this package contributes to the plugin."""

from comp.hooks import CustomCallSpec, Option, PassSpec

_KEEP = (Option("keep", (), "Ops to leave as they are, for a target that has its own kernels for them."),)

CUSTOM_CALLS = [CustomCallSpec("rng.next_key", "comp_stablehlo.expand.seeds:next_key")]
PASSES = [
    PassSpec(
        "chlo-to-stablehlo",
        "Expand CHLO's special functions, and top_k as a sort.",
        run="comp_stablehlo.expand.passes:expand_chlo",
        options=_KEEP,
        per_function=True,
    ),
    PassSpec(
        "stablehlo-expand-complex",
        "Compute complex functions from real ones; sums and data movement stay complex.",
        run="comp_stablehlo.expand.passes:expand_complex",
        options=_KEEP,
        per_function=True,
    ),
    PassSpec(
        "stablehlo-expand-algorithms",
        "Expand random generators, cholesky, triangular_solve, ragged_dot, and ops that ask for a result_accuracy.",
        run="comp_stablehlo.expand.passes:expand_algorithms",
        options=_KEEP,
        per_function=True,
    ),
]
