"""What this package contributes to the plugin."""

from comp.hooks import CommandSpec, CustomCallSpec, DialectSpec, PassSpec

DIALECTS = [DialectSpec("check", "comp_stablehlo.check.ops:check")]
PASSES = [
    PassSpec(
        "check-to-custom-calls",
        "Turn check ops into custom calls, which every target runs.",
        run="comp_stablehlo.check.lower:to_custom_calls",
        removes=("check",),
    ),
    PassSpec(
        "check-shield-constants",
        "Hide constants from folds, so that the target computes what is checked.",
        run="comp_stablehlo.check.lower:shield_constants",
    ),
]
CUSTOM_CALLS = [
    CustomCallSpec(f"check.{name}", f"comp_stablehlo.check.compare:{name}")
    for name in ("expect_eq", "expect_almost_eq", "expect_close", "eq")
]
COMMANDS = [CommandSpec("check", "Run the checks in a file.", "comp_stablehlo.check.command:check")]
