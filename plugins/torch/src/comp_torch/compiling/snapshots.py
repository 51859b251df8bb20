"""Tells whether frozen tensors have changed. Each call asks that of every weight, so no loop here is in Python."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter

import numpy as np
import torch

from comp_torch.tensors import bytes_at

_SAMPLED_PLACES = 0.137, 0.519, 0.874  # through a tensor; uneven, so that they share no column or diagonal


class Snapshot:
    """Where tensors lie, how often PyTorch saw them changed, and a few of their elements.

    The elements show what PyTorch does not count: fused optimizers, running statistics, and writes through `.data`.
    """

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self._has_versions = [not x.is_inference() for x in tensors]
        self._facts = self._read(tensors)
        self._addresses = np.array([address for x in tensors for address in _sampled_bytes(x)], np.intp)
        self._samples = bytes_at(self._addresses)

    def holds_for(self, tensors: Sequence[torch.Tensor]) -> bool:
        return self._read(tensors) == self._facts and bytes_at(self._addresses) == self._samples

    def _read(self, tensors: Sequence[torch.Tensor]) -> list[int]:
        versions = map(attrgetter("_version"), compress(tensors, self._has_versions))
        return [*map(torch.Tensor.data_ptr, tensors), *versions]


def _sampled_bytes(x: torch.Tensor) -> list[int]:
    if not (x.numel() and x.data_ptr()):
        return []
    places = [np.unravel_index(int(share * x.numel()), x.shape) for share in _SAMPLED_PLACES]
    offsets = {int(np.dot(place, x.stride())) for place in places}
    return [x.data_ptr() + offset * x.itemsize + byte for offset in sorted(offsets) for byte in range(x.itemsize)]
