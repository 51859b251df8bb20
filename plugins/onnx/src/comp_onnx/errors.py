"""The error that more knowledge of the inputs may cure."""

from __future__ import annotations

from collections.abc import Sequence

from comp.errors import Error
from comp.ir import Location


class ValuesNeeded(Error):
    """A compile could succeed with the values of the inputs `names`, or else with the shapes of all inputs."""

    def __init__(self, message: str, loc: Location | None = None, names: Sequence[str] = ()) -> None:
        given = f"give {', '.join(map(repr, names))} in params" if names else "give the inputs' shapes"
        super().__init__(message, loc, hint=f"{given}, or use comp_onnx.InferenceSession, which waits for the inputs")
        self.names = names
