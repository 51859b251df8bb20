"""Every op, type and attribute of the dialect, under one name."""

# ruff: noqa: F403
from comp_stablehlo.dialects.attributes import *
from comp_stablehlo.dialects.calls import *
from comp_stablehlo.dialects.communication import *
from comp_stablehlo.dialects.contraction import *
from comp_stablehlo.dialects.control import *
from comp_stablehlo.dialects.dynamic import *
from comp_stablehlo.dialects.elementwise import *
from comp_stablehlo.dialects.indexing import *
from comp_stablehlo.dialects.movement import *
from comp_stablehlo.dialects.numerics import *
from comp_stablehlo.dialects.reduction import *
from comp_stablehlo.dialects.types import *
