"""Choosing among columns: by what they say of the label, and by whether they repeat another."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csc_matrix, csr_matrix, issparse
from scipy.sparse.csgraph import connected_components

from lodfeat.features.path_columns import PathColumns, hierarchy_numbers
from lodfeat.graph.arrays import Array, bounds_of, lookup, pack
from lodfeat.graph.graph import Graph

MOST_CLASSES = 20  # Numbers with more different values than this are amounts.
MOST_ROWS = 20_000  # More would hardly change a ranking.
CELLS_AT_A_TIME = 2_000_000


def strengths(table: Any, labels: Any) -> Array:
    """How much of the label each column explains alone, from 0 to 1.

    That is its squared correlation with the label's rank, or else the share of its variance that
    lies between the classes. A dense column counts by its ranks, or by where it is missing.
    """
    labels = np.asarray(labels)
    rows = np.flatnonzero(pd.notna(labels))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_ROWS])
    codes, classes = pd.factorize(labels[rows])
    if labels.dtype.kind in "iuf" and len(classes) > MOST_CLASSES:
        ranks = pd.Series(labels[rows]).rank().to_numpy()
        ranks = ranks - ranks.mean()
        basis = csr_matrix(ranks / np.linalg.norm(ranks))
    else:
        basis = csr_matrix((np.bincount(codes)[codes] ** -0.5, (codes, np.arange(len(rows)))))

    def explained(cells: Any) -> Array:
        cells = csr_matrix(cells, dtype=float)
        mean = np.ravel(cells.mean(axis=0))
        squares = np.ravel(cells.power(2).sum(axis=0))
        spread = squares - len(rows) * mean**2
        spread[spread <= 1e-9 * squares] = np.inf  # A constant column has only rounding errors.
        along = (basis @ cells).tocsr()
        # The squares of `along - ones × mean`, added up with no dense matrix of classes × columns.
        ones = np.ravel(basis.sum(axis=1))
        between = np.ravel(along.power(2).sum(axis=0)) - 2 * mean * (ones @ along)
        return ((between + mean**2 * (ones @ ones)) / spread).round(9)

    if issparse(table):
        return explained(table[rows])
    step = CELLS_AT_A_TIME // max(len(rows), 1)
    parts = (_ranked(table[rows, at : at + step]) for at in range(0, table.shape[1], step))
    return np.concatenate([np.maximum(explained(ranks), explained(held)) for ranks, held in parts])


def _ranked(table: Array) -> tuple[csc_matrix, csc_matrix]:
    """Each cell's rank less its column's mean rank, so a missing one is 0; and which are there.

    Where none is missing, the rank of 0 is taken off instead, so that rare counts stay sparse.
    """
    known = ~np.isnan(table)
    is_whole = known.all(axis=0)
    columns, rows = np.nonzero((known & ((table != 0) | ~is_whole)).T)
    values, sizes = table[rows, columns], np.bincount(columns, minlength=table.shape[1])
    cells = pl.DataFrame({"value": values, "column": columns})
    ranks = cells.select(pl.col("value").rank().over("column")).to_series().to_numpy()
    zeros, negatives = is_whole * (len(table) - sizes), np.bincount(columns, values < 0, len(sizes))
    middle = np.where(is_whole, negatives + (zeros + 1) / 2, (sizes + 1) / 2)
    centred = ranks + zeros[columns] * (values > 0) - middle[columns]
    layout = rows, bounds_of(sizes)
    held = csc_matrix((~is_whole[columns], *layout), table.shape)
    return csc_matrix((centred, *layout), table.shape), held


def first_of_each(table: csr_matrix) -> Array:
    """Which columns of zeros and ones are not the same as an earlier one."""
    marks = np.random.default_rng(0).integers(2**63, size=table.shape[0], dtype=np.uint64)
    _, firsts = np.unique(table.astype(np.uint64).T @ marks, return_index=True)
    return np.isin(np.arange(table.shape[1]), firsts)


def repeat_a_parent(columns: PathColumns, graph: Graph) -> Array:
    """Which tests for a class hold for just the entities that the test for a parent holds for.

    An instance of a class is one of its parents too, so equal support means equal columns
    (Ristoski and Paulheim, "Feature Selection in Hierarchical Feature Spaces", 2014).
    """
    ends = columns.vocabulary.ends(graph, columns.reading.literals)[columns.term]
    keys = pack(columns.path, ends, len(graph.nodes))
    order = np.argsort(keys)
    joins = (graph.links.join(p, ends) for p in hierarchy_numbers(graph, columns.reading.hierarchy))
    child, above = (np.concatenate(side) for side in zip(*joins, strict=True))
    found = lookup(keys[order], pack(columns.path[child], above, len(graph.nodes)))
    child, parent = child[found >= 0], order[found[found >= 0]]
    same = columns.support[child] == columns.support[parent]
    child, parent = child[same], parent[same]
    edges = csr_matrix((np.ones(len(child)), (child, parent)), (len(columns),) * 2)
    _, cycle = connected_components(edges, connection="strong")  # or a cycle would lose them all
    return np.isin(np.arange(len(columns)), child[cycle[child] != cycle[parent]])
