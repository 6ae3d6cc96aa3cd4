"""A table as a sparse matrix without text, gaps or outliers, for learners that need one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from lodfeat.learn.conditions import Condition
from lodfeat.learn.table import Table

MOST_SYMBOLS = 1000  # Of one column: the commonest, so that free text does not swamp the rest.
TREE_COLUMNS = 5000  # Trees look at every column in every node, so they are given no more.


@dataclass(frozen=True)
class Encoder:
    """Gives the numeric columns that vary, and then an indicator for each of `indicators`.

    A column that is mostly not zero is centred on its median; the others keep their zeros. A gap
    takes the centre's value, and has an indicator of its own, as each common symbol has.
    More than `knee` median deviations from the centre, values grow only by their logarithm.
    """

    numeric: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    gains: np.ndarray
    knee: float
    indicators: tuple[Condition, ...]

    def __post_init__(self) -> None:
        shapes = {part.shape for part in (self.numeric, self.centres, self.spreads, self.gains)}
        if shapes != {(self.numeric.size,)} or (self.spreads <= 0).any():
            raise ValueError("the encoder's parts do not fit together")

    @classmethod
    def fit(cls, table: Table, knee: float = 4.0) -> Self:
        cells = sparse.csc_array(table.numbers)
        gaps = _with_data(cells, np.isnan(cells.data).astype(float))
        known = _with_data(cells, np.nan_to_num(cells.data))
        stored = np.diff(known.indptr)
        zeros = len(table) - np.diff(cells.indptr)
        centres = np.where(stored > zeros, _medians(known), 0.0)
        deviations = _deviations(cells, centres)
        numeric = np.flatnonzero(np.diff(deviations.indptr))
        deviations = deviations[:, numeric]
        spreads = _medians(abs(deviations))
        tamed = _tamed(deviations, spreads, knee)
        gains = np.sqrt(np.diff(tamed.indptr) / tamed.power(2).sum(axis=0))
        return cls(numeric, centres[numeric], spreads, gains, knee, _indicators(table, gaps))

    def transform(self, table: Table) -> sparse.csr_array:
        cells = sparse.csc_array(table.numbers[:, self.numeric])
        scaled = _tamed(_deviations(cells, self.centres), self.spreads, self.knee)
        scaled.data *= np.repeat(self.gains, np.diff(scaled.indptr))
        rows = np.arange(len(table), dtype=np.int32)
        hits = [rows[condition.holds(table, rows)] for condition in self.indicators]
        ends = np.cumsum([0, *map(len, hits)], dtype=np.int32)
        indicators = sparse.csc_array(
            (np.ones(ends[-1]), np.concatenate([rows[:0], *hits]), ends), (len(rows), len(hits))
        )
        return sparse.hstack([scaled, indicators], format="csc", dtype=np.float32).tocsr()

    @property
    def sources(self) -> np.ndarray:
        """For each column made, the table's column that it comes from."""
        return np.array([*self.numeric, *(test.column for test in self.indicators)], dtype=int)

    def names(self, table_names: tuple[str, ...]) -> list[str]:
        return [*(table_names[column] for column in self.numeric), *map(str, self.indicators)]

    def importances(self, encoded: np.ndarray, table: Table) -> np.ndarray:
        """Add up the importances of the columns made from each of the table's."""
        return np.bincount(self.sources, encoded, len(table.columns.names))


def tree_columns(X: sparse.csr_array, outputs: np.ndarray) -> np.ndarray:
    """All columns or, if there are too many, those that correlate most with one of `outputs`."""
    if X.shape[1] <= TREE_COLUMNS:
        return np.arange(X.shape[1])
    standard = (outputs - outputs.mean(axis=0)) / np.maximum(outputs.std(axis=0), 1e-300)
    strengths = np.abs(X.T @ standard).max(axis=1) / np.maximum(deviations_of(X), 1e-6)
    return np.sort(np.argsort(-strengths, kind="stable")[:TREE_COLUMNS])


def for_trees(X: sparse.csr_array) -> np.ndarray | sparse.csc_array:
    """The layout in which scikit-learn grows trees fastest."""
    if X.nnz > 0.05 * X.shape[0] * X.shape[1]:
        return X.toarray(order="F")
    cells = X.tocsc()
    cells.indices, cells.indptr = cells.indices.astype(np.int32), cells.indptr.astype(np.int32)
    return cells


def deviations_of(X: sparse.csr_array) -> np.ndarray:
    """The standard deviation of each column."""
    return np.sqrt(np.maximum(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2, 0))


def _with_data(cells: sparse.csc_array, data: np.ndarray) -> sparse.csc_array:
    changed = sparse.csc_array((data, cells.indices, cells.indptr), cells.shape, copy=True)
    changed.eliminate_zeros()
    return changed


def _medians(cells: sparse.csc_array) -> np.ndarray:
    """Of each column's stored cells. It is 0 where there are none."""
    medians, filled = np.zeros(cells.shape[1]), np.flatnonzero(np.diff(cells.indptr))
    medians[filled] = np.minimum.reduceat(cells.data, cells.indptr[filled])
    # Most columns of a graph store only ones, and need no sorting.
    varied = filled[medians[filled] < np.maximum.reduceat(cells.data, cells.indptr[filled])]
    some = cells[:, varied]
    medians[varied] = pd.Series(some.data).groupby(np.repeat(varied, np.diff(some.indptr))).median()
    return medians


def _deviations(cells: sparse.csc_array, centres: np.ndarray) -> sparse.csc_array:
    shift = sparse.csc_array(np.ones((cells.shape[0], 1))) @ sparse.csc_array(centres[None, :])
    shift.sort_indices()
    moved = cells - shift
    return _with_data(moved, np.nan_to_num(moved.data))


def _tamed(deviations: sparse.csc_array, spreads: np.ndarray, knee: float) -> sparse.csc_array:
    size = np.abs(deviations.data) / np.repeat(spreads, np.diff(deviations.indptr))
    size = np.minimum(size, knee) + np.log1p(np.clip(size - knee, 0, 1e300))
    return _with_data(deviations, np.copysign(size, deviations.data))


def _indicators(table: Table, gaps: sparse.csc_array) -> tuple[Condition, ...]:
    """A test for each common symbol, and for each pattern of missing cells."""
    tests = []
    for column, text in table.symbols.items():
        counts = np.bincount(text.codes + 1)[1:]
        common = np.sort(np.argsort(-counts, kind="stable")[:MOST_SYMBOLS])
        common = common[(counts[common] > 1) & (counts[common] < len(table))]
        tests += [Condition.on(table, column, "=", symbol) for symbol in text.vocabulary[common]]
    # The aggregates over one path are all missing together, and one indicator does for them all.
    marks = np.random.default_rng(0).integers(1, 2**32, len(table)).astype(float)
    patterns = marks @ gaps
    for column, text in table.symbols.items():
        patterns[column] -= marks[text.codes >= 0].sum()
    patterns, firsts = np.unique(patterns, return_index=True)
    gappy = np.sort(firsts[(patterns > 0) & (patterns < marks.sum())])
    return (*tests, *(Condition.on(table, column, "=", None) for column in gappy.tolist()))
