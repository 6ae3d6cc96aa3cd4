"""An is-a hierarchy over numbered terms, as sparse matrices. It may have cycles and many roots."""

from functools import cached_property

import numpy as np
from scipy import sparse


class Hierarchy:
    def __init__(self, size: int, children: np.ndarray, parents: np.ndarray) -> None:
        self.size = size
        proper = children != parents
        edges = np.ones(proper.sum(), bool), (children[proper], parents[proper])
        self.up = sparse.csr_array(edges, shape=(size, size))
        self.known_information = np.full(size, np.nan)

    @cached_property
    def down(self) -> sparse.csr_array:
        return self.up.T.tocsr()

    def ancestors(self, terms: np.ndarray) -> sparse.csr_array:
        """A row for each of `terms`, true at the term itself and at everything above it."""
        return _closure(self.up, terms)

    def descendants(self, terms: np.ndarray) -> sparse.csr_array:
        """A row for each of `terms`, true at the term itself and at everything below it."""
        return _closure(self.down, terms)

    def information(self, terms: np.ndarray) -> np.ndarray:
        """Intrinsic information content (Seco et al., 2004): 1 at a leaf, 0 at a single root."""
        unknown = terms[np.isnan(self.known_information[terms])]
        below = np.diff(self.descendants(unknown).indptr)
        self.known_information[unknown] = 1 - np.log(below) / np.log(max(self.size, 2))
        return self.known_information[terms]

    @cached_property
    def depths(self) -> np.ndarray:
        """The number of terms on the longest path from each term to a root; a cycle is one."""
        from scipy.sparse.csgraph import connected_components

        count, group = connected_components(self.up, connection="strong")
        children, parents = (group[ends] for ends in self.up.nonzero())
        down = Hierarchy(count, children, parents).down
        depths, level = np.zeros(count), np.arange(count)
        while level.size:
            depths[level] += 1
            level = np.unique(down[level].indices)
        return depths[group]


def _closure(step: sparse.csr_array, terms: np.ndarray) -> sparse.csr_array:
    itself = np.ones(len(terms), bool), terms, np.arange(len(terms) + 1)
    reached = frontier = sparse.csr_array(itself, shape=(len(terms), step.shape[0]))
    while frontier.nnz:
        frontier = frontier @ step
        frontier.sort_indices()  # Unsorted operands cost a pass over every term of the ontology.
        frontier = frontier > reached
        reached = reached + frontier
    return reached
