"""A relational database held in memory: its tables and their keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class ForeignKey:
    """`table.columns` refers to `parent.parent_columns`. Its values may be null or dangle."""

    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    inferred: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """A table's rows, in the order of its primary key if it has one.

    Columns are Int64, Float64, Boolean, String, Binary, Date or Datetime("us"), in UTC with no
    zone. Both ends of a foreign key have the same type.
    """

    name: str
    rows: pl.DataFrame
    primary_key: tuple[str, ...] = ()
    key_inferred: bool = False
    identifiers: tuple[str, ...] = ()  # columns named like keys that are part of no known key


@dataclass(frozen=True, eq=False)
class Database:
    """Tables by name, and the keys between them. It holds no connection and no secret."""

    tables: Mapping[str, Table]
    foreign_keys: tuple[ForeignKey, ...]
    dialect: str  # sqlite, duckdb, postgresql or mysql; duckdb for files and frames
    time_columns: Mapping[str, str | None] = field(default_factory=dict)  # None: timeless
    unread: frozenset[str] = frozenset()  # tables that were not needed
