"""The VM's module `vmla`, whose functions are the kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from comp.errors import Error
from comp_vmla.kernels import KERNELS
from comp_vmla.kernels.table import Kernel


class Module:
    def resolve(self, name: str, config: Mapping[str, Any] | None) -> Kernel:
        if name not in KERNELS:
            raise Error(f"the program needs the kernel vmla.{name}, which this version lacks")
        kernel, attributes = KERNELS[name], dict(config or {})

        @np.errstate(all="ignore")
        def run(*operands: Any) -> Any:
            try:
                results = kernel(*operands, **attributes)
            except (MemoryError, ValueError) as error:  # NumPy's words for an array that is too large, or ill-shaped
                raise Error(f"vmla.{name} failed: {error}") from error
            if type(results) is list:
                return _buffer(results[0]) if len(results) == 1 else tuple(map(_buffer, results))
            return _buffer(results)

        return run


def _buffer(result: Any) -> Any:
    """NumPy likes to turn an array of rank 0 into a scalar."""
    return np.asarray(result) if isinstance(result, np.generic) else result
