"""Reading a DuckDB file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError, import_extra
from lodfeat.graph.schema import ForeignKey
from lodfeat.sources.catalog import Catalog, conformed, kind_of, sql_name

# A view may name a file, an address or an extension; none of them is opened.
SETTINGS = {"enable_external_access": False, "autoinstall_known_extensions": False}
OWN = "database_name = current_database() AND schema_name = 'main'"


@contextmanager
def open_duckdb(path: Path) -> Iterator[Catalog]:
    """Open the file's main schema read-only, which keeps writers out."""
    duckdb = import_extra("duckdb", "duckdb")
    try:
        with duckdb.connect(str(path), read_only=True, config=SETTINGS) as connection:
            yield _catalog(connection)
    except duckdb.Error as error:
        raise LodfeatError(
            f"Cannot read the DuckDB file {path}: {str(error).splitlines()[0]}. "
            "Check that it is whole, and close other connections to it."
        ) from error


def _catalog(connection: Any) -> Catalog:
    def listed(columns: str, function: str) -> list[Any]:
        return connection.execute(f"SELECT {columns} FROM {function}() WHERE {OWN}").fetchall()

    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for table, name, declared in listed("table_name, column_name, data_type", "duckdb_columns"):
        kinds[table][name] = kind_of(declared) or "text"

    def read(table: str, types: Mapping[str, str]) -> pl.DataFrame:
        values = ", ".join(
            f"{sql_name(name)}{'::VARCHAR' * (kind == 'text')} AS {sql_name(name)}"
            for name, kind in kinds[table].items()
        )
        rows = pl.DataFrame(connection.sql(f"SELECT {values} FROM {sql_name(table)}"))
        return conformed(rows, table, kinds[table], types)

    catalog = Catalog("duckdb", [name for (name,) in listed("table_name", "duckdb_tables")], read)
    catalog.views = [name for name in kinds if name not in catalog.tables]
    by_lower_case = {name.lower(): name for name in kinds}
    for table, kind, columns, parent, referred in listed(
        "table_name, constraint_type, constraint_column_names, referenced_table, "
        "referenced_column_names",
        "duckdb_constraints",
    ):
        if kind == "PRIMARY KEY":
            catalog.primary_keys[table] = tuple(columns)
        elif kind == "FOREIGN KEY":
            parent = by_lower_case[parent.lower()]
            spelled = {name.lower(): name for name in kinds[parent]}
            referred = tuple(spelled[name.lower()] for name in referred)
            catalog.foreign_keys.append(ForeignKey(table, tuple(columns), parent, referred))
    return catalog
