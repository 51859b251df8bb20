"""Dialect conversion: patterns that lower ops while their types change. A type may become any number of *parts*.

Patterns are those of `comp.rewrite`, and nothing is rolled back. A pattern reads the old types from its op, gets the
new values from its second argument, and returns the parts of the op's results:

    @patterns.pattern
    def lower_negate(op: Negate, b: ConversionBuilder) -> Value:
        return b.emit(BufferNegate, b.converted(op.operand), size=op.operand.type.size, type=BUFFER)

`convert` rewrites in place, until the IR is legal, so it can change some ops and leave the rest. Where the two type
systems meet it puts a cast, and at the end it removes those that cancel. Ops that only pass values along (functions,
calls, returns, branches, loops) take the pattern `retype`:

    patterns.on(Func, Call, Return)(retype)
    target = ConversionTarget("the VMLA dialect", illegal=["stablehlo"], legal_if={"func": types.is_legal_op})

A `Translation` writes a converted copy instead. It needs no casts, and its patterns can look at all of the old program.
"""

from comp.conversion.casts import cancel_casts
from comp.conversion.in_place import ConversionBuilder, convert, retype
from comp.conversion.target import ConversionTarget, OpKind, refusal
from comp.conversion.translation import Translation
from comp.conversion.types import TypeConverter

__all__ = [
    "ConversionBuilder",
    "ConversionTarget",
    "OpKind",
    "Translation",
    "TypeConverter",
    "cancel_casts",
    "convert",
    "refusal",
    "retype",
]
