"""The pass `quantize-weights`, which is part of every compile, and so imports nothing until it has work."""

from comp import Context, Error
from comp.ir import Op


def run(module: Op, context: Context) -> None:
    settings = context.settings
    if settings.quantize:
        from comp_quantize.rewrite import quantize

        quantize(module, settings.quantize, settings.keep_wide)
    elif settings.keep_wide:
        raise Error("keep_wide has no effect without quantize")
