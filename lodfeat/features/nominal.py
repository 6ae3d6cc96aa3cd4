"""The nominal layout: a DataFrame in which a path with one value per entity is one column."""

import pickle
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.features.columns import Columns
from lodfeat.features.matrices import check_dense
from lodfeat.features.path_columns import Kind, PathColumns, end_numbers
from lodfeat.features.vocabulary import name_terms, spell_ends
from lodfeat.features.walk import Level, is_value
from lodfeat.graph.arrays import Array, factorize, lookup_series
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import DAY, date_text, number_text

SEPARATOR = " | "  # between the values of a new entity that has several


def nominal_frame(
    columns: PathColumns, graph: Graph, entities: Entities, levels: list[Level], memory: int
) -> pd.DataFrame:
    """The table, with its columns numbered. The first one made fixes the categories."""
    height, whole = len(entities), columns.kinds >= Kind.NOMINAL
    check_dense(height, len(columns), 3 + int(64 * whole.sum()) // max(len(columns), 1), memory)
    column, row, end = _cells(columns, graph, levels)
    tests = np.flatnonzero(~whole)
    flags = columns.counts(graph, levels, height)[tests].astype(np.int8).toarray().T

    # A column of numbers that meets text, or several numbers in a cell, becomes text: none is lost.
    literals = graph.attributes(columns.reading.literals).literals
    is_date = end >= len(graph.nodes) + literals.span(dates=True)[0]
    is_number = (end >= len(graph.nodes) + len(literals.texts)) & ~is_date
    fits = np.where(columns.kinds[column] == Kind.DATE, is_date, is_number)
    _, cell = factorize(column * height + row)
    as_text = columns.kinds == Kind.NOMINAL
    as_text[column[~fits | (np.bincount(cell)[cell] > 1)]] = True

    numeric = np.flatnonzero(whole & ~as_text)
    numbers = np.full((height, len(numeric)), np.nan)
    texts = as_text[column]
    if len(numeric):
        numbers[row[~texts], np.searchsorted(numeric, column[~texts])] = end_numbers(
            graph, end[~texts]
        )
    categorical = _categoricals(
        columns, graph, as_text, column[texts], row[texts], end[texts], height
    )
    parts = [
        pd.DataFrame(flags, columns=tests),
        pd.DataFrame(numbers, columns=numeric),
        pd.DataFrame(categorical, index=range(height)),
    ]
    return pd.concat(parts, axis=1).reindex(columns=range(len(columns)))


def with_common_types(columns: Columns, tables: Iterator[Any]) -> Iterator[Any]:
    """Batches with the types that one table of them all would have. Meanwhile they lie on disk.

    A new entity may bring a new category, or text into a column of numbers.
    """
    if not isinstance(columns, PathColumns) or not columns.reading.nominal:
        yield from tables
        return
    with tempfile.TemporaryFile() as spool:

        def frames() -> Iterator[pd.DataFrame]:
            spool.seek(0)
            while spool.peek(1):
                yield pickle.load(spool)

        texts: dict[Any, set[str]] = {}
        for frame in tables:
            pickle.dump(frame, spool)
            for place, column in frame.select_dtypes("category").items():
                texts.setdefault(place, set()).update(column.cat.categories)
        turned = [place for place in texts if columns.kinds[place] != Kind.NOMINAL]
        for frame in frames() if turned else ():
            for place in turned:
                texts[place].update(_as_text(frame[place], columns.kinds[place]).dropna())
        types = {}
        for place, seen in texts.items():
            ordered = dict.fromkeys([*columns.categories.get(place, []), *sorted(seen)])
            types[place] = pd.CategoricalDtype(pd.Index(list(ordered), dtype=str))
        for frame in frames():
            for place, dtype in types.items():
                frame[place] = _as_text(frame[place], columns.kinds[place]).astype(dtype)
            yield frame


def _as_text(column: pd.Series, kind: int) -> pd.Series:
    if column.dtype == "category":
        return column.astype(object)
    number = pl.lit(pl.Series(column.to_numpy(), nan_to_null=True))
    shown = date_text(number * DAY) if kind == Kind.DATE else number_text(number)
    return pl.select(shown).to_series().to_pandas()


def _cells(columns: PathColumns, graph: Graph, levels: list[Level]) -> Array:
    """The column, the row and the end of each value in the columns that hold values."""
    found = [np.empty((3, 0), np.int64)]
    for level in levels:
        states, column = columns.bind(graph).locate(level)
        held = (columns.kinds[column] >= Kind.NOMINAL) & is_value(graph, level)[states]
        entries = level.reach[states[held]].tocoo()
        found.append(
            np.stack(
                [column[held][entries.row], entries.col, level.ends[states[held]][entries.row]]
            )
        )
    return np.concatenate(found, axis=1)


def _categoricals(
    columns: PathColumns,
    graph: Graph,
    wanted: Array,
    column: Array,
    row: Array,
    end: Array,
    height: int,
) -> dict[int, Any]:
    ends, places = factorize(end)
    cells = pl.DataFrame(
        {"column": column, "row": row, "text": _shown(columns, graph, ends).gather(places)}
    )
    cells = (
        cells.group_by("column", "row")
        .agg(pl.col("text").sort())
        .with_columns(pl.col("text").list.join(SEPARATOR))
    )
    cells = cells.with_columns(code=pl.col("text").rank("dense").over("column") - 1).sort("column")
    seen = dict(cells.group_by("column").agg(pl.col("text").unique().sort()).iter_rows())
    rows, codes = cells["row"].to_numpy(), cells["code"].to_numpy()
    bounds = np.searchsorted(cells["column"].to_numpy(), np.arange(len(columns) + 1))
    made = {}
    for place in np.flatnonzero(wanted).tolist():
        texts = seen.get(place, [])
        fitted = (
            columns.categories.setdefault(place, texts)
            if columns.kinds[place] == Kind.NOMINAL
            else []
        )
        numbers = {text: code for code, text in enumerate(dict.fromkeys([*fitted, *texts]))}
        span = slice(bounds[place], bounds[place + 1])
        cell_codes = np.full(height, -1)
        cell_codes[rows[span]] = np.array([numbers[text] for text in texts], int)[codes[span]]
        made[place] = pd.Categorical.from_codes(
            cell_codes, pd.Index(list(numbers), dtype=str), validate=False
        )
    return made


def _shown(columns: PathColumns, graph: Graph, ends: Array) -> pl.Series:
    """What a cell shows for each of some ascending ends. A node keeps its name from the fit."""
    vocabulary, mode = columns.vocabulary, columns.reading.literals
    literals = graph.attributes(mode).literals
    nodes, texts, rest = np.split(
        ends, np.searchsorted(ends, len(graph.nodes) + np.array([0, len(literals.texts)]))
    )
    terms = graph.nodes.terms(nodes)
    order = vocabulary.terms.arg_sort()
    places = lookup_series(vocabulary.terms.gather(order), terms)
    names = terms.clone()
    names.scatter(
        np.flatnonzero(places >= 0), vocabulary.term_names.gather(order.gather(places[places >= 0]))
    )
    if len(new := np.flatnonzero(places < 0)):
        fresh = name_terms(graph, terms.gather(new), vocabulary.language)
        taken = vocabulary.term_names.filter(vocabulary.terms.str.starts_with("<"))
        names.scatter(
            new,
            fresh
            if graph.rows
            else terms.gather(new).zip_with(fresh.is_in(taken.implode()), fresh),
        )
    whole = name_terms(graph, spell_ends(graph, texts, mode), vocabulary.language, whole=True)
    return pl.concat([names, whole, literals.plain(rest - len(graph.nodes))])
