import numpy as np

from comp.program import CustomCall


def median(call: CustomCall, values: np.ndarray) -> np.ndarray:
    return np.median(values, axis=call.config["axis"])
