"""The literals of the nodes in some bags, for many predicates at once."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lodfeat.features.bags import Bags
from lodfeat.graph.arrays import (
    Array,
    batches_of,
    bounds_of,
    lookup,
    owners,
    pack,
    ranges,
    run_bounds,
    sort_keys,
)
from lodfeat.graph.graph import Graph

LABELS = 2**31


class Joined(NamedTuple):
    """Edges that leave some rows, in order of their column and then of their row."""

    keys: Array  # of the columns, ascending
    columns: Array  # for each edge, a place among the keys
    rows: Array
    ends: Array


class Ends(NamedTuple):
    """The ends of some columns. A bag's label is a place among the keys."""

    keys: Array
    bags: Bags


def column_keys(labels: Array, predicates: Array) -> Array:
    """One number for a predicate of the rows under a label, which is a *column* of theirs."""
    return pack(predicates, labels, LABELS)


def ends_of(graph: Graph, literals: str, rows: Bags, keys: Array) -> Iterator[Ends]:
    for joined in join(graph, literals, rows, keys):
        yield Ends(joined.keys, rows.split(joined.columns, joined.rows, joined.ends))


def join(graph: Graph, literals: str, rows: Bags, keys: Array) -> Iterator[Joined]:
    """The edges of some ascending columns, in batches. A batch has at least one edge."""
    if len(keys) and len(rows):
        # A table's row has nearly all its columns, and a node of RDF few of the predicates.
        joins = _by_predicate if graph.rows else _by_node
        yield from (joined for joined in joins(graph, literals, rows, keys) if len(joined.rows))


def _by_predicate(graph: Graph, literals: str, rows: Bags, keys: Array) -> Iterator[Joined]:
    edges, (predicates, labels) = graph.attributes(literals).edges, np.divmod(keys, LABELS)
    starts, sizes = rows.rows_of(labels)
    for some in batches_of(sizes * rows.bags_per_group):
        asked, runs = ranges(starts[some], sizes[some]), run_bounds(predicates[some])
        nodes, bounds = rows.items[asked], bounds_of(sizes[some])[runs].tolist()
        found, codes = [], []
        for predicate, (first, stop) in zip(
            predicates[some][runs[:-1]].tolist(), pairwise(bounds), strict=True
        ):
            places, objects = edges.join(predicate, nodes[first:stop])
            found.append(places + first)
            codes.append(objects)
        places, ends = np.concatenate(found), np.concatenate(codes) + len(graph.nodes)
        yield Joined(keys[some], owners(sizes[some])[places], asked[places], ends)


def _by_node(graph: Graph, literals: str, rows: Bags, keys: Array) -> Iterator[Joined]:
    adjacency = graph.adjacency(False, literals)
    starts, sizes = adjacency.fan_ranges(rows.items)
    origins, fans = owners(sizes), ranges(starts, sizes)
    columns = lookup(keys, column_keys(rows.row_labels[origins], adjacency.steps[fans] // 2))
    wanted = np.flatnonzero(columns >= 0)
    columns, order = sort_keys(columns[wanted])
    origins, fans = origins[wanted[order]], fans[wanted[order]]
    starts, sizes = adjacency.edge_ranges(fans)
    for some in batches_of(np.bincount(columns, sizes, len(keys)) * rows.bags_per_group):
        own = slice(*np.searchsorted(columns, [some.start, some.stop]))
        yield Joined(
            keys[some],
            np.repeat(columns[own] - some.start, sizes[own]),
            np.repeat(origins[own], sizes[own]),
            adjacency.targets[ranges(starts[own], sizes[own])],
        )
