"""The layers of neural networks, as formulas over `comp_stablehlo.tensors`. Images are [batch, channels, ...]."""

from comp_stablehlo.tensors.nn.attention import (
    attend,
    attend_by_scores,
    attention,
    attention_scores,
    masked,
    rotate,
    soft_cap,
    within_reach,
)
from comp_stablehlo.tensors.nn.borders import fold_inside, pad_with
from comp_stablehlo.tensors.nn.convolution import convolve, convolve_transposed
from comp_stablehlo.tensors.nn.normalization import (
    batch_norm,
    group_norm,
    layer_norm,
    log_softmax,
    log_sum_exp,
    moments,
    per_channel,
    rms_norm,
    softmax,
    standardize,
    widened,
)
from comp_stablehlo.tensors.nn.pooling import average_pool, max_pool, max_pool_with_positions, sum_pool
from comp_stablehlo.tensors.nn.recurrent import gru, lstm, rnn
from comp_stablehlo.tensors.nn.resizing import LINEAR, Filter, cubic, interpolate, source_positions
from comp_stablehlo.tensors.nn.sampling import corners, grid_sample, sample
from comp_stablehlo.tensors.nn.windows import Window, overlap_add, patches

__all__ = [
    "Filter", "LINEAR", "Window", "attend", "attend_by_scores", "attention", "attention_scores", "average_pool",
    "batch_norm", "convolve", "convolve_transposed", "corners", "cubic", "fold_inside", "grid_sample", "group_norm",
    "gru", "interpolate", "layer_norm", "log_softmax", "log_sum_exp", "lstm", "masked", "max_pool",
    "max_pool_with_positions", "moments", "overlap_add", "pad_with", "patches", "per_channel", "rms_norm", "rnn",
    "rotate", "sample", "soft_cap", "softmax", "source_positions", "standardize", "sum_pool", "widened", "within_reach",
]  # fmt: skip
