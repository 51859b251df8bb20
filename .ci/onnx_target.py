"""The ONNX backend on the target that ONNX_TARGET names. It loads the compiler now, since each case is a fork."""

import os
from functools import partial

import numpy as np
from onnx import helper

from comp_onnx import backend

prepare = partial(backend.prepare, target=os.environ["ONNX_TARGET"])
backend.run_node(helper.make_node("Neg", ["x"], ["y"]), [np.zeros(1)], target=os.environ["ONNX_TARGET"])
