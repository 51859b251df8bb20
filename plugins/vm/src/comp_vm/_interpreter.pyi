from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from comp_vm.bytecode.image import Export, Image
from comp_vm.signature import Signature, Slot

class Opcode(IntEnum):
    MOVE = 0

class Cancellation:
    def cancel(self) -> None: ...

UNTYPED_ADAPTER: int

class NativeSite:
    def __init__(
        self,
        name: str,
        function: int,
        signature: Signature,
        attributes: list[tuple[bytes, np.ndarray]],
        state: bytes,
        keep: object,
    ) -> None: ...
    def run(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]: ...

class Module:
    def __init__(self, image: Image, imports: Sequence[Any], modules: Mapping[str, Any]) -> None: ...
    def start_timing(self) -> None: ...
    def stop_timing(self) -> list[tuple[int, int]]: ...
    def call_routine(self, routine: int, *values: Any) -> Any: ...

class Function:
    recipe: Any
    name: str
    module: Module
    signature: Signature
    reflection: Mapping[str, str]
    def __init__(self, module: Module, export: Export) -> None: ...
    @property
    def parameters(self) -> tuple[Slot, ...]: ...
    @property
    def results(self) -> tuple[Slot, ...]: ...
    def __call__(self, *arguments: Any) -> Any: ...
    def call(self, arguments: tuple[Any, ...], cancellation: Cancellation | None) -> Any: ...

def cost_of_timing() -> float: ...
def empty(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray: ...
def memory_in_use() -> tuple[int, int, int]: ...
def reset_peak() -> None: ...
