"""What the quantize plugin contributes."""

from pathlib import Path

from comp.hooks import CompileOptionSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("stablehlo",)

KINDS = "f16", "bf16", "int8", "int4"


@hookimpl
def comp_compile_options() -> list[CompileOptionSpec]:
    return [
        CompileOptionSpec("quantize", str, None, "Store constant weights in this type.", choices=KINDS, lossy=True),
        CompileOptionSpec(
            "keep_wide",
            str,
            (),
            "Leave out of --quantize the weights whose names match, or store them as KIND.",
            check="comp_quantize.exceptions:checked",
            parse=tuple,
            metavar="PATTERN[=KIND]",
            lossy=True,
        ),
    ]


@hookimpl
def comp_passes() -> list[PassSpec]:
    summary = (
        "Replace the constant operands of contractions and gathers by narrow numbers, as the option quantize says."
    )
    return [PassSpec("quantize-weights", summary, "comp_quantize.passes:run")]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
