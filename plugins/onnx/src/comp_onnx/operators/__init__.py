"""The conversion of each operator, by family. Importing a module enters its rows in the table."""

from importlib import import_module
from pkgutil import walk_packages

from comp_onnx.convert.table import lowering

__all__ = ["lowering"]

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
