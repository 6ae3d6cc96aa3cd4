"""Tasks: which nodes are the entities, and what their labels are."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning, counted, listing
from lodfeat.graph import terms
from lodfeat.graph.arrays import Array, distinct
from lodfeat.graph.entities import resolve_entities, view_cutoffs
from lodfeat.graph.forecasts import forecast, is_forecast, regular_cutoffs
from lodfeat.graph.graph import Graph
from lodfeat.graph.names import match_iris, match_predicates
from lodfeat.graph.times import moments, read_cutoffs


def target(
    graph: Graph,
    of: str,
    label: str | None = None,
    *,
    cutoff: Any = None,
    cutoff_every: str | None = None,
    horizon: str | None = None,
    among: Any = None,
) -> tuple[Graph, pd.DataFrame, pd.Series | None]:
    """A view of the graph without the label, a DataFrame of entities, and their labels.

    Entities that have no label are left out, with a warning that counts them.

    Args:
        of: A table, or a class.
        label: A column or a predicate. With cutoffs it may be made from the rows that follow
            each: `none(orders)`, `any(orders)`, `count(orders)` or `sum(orders.amount)`.
        cutoff: A date column of the table, or one time for all.
        cutoff_every: Repeat each entity at this interval (`30d`), from `cutoff` if that is given.
        horizon: How far past its cutoff a made label looks. By default `cutoff_every`.
        among: Only these rows of the table, with their own cutoffs if they have some.
    """
    cutoffs = None
    if graph.rows:
        view = table_view(graph, of, cutoff)
        assert view.table
        table = graph.rows.table(view.table)
        nodes = graph.rows.first[table.name] + np.arange(table.rows.height)
        if among is not None:
            listed = resolve_entities(view, among)
            nodes, cutoffs = listed.nodes, listed.cutoffs
        if cutoff_every is not None:
            nodes, cutoffs = regular_cutoffs(view, nodes, cutoff_every)
            view = replace(view, cutoff=None)
        elif cutoff is not None and cutoffs is None:
            cutoffs = view_cutoffs(view, nodes)
    elif cutoff is not None or cutoff_every is not None:
        raise LodfeatError("Cutoffs need a database with time columns.")
    else:
        view, nodes = graph, instances(graph, of)

    labels = None
    if label is not None and is_forecast(view, label):
        nodes, cutoffs, labels = forecast(view, nodes, cutoffs, label, horizon or cutoff_every)
    elif horizon is not None:
        raise LodfeatError("horizon goes with a label made from later rows, such as none(orders).")
    elif label is not None:
        view, labels = labels_of(view, nodes, label)
        if unlabelled := labels.null_count():
            message = (
                f"{unlabelled:,} of {counted(len(nodes), 'entity', 'entities')} have no {label}"
            )
            if unlabelled == len(nodes):
                raise LodfeatError(f"{message}. Check the label and the entities.")
            warnings.warn(f"{message}, and are left out.", LodfeatWarning, stacklevel=3)
            kept = labels.is_not_null().to_numpy()
            nodes, labels = nodes[kept], labels.drop_nulls()
            cutoffs = None if cutoffs is None else cutoffs[kept]

    entities = {"entity": entity_names(view, nodes).to_pandas()}
    if cutoffs is not None:
        entities["cutoff"] = moments(cutoffs).to_pandas()
    return view, pd.DataFrame(entities), None if labels is None else labels.to_pandas()


def table_view(graph: Graph, name: str, cutoff: Any = None) -> Graph:
    """A view whose entities are the rows of a table, each with the given cutoff."""
    assert graph.rows
    table = graph.rows.table(name)
    if isinstance(cutoff, str) and (cutoff in table.rows.columns or not cutoff[:1].isdigit()):
        cutoff = graph.rows.column(table, cutoff).name
        stated = graph.time_columns
        graph = graph.with_times({table.name: cutoff}).with_times(stated)
    elif cutoff is not None:
        cutoff = float(read_cutoffs(pl.Series([str(cutoff)]))[0])
    return replace(graph, table=table.name, cutoff=cutoff)


def entity_names(graph: Graph, nodes: Array) -> pl.Series:
    """The key of each row of the target table, or the IRI of each node."""
    if graph.rows and graph.table:
        keys = graph.rows.keys(graph.rows.table(graph.table))
        return keys.gather(nodes - graph.rows.first[graph.table])
    return graph.iris(nodes)


def instances(graph: Graph, name: str) -> Array:
    """The nodes whose `rdf:type` is a class."""
    if terms.TYPE not in graph.predicate_numbers:
        raise LodfeatError(f'The graph has no rdf:type, so no class "{name}". List the entities.')
    subjects, objects = graph.links.of(graph.predicate_numbers[terms.TYPE])
    classes = distinct(objects)
    matched = match_iris(name, graph.iris(classes).to_list(), graph.prefixes, "class")
    return distinct(subjects[np.isin(objects, classes[matched])])


def one_spelling(labels: pl.Series) -> pl.Series:
    """Typed labels, with "Yes", "yes" and "YES " all in the commonest of their spellings.

    Single letters and IRIs stay as they are, since there the case may tell classes apart.
    """
    if labels.dtype != pl.String:
        return labels
    typed = pl.col("typed")
    spellings = (
        labels.alias("typed")
        .value_counts()
        .filter(typed.str.strip_chars().str.len_chars() > 1, ~typed.str.contains("://"))
        .sort("count", "typed", descending=True)
        .with_columns(meant=typed.first().over(typed.str.strip_chars().str.to_lowercase()))
        .filter(typed != pl.col("meant"))
    )
    if spellings.is_empty():
        return labels
    pairs = [f'"{one}" as "{meant}"' for one, _, meant in spellings.rows()]
    warnings.warn(f"In {labels.name}, read {listing(pairs, 3)}.", LodfeatWarning, stacklevel=2)
    return labels.replace(spellings["typed"], spellings["meant"])


def labels_of(graph: Graph, nodes: Array, label: str) -> tuple[Graph, pl.Series]:
    """A view without a predicate or a column, and each node's value of it, or null."""
    if graph.rows and graph.table:
        column = graph.rows.column(graph.rows.table(graph.table), label)
        places = pl.Series(nodes - graph.rows.first[graph.table]).set(pl.Series(nodes < 0), None)
        return graph.without([f"{graph.table}.{column.name}"]), one_spelling(column).gather(places)
    predicate, *others = match_predicates(graph, label)
    if others:
        raise LodfeatError(f'The label must be one predicate, and "{label}" is several.')
    literals = graph.attributes().literals
    linked, objects = graph.links.join(predicate, nodes)
    valued, codes = graph.attributes().edges.join(predicate, nodes)
    owners = np.concatenate([linked, valued])
    if len(several := np.flatnonzero(np.bincount(owners) > 1)):
        raise LodfeatError(
            f"{counted(len(several), 'entity has', 'entities have')} more than one {label}, and a "
            f"label is one value: {listing(graph.iris(nodes[several]), 3)}. "
            "Give the entities with their labels in a file."
        )
    values = pl.concat([graph.iris(objects), literals.plain(codes)])
    first, numbers = literals.span(dates=False)
    if not len(linked) and ((codes >= first) & (codes < first + len(numbers))).all():
        values = values.cast(
            pl.Int64 if (numbers[codes - first] % 1 == 0).all() else pl.Float64, strict=False
        )
    labels = values.clear(len(nodes)).scatter(owners, values)
    return graph.without([graph.predicates[predicate]]), labels.alias(label)
