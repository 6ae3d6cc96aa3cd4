"""FOLD's inner step: the one condition that best parts positive rows from negative ones."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from lodfeat.learn.conditions import Condition, Operator
from lodfeat.learn.table import Table

TIE = 1e-12
ON_NUMBERS: tuple[Operator, ...] = ("<=", ">", "not <=", "not >")
ON_SYMBOLS: tuple[Operator, ...] = ("=", "!=")


class ConditionSearch:
    """Scores every condition on every column at once, from one count of the rows' cells.

    Each distinct (column, value) is a bin. Bins are numbered in the order that breaks ties: by
    column, then numbers ascending, symbols, and the missing value. Zeros are never stored, since
    their count is what the column's other bins leave.
    """

    def __init__(self, table: Table, weights: np.ndarray, gini: bool) -> None:
        self.table, self.weights, self.gini = table, weights, gini
        self._answers: dict[Hashable, tuple[Condition, int] | None] = {}
        # A set of rows is known by the sum of their random marks.
        self._marks = np.random.default_rng(0).integers(2**64, size=len(table), dtype=np.uint64)
        cells = sparse.csc_array(table.numbers)
        width = cells.shape[1]
        ranks, self.numbers = pd.factorize(np.append(cells.data, 0.0), sort=True)
        zero, ranks = ranks[-1], ranks[:-1]
        symbols = max((len(text.vocabulary) for text in table.symbols.values()), default=0)
        self.missing = len(self.numbers) + symbols
        ranks[ranks < 0] = self.missing
        for column, text in table.symbols.items():
            span = slice(*cells.indptr[column : column + 2])
            codes = text.codes[cells.indices[span]]
            ranks[span] = np.where(codes < 0, ranks[span], len(self.numbers) + codes)
        offsets = np.arange(width) * (self.missing + 1)
        keys = np.concatenate([np.repeat(offsets, np.diff(cells.indptr)) + ranks, offsets + zero])
        bins, keys = pd.factorize(keys, sort=True)
        self.bin_column, self.bin_rank = np.divmod(keys, self.missing + 1)
        self.zero_bins = bins[-width:]
        self.cells = sparse.csc_array(
            (bins[:-width], cells.indices, cells.indptr), shape=cells.shape
        ).tocsr()

    def best(
        self,
        positive: np.ndarray,
        negative: np.ndarray,
        used: Sequence[int],
        *,
        rare: bool = False,
        must_split: bool = False,
    ) -> tuple[Condition, int] | None:
        """The best eligible condition outside the `used` bins, and its bin.

        A condition is eligible if it is right at least as often as it is wrong or, for a `rare`
        class, if it accepts a larger share of the positives than of the negatives.
        """
        # Runs with other settings ask much the same, and above all the large first questions.
        rows = self._marks[positive].sum(), self._marks[negative].sum()
        key = rows, tuple(used), rare, must_split
        if key not in self._answers:
            self._answers[key] = self._best(positive, negative, used, rare, must_split)
        return self._answers[key]

    def _best(
        self,
        positive: np.ndarray,
        negative: np.ndarray,
        used: Sequence[int],
        rare: bool,
        must_split: bool,
    ) -> tuple[Condition, int] | None:
        p, n = self.weights[positive].sum(), self.weights[negative].sum()
        bins, counts = self._count(positive, negative, len(used))
        column = self.bin_column[bins]
        is_number = self.bin_rank[bins] < len(self.numbers)
        starts = np.flatnonzero(np.diff(column, prepend=-1))
        sizes = np.diff(starts, append=len(bins))
        zeros = np.searchsorted(bins, self.zero_bins[column[starts]])

        accepted = []  # For each class: bins × operators.
        for count, total in zip(counts, (p, n), strict=True):
            count[zeros] = total - np.add.reduceat(count, starts)
            numeric = count * is_number
            at_most = numeric.cumsum()
            at_most -= np.repeat(at_most[starts] - numeric[starts], sizes)
            above = np.repeat(at_most[starts + sizes - 1], sizes) - at_most
            tests = [np.where(is_number, at_most, count), np.where(is_number, above, total - count)]
            if self.gini:  # On a symbol, these two repeat the first two, which win the tie.
                tests += [total - tests[0], total - tests[1]]
            accepted.append(np.stack(tests, axis=1))
        tp, fp = accepted

        eligible = tp * n > fp * p if rare else 2 * (tp - fp) >= p - n
        eligible[(counts[0] + counts[1] == 0) | np.isin(bins, used)] = False
        if must_split:
            eligible &= (tp + fp > 0) & (tp + fp < p + n)
        candidates = np.flatnonzero(eligible)
        if not len(candidates):
            return None
        tp, fp = tp.ravel()[candidates], fp.ravel()[candidates]
        scores = (_gini if self.gini else _information)(tp, fp, n - fp, p - tp) / (p + n)
        place, test = divmod(candidates[np.argmax(scores >= scores.max() - TIE)], eligible.shape[1])
        return self._condition(bins[place], test), bins[place]

    def _count(
        self, positive: np.ndarray, negative: np.ndarray, n_used: int
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The bins that occur in the rows, their columns' zero bins, and each class's weights."""
        rows = np.concatenate([positive, negative])
        cells = self.cells[rows]
        weights = np.repeat(self.weights[rows], np.diff(cells.indptr))
        occurs = np.zeros(len(self.bin_column), dtype=bool)
        occurs[cells.data] = True
        occurs[self.zero_bins[self.bin_column[occurs]]] = True
        # Columns that are all zero here are alike, so the first that is unused stands for them all.
        occurs[self.zero_bins[: n_used + 1]] = True
        bins = np.flatnonzero(occurs)
        border = cells.indptr[len(positive)]
        return bins, [
            np.bincount(cells.data[part], weights[part], len(occurs))[bins].astype(float)
            for part in (slice(border), slice(border, None))
        ]

    def _condition(self, chosen: int, test: int) -> Condition:
        column, rank = int(self.bin_column[chosen]), self.bin_rank[chosen]
        if rank < len(self.numbers):
            return Condition.on(self.table, column, ON_NUMBERS[test], float(self.numbers[rank]))
        code = rank - len(self.numbers)
        symbol = None if rank == self.missing else self.table.symbols[column].vocabulary[code]
        return Condition.on(self.table, column, ON_SYMBOLS[test], symbol)


def _information(tp: np.ndarray, fp: np.ndarray, tn: np.ndarray, fn: np.ndarray) -> np.ndarray:
    """Information gain, less a constant (Wang and Gupta, FOLD-R++, arXiv:2110.07843)."""

    def h(count: np.ndarray) -> np.ndarray:
        return count * np.log(np.maximum(count, 1e-300))

    return h(tp) + h(fp) - h(tp + fp) + h(tn) + h(fn) - h(tn + fn)


def _gini(tp: np.ndarray, fp: np.ndarray, tn: np.ndarray, fn: np.ndarray) -> np.ndarray:
    """A Gini-based score in the manner of FOLD-SE."""
    return -(np.sqrt(tp * fp) + np.sqrt(tn * fn))
