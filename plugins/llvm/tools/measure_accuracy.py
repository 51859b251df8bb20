"""Print the largest error of each function, in ULP, for each vector width that this machine can run. Needs SciPy.

    python plugins/llvm/tools/measure_accuracy.py [STRIDE] [FUNCTION...]

f32 functions of one argument are tried on every STRIDE-th bit pattern; 1 tries them all. The others get as many
random arguments, up to ten million. References are computed in f64 for f32, and in long double for f64.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from comp.ir import DTYPES, f32, f64
from comp_llvm.testing import elementwise, runnable_machines, single_op, ulp_errors
from comp_std.math import math

INLINE_F64 = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
BINARY = {"powf": np.power, "atan2": np.arctan2}
INLINE_F32 = {
    **INLINE_F64,
    **{name: getattr(np, name) for name in ("exp2", "log2", "log10", "sin", "cos", "tan", "cbrt")},
    "atan": np.arctan,
    "erf": special.erf,
    "erfc": special.erfc,
    **BINARY,
}
BATCH = 1 << 18


def batches(dtype: np.dtype[Any], arity: int, stride: int) -> Iterator[list[Any]]:
    if dtype == np.float32 and arity == 1:
        for start in range(0, 1 << 32, BATCH * stride):
            yield [np.arange(start, min(start + BATCH * stride, 1 << 32), stride).astype(np.uint32).view(dtype)]
        return
    rng = np.random.default_rng(0)
    for _ in range(min((1 << 32) // stride, 10**7) // BATCH // 2):
        yield [rng.integers(0, 256, BATCH * dtype.itemsize, np.uint8).view(dtype) for _ in range(arity)]
        yield [(rng.standard_normal(BATCH) * 2 ** rng.uniform(-8, 8, BATCH)).astype(dtype) for _ in range(arity)]


def main(stride: int, names: list[str]) -> None:
    machines = runnable_machines()
    print(f"| Function | {' | '.join(machine.cpu for machine in machines)} |\n|---|{'--:|' * len(machines)}")
    for type, precise, table in ((f32, np.float64, INLINE_F32), (f64, np.longdouble, INLINE_F64)):
        for name in filter(table.__contains__, names or table):
            arity = 1 + (name in BINARY)
            runs = [elementwise(single_op(math.ops[name]), [type] * arity, type, 16, m) for m in machines]
            worst = np.zeros(len(runs))
            for arguments in batches(DTYPES[type], arity, stride):
                exact = table[name](*[argument.astype(precise) for argument in arguments])
                worst = np.maximum(worst, [ulp_errors(run(*arguments), exact).max() for run in runs])
            print(f"| `{name}` {type} | {' | '.join(f'{error:.2f}' for error in worst)} |", flush=True)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(int(sys.argv[1]) if sys.argv[1:] else 101, sys.argv[2:])
