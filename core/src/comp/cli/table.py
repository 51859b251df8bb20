"""Columns of text."""

from collections.abc import Iterable, Sequence


def print_table(rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> None:
    """The columns in `right` are aligned right."""
    rows, right = list(rows), set(right)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row))
        print("  ".join(cells).rstrip())
