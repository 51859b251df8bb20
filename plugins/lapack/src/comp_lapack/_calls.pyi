from collections.abc import Sequence

RUN_LAPACK: int
MULTIPLY_SPARSE: int
DO_NOTHING: int

def address_of(capsule: object) -> int: ...
def control_threads(get: int, set: int) -> None: ...
def routine_number(name: bytes) -> int: ...
def site_state(
    routine: int,
    precision: int,
    functions: Sequence[int],
    options: Sequence[int],
    forms: Sequence[tuple[Sequence[int], bool, int]],
) -> bytes: ...
