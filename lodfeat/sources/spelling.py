"""What the readers of numbers and dates share: marks of a missing value, and places."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from lodfeat.errors import LodfeatError

SAMPLE = 64
MISSING = [
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "nat", "missing", "unknown"),
    *("?", "-", "--", "–", "—", ".", "\\n", "<na>", "(null)", "0000-00-00", "0000-00-00 00:00:00"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]


@dataclass(frozen=True)
class Origin:
    """Where cells came from, for messages, and the separator that stood between them."""

    place: str
    unit: str = "row"
    lines: pl.Series | None = None
    separator: str | None = None

    def at(self, row: int) -> str:
        return f"{self.place}, {self.unit} {row + 1 if self.lines is None else self.lines[row]}"

    def of_rows(self, kept: pl.Series) -> Origin:
        return replace(self, lines=None if self.lines is None else self.lines.filter(kept))

    def check_names(self, names: Iterable[str]) -> None:
        """Refuse the names that Polars would take for a pattern of several columns."""
        for name in names:
            if name == "*" or (name.startswith("^") and name.endswith("$")):
                raise LodfeatError(f'{self.place}: a column cannot be named "{name}". Rename it.')

    def refuse(self, column: pl.Series, bad: pl.Series, reason: str) -> None:
        """Raise at the first row that is `bad`, if there is one."""
        if bad.any():
            row = bad.arg_true()[0]
            raise LodfeatError(f'{self.at(row)}, column "{column.name}": "{column[row]}" {reason}')


def without_missing(column: pl.Series) -> pl.Series:
    """`column` with null for NA, ? and the like."""
    return column.set(column.str.to_lowercase().is_in(MISSING), None)


def lossless(column: pl.Series, typed: pl.Series) -> pl.Series | None:
    """`typed`, if it lost nothing of `column` but marks of a missing value."""
    if typed.null_count() == column.null_count():
        return typed
    return None if without_missing(column.filter(typed.is_null())).count() else typed
