"""What every kind of database offers once it is open, and what its declared types mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from lodfeat.graph.schema import ForeignKey
from lodfeat.sources.columns import as_type, found_type, iso_dates, plain_type
from lodfeat.sources.spelling import Origin, without_missing

# The first pattern that a declared SQL type matches gives its kind.
KINDS = {
    "boolean": r"^bool(ean)?$|^tinyint\(1\)|^bit\(1\)",
    "text": r"char|text|clob|string|enum|^set|json|uuid|interval|point|range|struct|map|\[|^time\b",
    "datetime": r"datetime|timestamp",
    "date": r"date",
    "integer": r"int|year|serial|^(num|dec)\w*\(\d+(, ?0)?\)",
    "number": r"real|floa|doub|num|dec|money",
    "binary": r"blob|bytea|binary",
}
DTYPES = {
    "boolean": pl.Boolean(),
    "text": pl.String(),
    "datetime": pl.Datetime("us"),
    "date": pl.Date(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "binary": pl.Binary(),
}
UNIX_JULIAN_DAY = 2440587.5


@dataclass
class Catalog:
    """An open database: what it declares, and how to read a table with some types stated."""

    dialect: str
    tables: list[str]
    read: Callable[[str, Mapping[str, str]], pl.DataFrame]
    primary_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    views: list[str] = field(default_factory=list)  # read only when asked for by name
    declares_keys: bool = True


def sql_name(name: str) -> str:
    """A name in double quotes."""
    return '"' + name.replace('"', '""') + '"'


def kind_of(declared: str) -> str | None:
    """The kind of values that a declared SQL type holds, if it is known.

    >>> kind_of("DECIMAL(10, 0)"), kind_of("numeric(5,2)"), kind_of("tinyint(1)")
    ('integer', 'number', 'boolean')
    """
    return next((kind for kind, form in KINDS.items() if re.search(form, declared.lower())), None)


def conformed(
    frame: pl.DataFrame, table: str, kinds: Mapping[str, str | None], types: Mapping[str, str]
) -> pl.DataFrame:
    """Fetched rows in the stated `types`, or else in those that their declared `kinds` mean."""
    origin = Origin(f'Table "{table}"')
    origin.check_names(frame.columns)
    return pl.DataFrame(
        [
            as_type(plain_type(column), types[column.name], origin)
            if column.name in types
            else _conformed(plain_type(column), kinds.get(column.name, "text"), origin)
            for column in frame
        ]
    )


def _conformed(column: pl.Series, kind: str | None, origin: Origin) -> pl.Series:
    if not column.count():
        return column.cast(DTYPES[kind or "text"])
    if column.dtype == pl.String:
        if kind in ("text", "binary"):
            return iso_dates(column, origin)
        if kind == "boolean":
            column = column.replace({"t": "true", "f": "false"})
        column = found_type(column, origin)
        if kind and column.dtype == pl.String and not without_missing(column).count():
            return column.clear(len(column)).cast(DTYPES[kind])
    if kind in ("date", "datetime"):
        if column.dtype == pl.String:
            endless = column.str.ends_with("infinity")
            column = as_type(column.set(endless, None), "datetime", origin)
        elif column.dtype.is_numeric():
            column = _counted_time(column, origin)
        typed = column.cast(DTYPES[kind])
        return typed if (typed == column).all() else column  # a DATE in SQLite may hold times
    if kind == "boolean" and column.dtype.is_numeric() and column.is_in([0, 1]).all():
        return column.cast(pl.Boolean)
    if kind == "number" and column.dtype == pl.Int64 and column.is_between(-(2**53), 2**53).all():
        return column.cast(pl.Float64)
    return column


def _counted_time(column: pl.Series, origin: Origin) -> pl.Series:
    """SQLite also keeps times as numbers, whose size tells what they count."""
    if column.is_between(18000101, 22001231).all():
        return as_type(column, "%Y%m%d", origin)
    if column.is_between(1, 9999).all():
        return as_type(column.cast(pl.String).str.zfill(4) + "-01-01", "date", origin)
    if column.is_between(1.7e6, 5.4e6).all():
        milliseconds = ((column - UNIX_JULIAN_DAY) * 86_400_000).round()
        return (milliseconds * 1000).cast(pl.Int64).cast(pl.Datetime("us"))
    microseconds = column.cast(pl.Float64) * 1e6
    while (microseconds.abs() > 3e17).any():  # past the year 9999, so a finer unit was meant
        microseconds = microseconds.set(microseconds.is_infinite(), None) / 1000
    return microseconds.round().cast(pl.Int64).cast(pl.Datetime("us"))
