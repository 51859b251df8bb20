"""Collectives as MPI's own. Data that is only moved travels as bytes, so any element type will do."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from comp_hal.collectives.channel import Group, Reduction
from comp_hal_mpi.meetings import Meetings
from comp_vm.memory import empty

# By the kind of reduction: MPI's name for it, and the kinds of NumPy type for which it means what StableHLO's does.
_OPERATIONS = {
    "sum": ("SUM", "iufc"),
    "product": ("PROD", "iufc"),
    "max": ("MAX", "iu"),
    "min": ("MIN", "iu"),
    "and": ("BAND", "iub"),
    "or": ("BOR", "iub"),
    "xor": ("BXOR", "iub"),
}
# Of one MPI call, over all its ranks' parts. Open MPI counts in 32 bits, so more travels in pieces.
_MOST_BYTES = 1 << 28


class MpiChannel:
    def __init__(self, mpi: Any, comm: Any, meetings: Meetings) -> None:
        self._mpi, self._comm, self._meetings = mpi, comm, meetings
        self._groups = {tuple(range(comm.size)): comm}
        self.rank: int = comm.rank

    def _meet(self, group: Group, what: str, array: np.ndarray) -> None:
        self._meetings.meet(group, f"{what} of {array.dtype.name}{list(array.shape)}")

    def _within(self, group: Group, what: str, array: np.ndarray) -> Any:
        """The group's communicator, once all its members have reached this collective."""
        self._meet(group, what, array)
        if group not in self._groups:
            self._groups[group] = self._comm.Create_group(self._comm.group.Incl(group))
        return self._groups[group]

    def all_gather(self, group: Group, array: np.ndarray) -> np.ndarray:
        rows = empty((len(group), *array.shape), array.dtype)
        comm = self._within(group, "an all_gather", array)
        _in_pieces(comm.Allgather, _bytes(array), _bytes(rows, len(group)), len(group))
        return rows

    def all_to_all(self, group: Group, parts: np.ndarray) -> np.ndarray:
        rows = empty(parts.shape, parts.dtype)
        comm = self._within(group, "an all_to_all", parts)
        _in_pieces(comm.Alltoall, _bytes(parts, len(group)), _bytes(rows, len(group)), len(group))
        return rows

    def broadcast(self, group: Group, array: np.ndarray, root: int) -> np.ndarray:
        shared = array if group[root] == self.rank else empty(array.shape, array.dtype)
        comm = self._within(group, f"a broadcast from {root}", array)
        _in_pieces(lambda _, piece: comm.Bcast(piece, root), _bytes(array), _bytes(shared))
        return shared

    def permute(self, pairs: Sequence[Group], array: np.ndarray) -> np.ndarray | None:
        members = tuple(sorted({rank for pair in pairs for rank in pair}))
        if self.rank not in members:
            return None
        self._meet(members, f"a collective_permute ({hash(tuple(pairs)) % 2**32:08x})", array)
        nobody = self._mpi.PROC_NULL
        target = next((target for source, target in pairs if source == self.rank), nobody)
        source = next((source for source, target in pairs if target == self.rank), nobody)
        received = empty(array.shape, array.dtype)
        _in_pieces(
            lambda out, into: self._comm.Sendrecv(out, target, 0, into, source, 0), _bytes(array), _bytes(received)
        )
        return None if source == nobody else received

    def all_reduce(self, group: Group, array: np.ndarray, reduction: Reduction) -> np.ndarray:
        comm = self._within(group, f"an all_reduce ({reduction.kind or 'custom'})", array)
        result = self._reduce_natively(comm.Allreduce, array, array.shape, reduction)
        return _combine(self.all_gather(group, array), reduction) if result is None else result

    def reduce_scatter(self, group: Group, parts: np.ndarray, reduction: Reduction) -> np.ndarray:
        comm = self._within(group, f"a reduce_scatter ({reduction.kind or 'custom'})", parts)
        result = self._reduce_natively(comm.Reduce_scatter_block, parts, parts.shape[1:], reduction)
        return _combine(self.all_to_all(group, parts), reduction) if result is None else result

    def reduce(self, group: Group, array: np.ndarray, reduction: Reduction, root: int) -> np.ndarray | None:
        comm = self._within(group, f"a reduce ({reduction.kind or 'custom'}) to {root}", array)
        is_root = group[root] == self.rank
        result = self._reduce_natively(functools.partial(comm.Reduce, root=root), array, array.shape, reduction)
        if result is not None:
            return result if is_root else None
        rows = empty((len(group) * is_root, *array.shape), array.dtype)
        gathered = _bytes(rows).reshape(len(rows), array.nbytes)
        _in_pieces(functools.partial(comm.Gather, root=root), _bytes(array), gathered, len(group))
        return _combine(rows, reduction) if is_root else None

    def _reduce_natively(
        self, collective: Callable[..., None], array: np.ndarray, shape: tuple[int, ...], reduction: Reduction
    ) -> np.ndarray | None:
        """None if MPI lacks the reduction for this type."""
        dtype, kind = array.dtype, reduction.kind
        name, type_kinds = _OPERATIONS.get(kind or "", ("", ""))
        is_ordered_float = kind in ("max", "min") and dtype in (np.float16, np.float32, np.float64)
        if is_ordered_float:
            array = _ordered_keys(array, nan_is_highest=kind == "max")
        elif dtype.kind not in type_kinds or dtype.type.__module__ != "numpy" or dtype == np.float16:
            return None
        sent = array.view(np.uint8) if dtype.kind == "b" else array
        is_narrow = kind in ("sum", "product") and dtype.itemsize < 4
        if is_narrow:  # Open MPI's vector sums of 8 and 16 bits saturate.
            sent = sent.astype(np.uint32)
        result = empty(shape, sent.dtype)
        parts = len(array) if array.ndim > len(shape) else 1
        reduce = functools.partial(collective, op=getattr(self._mpi, name))
        _in_pieces(reduce, sent.reshape(parts, result.size), result.reshape(1, result.size), parts)
        if is_narrow:
            return result.astype(dtype)
        return (_flip_negatives(result) if is_ordered_float else result).view(dtype)


def _bytes(array: np.ndarray, rows: int = 1) -> np.ndarray:
    return array.reshape(-1).view(np.uint8).reshape(rows, array.nbytes // rows)


def _in_pieces(collective: Callable[..., None], sent: np.ndarray, received: np.ndarray, parts: int = 1) -> None:
    """Call a collective on ranges of the columns of two matrices, which have up to `parts` rows on any rank."""
    step = max(_MOST_BYTES // (parts * sent.itemsize), 1)
    for start in range(0, sent.shape[1], step):
        target = received[:, start : start + step]
        dense = target if target.flags.c_contiguous else empty(target.shape, target.dtype)
        collective(np.ascontiguousarray(sent[:, start : start + step]), dense)
        if dense is not target:
            target[...] = dense


def _combine(rows: np.ndarray, reduction: Reduction) -> np.ndarray:
    return functools.reduce(reduction.combine, [rows[i, ...] for i in range(len(rows))])


def _ordered_keys(array: np.ndarray, nan_is_highest: bool) -> np.ndarray:
    """Floats as integers of the same order. MPI's maximum of floats may drop a NaN, or prefer -0 to +0."""
    nan = np.copysign(np.array(np.nan, array.dtype), 1 if nan_is_highest else -1)
    return _flip_negatives(np.where(np.isnan(array), nan, array).view(f"i{array.itemsize}"))


def _flip_negatives(bits: np.ndarray) -> np.ndarray:
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
