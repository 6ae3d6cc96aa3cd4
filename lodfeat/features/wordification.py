"""Wordification (Perovšek and others, 2015): each entity as a document of `table_column_value`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from lodfeat.errors import check_choice
from lodfeat.features.base import PathPropositionalizer, check_count
from lodfeat.features.bins import STRATEGIES
from lodfeat.features.choosing import Chooser, Plan
from lodfeat.features.columns import Columns
from lodfeat.features.feature import Feature
from lodfeat.features.job import Job
from lodfeat.features.matrices import most_supported, weighted
from lodfeat.features.naming import made_unique
from lodfeat.features.path_columns import PathColumns
from lodfeat.features.patterns import Count, Patterns
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.graph.arrays import Array, owners
from lodfeat.graph.entities import Entities, resolve_entities
from lodfeat.graph.graph import Graph
from lodfeat.memory import budget

WEIGHTINGS = ("tfidf", "count", "binary")
LONGEST_GRAM = 10


@dataclass(eq=False, repr=False, kw_only=True)
class Wordification(PathPropositionalizer):
    """A column for each item, such as `cars_shape_circle`, as a sparse matrix.

    Args:
        weighting: "tfidf" is the count × ln(entities / support); or "count", or "binary".
        ngrams: Also combine up to this many items of one row.
        bins: A column with more numbers or dates than this has them cut into bins.
        binning: Bins of equal "frequency", or of equal "width".

    >>> import lodfeat, pandas as pd
    >>> graph, trains, _ = lodfeat.load({
    ...     "trains": pd.DataFrame({"id": [1, 2]}),
    ...     "cars": pd.DataFrame({"train_id": [1, 1, 2], "load": ["coal", "oil", "oil"]}),
    ... }).target("trains")
    >>> Wordification(graph, min_support=1).fit(trains).documents(trains)
    ['cars_load_coal cars_load_oil', 'cars_load_oil']
    """

    direction: str = "both"
    weighting: str = "tfidf"
    ngrams: int = 1
    bins: int = 5
    binning: str = "frequency"

    def _check(self) -> None:
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_choice("binning", self.binning, STRATEGIES)
        check_count("ngrams", self.ngrams, 1, LONGEST_GRAM)
        check_count("bins", self.bins, 2)

    def _adds_up(self) -> bool:
        return super()._adds_up() and self.ngrams == 1

    def _plan(self, job: Job) -> Plan:
        """The items, which are all the words that a fit in batches has."""
        self._check()
        chooser = Chooser(job.walk(counts=True), self.bins, self.binning)
        return Plan(
            chooser, chooser.values, chooser.walk.levels(self.depth), {"weighting": "count"}
        )

    def _of_pooled(
        self, found: PathColumns, named: Callable[[PathColumns], PathColumns]
    ) -> Columns:
        columns = WordColumns(Patterns.of_single(named(found)), 1, self.weighting)
        return columns.take(most_supported(columns.support, self.max_features))

    def _learn(self, job: Job) -> tuple[Columns, Any]:
        self._check()
        patterns, counts = Patterns.learn(
            job, self.bins, self.binning, self.language, _grams(self.ngrams), self.min_support
        )
        columns = WordColumns(patterns, self.ngrams, self.weighting)
        if len(kept := most_supported(columns.support, self.max_features)) < len(columns):
            columns, counts = columns.take(kept), counts[:, kept]
        return columns, columns.weigh(counts)

    def documents(self, X: Any) -> list[str]:
        """Each entity's fitted words, as often as it has them, with a space between."""
        check_is_fitted(self, "columns_")
        assert isinstance(self.columns_, WordColumns)
        graph = self._view(self._local_graph(X))
        entities = resolve_entities(graph, X, self.on_missing)
        counts = replace(self.columns_, weighting="count").compute(
            graph, entities, budget(self.memory)
        )
        words = made_unique(self._names().str.replace_all(r"\s+", "_"), "_")
        repeats = counts.data.astype(np.int64)
        rows = np.repeat(owners(np.diff(counts.indptr)), repeats)
        frame = pl.DataFrame(
            {"row": rows, "word": words.gather(np.repeat(counts.indices, repeats))}
        )
        joined = frame.group_by("row").agg(pl.col("word").str.join(" "))
        return (
            pl.repeat("", len(entities), eager=True)
            .scatter(joined["row"], joined["word"])
            .to_list()
        )


@dataclass(eq=False)
class WordColumns(Columns):
    saved_as = "words"

    patterns: Patterns
    ngrams: int
    weighting: str

    def __post_init__(self) -> None:
        self.vocabulary: Vocabulary = self.patterns.items.vocabulary
        self.support = self.patterns.support

    def compute(self, graph: Graph, entities: Entities, memory: int) -> csr_matrix:
        return self.weigh(self.patterns.counts(graph, entities, memory, _grams(self.ngrams)))

    def weigh(self, counts: csr_matrix) -> csr_matrix:
        return weighted(counts, self.weighting, self.patterns.items.reading.entities, self.support)

    def feature(self, column: int) -> Feature:
        feature = self.patterns.feature(column)
        if self.weighting == "tfidf":
            return replace(
                feature,
                weight=float(np.log(self.patterns.items.reading.entities / self.support[column])),
            )
        return replace(feature, function="exists") if self.weighting == "binary" else feature

    def take(self, columns: Array) -> Self:
        return replace(self, patterns=self.patterns.take(columns))

    def _names(self) -> pl.Series:
        return self.patterns.names()

    def outline(self) -> tuple[pl.Series, pl.Series]:
        patterns = self.patterns
        paths, kinds = (part.gather(patterns.first_items()) for part in patterns.items.outline())
        return paths, kinds.scatter(np.flatnonzero(patterns.parents[patterns.nodes] > 0), "n-gram")

    def document(self) -> dict[str, Any]:
        return {"ngrams": self.ngrams, "weighting": self.weighting, **self.patterns.document()}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        check_choice("weighting", document["weighting"], WEIGHTINGS)
        check_count("ngrams", document["ngrams"], 1, LONGEST_GRAM)
        return cls(Patterns.from_document(document), document["ngrams"], document["weighting"])


def _grams(longest: int) -> Count:
    return lambda counter, levels: counter.grams(levels, longest)
