"""From the tables of a database to a graph, with no string made for any cell."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from lodfeat.graph import terms
from lodfeat.graph.arrays import Array, factorize
from lodfeat.graph.direct_mapping import parent_rows
from lodfeat.graph.edges import Edges
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import EXACT_INTEGERS, Attributes, Literals
from lodfeat.graph.rows import BASE, Column, Rows
from lodfeat.graph.schema import Database, ForeignKey
from lodfeat.graph.times import seconds

_NO_EDGES = np.empty(0, np.int32), np.empty(0, np.int32)


def from_database(
    database: Database,
    base: str | None = None,
    time_columns: Mapping[str, str | None] | None = None,
) -> Graph:
    """A row is a node, a foreign key links rows, and any other column holds literals."""
    rows = Rows(database, base or BASE)
    links = [
        _links(rows, meaning) if isinstance(meaning, ForeignKey) else _NO_EDGES
        for meaning in rows.meanings.values()
    ]
    graph = Graph(rows, list(rows.meanings), Edges.from_lists(links), _attributes(rows), {}, rows)
    return graph.with_times({**database.time_columns, **(time_columns or {})})


def _links(rows: Rows, key: ForeignKey) -> tuple[Array, Array]:
    parents = parent_rows(rows.database, key)
    children = np.flatnonzero(parents >= 0)
    return children + rows.first[key.table], parents[children] + rows.first[key.parent]


def _attributes(rows: Rows) -> Attributes:
    coded = {}
    for place, meaning in enumerate(rows.meanings.values()):
        if isinstance(meaning, Column) and meaning not in rows.key_columns:
            column = rows.database.tables[meaning.table].rows[meaning.name]
            if column.dtype != pl.Binary:
                held = (
                    column.is_finite().fill_null(False)
                    if column.dtype.is_float()
                    else column.is_not_null()
                )
                subjects = np.flatnonzero(held.to_numpy()) + rows.first[meaning.table]
                coded[place] = subjects, *_code(column.filter(held))

    def merged(kind: str, dtype: type[pl.DataType]) -> pl.Series:
        parts: Sequence[pl.Series] = [values for _, of, values, _ in coded.values() if of == kind]
        return pl.concat([pl.Series(dtype=dtype), *parts]).drop_nulls().unique().sort()

    known = {"text": merged("text", pl.String)}
    known |= {kind: merged(kind, pl.Float64) for kind in ("number", "date")}
    literals = Literals(known["text"], known["number"].to_numpy(), known["date"].to_numpy())
    first = {"text": 0, "number": literals.span(False)[0], "date": literals.span(True)[0]}
    lists: list[tuple[Array, Array]] = [_NO_EDGES] * len(rows.meanings)
    for place, (subjects, kind, values, codes) in coded.items():
        if values.has_nulls():
            kept = values.is_not_null().to_numpy()[codes]
            subjects, codes = subjects[kept], codes[kept]
        if len(subjects):
            places = known[kind].search_sorted(values, "left").to_numpy() + first[kind]
            lists[place] = subjects, places.astype(np.int32)[codes]
    return Attributes(Edges.from_lists(lists), literals)


def _code(column: pl.Series) -> tuple[str, pl.Series, Array]:
    """The kind of a column with no nulls, its values, and each cell's place in them.

    Text loses its padding, and is null if that was all: a CSV export could not tell those apart.
    """
    if column.dtype == pl.String or column.dtype == pl.Boolean or _is_huge(column):
        categories = pl.Categories.random()
        codes = column.cast(pl.String).cast(pl.Categorical(categories))
        text = pl.lit(categories.to_series()).str.strip_chars(" ").replace("", None)
        datatype = "boolean" if column.dtype == pl.Boolean else "integer"
        spelled = terms.quoted(text) if column.dtype == pl.String else terms.typed(text, datatype)
        return "text", pl.select(spelled).to_series(), codes.to_physical().to_numpy()
    if column.dtype.is_float():
        coded = pa.array(column.to_numpy() + 0.0).dictionary_encode()  # makes -0 into 0
        return "number", pl.Series(coded.dictionary), coded.indices.to_numpy()
    whole = column.to_physical().to_numpy().astype(np.int64, copy=False)
    least = whole.min() if len(whole) else 0
    values, places = factorize(whole - least)
    if column.dtype.is_temporal():
        return "date", seconds(pl.Series(values + least).cast(column.dtype)), places
    return "number", pl.Series(values + least, dtype=pl.Float64), places


def _is_huge(column: pl.Series) -> bool:
    if not column.dtype.is_integer():
        return False
    return not column.is_between(-EXACT_INTEGERS, EXACT_INTEGERS, "none").all()
