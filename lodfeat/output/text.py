"""Tables and summaries for the terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from lodfeat.errors import counted, listing

WIDEST_CELL = 60


def text_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], most: int | None = None
) -> str:
    """Aligned columns, with numbers to the right, and at most `most` rows.

    >>> print(text_table(["class", "size"], [("Dish", 1200), ("Herb", 7)]))
    class   size
    Dish   1,200
    Herb       7
    """
    rows = list(rows)
    cells = [list(map(_cell, row)) for row in [columns, *rows[:most]]]
    widths = [max(len(row[place]) for row in cells) for place in range(len(columns))]
    is_text = [
        any(isinstance(row[place], str) for row in rows[:most]) for place in range(len(columns))
    ]
    lines = [
        "  ".join(
            cell.ljust(width) if left else cell.rjust(width)
            for cell, width, left in zip(row, widths, is_text, strict=True)
        ).rstrip()
        for row in cells
    ]
    more = len(rows) + 1 - len(cells)
    return "\n".join(lines + [f"… and {more:,} more"] * (more > 0))


def printable(text: str) -> str:
    """Text with no control character, since data must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float) and not value.is_integer():
        return f"{value:,.3g}" if abs(value) < 100 else f"{value:,.0f}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,.0f}"
    text = printable(str(value))
    return text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…"


def summary(features: Any, rows: int, files: Sequence[object], seconds: float) -> str:
    """What a run of `extract` or `apply` made."""
    size = f"{counted(rows, 'row')} × {counted(len(features.features_), 'feature')}"
    lines = [f"Wrote {size} to {listing(files)} in {seconds:.1f} s."]
    if left_out := features.left_out():
        lines.append(f"Left out of every path: {listing(left_out, 12)}.")
    if features.timeless_:
        lines.append(
            "Taken as timeless, so exclude any that may have been overwritten after a cutoff: "
            f"{listing(features.timeless_, 100)}."
        )
    return "\n".join(lines)
