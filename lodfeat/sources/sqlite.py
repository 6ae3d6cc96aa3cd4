"""Reading a SQLite file straight into Arrow columns."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.graph.schema import ForeignKey
from lodfeat.sources.catalog import Catalog, conformed, kind_of, sql_name

MOST_READERS = 8
ROWS_PER_READER = 20_000
ROWS_PER_PIECE = 250_000

COLUMNS = """
    SELECT t.name AS owner, t.wr, c.name, c.type, c.pk
    FROM pragma_table_list t, pragma_table_xinfo(t.name) c
    WHERE t.schema = 'main' AND t.type = 'table' AND substr(t.name, 1, 7) != 'sqlite_'
    ORDER BY t.name, c.cid"""
FOREIGN_KEYS = """
    SELECT t.name, k.id, k."table", k."from", coalesce(k."to", '')
    FROM sqlite_master t, pragma_foreign_key_list(t.name) k
    WHERE t.type = 'table' ORDER BY t.name, k.id, k.seq"""
EXACT_TEXT = "iif(typeof({0}) IN ('real', 'blob'), quote({0}), CAST({0} AS TEXT))"

type Query = Callable[..., pl.DataFrame]


@contextmanager
def open_sqlite(path: Path) -> Iterator[Catalog]:
    """Open the file read-only, inside one transaction."""
    try:
        with ExitStack() as stack:
            yield _File(path, stack).catalog()
    except adbc.Error as error:
        reason = str(error).splitlines()[0].removeprefix("INTERNAL: ")
        raise LodfeatError(
            f"Cannot read the SQLite file {path}: {reason}. Check that it is whole and not locked."
        ) from error


class _File:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.stack = stack
        uri = f"{path.resolve().as_uri()}?mode=ro&cache=private"
        self.database = stack.enter_context(adbc_driver_sqlite.connect(uri))
        self.query = self._connect()
        self.readers = [self.query]
        self.kinds: dict[str, dict[str, str | None]] = {}
        self.with_rowid: set[str] = set()

    def _connect(self) -> Query:
        query = partial(_query, self.stack.enter_context(adbc.AdbcConnection(self.database)))
        for statement in ("PRAGMA busy_timeout = 10000", "BEGIN", "PRAGMA schema_version"):
            query(statement)
        return query

    def catalog(self) -> Catalog:
        primary_keys = {}
        for table, group in groupby(self.query(COLUMNS).rows(), itemgetter(0)):
            columns = list(group)
            self.kinds[table] = {name: kind_of(declared) for *_, name, declared, _ in columns}
            primary_keys[table] = tuple(
                row[2] for row in sorted(columns, key=itemgetter(4)) if row[4]
            )
            if not columns[0][1] and "_rowid_" not in self.kinds[table]:
                self.with_rowid.add(table)
        foreign_keys = []
        for (table, _), group in groupby(self.query(FOREIGN_KEYS).rows(), itemgetter(0, 1)):
            *_, parents, names, parent_columns = zip(*group, strict=True)
            (parent,) = _as_declared(parents[:1], self.kinds)
            if table in self.kinds and parent in self.kinds:
                referred = _as_declared(parent_columns, self.kinds[parent])
                referred = referred if all(referred) else primary_keys[parent]
                foreign_keys.append(ForeignKey(table, names, parent, referred))
        views = self.query("SELECT name FROM sqlite_master WHERE type = 'view'")["name"].to_list()
        return Catalog("sqlite", list(self.kinds), self.read, primary_keys, foreign_keys, views)

    def read(self, table: str, types: Mapping[str, str]) -> pl.DataFrame:
        kinds = self.kinds.get(table)
        source = sql_name(table)
        if kinds is None:
            described = self.query(f"PRAGMA table_info({source})")
            kinds = {name: kind_of(declared) for name, declared in described["name", "type"].rows()}
        height = self.query(f"SELECT count(*) FROM {source}").item()
        ranges = self._ranges(table, height)
        pieces = self._fetch([f"SELECT * FROM {source} {rows}" for rows in ranges], height)
        columns = []
        for name, kind in kinds.items():
            parts = [piece[name] for piece in pieces]
            dtypes = {part.dtype for part in parts if part.count()} or {pl.Int64()}
            mixed = pl.String in dtypes and (
                len(dtypes) > 1 or kind not in ("text", "date", "datetime", "boolean")
            )
            if mixed or (pl.Binary in dtypes and len(dtypes) > 1):
                # The driver rounds the numbers of a column that also holds text.
                value = sql_name(name)
                exact = EXACT_TEXT.format(value)
                queries = [f"SELECT {exact} AS {value} FROM {source} {rows}" for rows in ranges]
                parts, dtypes = (
                    [piece[name] for piece in self._fetch(queries, height)],
                    {pl.String()},
                )
            dtype = dtypes.pop() if len(dtypes) == 1 else pl.Float64()
            column = pl.concat([part.cast(dtype) for part in parts], rechunk=True)
            columns.append(_checked_text(column, table) if dtype == pl.String else column)
        return conformed(pl.DataFrame(columns), table, kinds, types)

    def _ranges(self, table: str, rows: int) -> list[str]:
        """Clauses that cut a large table into pieces, which several cores can read."""
        if table not in self.with_rowid:
            return [""]
        if rows < 2 * ROWS_PER_READER:
            return ["NOT INDEXED"]  # in the order of the rows, not of an index that covers them
        source = sql_name(table)
        ends = f"SELECT (SELECT min(_rowid_) FROM {source}), (SELECT max(_rowid_) FROM {source})"
        low, high = self.query(ends).row(0)
        readers = min(os.cpu_count() or 1, MOST_READERS, rows // ROWS_PER_READER)
        # The first reader's lock keeps writers out, so all see one state. Not so with a WAL.
        if self.query("PRAGMA journal_mode").item() != "wal":
            self.readers += [self._connect() for _ in range(readers - len(self.readers))]
        count = readers * (rows // (readers * ROWS_PER_PIECE) + 1)
        cuts = [low + (high + 1 - low) * number // count for number in range(count + 1)]
        return [f"WHERE _rowid_ BETWEEN {start} AND {end - 1}" for start, end in pairwise(cuts)]

    def _fetch(self, queries: list[str], most_rows: int) -> list[pl.DataFrame]:
        step = min(len(self.readers), len(queries))

        def share(reader: int) -> list[pl.DataFrame]:
            return [self.readers[reader](query, most_rows) for query in queries[reader::step]]

        if step == 1:
            return share(0)
        with ThreadPoolExecutor(step) as pool:
            shares = list(pool.map(share, range(step)))
        return [shares[number % step][number // step] for number in range(len(queries))]


def _query(connection: adbc.AdbcConnection, sql: str, most_rows: int = 1000) -> pl.DataFrame:
    with adbc.AdbcStatement(connection) as statement:
        # The driver settles a column's type on its first batch, so that must hold every row.
        statement.set_options(**{"adbc.sqlite.query.batch_rows": str(most_rows + 1)})
        statement.set_sql_query(sql)
        return pl.DataFrame(statement.execute_query()[0])


def _checked_text(column: pl.Series, table: str) -> pl.Series:
    """Neither SQLite nor its driver checks that text is UTF-8."""
    try:
        return column.cast(pl.Binary).cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise LodfeatError(
            f'Table "{table}", column "{column.name}", holds text that is not UTF-8. '
            "Load the data into SQLite again, as UTF-8."
        ) from error


def _as_declared(names: Sequence[str], declared: Mapping[str, object]) -> tuple[str, ...]:
    """SQLite lets a foreign key spell names in another letter case."""
    by_lower_case = {name.lower(): name for name in declared}
    return tuple(
        name if name in declared else by_lower_case.get(name.lower(), name) for name in names
    )
