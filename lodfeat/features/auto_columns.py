"""Fitted columns of several kinds, side by side."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, hstack, issparse

from lodfeat.features.columns import Columns, load_columns, save_columns
from lodfeat.features.feature import Feature
from lodfeat.features.matrices import check_dense
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.graph.arrays import BATCH_ROWS, Array, bounds_of
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph

POWERS = 10.0 ** np.arange(24)


@dataclass(eq=False)
class JoinedColumns(Columns):
    saved_as = "joined"

    parts: list[Columns]
    vocabulary: Vocabulary  # the predicates of all the parts
    sparse: bool = False

    def __post_init__(self) -> None:
        self.support = np.concatenate([np.empty(0, int), *(part.support for part in self.parts)])

    @classmethod
    def of(cls, graph: Graph, parts: list[Columns], language: str) -> Self:
        predicates = (iri for part in parts for iri in part.vocabulary.predicates)
        return cls(parts, Vocabulary.of(graph, predicates, language=language))

    @cached_property
    def _bounds(self) -> Array:
        return bounds_of(np.array([len(part) for part in self.parts], int))

    def feature(self, column: int) -> Feature:
        place = int(np.searchsorted(self._bounds, column, "right")) - 1
        return self.parts[place].feature(column - int(self._bounds[place]))

    def take(self, columns: Array) -> Self:
        shares = np.split(columns, np.searchsorted(columns, self._bounds[1:-1]))
        parts = zip(self.parts, shares, self._bounds, strict=False)
        return replace(self, parts=[part.take(own - first) for part, own, first in parts])

    def compute(self, graph: Graph, entities: Entities, memory: int) -> Any:
        tables = [part.compute(graph, entities, memory) for part in self.parts if len(part)]
        return self.join(tables, len(entities), memory)

    def join(self, tables: list[Any], height: int, memory: int) -> Any:
        """The tables of the parts as one."""
        tables = [table if issparse(table) else without_noise(table) for table in tables]
        if self.sparse:
            blocks = [csr_matrix((height, 0)), *map(csr_matrix, tables)]
            return hstack(blocks, format="csr", dtype=float)
        check_dense(height, len(self), 16, memory)
        return np.hstack(
            [np.empty((height, 0)), *(t.toarray() if issparse(t) else t for t in tables)]
        )

    def _names(self) -> pl.Series:
        return _stacked([part.names for part in self.parts])

    def outline(self) -> tuple[pl.Series, pl.Series]:
        outlines = [part.outline() for part in self.parts]
        return _stacked([paths for paths, _ in outlines]), _stacked(
            [kinds for _, kinds in outlines]
        )

    def document(self) -> dict[str, Any]:
        parts = {str(place): save_columns(part) for place, part in enumerate(self.parts)}
        return {"vocabulary": self.vocabulary.document(), "sparse": self.sparse, "parts": parts}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        parts = list(map(load_columns, document["parts"].values()))
        return cls(
            parts, Vocabulary.from_document(document["vocabulary"]), bool(document["sparse"])
        )


def without_noise(table: Array) -> Array:
    """Fractions to 13 digits, so that no rule parts equal values that were added up differently.

    >>> without_noise(np.array([[0.1 + 0.2, 2.0**60, 1e-300, 0, np.nan]])).tolist()
    [[0.3, 1.152921504606847e+18, 1e-300, 0.0, nan]]
    """
    rounded = table.copy(order="K")
    for part in np.array_split(rounded.ravel(order="K"), table.size // BATCH_ROWS + 1):
        places = np.flatnonzero((part != np.rint(part)) & (abs(part) > 1e-10) & (abs(part) < 1e12))
        scales = POWERS[12 - np.floor(np.log10(abs(cells := part[places]))).astype(int)]
        part[places] = np.rint(cells * scales) / scales
    return rounded


def _stacked(parts: list[pl.Series]) -> pl.Series:
    return pl.concat([pl.Series(dtype=pl.String), *parts], rechunk=True)
