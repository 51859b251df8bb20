"""Python's exceptions, as the codes and messages that cross XLA's C interfaces. JAX raises them as its own."""

from __future__ import annotations

import traceback

from comp.errors import Error

CANCELLED, INVALID_ARGUMENT, RESOURCE_EXHAUSTED, UNIMPLEMENTED, INTERNAL = 1, 3, 8, 12, 13


class Deleted(Error):
    def __init__(self) -> None:
        super().__init__("this buffer has been deleted or donated")


def status_of(exception: BaseException) -> tuple[int, bytes]:
    match exception:
        case Error():
            code, text = (
                RESOURCE_EXHAUSTED if "out of memory" in exception.message else INVALID_ARGUMENT,
                str(exception),
            )
        case MemoryError():
            code, text = RESOURCE_EXHAUSTED, "out of memory"
        case NotImplementedError():
            code, text = UNIMPLEMENTED, str(exception)
        case Exception():
            code, text = INTERNAL, "".join(traceback.format_exception(exception))
        case _:
            code, text = CANCELLED, type(exception).__name__
    return code, text.replace("\0", "\\0").encode(errors="replace")
