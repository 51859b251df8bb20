"""What this package contributes to the plugin."""

from comp.hooks import DialectSpec, PassSpec

DIALECTS = [DialectSpec("interpreter", "comp_stablehlo.collectives.interpreter:interpreter")]
PASSES = [
    PassSpec(
        "stablehlo-lower-collectives",
        "Drop sharding hints, and turn collectives and per-device code into calls on a HAL channel.",
        run="comp_stablehlo.collectives.lower:run",
        removes=("sdy", "interpreter", "stablehlo.all_reduce", "stablehlo.all_gather", "stablehlo.partition_id"),
    )
]
