"""Sparse matrices that have a row for each state or feature, and a column for each entity."""

import numpy as np
from scipy.sparse import csr_matrix

from lodfeat.errors import LodfeatError
from lodfeat.graph.arrays import Array, bounds_of, run_bounds, sort_keys
from lodfeat.graph.entities import Entities
from lodfeat.memory import size_text

MOST_DENSE_COLUMNS = 100_000


def grouping(
    keys: Array, rows: Array, width: int, weights: Array | None = None
) -> tuple[Array, csr_matrix]:
    """The distinct keys, and a matrix with a row for each that picks the `rows` of that key."""
    keys, order = sort_keys(keys)
    bounds = run_bounds(keys)
    data = np.ones(len(keys), bool) if weights is None else weights[order]
    return keys[bounds[:-1]], csr_matrix((data, rows[order], bounds), (len(bounds) - 1, width))


def merge(
    keys: Array, rows: Array, matrix: csr_matrix, weights: Array | None = None
) -> tuple[Array, csr_matrix]:
    """The distinct keys, and for each the sum of its `rows` of `matrix`. Booleans are or-ed."""
    keys, picker = grouping(keys, rows, matrix.shape[0], weights)
    return keys, picker @ matrix


def supports(matrix: csr_matrix, entities: Entities) -> Array:
    """For each row, how many distinct entities have an entry in it."""
    if entities.distinct < len(entities):
        rows = np.arange(len(entities) + 1)
        matrix = matrix.astype(bool) @ csr_matrix(
            (np.ones(len(entities), bool), entities.identities, rows)
        )
    return np.diff(matrix.indptr)


def spread(matrix: csr_matrix, rows: Array, height: int) -> csr_matrix:
    """A taller matrix that has the rows of `matrix` at the ascending places `rows`."""
    sizes = np.zeros(height, np.int32)
    sizes[rows] = np.diff(matrix.indptr)
    return csr_matrix((matrix.data, matrix.indices, bounds_of(sizes)), (height, matrix.shape[1]))


def weighted(counts: csr_matrix, weighting: str, entities: int, support: Array) -> csr_matrix:
    """Counts made "binary" in place, or "tfidf": count × ln(entities / support)."""
    if weighting == "binary":
        counts.data = np.ones(counts.nnz, np.float32)
    elif weighting == "tfidf":
        counts.data *= np.log(entities / support)[counts.indices]
        counts.eliminate_zeros()
    return counts


def most_supported(support: Array, max_features: int | None) -> Array:
    """The places, in order, of the `max_features` largest supports. Ties go to the earlier."""
    if max_features is None or len(support) <= max_features:
        return np.arange(len(support))
    return np.sort(np.argsort(-support, kind="stable")[:max_features])


def check_dense(rows: int, columns: int, cell_bytes: int, memory: int) -> None:
    """Refuse a dense table that has too many columns, or would not fit in the memory budget."""
    size = rows * columns * cell_bytes
    if columns > MOST_DENSE_COLUMNS or size > memory:
        problem = f"it needs {size_text(size)}, and the memory budget is {size_text(memory)}"
        if size <= memory:
            problem = f"the limit is {MOST_DENSE_COLUMNS:,} columns"
        raise LodfeatError(
            f"{rows:,} rows by {columns:,} columns is too large for a dense table: {problem}. "
            "Keep fewer columns with max_features, min_support or depth (--max-features, "
            "--min-support, --depth), or use a method that gives a sparse matrix "
            '(binary-vector with layout="binary"; write .npz or .svm).'
        )
