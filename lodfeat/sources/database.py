"""Reading a relational database, whatever holds it, into one `Database`."""

import os
import re
import sqlite3
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lodfeat.errors import LodfeatError, did_you_mean
from lodfeat.files import OPENERS, PathLike, format_suffix, reading
from lodfeat.graph.schema import Database, ForeignKey, Table
from lodfeat.sources.catalog import Catalog
from lodfeat.sources.corrections import Corrections, read_corrections
from lodfeat.sources.duckdb_file import open_duckdb
from lodfeat.sources.key_checks import in_key_order, match_letter_case, match_types, usable_keys
from lodfeat.sources.keys import Keys, identifiers, infer_keys
from lodfeat.sources.table_sets import open_files, open_frames, table_files
from lodfeat.sources.tables import TABLE_SUFFIXES

DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db", ".db3", ".duckdb", ".ddb")
URL = re.compile(r"(?i)(postgres(?:ql)?|mysql|mariadb|sqlite|duckdb|mssql|oracle)(?:\+\w+)?://")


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
        from lodfeat.sources.rdf import FORMATS

        holds_rdf = any(
            format_suffix(file)[1:] in FORMATS.keys() - {"json", "xml"} for file in path.iterdir()
        )
        return not holds_rdf and bool(table_files(path))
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

    >>> import polars as pl
    >>> shop = read_database({
    ...     "customers": pl.DataFrame({"id": [1, 2]}),
    ...     "orders": pl.DataFrame({"id": [1, 2, 3], "customer_id": [2, 2, 1]}),
    ... })
    >>> [(key.table, key.columns, key.parent) for key in shop.foreign_keys]
    [('orders', ('customer_id',), 'customers')]
    """
    stated = read_corrections(schema)
    with _opened(source) as catalog:
        stated.check_tables(catalog.tables + catalog.views)
        names = _chosen(catalog, tables, around)
        infer = not catalog.foreign_keys if stated.infer_keys is None else stated.infer_keys
        foreign = _corrected(catalog.foreign_keys, stated)
        names = names if infer else _within(names, foreign, around, depth)
        frames = {name: catalog.read(name, stated.types.get(name, {})) for name in names}
    for name, frame in frames.items():
        if not frame.width:
            raise LodfeatError(f'Table "{name}" has no columns. Leave it out.')
        stated.check_columns(name, frame.columns)

    primary = {name: key for name, key in catalog.primary_keys.items() if key} | stated.primary_keys
    primary = {name: key for name, key in primary.items() if name in frames}
    inferred: Keys = {}
    if infer:
        inferred, found = infer_keys(frames, primary, stated.not_keys)
        known = {(key.table, key.columns) for key in catalog.foreign_keys}
        found = [key for key in found if (key.table, key.columns) not in known]
        foreign = _corrected(catalog.foreign_keys + found, stated)
        if catalog.declares_keys and not foreign and not stated.infer_keys:
            inferred = {}  # tables that stand alone are as they were declared
        frames = {name: frames[name] for name in _within(names, foreign, around, depth)}
    primary |= inferred
    # A key that is not followed is still no measurement.
    unfollowed = {(key.table, name) for key in foreign for name in key.columns}
    foreign = usable_keys(frames, primary, foreign, stated)
    match_types(frames, foreign)
    if catalog.dialect == "mysql":
        match_letter_case(frames, foreign)

    built = {}
    for name, frame in frames.items():
        frame, key = in_key_order(name, frame, primary.get(name, ()), name in stated.primary_keys)
        loose = {*identifiers(frame, catalog.tables), *stated.identifiers.get(name, ())}
        loose |= {column for table, column in unfollowed if table == name}
        loose -= {*key, *stated.not_keys.get(name, ())}
        loose -= {column for each in foreign if each.table == name for column in each.columns}
        built[name] = Table(
            name, frame, key, name in inferred, tuple(filter(loose.__contains__, frame.columns))
        )
    times = {name: column for name, column in stated.time_columns.items() if name in built}
    unread = frozenset(catalog.tables) - built.keys()
    return Database(built, tuple(foreign), catalog.dialect, times, unread)


def _chosen(catalog: Catalog, tables: Iterable[str] | None, around: str | None) -> list[str]:
    names = catalog.tables if tables is None else [tables] if isinstance(tables, str) else tables
    names = sorted({*names, *([around] if around else [])})
    available = catalog.tables + catalog.views
    for name in names:
        if name not in available:
            raise LodfeatError(f'There is no table "{name}". {did_you_mean(name, available)}')
    if not names:
        raise LodfeatError("The database has no tables. Check its path or URL.")
    return names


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
