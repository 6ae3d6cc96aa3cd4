"""The dictionary of nodes."""

from dataclasses import dataclass
from typing import Protocol

import polars as pl

from lodfeat.graph.arrays import Array, lookup_series


class Nodes(Protocol):
    """Nodes by number. Those that have an IRI come first, then the blank ones."""

    @property
    def named(self) -> int:
        """How many have an IRI."""

    def __len__(self) -> int: ...

    def terms(self, nodes: Array) -> pl.Series: ...

    def find(self, terms: pl.Series) -> Array:
        """The number of each term, or -1."""


@dataclass(frozen=True, eq=False)
class TermNodes:
    """The nodes of an RDF graph, in the order of their terms."""

    ordered: pl.Series
    named: int

    def __len__(self) -> int:
        return len(self.ordered)

    def terms(self, nodes: Array) -> pl.Series:
        return self.ordered[nodes]  # `gather` costs four times as much for a few

    def find(self, terms: pl.Series) -> Array:
        return lookup_series(self.ordered, terms)
