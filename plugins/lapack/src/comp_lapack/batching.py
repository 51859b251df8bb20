"""Runs a routine on each matrix of a batch, and stacks what it returns."""

from __future__ import annotations

from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import CustomCall
from comp_lapack import routines
from comp_lapack.plugin import ROUTINES

Array = np.ndarray[Any, Any]


def run(call: CustomCall, *operands: Array) -> list[Array]:
    routine = getattr(routines, ROUTINES[call.name])
    rank = max((operand.ndim for operand in operands), default=0)
    if rank < 2:
        raise Error(f"{call.name} needs a matrix, or a batch of them")
    batch = next(operand for operand in operands if operand.ndim == rank).shape[:-2]
    options = routines.Options(call.name, call.config)
    if routine is routines.ormqr and not operands[1].size:  # no reflectors: Q is the identity
        return [operands[2]]
    # A routine may leave a result out, and LAPACK refuses empty matrices: such results are zeros.
    items = np.ndindex(*batch) if operands[0].size else ()
    try:
        answers = [routine(options, *(operand[item] for operand in operands)) for item in items]
    except (TypeError, ValueError, IndexError) as error:
        shapes = ", ".join(f"{operand.dtype}{list(operand.shape)}" for operand in operands)
        raise Error(f"{call.name} cannot take the operands {shapes}: {error}") from None
    if answers and len(answers[0]) != len(call.results):
        raise Error(f"{call.name} has {len(answers[0])} results, but the program expects {len(call.results)}")

    results = []
    for position, spec in enumerate(call.results):
        parts = [answer[position] for answer in answers]
        declared = tuple(extent or 0 for extent in spec.shape[len(batch) :])
        shape = next((np.shape(part) for part in parts if part is not None), declared)
        stacked = np.zeros(batch + shape, spec.dtype)
        for item, part in zip(np.ndindex(*batch), parts, strict=False):
            if part is not None:
                stacked[item] = part
        results.append(stacked)
    return results
