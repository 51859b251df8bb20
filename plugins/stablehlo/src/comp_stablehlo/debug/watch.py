"""The run-time side of `stablehlo-check-nan`."""

import numpy as np

from comp.errors import Error
from comp.program import CustomCall


def refuse_nan(call: CustomCall, array: np.ndarray) -> None:
    found = np.isnan(array)
    if found.any():
        index = [int(position) for position in np.unravel_index(found.argmax(), found.shape)]
        origin = call.config["origin"]
        notes = [(None, f"it comes from {origin}")] if origin else []
        raise Error(f"{call.config['subject']} a NaN at {index}", notes=notes)
