"""How far an approximate result is from the exact one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True)
class Loss:
    HEADINGS: ClassVar = "relative error", "largest error", "same argmax"

    relative: float  # of the whole, in the Euclidean norm
    largest: float
    same_argmax: float | None  # the share of rows, along the last dimension

    @staticmethod
    def between(found: Any, exact: Any) -> Loss:
        kind = np.complex128 if np.iscomplexobj(exact) else np.float64
        found, exact = np.asarray(found, kind), np.asarray(exact, kind)
        if found.shape != exact.shape:
            return Loss(np.inf, np.inf, None)
        with np.errstate(all="ignore"):
            errors = np.where((found == exact) | (np.isnan(found) & np.isnan(exact)), 0, abs(found - exact))
            relative = np.linalg.norm(errors) / np.linalg.norm(exact[np.isfinite(exact)]) if errors.any() else 0
        has_rows = exact.ndim and exact.size and exact.shape[-1] > 1 and kind is np.float64
        same = float(np.mean(found.argmax(-1) == exact.argmax(-1))) if has_rows else None
        return Loss(float(relative), float(errors.max(initial=0)), same)

    def cells(self) -> tuple[str, ...]:
        return (
            f"{self.relative:.2e}",
            f"{self.largest:.2e}",
            "" if self.same_argmax is None else f"{self.same_argmax:.1%}",
        )
