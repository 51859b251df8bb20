from comp.ir import Value, VectorType, i32
from comp_affine import vector
from comp_codegen.kernel import Function
from comp_std import arith, math


def step(f: Function, total: Value, row: Value, column: Value) -> Value:
    """Each lane holds two bf16 numbers. A bf16 is the upper half of the f32 with its value."""
    bits = VectorType(total.type.shape, i32)

    def widened(pairs: Value) -> list[Value]:
        both = f.pure(vector.Bitcast, pairs, type=bits)
        halves = f.pure(arith.ShLI, both, f.constant(16, bits)), f.pure(arith.AndI, both, f.constant(-1 << 16, bits))
        return [f.pure(vector.Bitcast, half, type=total.type) for half in halves]

    for factors in zip(widened(row), widened(column), strict=True):
        total = f.pure(math.Fma, *factors, total)
    return total
