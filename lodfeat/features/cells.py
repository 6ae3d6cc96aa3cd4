"""Values of aggregates where there were rows to aggregate. In a graph, that is in few cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from lodfeat.features.bags import Bags
from lodfeat.features.matrices import supports
from lodfeat.graph.arrays import Array, bounds_of, find_runs, ranges
from lodfeat.graph.entities import Entities


@dataclass(frozen=True, eq=False)
class Cells:
    """For each of some features, a run of cells. Its other cells are *blank*: 0 or missing."""

    features: Array
    sizes: Array  # none is 0
    queries: Array
    values: Array

    @classmethod
    def of(cls, bags: Bags, values: Array, labels: Array, features: Array) -> Self:
        """From a value for each bag, and the label that each feature reads."""
        return cls._of_runs(features, *find_runs(bags.labels, labels), bags.queries, values)

    @classmethod
    def _of_runs(
        cls, features: Array, starts: Array, sizes: Array, queries: Array, values: Array
    ) -> Self:
        filled = sizes > 0
        features, starts, sizes = features[filled], starts[filled], sizes[filled]
        bounds = bounds_of(sizes)
        if bounds[-1] != len(values) or (bounds[:-1] != starts).any():
            cells = ranges(starts, sizes)
            queries, values = queries[cells], values[cells]
        return cls(features, sizes, queries, values)

    def renumbered(self, numbers: Array) -> Self:
        """With a new number for each feature, and without those that get -1."""
        features, starts = numbers[self.features], bounds_of(self.sizes)[:-1]
        sizes = self.sizes * (features >= 0)
        return self._of_runs(features, starts, sizes, self.queries, self.values)

    def take(self, cells: Array, queries: Array) -> Self:
        """Only some ascending cells, perhaps repeated, and with new queries."""
        bounds = np.searchsorted(cells, bounds_of(self.sizes))
        return self._of_runs(
            self.features, bounds[:-1], np.diff(bounds), queries, self.values[cells]
        )

    def write(self, table: Array) -> None:
        """Into a table of features × queries."""
        places = np.repeat(self.features * table.shape[1], self.sizes)
        places += self.queries
        table.reshape(-1)[places] = self.values


def blank_table(blanks: Array, queries: int) -> Array:
    return np.repeat(blanks, queries).reshape(len(blanks), queries)


class Sieve:
    """Passes the features that are frequent, vary, and differ from all before beyond rounding."""

    def __init__(self, entities: Entities, min_support: int) -> None:
        self.entities, self.min_support = entities, min_support
        random = np.random.default_rng(0)
        self._mixers = random.integers(2**63, size=len(entities), dtype=np.uint64) | 1
        self._seen: set[int] = set()

    def sift(self, blocks: list[Cells], blanks: Array, counts: Array) -> tuple[Array, Array]:
        """The features that pass, and their supports. An entity has none of the `counts` at 0."""
        support, varies = np.zeros(len(blanks), int), np.zeros(len(blanks), bool)
        marks = np.zeros(len(blanks), np.uint64)
        for cells in blocks:
            own, bounds = cells.features, bounds_of(cells.sizes)
            support[own] = self._supports(cells, bounds, counts[own])
            others = np.where(cells.sizes < len(self.entities), blanks[own], np.nan)
            least = np.fmin(np.fmin.reduceat(cells.values, bounds[:-1]), others)
            most = np.fmax(np.fmax.reduceat(cells.values, bounds[:-1]), others)
            varies[own] = most - least > 1e-12 * np.maximum(abs(least), abs(most))
            mixers = self._mixers[cells.queries]
            unmixed = self._mixers.sum() - np.add.reduceat(mixers, bounds[:-1])
            mixed = np.add.reduceat(_rounded(cells.values) * mixers, bounds[:-1])
            marks[own] = mixed + _rounded(blanks[own]) * unmixed
        wanted, kept = np.flatnonzero(varies & (support >= self.min_support)), []
        for feature, mark in zip(wanted.tolist(), marks[wanted].tolist(), strict=True):
            if mark not in self._seen:
                self._seen.add(mark)
                kept.append(feature)
        return np.array(kept, int), support[kept]

    def _supports(self, cells: Cells, bounds: Array, counts: Array) -> Array:
        has = ~np.isnan(cells.values) & ((cells.values != 0) | np.repeat(~counts, cells.sizes))
        if self.entities.distinct == len(self.entities):
            return np.add.reduceat(has, bounds[:-1], dtype=int)
        shape = len(counts), len(self.entities)
        return supports(csr_matrix((has, cells.queries, bounds), shape), self.entities)


def _rounded(values: Array) -> Array:
    """The bits of some numbers less the last twelve, with one pattern for 0 and one for NaN."""
    return (np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64) + (1 << 11)) >> 12
