import sys

from .functions import FUNCTIONS, TYPES, worst_error

target, count = (sys.argv[1:] or ["cpu"])[0], int((sys.argv[2:] or [3000])[0])
print(f"| Op | {' | '.join(f'`{name}`' for name in TYPES)} |\n|---|{'---|' * len(TYPES)}")
for function in FUNCTIONS:
    errors = [
        f"{worst_error(function, name, target, count // 10 if 'complex' in name else count)[0]:.1f}"
        if name in function.types()
        else ""
        for name in TYPES
    ]
    print(f"| `{function.op}` | {' | '.join(errors)} |", flush=True)
