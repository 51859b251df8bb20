"""StableHLO and CHLO: their dialects and formats, and the pipelines that take them in."""

from typing import Any

__all__ = ["as_written", "seed"]


def seed(number: int) -> None:
    """Start the numbers of `stablehlo.rng` again, for every program of this process. Equal seeds give equal numbers."""
    from comp_stablehlo.expand import seeds

    seeds.restart(number)


def as_written(program: Any) -> Any:
    """The call that the author of a `.jaxexport` file wrote; see `comp_stablehlo.formats.authored`."""
    from comp_stablehlo.formats import authored

    return authored.as_written(program)
