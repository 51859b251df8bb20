"""AVX-512's instructions on exponents and mantissas, for any number of lanes."""

from __future__ import annotations

from comp_llvm.numerics.numbers import Numbers

CURRENT_ROUNDING = "i32 4"


def available(x: Numbers) -> bool:
    return "avx512f" in x.code.machine.features


def apply(name: str, *operands: Numbers, immediate: int | None = None) -> Numbers:
    """The instruction `name`. Operands are padded or halved to fit a register, so all lengths give the same bits."""
    x = operands[0]
    size, least = x.count * x.width, 128 // x.width
    if size == 0:
        return apply(name, *(operand.splat(least) for operand in operands), immediate=immediate).lane(0)
    if size < 128:
        padded = [operand.shuffle([lane % x.count for lane in range(least)]) for operand in operands]
        return apply(name, *padded, immediate=immediate).shuffle(range(x.count))
    if size > 512:
        low, high = (
            apply(name, *(operand.shuffle(half) for operand in operands), immediate=immediate)
            for half in (range(x.count // 2), range(x.count // 2, x.count))
        )
        return low.shuffle(range(x.count), high)
    estimate = name.endswith("14")  # These are spelt without `mask`, and have no rounding mode.
    arguments = [
        *map(str, operands),
        *([] if immediate is None else [f"i32 {immediate}"]),
        f"{x.type} zeroinitializer",
        f"i{max(x.count, 8)} -1",
        *([CURRENT_ROUNDING] if size == 512 and not estimate else []),
    ]
    callee = f"llvm.x86.avx512.{'' if estimate else 'mask.'}{name}.{'ps' if x.width == 32 else 'pd'}.{size}"
    return x.derive(f"call {x.type} @{callee}({', '.join(arguments)})")
