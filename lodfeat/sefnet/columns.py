"""What is known of a table's columns: their names, descriptions and values."""

import os
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning, did_you_mean, listing
from lodfeat.files import format_suffix
from lodfeat.sources.columns import plain_type
from lodfeat.sources.tables import TABLE_SUFFIXES, read_table

SAMPLE = 200  # Distinct values that the annotator looks at.
MOST_CATEGORIES = 6
NAME_HEADERS = "column columnname variable variablename field fieldname feature attribute name"
DESCRIPTION_HEADERS = "description definition meaning label variablelabel fieldlabel title comment"


@dataclass(frozen=True)
class Values:
    """A summary of a column. `kind` is "number", "date", "boolean" or "text".

    Dates are ISO text. `categories` are the commonest values of a column that has few, and never
    one that is rare: a summary is passed around, and must not name a person.
    """

    kind: str
    count: int
    missing: int
    distinct: int
    minimum: float | str | None = None
    median: float | str | None = None
    maximum: float | str | None = None
    categories: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.minimum is None:
            return ", ".join(self.categories) or f"{self.distinct:,} different values"
        low, middle, high = (
            value if isinstance(value, str) else f"{value:.6g}"
            for value in (self.minimum, self.median, self.maximum)
        )
        return f"from {low} to {high}, median {middle}"

    @classmethod
    def of(cls, column: pl.Series) -> Values:
        present = column.drop_nulls().rename("value")
        counts = len(present), column.null_count(), present.n_unique()
        if present.dtype.is_numeric():
            ordered = present.cast(pl.Float64).filter(present.is_finite())
            ends: list[Any] = [ordered.min(), ordered.median(), ordered.max()]
            return cls("number", *counts, *ends)
        if present.dtype.is_temporal() and len(present):
            ends = [str(day) for day in present.sort().gather([0, len(present) // 2, -1])]
            return cls("date", *counts, *ends)
        common = present.value_counts().sort("count", "value", descending=[True, False])
        common = common.filter(pl.col("count") >= 5).head(MOST_CATEGORIES if counts[2] <= 20 else 0)
        kind = "boolean" if present.dtype == pl.Boolean else "text"
        return cls(kind, *counts, categories=tuple(str(value)[:40] for value in common["value"]))


@dataclass(frozen=True)
class Column:
    name: str
    description: str | None = None
    values: Values | None = None
    sample: tuple[str, ...] = ()
    counts_rows: bool = False


def read_columns(table: Any, dictionary: Any = None) -> list[Column]:
    """The columns of a file, a DataFrame, a dict of lists or a list of names, and their meanings.

    With no table, they are those of the data dictionary.
    """
    descriptions = {} if dictionary is None else _descriptions(dictionary)
    named = _series(list(descriptions) if table is None else table)
    descriptions = by_column(descriptions, [name for name, _ in named], "data dictionary")
    return [_column(name, descriptions.get(name), series) for name, series in named]


def by_column(items: Mapping[str, Any], columns: Collection[str], owner: str) -> dict[str, Any]:
    """Key `items` by the columns that they name, whatever the case and punctuation."""
    loose = {squashed(name): name for name in columns if name not in items}
    known, found, strays = set(columns), {}, []
    for name, item in items.items():
        if (column := name if name in known else loose.get(squashed(name))) is None:
            strays.append(name)
        else:
            found[column] = item
    if strays:
        free = [name for name in columns if name not in found] or columns
        warnings.warn(
            f"Left out of the {owner}, as no columns of the table: {listing(strays)}. "
            f"{did_you_mean(strays[0], free)}",
            LodfeatWarning,
            stacklevel=2,
        )
    return found


def squashed(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def text_rows(
    source: Any, most: int | None = None
) -> tuple[list[str], list[dict[str, str | None]]]:
    """The squashed headers and the rows of a file or DataFrame, as text."""
    frame = read_table(source, text=True) if isinstance(source, str | os.PathLike) else source
    if not isinstance(frame, pd.DataFrame | pl.DataFrame):
        raise LodfeatError(f"Expected a file, a DataFrame or a dict; got {source!r:.80}.")
    headers = [squashed(str(name)) for name in frame.columns]
    columns = (
        frame[:most] if isinstance(frame, pl.DataFrame) else dict(frame[:most].items()).values()
    )
    cells = [[as_text(cell) for cell in column] for column in columns]
    return headers, [dict(zip(headers, row, strict=True)) for row in zip(*cells, strict=True)]


def as_text(cell: object) -> str | None:
    """A cell as text. An id that a missing value turned into a float is whole again."""
    if cell is None or cell is pd.NA or cell != cell:
        return None
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip() or None


def _descriptions(dictionary: Any) -> dict[str, str | None]:
    if isinstance(dictionary, Mapping | pd.Series):
        return {str(name): as_text(text) for name, text in dictionary.items()}
    headers, rows = text_rows(dictionary)
    name, text = (
        next((header for header in wanted.split() if header in headers), None)
        for wanted in (NAME_HEADERS, DESCRIPTION_HEADERS)
    )
    if name is None or text is None:
        raise LodfeatError(
            f'A data dictionary needs the headers "column" and "description"; '
            f"got {listing(headers)}."
        )
    return {column: row[text] for row in rows if (column := row[name])}


def _series(table: Any) -> list[tuple[str, pl.Series | None]]:
    if isinstance(table, str) and format_suffix(table) not in TABLE_SUFFIXES:
        table = [table]
    if isinstance(table, str | os.PathLike):
        table = read_table(table)
    if isinstance(table, pl.DataFrame):
        return [(column.name, column) for column in table]
    if isinstance(table, pd.DataFrame | Mapping):
        return [(str(name), _polars(values)) for name, values in table.items()]
    return [(str(name), None) for name in table]


def _polars(values: Any) -> pl.Series:
    column = pd.Series(values)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    try:
        return pl.Series(column)
    except TypeError, ValueError:  # Values of mixed types.
        return pl.Series(column.astype("string"))


def _column(name: str, description: str | None, series: pl.Series | None) -> Column:
    if series is None:
        return Column(name, description)
    series = plain_type(series)
    sample = series.drop_nulls().head(10_000).unique(maintain_order=True).head(SAMPLE)
    counts_rows = (
        series.dtype.is_integer()
        and len(series) > 9
        and series[0] in (0, 1)
        and (series.diff().tail(-1) == 1).all()
    )
    return Column(name, description, Values.of(series), tuple(map(str, sample)), counts_rows)
