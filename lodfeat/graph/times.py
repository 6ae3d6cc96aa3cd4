"""Times: reading cutoffs and durations, and telling when each row of a database came to be."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lodfeat.errors import LodfeatError, listing
from lodfeat.graph.arrays import Array
from lodfeat.graph.literals import DAY

if TYPE_CHECKING:
    from lodfeat.graph.rows import Rows
    from lodfeat.graph.schema import Table

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_WORDS = {"second": "s", "minute": "m", "min": "m", "hour": "h", "day": "d", "week": "w"}
_WORDS |= {"month": "mo", "year": "y"}


def seconds(moments: pl.Series) -> pl.Series:
    """Dates or times as seconds since 1970."""
    return pl.Series(moments.dt.epoch("us").to_numpy() / 1e6, nan_to_null=True)


def moments(seconds: Array) -> pl.Series:
    """Seconds since 1970 as times."""
    return pl.Series(np.round(seconds * 1e6).astype(np.int64)).cast(pl.Datetime("us"))


def read_cutoffs(values: pl.Series) -> Array:
    """Dates, times or their ISO text as seconds. A time with no zone is taken as UTC."""
    parsed = values
    if values.dtype == pl.String:
        text = values.str.strip_chars().str.replace("T", " ").str.replace("Z$", "+00:00")
        spellings = "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d"
        attempts = (
            pl.lit(text).str.to_datetime(form, strict=False, time_zone="UTC", time_unit="us")
            for form in spellings
        )
        parsed = pl.select(
            pl.when(pl.lit(text).str.contains(r"^\d{4}-")).then(pl.coalesce(attempts))
        ).to_series()
    if parsed.dtype.is_temporal() and not parsed.has_nulls():
        return seconds(parsed).to_numpy()
    place = parsed.is_null().arg_max() or 0
    raise LodfeatError(
        f"Cutoff {place + 1} is {values[place]!r}, which is not a time. "
        "Give every entity a cutoff such as 2024-01-31 or 2024-01-31 09:30."
    )


def duration(text: str) -> str:
    """A duration as people type it, in the spelling that Polars reads.

    >>> duration("30d"), duration("2 Weeks"), duration("1mo")
    ('30d', '2w', '1mo')
    """
    match = re.fullmatch(r"0*([1-9]\d{0,5}) *([a-z]+?)s?", str(text).strip().lower())
    unit = _WORDS.get(match[2], match[2]) if match else None
    if match is None or unit not in _WORDS.values():
        raise LodfeatError(f"{text!r} is not a duration. Write one like 12h, 30d, 4w, 1mo or 1y.")
    return f"{match[1]}{unit}"


def duration_seconds(text: str) -> int:
    """The length of a duration. Months and years have none, and are refused."""
    spelled = duration(text)
    if spelled[-1] not in _UNITS:
        raise LodfeatError(f"Months and years vary in length. Give {text!r} in days, as in 30d.")
    return int(spelled[:-1]) * _UNITS[spelled[-1]]


def date_columns(table: "Table") -> list[str]:
    return [name for name, dtype in table.rows.schema.items() if dtype.is_temporal()]


def check_time_columns(rows: "Rows", stated: Mapping[str, str | None]) -> dict[str, str | None]:
    """Time columns by table, with both spelled as in the database. None stands for timeless."""
    checked: dict[str, str | None] = {}
    for name, column_name in stated.items():
        if rows.is_unread(name):
            continue
        table = rows.table(name)
        column = None if column_name is None else rows.column(table, column_name)
        if column is not None and not column.dtype.is_temporal() and column.count():
            raise LodfeatError(
                f"{table.name}.{column.name} holds no dates, so it cannot be a time column. The "
                f"date columns of {table.name} are: {listing(date_columns(table)) or 'none'}. A "
                "schema file can give a column's type and date format."
            )
        checked[table.name] = None if column is None else column.name
    return checked


def row_times(rows: "Rows", time_columns: Mapping[str, str | None]) -> Array:
    """The time of each node: -inf in a timeless table, and inf (never seen) where it is null."""
    times = np.full(len(rows), -np.inf)
    for table, column in time_columns.items():
        if column is not None:
            values = rows.database.tables[table].rows[column]
            known = seconds(values).fill_null(np.inf).to_numpy() if values.count() else np.inf
            times[rows.first[table] : rows.first[table] + len(values)] = known
    return times


def require_time_columns(tables: list["Table"], time_columns: Mapping[str, str | None]) -> None:
    """Refuse to guess when the rows of a table that has dates came to be."""
    unstated = [t for t in tables if t.name not in time_columns and date_columns(t)]
    if unstated:
        choices = "; ".join(
            " or ".join(
                [*(f"--time-column {t.name}.{c}" for c in date_columns(t)), f"--timeless {t.name}"]
            )
            for t in unstated
        )
        raise LodfeatError(
            "With a cutoff, each table that has dates needs a time column, or to be stated "
            f"timeless. Choose: {choices}. In Python, pass time_columns={{table: column or None}} "
            "to load."
        )
