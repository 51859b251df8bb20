"""Removes the casts that separate conversions left for each other."""

from comp.context import Context
from comp.conversion import cancel_casts
from comp.ir import Op, UnrealizedCast


def run(root: Op, context: Context) -> None:
    cancel_casts([op for op in root.walk() if type(op) is UnrealizedCast])
