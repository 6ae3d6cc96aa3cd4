"""Similarity of terms, from their sets of ancestors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lodfeat.errors import LodfeatError, check_choice
from lodfeat.sefnet.hierarchy import Hierarchy

# Each measure, with its default alpha and beta if it takes them.
MEASURES: dict[str, tuple[float, float] | None] = {
    "tversky": (7.9, 3.7),
    "paper": (7.9, 3.9),
    "jaccard": None,
    "dice": None,
    "wu-palmer": None,
    "resnik": None,
    "lin": None,
}
TVERSKY_CASES = {"jaccard": (1.0, 1.0), "dice": (0.5, 0.5)}
BLOCK_CELLS = 200_000  # A block of the result that stays in the processor's cache.


@dataclass(frozen=True)
class Measure:
    """A measure by name. For Tversky's, `alpha` weighs the ancestors that only the second term
    has, and `beta` those that only the first has."""

    name: str = "tversky"
    alpha: float | None = None
    beta: float | None = None

    def __post_init__(self) -> None:
        check_choice("measure", self.name, MEASURES)
        for option, weight in (("alpha", self.alpha), ("beta", self.beta)):
            if weight is not None and MEASURES[self.name] is None:
                raise LodfeatError(f'The measure "{self.name}" takes no {option}. Leave it out.')
            if weight is not None and not 0 <= weight < math.inf:
                raise LodfeatError(f"{option} must be a number from 0 up; got {weight!r}.")

    def from_counts(self, shared: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Similarity, from how many ancestors two terms share and how many each of them has."""
        alpha, beta = MEASURES[self.name] or TVERSKY_CASES[self.name]
        alpha = alpha if self.alpha is None else self.alpha
        beta = beta if self.beta is None else self.beta
        if self.name == "paper":  # Equation 1 of the SeFNet paper, as it is printed.
            return a / (a + alpha * (a - shared).astype(float) + beta * (b - shared).astype(float))
        # Tversky's (1977) ratio model, oriented as the matrix published with that paper.
        total = np.multiply(a - shared, beta, dtype=float)
        total += np.multiply(b - shared, alpha, dtype=float)
        total += shared
        return np.divide(shared, total, out=total, where=True if alpha or beta else total > 0)


class Comparison:
    """The similarity of fixed row terms to fixed column terms, a few columns at a time."""

    def __init__(
        self, hierarchy: Hierarchy, measure: Measure, rows: np.ndarray, columns: np.ndarray
    ) -> None:
        self.measure, self.shape = measure, (len(rows), len(columns))
        terms = np.concatenate([rows, columns])
        distinct, position = np.unique(terms, return_inverse=True)
        above = hierarchy.ancestors(distinct)[position]
        used, renumbered = np.unique(above.indices, return_inverse=True)
        entries = np.ones(above.nnz, np.float32), renumbered, above.indptr
        above = sparse.csr_array(entries, shape=(len(terms), len(used)))
        self.rows, self.columns = above[: len(rows)].tocsc(), above[len(rows) :]

        self.weights = None  # Of each ancestor, for the measures that take the best shared one.
        sizes = np.diff(above.indptr).astype(np.float32)
        if measure.name == "wu-palmer":
            self.weights, sizes = hierarchy.depths[used], hierarchy.depths[terms]
        elif measure.name in ("resnik", "lin"):
            self.weights, sizes = hierarchy.information(used), hierarchy.information(terms)
        self.row_sizes, self.column_sizes = sizes[: len(rows), None], sizes[len(rows) :]

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """Every row term against the column terms at these positions."""
        result = np.empty((self.shape[0], len(columns)), order="F")
        width = max(16, BLOCK_CELLS // max(self.shape[0], 1))
        for start in range(0, len(columns), width):
            result[:, start : start + width] = self._block(columns[start : start + width])
        return result

    def _block(self, columns: np.ndarray) -> np.ndarray:
        above = self.columns[columns]
        used = np.unique(above.indices)
        left, right = self.rows[:, used], above[:, used].T.toarray(order="C")
        a, b = self.row_sizes, self.column_sizes[columns]
        if self.weights is None:
            return self.measure.from_counts(left @ right, a, b)
        weights, best = self.weights[used], np.zeros((len(a), len(b)))
        for k in np.argsort(weights):
            below = left.indices[left.indptr[k] : left.indptr[k + 1]]
            best[below[:, None], right[k].nonzero()[0]] = weights[k]
        if self.measure.name == "resnik":  # Resnik (1995)
            return best
        # Wu and Palmer (1994) on depths, Lin (1998) on information; a lone root equals itself.
        return np.divide(2 * best, a + b, out=np.ones_like(best), where=a + b > 0)
