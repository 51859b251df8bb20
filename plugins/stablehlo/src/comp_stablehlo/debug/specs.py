"""What this package contributes to the plugin."""

from comp.hooks import CustomCallSpec, PassSpec

PASSES = [
    PassSpec(
        "stablehlo-check-nan",
        "Make the program stop at the first op that gives a NaN, and name its line.",
        run="comp_stablehlo.debug.nan:run",
        per_function=True,
    )
]
CUSTOM_CALLS = [CustomCallSpec("debug.refuse_nan", "comp_stablehlo.debug.watch:refuse_nan")]
