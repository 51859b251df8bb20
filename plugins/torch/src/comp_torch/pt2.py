"""The files of `torch.export.save`. PyTorch unpickles parts of one, so **loading it can run any code**."""

from __future__ import annotations

import io
import zipfile
from importlib.util import find_spec

from comp.errors import Error
from comp.ir import Module
from comp.registry import Registry


def matches(head: bytes) -> bool:
    """A zip archive that is no `.npz` file and no checkpoint."""
    return head.startswith(b"PK\x03\x04") and b".npy" not in head and b"data.pkl" not in head


def read(data: bytes, registry: Registry, filename: str) -> Module:
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    except zipfile.BadZipFile:
        raise Error(f"{filename} is a zip archive that is cut short or damaged") from None
    if not any(name.endswith(("models/model.json", "serialized_exported_program.json")) for name in names):
        hint = "save a model with torch.export.save(torch.export.export(model, inputs), path)"
        raise Error(f"{filename} is a zip archive, but not a whole program of torch.export", hint=hint)
    if find_spec("torch") is None:
        raise Error(f"{filename} needs PyTorch to be read", hint="pip install torch")
    import torch

    from comp_torch.fx.exported import read_exported

    try:
        program = torch.export.load(io.BytesIO(data))
    except Exception as cause:
        raise Error(
            f"PyTorch {torch.__version__} cannot load {filename}: {str(cause).partition(chr(10))[0]}"
        ) from cause
    return read_exported(program).bound()
