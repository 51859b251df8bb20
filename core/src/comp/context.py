"""What a pass, a target or a loader is told about the job in hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp.registry import Registry


@dataclass(frozen=True)
class Settings:
    """The user's choices. The kernel only carries them: each means something to some plugin."""

    target: str | None = None
    cpu: str | None = None  # None for the host's
    # The shape of each argument of the entry function, in order; None leaves one as it is.
    shapes: Sequence[tuple[int, ...] | None] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)  # NumPy arrays, by the name of the argument
    # True for the arguments that the program marks as aliasing a result, or else their positions.
    donate: bool | tuple[int, ...] = False
    channel: str | None = None  # None for the default one
    spare_params: bool = False  # `params` is a checkpoint, which may hold tensors that the program does not take
    cores: int | None = None  # that work is cut for; None for this machine's


@dataclass(frozen=True)
class Context:
    """The plugins and the settings of one compile or load."""

    registry: Registry
    settings: Settings = field(default_factory=Settings)
    # Where a pass leaves something for a later one, or for the target, that is not IR.
    notes: dict[str, Any] = field(default_factory=dict)
