"""A database as triples, by the W3C Direct Mapping (https://www.w3.org/TR/rdb-direct-mapping/)."""

import re
from collections.abc import Iterator
from urllib.parse import quote

import numpy as np
import polars as pl

from lodfeat.graph.schema import Database, ForeignKey, Table
from lodfeat.graph.terms import quoted

CHUNK_TRIPLES = 500_000
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
XSD = "http://www.w3.org/2001/XMLSchema#"
DATATYPES = {
    pl.Int64: "integer",
    pl.Float64: "double",
    pl.Boolean: "boolean",
    pl.Binary: "hexBinary",
    pl.Date: "date",
    pl.Datetime: "dateTime",
}
# All but the iunreserved characters of RFC 3987.
UNSAFE = "[^-A-Za-z0-9._~\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U00010000-\U000efffd]"


def table_iri(base: str, table_name: str) -> str:
    """The class of a table's rows.

    >>> table_iri("http://example.org/", "order lines")
    'http://example.org/order%20lines'
    """
    return base + _escaped(table_name)


def column_iri(base: str, table_name: str, column: str) -> str:
    """The predicate from a row to its value in a column."""
    return f"{table_iri(base, table_name)}#{_escaped(column)}"


def reference_iri(base: str, foreign_key: ForeignKey) -> str:
    """The predicate from a row to the row that it refers to."""
    columns = ";".join(map(_escaped, foreign_key.columns))
    return f"{table_iri(base, foreign_key.table)}#ref-{columns}"


def row_iris(base: str, table: Table, rows: np.ndarray | None = None) -> pl.Series:
    """The IRIs of some rows or of all, or their `_:` labels if the table has no primary key."""
    if not table.primary_key:
        numbers = pl.Series(np.arange(table.rows.height) if rows is None else rows, dtype=pl.Int64)
        return (f"_:t{table.name.encode().hex()}r" + numbers.cast(pl.String)).alias("iri")
    iris, lead = pl.Series([table_iri(base, table.name)]), "/"
    for name in table.primary_key:
        values = table.rows[name] if rows is None else table.rows[name].gather(rows)
        text = _lexical(values)
        if values.dtype != pl.Int64:
            unsafe = text.str.extract_all(UNSAFE).explode().drop_nulls().unique().to_list()
            text = text.str.replace_many(unsafe, list(map(_escaped, unsafe))) if unsafe else text
        iris, lead = iris + f"{lead}{_escaped(name)}=" + text, ";"
    return iris.alias("iri")


def parent_rows(database: Database, foreign_key: ForeignKey) -> np.ndarray:
    """For each row, the number of the row that it refers to; -1 for a null or dangling key."""
    children = [database.tables[foreign_key.table].rows[name] for name in foreign_key.columns]
    parents = [
        database.tables[foreign_key.parent].rows[name] for name in foreign_key.parent_columns
    ]
    child, parent = children[0], parents[0]
    if len(parents) == 1 and parent.dtype == pl.Int64 and 0 < parent.count() == len(parent):
        keys = parent.to_numpy()
        low, high = int(keys.min()), int(keys.max())
        if high - low < 4 * (len(child) + len(parent)) and low > -(2**63):
            # Keys that lie close together index an array, whose last slot stands for no row.
            slots = np.full(high - low + 2, -1)
            slots[keys - low] = np.arange(len(keys))
            offsets = child.fill_null(low - 1).to_numpy() - low
            return slots[np.minimum(offsets.view(np.uint64), high - low + 1).view(np.int64)]
    on = [str(number) for number in range(len(parents))]
    numbered = pl.DataFrame(dict(zip(on, parents, strict=True))).with_row_index("row")
    joined = pl.DataFrame(dict(zip(on, children, strict=True))).join(
        numbered, on=on, how="left", maintain_order="left"
    )
    return joined["row"].cast(pl.Int64).fill_null(-1).to_numpy()


def count_triples(database: Database) -> int:
    """How many triples `direct_triples` gives."""
    cells = sum(
        table.rows.height + sum(column.count() for column in table.rows)
        for table in database.tables.values()
    )
    return cells + sum(
        int((parent_rows(database, key) >= 0).sum()) for key in database.foreign_keys
    )


def direct_triples(database: Database, base: str) -> Iterator[pl.DataFrame]:
    """Chunks of subject, predicate and object, spelled as in N-Triples, row after row."""
    for table in database.tables.values():
        keys = [key for key in database.foreign_keys if key.table == table.name]
        parents = [parent_rows(database, key) for key in keys]
        predicates = pl.Series(
            [TYPE]
            + [f"<{column_iri(base, table.name, name)}>" for name in table.rows.columns]
            + [f"<{reference_iri(base, key)}>" for key in keys]
        )
        step = max(1, CHUNK_TRIPLES // len(predicates))
        for start in range(0, table.rows.height, step):
            chunk = table.rows.slice(start, step)
            objects = [pl.repeat(f"<{table_iri(base, table.name)}>", chunk.height, eager=True)]
            objects += map(_literals, chunk)
            for key, parent in zip(keys, parents, strict=True):
                objects.append(
                    _nodes(base, database.tables[key.parent], parent[start : start + step])
                )
            row, place = np.divmod(np.arange(chunk.height * len(predicates)), len(predicates))
            yield pl.DataFrame(
                {
                    "subject": _nodes(base, table, np.arange(chunk.height) + start).gather(row),
                    "predicate": predicates.gather(place),
                    "object": pl.concat(objects).gather(place * chunk.height + row),
                }
            ).drop_nulls("object")


def _escaped(name: str) -> str:
    return re.sub(UNSAFE, lambda match: quote(match[0], safe=""), name)


def _nodes(base: str, table: Table, rows: np.ndarray) -> pl.Series:
    """Rows as terms, with null for -1."""
    found = rows >= 0
    nodes = row_iris(base, table, rows[found])
    nodes = "<" + nodes + ">" if table.primary_key else nodes
    return nodes.extend_constant(None, 1).gather(np.where(found, found.cumsum() - 1, len(nodes)))


def _literals(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.to_frame("text").select(quoted(pl.col("text"))).to_series()
    return '"' + _lexical(column) + f'"^^<{XSD}{DATATYPES[column.dtype.base_type()]}>'


def _lexical(column: pl.Series) -> pl.Series:
    """Values in the canonical spelling of their XML Schema type."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex").str.to_uppercase()
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f").str.replace(r"\.?0*$", "")
    if column.dtype != pl.Float64:
        return column.cast(pl.String)
    # 80.25 is 8.025E1: the shortest digits, with the point moved behind the first that is not 0.
    pattern = r"^(?<sign>-?)(?<whole>\d+)\.?(?<part>\d*)(?:e(?<power>.+))?$"
    parts = column.cast(pl.String).str.extract_groups(pattern).struct.unnest()
    digits = (pl.col("whole") + pl.col("part")).str.strip_chars_start("0")
    power = pl.col("power").cast(pl.Int64).fill_null(0) - 1
    power += digits.str.len_bytes().cast(pl.Int64) - pl.col("part").str.len_bytes()
    mantissa = digits.str.strip_chars_end("0").str.pad_end(2, "0")
    power = pl.when(digits == "").then(0).otherwise(power)
    spelled = pl.format("{}{}.{}E{}", "sign", mantissa.str.head(1), mantissa.str.slice(1), power)
    return parts.select(spelled.fill_null(column.cast(pl.String).str.to_uppercase())).to_series()
