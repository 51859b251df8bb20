from collections.abc import Callable, Sequence
from typing import Any

RELEASE: int
RELEASE_NOTHING: int
ROW_MAJOR: list[bytes]
IN_C: dict[str, int]
FFI_FUNCTIONS: dict[str, int]
STATE_DELETERS: dict[int, int]
CALL_HANDLER: int
GUESTS: dict[int, Callable[[], Any]]
GUEST_HANDLER: Any

class Words:
    address: int
    def __init__(self, *items: Any) -> None: ...

class Handle:
    address: int
    @staticmethod
    def at(address: int) -> Any: ...
    def answer(self, **answers: Sequence[Any]) -> None: ...

class Memory(Handle):
    def __init__(self, device: Handle) -> None: ...

class Executable(Handle):
    def __init__(self, run: Any, donated: Sequence[bool], types: Sequence[int], memories: list[Any]) -> None: ...

class HandlerSite:
    state: bytes
    def __init__(
        self, handlers: Sequence[int], arguments: Words, results: Words, attributes: Words, aliases: Words
    ) -> None: ...

def address_in(capsule: Any) -> int: ...
def retain(value: Any) -> int: ...
def entry(name: str, function: Callable[[int], None] | None, asks_a_handle: bool) -> int: ...
def api_capsule(api: Words) -> Any: ...
