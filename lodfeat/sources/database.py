"""Reading a relational database, whatever holds it, into one `Database`."""

import os
import re
import sqlite3
import tempfile
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning, did_you_mean
from lodfeat.files import OPENERS, PathLike, format_suffix, reading
from lodfeat.graph.schema import Database, ForeignKey, Table
from lodfeat.sources.catalog import Catalog
from lodfeat.sources.corrections import Corrections, read_corrections
from lodfeat.sources.duckdb_file import open_duckdb
from lodfeat.sources.keys import identifiers, infer_keys
from lodfeat.sources.table_sets import open_files, open_frames, table_files
from lodfeat.sources.tables import TABLE_SUFFIXES

DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db", ".db3", ".duckdb", ".ddb")
URL = re.compile(r"(?i)(postgres(?:ql)?|mysql|mariadb|sqlite|duckdb|mssql|oracle)(?:\+\w+)?://")

Frames = dict[str, pl.DataFrame]


def is_database(source: object) -> bool:
    """Whether `source` is one that `read_database` takes. No connection is opened."""
    if isinstance(source, Mapping) or hasattr(source, "raw_connection"):
        return True
    if isinstance(source, list | tuple):
        return bool(source) and all(map(_is_table_file, source))
    if not isinstance(source, str | os.PathLike):
        return False
    if "://" in str(source):
        return bool(URL.match(str(source)))
    path = Path(source)
    if os.path.isdir(path):
        return bool(table_files(path))
    if format_suffix(path) in DATABASE_SUFFIXES + TABLE_SUFFIXES:
        return True
    return os.path.isfile(path) and path.suffix not in OPENERS and _file_dialect(path) is not None


def read_database(
    source: Any,
    *,
    schema: PathLike | Mapping[str, Any] | None = None,
    tables: Iterable[str] | None = None,
    around: str | None = None,
    depth: int | None = None,
) -> Database:
    """Read a database file, a URL or engine, table files, or a dict of data frames.

    `schema` corrects keys and types. `tables` limits what is read, and so does `around`: to the
    tables within `depth` joins of that one. Keys are inferred where no foreign key is declared.

    >>> shop = read_database({
    ...     "customers": pl.DataFrame({"id": [1, 2]}),
    ...     "orders": pl.DataFrame({"id": [1, 2, 3], "customer_id": [2, 2, 1]}),
    ... })
    >>> [(key.table, key.columns, key.parent) for key in shop.foreign_keys]
    [('orders', ('customer_id',), 'customers')]
    """
    stated = read_corrections(schema)
    with _opened(source) as catalog:
        available = catalog.tables + catalog.views
        stated.check_tables(available)
        names = (
            catalog.tables if tables is None else [tables] if isinstance(tables, str) else tables
        )
        names = sorted({*names, *([around] if around else [])})
        for name in names:
            if name not in available:
                raise LodfeatError(f'There is no table "{name}". {did_you_mean(name, available)}')
        if not names:
            raise LodfeatError("The database has no tables. Check its path or URL.")
        infer = stated.infer_keys and not catalog.foreign_keys
        foreign = _corrected(catalog.foreign_keys, stated)
        if not infer:
            names = _within(names, foreign, around, depth)
        frames = {name: catalog.read(name, stated.types.get(name, {})) for name in names}
    for name, frame in frames.items():
        stated.check_columns(name, frame.columns)

    primary = {name: key for name, key in catalog.primary_keys.items() if key and name in frames}
    primary |= {name: key for name, key in stated.primary_keys.items() if name in frames}
    inferred: dict[str, tuple[str, ...]] = {}
    if infer:
        inferred, found = infer_keys(frames, primary, stated.not_keys)
        foreign = _corrected(found, stated)
        if catalog.declares_keys and not foreign:
            inferred = {}  # tables that stand alone are as they were declared
        frames = {name: frames[name] for name in _within(names, foreign, around, depth)}
    primary |= inferred
    foreign = _usable_keys(frames, primary, foreign, stated)
    _match_types(frames, foreign)

    built = {}
    for name, frame in frames.items():
        key = primary.get(name, ())
        is_stated = name in stated.primary_keys
        frame, key = _in_key_order(name, frame, key, is_stated)
        taken = {*key, *stated.not_keys.get(name, ())}
        taken.update(column for each in foreign if each.table == name for column in each.columns)
        loose = {*identifiers(frame, frames), *stated.identifiers.get(name, ())}
        loose.update(
            column for each in catalog.foreign_keys if each.table == name for column in each.columns
        )
        others = tuple(column for column in frame.columns if column in loose - taken)
        built[name] = Table(name, frame, key, name in inferred, others)
    times = {name: column for name, column in stated.time_columns.items() if name in built}
    return Database(built, tuple(foreign), catalog.dialect, times)


def _is_table_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and format_suffix(source) in TABLE_SUFFIXES


def _file_dialect(path: Path) -> str | None:
    with reading(path) as stream:
        start = stream.read(16)
    return (
        "sqlite" if start == b"SQLite format 3\0" else "duckdb" if start[8:12] == b"DUCK" else None
    )


@contextmanager
def _opened(source: Any) -> Iterator[Catalog]:
    url = URL.match(source) if isinstance(source, str) else None
    engine = source if hasattr(source, "raw_connection") else None
    if isinstance(source, Mapping):
        yield open_frames(source)
    elif engine and engine.dialect.name == "sqlite":
        with (
            tempfile.TemporaryDirectory() as folder,
            _opened(_sqlite_file(engine, Path(folder))) as catalog,
        ):
            yield catalog
    elif url and url[1].lower() in ("sqlite", "duckdb"):
        with _opened(Path(unquote(source[url.end() + 1 :].partition("?")[0]))) as catalog:
            yield catalog
    elif url or engine:
        from lodfeat.sources.servers import open_server  # SQLAlchemy is slow to import

        with open_server(source) as catalog:
            yield catalog
    elif isinstance(source, list | tuple) and is_database(source):
        yield open_files(map(Path, source))
    elif not isinstance(source, str | os.PathLike) or "://" in str(source):
        raise LodfeatError(
            "A database is a SQLite or DuckDB file, a PostgreSQL or MySQL URL or engine, table "
            "files or their folder, or a dict of data frames."
        )
    elif os.path.isdir(source):
        yield open_files(table_files(Path(source)))
    elif _is_table_file(source):
        yield open_files([Path(source)])
    else:
        from lodfeat.sources.sqlite import open_sqlite

        dialect = _file_dialect(Path(source))
        if dialect is None:
            raise LodfeatError(f"{source} is not a SQLite or DuckDB file. Check the path.")
        if Path(source).suffix.lower() in OPENERS:
            raise LodfeatError(f"{source} is a compressed database. Unpack it first.")
        with (open_sqlite if dialect == "sqlite" else open_duckdb)(Path(source)) as catalog:
            yield catalog


def _sqlite_file(engine: Any, folder: Path) -> Path:
    """An engine's file, or a copy of the database that it holds in memory."""
    with engine.connect() as connection:
        if file := connection.exec_driver_sql("PRAGMA database_list").first().file:
            return Path(file)
        with closing(sqlite3.connect(folder / "copy.sqlite")) as copy:
            connection.connection.driver_connection.backup(copy)
    return folder / "copy.sqlite"


def _corrected(keys: Iterable[ForeignKey], stated: Corrections) -> list[ForeignKey]:
    replaced = {(key.table, key.columns) for key in stated.foreign_keys}
    return stated.foreign_keys + [
        key
        for key in keys
        if (key.table, key.columns) not in replaced
        and not {
            *stated.not_keys.get(key.table, ()),
            *stated.identifiers.get(key.table, ()),
        }.issuperset(key.columns)
    ]


def _within(
    names: list[str], keys: Collection[ForeignKey], around: str | None, depth: int | None
) -> list[str]:
    """The tables that at most `depth` joins lead to."""
    if around is None:
        return names
    links = [{key.table, key.parent} for key in keys if {key.table, key.parent} <= set(names)]
    reached = {around}
    for _ in names[:depth]:
        reached = reached.union(*(link for link in links if link & reached))
    return sorted(reached)


def _usable_keys(
    frames: Frames,
    primary: Mapping[str, tuple[str, ...]],
    keys: Iterable[ForeignKey],
    stated: Corrections,
) -> list[ForeignKey]:
    """The keys between tables that were read, each of which leads to one row at most."""
    usable = set()
    for given in keys:
        if given.table not in frames or given.parent not in frames:
            continue
        key = replace(given, parent_columns=given.parent_columns or primary.get(given.parent, ()))
        parent, referred = frames[key.parent], list(key.parent_columns)
        fits = len(referred) == len(key.columns) and set(referred) <= set(parent.columns)
        is_primary = key.parent_columns == primary.get(key.parent)
        if fits and (is_primary or parent[referred].drop_nulls().is_unique().all()):
            usable.add(key)
            continue
        fault = (
            f"The foreign key {key.table}({', '.join(key.columns)}) does not refer to unique "
            f'columns of "{key.parent}"'
        )
        if given in stated.foreign_keys:
            raise LodfeatError(f"{stated.place}: {fault}. Give its parent_columns.")
        warnings.warn(f"{fault}, so it is not followed.", LodfeatWarning, stacklevel=3)
    return sorted(usable, key=lambda key: (key.table, key.columns, key.parent, key.parent_columns))


def _match_types(frames: Frames, keys: Collection[ForeignKey]) -> None:
    """Give both ends of every key one type: the parent's if the values allow, and else text."""
    ends = [
        ((key.table, name), (key.parent, referred))
        for key in keys
        for name, referred in zip(key.columns, key.parent_columns, strict=True)
    ]
    groups: list[set[tuple[str, str]]] = []
    for pair in map(set, ends):
        groups = [group for group in groups if not group & pair] + [
            pair.union(*(group for group in groups if group & pair))
        ]
    for group in groups:
        columns = {end: _whole_numbers(frames[end[0]][end[1]]) for end in group}
        dtypes = {column.dtype for column in columns.values() if column.count()}
        dtypes = dtypes or {columns[min(group)].dtype}
        referred = {columns[parent].dtype for _, parent in ends if parent in group}
        if len(dtypes) == 1:
            (dtype,) = dtypes
        elif dtypes <= {pl.Int64, pl.Float64}:
            dtype = pl.Float64()
        elif all(each.is_temporal() for each in dtypes):
            dtype = pl.Datetime("us")
        elif referred == {pl.Int64} and all(
            column.cast(pl.Int64, strict=False).count() == column.count()
            for column in columns.values()
        ):
            dtype = pl.Int64()
        else:
            dtype = pl.String()
        for (table, name), column in columns.items():
            if frames[table].schema[name] != dtype:
                frames[table] = frames[table].with_columns(column.cast(dtype))


def _whole_numbers(column: pl.Series) -> pl.Series:
    """A key that was kept as 3.0 is 3."""
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() <= 2**53)).all():
        return column.cast(pl.Int64)
    return column


def _in_key_order(
    name: str, frame: pl.DataFrame, key: tuple[str, ...], is_stated: bool
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Sort by the primary key, or give it up if it has gaps or repeats, as SQLite allows."""
    if not key:
        return frame, key
    first = frame[key[0]]
    if not first.has_nulls() and len(key) == 1 and (first[1:] > first[:-1]).all():
        return frame, key
    ordered = frame.sort(key)
    faulty = pl.any_horizontal(pl.col(key).is_null()) | pl.all_horizontal(
        pl.col(key) == pl.col(key).shift()
    )
    faults = ordered.select(key).filter(faulty)
    if faults.is_empty():
        return ordered, key
    fault = f'The primary key of "{name}" is missing or repeated, as in {faults.row(0, named=True)}'
    if is_stated:
        raise LodfeatError(f"{fault}. State another, or primary_key = [].")
    warnings.warn(f"{fault}, so the table has none.", LodfeatWarning, stacklevel=3)
    return frame, ()
