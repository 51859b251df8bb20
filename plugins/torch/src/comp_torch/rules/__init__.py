"""What each of PyTorch's operators computes, as a formula over `comp_stablehlo.tensors`. See `table` for their form."""

from comp_torch.rules import (  # noqa: F401
    attention,
    bessel,
    control,
    convolution,
    counting,
    creation,
    elementwise,
    fourier,
    indexing,
    linalg,
    losses,
    normalization,
    pooling,
    products,
    random,
    recurrent,
    reductions,
    sorting,
    special,
    views,
)
from comp_torch.rules.table import RULES

__all__ = ["RULES"]
