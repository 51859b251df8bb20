import numpy as np
import pytest

from comp_llvm.testing import runnable_machines


@pytest.fixture(params=runnable_machines(), ids=lambda machine: machine.cpu)
def machine(request):
    with np.errstate(all="ignore"):
        yield request.param
