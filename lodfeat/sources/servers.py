"""Reading PostgreSQL, MySQL and MariaDB, read-only and in one snapshot."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from typing import Any

import polars as pl
import sqlalchemy as sa

from lodfeat.errors import LodfeatError, import_extra
from lodfeat.graph.schema import ForeignKey
from lodfeat.sources.catalog import Catalog, conformed, kind_of

CONNECT_SECONDS = 15
ROWS_PER_FETCH = 50_000
# For a scheme that names no driver: SQLAlchemy's scheme, the driver's module, and its extra.
DRIVERS = {
    "postgresql": ("postgresql+psycopg", "psycopg", "postgres"),
    "postgres": ("postgresql+psycopg", "psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "pymysql", "mysql"),
    "mariadb": ("mysql+pymysql", "pymysql", "mysql"),
}
SNAPSHOT = {
    "postgresql": [
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET LOCAL TimeZone = 'UTC'",
        "SET LOCAL DateStyle = 'ISO'",
        "SET LOCAL extra_float_digits = 3",
        "SET LOCAL synchronize_seqscans = off",
        "SET LOCAL max_parallel_workers_per_gather = 0",  # rows come in their stored order
    ],
    "mysql": [
        "SET time_zone = '+00:00'",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    ],
}


@contextmanager
def open_server(source: str | sa.Engine) -> Iterator[Catalog]:
    """Open the default schema of the database at a URL, or of an engine."""
    engine = _engine(source) if isinstance(source, str) else source
    dialect = engine.dialect.name.replace("mariadb", "mysql")
    if dialect not in SNAPSHOT:
        raise LodfeatError(
            f"lodfeat reads PostgreSQL, MySQL and MariaDB servers, not {dialect}. "
            "Export the tables to a folder of Parquet files."
        )
    place = engine.url.set(query={}).render_as_string(hide_password=True)
    if not engine.url.database and dialect == "mysql":
        raise LodfeatError(f"{place} names no database. End the URL with /name.")
    try:
        with engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
            try:
                for statement in SNAPSHOT[dialect]:
                    connection.exec_driver_sql(statement)
                yield _catalog(connection, dialect)
            finally:
                connection.invalidate()  # so that our settings do not go back into a user's pool
    except (sa.exc.SQLAlchemyError, UnicodeError, TypeError) as error:
        reason = " ".join(str(getattr(error, "orig", error)).splitlines()[:1])
        for secret in (engine.url.password, *engine.url.normalized_query.get("password", ())):
            reason = reason.replace(secret, "***") if secret else reason
        # The driver's own error is dropped, since it holds the password.
        raise LodfeatError(
            f"Cannot read {place}: {reason}. Check the URL and the user's rights."
        ) from None


def _engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
        if "@" in (url.host or ""):
            raise ValueError("part of the password was taken for the host")
        options = {}
        if url.drivername.lower() in DRIVERS:
            scheme, module, extra = DRIVERS[url.drivername.lower()]
            import_extra(module, extra)
            url = url.set(drivername=scheme)
            options = {} if "connect_timeout" in url.query else {"connect_timeout": CONNECT_SECONDS}
        return sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)
    except LodfeatError:
        raise
    except ImportError as error:
        raise LodfeatError(f"The URL names the driver {error.name}. Install it.") from None
    except sa.exc.ArgumentError, ValueError:
        raise LodfeatError(
            "The database URL is not of the form postgresql://user:password@host:port/name. "
            "In a password, write @ as %40."
        ) from None


def _catalog(connection: sa.Connection, dialect: str) -> Catalog:
    inspector = sa.inspect(connection)

    def read(table: str, types: Mapping[str, str]) -> pl.DataFrame:
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            columns = inspector.get_columns(table)  # warns of types it lacks; they come as text
        declared = {each["name"]: _declared(each["type"], connection) for each in columns}
        kinds = {name: kind_of(spelling) or "text" for name, spelling in declared.items()}
        return conformed(_rows(connection, table, declared), table, kinds, types)

    tables = set(inspector.get_table_names())
    views = inspector.get_view_names()
    if dialect == "postgresql":
        views += inspector.get_materialized_view_names()
        # A partition's rows are read with the table that it is part of.
        partitions = (
            "SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)"
        )
        tables -= set(connection.exec_driver_sql(partitions).scalars())
    catalog = Catalog(dialect, sorted(tables), read, views=views)
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
        for (_, table), primary in inspector.get_multi_pk_constraint().items():
            catalog.primary_keys[table] = tuple(primary["constrained_columns"])
        for (_, table), keys in inspector.get_multi_foreign_keys().items():
            catalog.foreign_keys += [
                ForeignKey(
                    table,
                    tuple(key["constrained_columns"]),
                    key["referred_table"],
                    tuple(key["referred_columns"]),
                )
                for key in keys
                if key["referred_schema"] in (None, inspector.default_schema_name)
            ]
    return catalog


def _declared(reflected: Any, connection: sa.Connection) -> str:
    reflected = getattr(reflected, "data_type", reflected)  # a domain stands for its type
    if isinstance(reflected, sa.types.NullType | sa.Enum):
        return "text"
    return reflected.compile(connection.dialect).lower()


def _rows(connection: sa.Connection, table: str, declared: Mapping[str, str]) -> pl.DataFrame:
    """The server spells each row as a line of CSV, so Python makes no object for a value."""
    cells = [_cell(name, declared[name], connection.dialect.name) for name in declared]
    line = reduce(lambda line, cell: line + _text(",") + cell, cells) if cells else _text("")
    query = sa.select(line).select_from(sa.table(sa.quoted_name(table, True)))
    schema = dict.fromkeys(declared, pl.String)
    pieces = [pl.DataFrame(schema=schema)]
    with connection.execute(query, execution_options={"yield_per": ROWS_PER_FETCH}) as result:
        for lines in result.scalars().partitions():
            text = "\n".join(["", *lines, ""]).encode()
            pieces.append(pl.read_csv(text, has_header=False, skip_lines=1, schema=schema))
    rows = pl.concat(pieces, rechunk=True)
    binary = [name for name in declared if kind_of(declared[name]) == "binary"]
    return rows.with_columns(rows[name].str.decode("hex") for name in binary)


def _cell(name: str, declared: str, dialect: str) -> sa.ColumnElement[str]:
    column: sa.ColumnElement[Any] = sa.column(sa.quoted_name(name, True))
    value, kind, is_postgresql = column, kind_of(declared), dialect == "postgresql"
    if kind == "binary":
        value = sa.func.encode(column, _text("hex")) if is_postgresql else sa.func.hex(column)
    elif declared == "money":
        value = sa.cast(column, sa.Numeric)
    elif not is_postgresql and (declared.startswith("bit") or "zerofill" in declared):
        value = column + sa.literal_column("0")
    cell: sa.ColumnElement[str] = sa.cast(value, sa.Text)
    if kind in (None, "text", "binary"):
        cell = (
            _text('"') + sa.func.replace(cell, _text('"'), _text('""'), type_=sa.Text) + _text('"')
        )
    return sa.case((column.is_(None), _text("")), else_=cell)


def _text(constant: str) -> sa.ColumnElement[str]:
    return sa.literal_column(f"'{constant}'", sa.Text)
