"""What this package contributes to the plugin."""

from comp.hooks import PassSpec

PASSES = [
    PassSpec(
        "stablehlo-simplify",
        "Work out small tables of indices, and turn ops that read or write at known places into plain movement.",
        run="comp_stablehlo.simplify.passes:run",
    ),
]
