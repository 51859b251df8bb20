"""`TfIdfVectorizer`, on integers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from comp.ir import f32, i64
from comp_onnx.convert.known import Known
from comp_onnx.convert.table import Ints, choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor


@lowering.op("TfIdfVectorizer")
def tf_idf(
    x: Tensor,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints,
    weights: Sequence[float] = (),
) -> Tensor:
    rows = x.to(i64) if x.rank == 2 else x.to(i64).reshape([1, x.size])
    totals, seen = t.full([rows.shape[0], max(ngram_indexes) + 1], 0, f32), 0
    for n, (start, end) in enumerate(zip(ngram_counts, [*ngram_counts[1:], len(pool_int64s)], strict=True), 1):
        grams = np.array(pool_int64s[start:end], np.int64).reshape(-1, n)
        places, seen = ngram_indexes[seen : seen + len(grams)], seen + len(grams)
        if places and min_gram_length <= n <= max_gram_length:
            for step in range(1, 2 if n == 1 else max_skip_count + 2):
                totals = t.scatter(totals, [None, Known(places, i64)], _occurrences(rows, grams, step), operator.add)
    counts_once, weighs = choice("mode", mode, {"TF": (False, False), "IDF": (True, True), "TFIDF": (False, True)})
    totals = t.minimum(totals, 1) if counts_once else totals
    totals = totals * Known(weights, f32) if weighs and weights else totals
    return totals if x.rank == 2 else totals[0]


def _occurrences(rows: Tensor, grams: np.ndarray, step: int) -> Tensor:
    """[row, gram]: how often each n-gram occurs with its items `step` apart."""
    count = t.larger(rows.shape[1] - (grams.shape[1] - 1) * step, 0)
    items = [t.pad_along(rows, 1, -i * step, count + i * step - rows.shape[1]) for i in range(grams.shape[1])]
    matches = [item[..., None].equals(Known(column)) for item, column in zip(items, grams.T, strict=True)]
    return t.reduce_sum(reduce(operator.and_, matches).to(f32), 1)
