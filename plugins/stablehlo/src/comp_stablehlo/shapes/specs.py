"""What this package contributes to the plugin."""

from comp.hooks import PassSpec

PASSES = [
    PassSpec(
        "stablehlo-shapes-to-scalars",
        "Compute and check every dynamic extent on the host, and make types as static as can be proved.",
        run="comp_stablehlo.shapes.to_scalars:run",
        removes=("stablehlo.get_dimension_size", "hlo_ext"),
    ),
]
