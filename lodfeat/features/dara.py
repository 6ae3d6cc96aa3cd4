"""DARA (Alfred and Kazakov, 2007): each related table summed up as a cluster of the entities."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from lodfeat.errors import check_choice
from lodfeat.features.base import PathPropositionalizer, check_count
from lodfeat.features.bins import STRATEGIES
from lodfeat.features.columns import Columns
from lodfeat.features.feature import Feature
from lodfeat.features.job import Job
from lodfeat.features.matrices import grouping, most_supported, weighted
from lodfeat.features.path_columns import PathColumns
from lodfeat.features.patterns import Counter, Patterns, row_tables
from lodfeat.features.walk import Level
from lodfeat.graph.arrays import (
    Array,
    batches_of,
    checked,
    distinct,
    factorize,
    owners,
    pack,
    run_bounds,
)
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.rows import Column

CLUSTER_COUNTS = (2, 3, 4, 6, 8, 12)
SAMPLE = 2000  # entities that the number of clusters is chosen on


@dataclass(eq=False, repr=False, kw_only=True)
class DARA(PathPropositionalizer):
    """One column for each related table: the entity's cluster, or NaN if it has no rows there.

    A row's columns are concatenated `p` at a time into patterns. An entity is the vector of its
    patterns' counts × ln(entities / support), and those vectors are clustered by their cosine.

    Args:
        p: How many columns make one pattern.
        bins: A column with more numbers or dates than this has them cut into bins.
        binning: Bins of equal "frequency", or of equal "width".
        n_clusters: The clusters of each table; by default, as many as give the best silhouette.
        random_state: Seeds the clustering.
    """

    direction: str = "both"
    p: int = 1
    bins: int = 5
    binning: str = "frequency"
    n_clusters: int | None = None
    random_state: int = 0

    def _learn(self, job: Job) -> tuple[Columns, Any]:
        check_count("p", self.p, 1)
        check_count("bins", self.bins, 2)
        check_choice("binning", self.binning, STRATEGIES)
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters, 1)

        def count(counter: Counter, levels: list[Level]) -> Iterator[tuple[Array, csr_matrix]]:
            return counter.concatenations(levels, _groups(counter.items, job.graph, self.p))

        patterns, counts = Patterns.learn(job, self.bins, self.binning, self.language, count, 1)
        items = patterns.items
        row_paths = items.paths.parents[items.path[patterns.first_items()]]
        tables = np.array(row_tables(items, job.graph))[row_paths]
        names = list(dict.fromkeys(tables[row_paths > 0].tolist()))
        table_of = np.where(row_paths > 0, pd.Index(names).get_indexer(tables), -1)
        table_of_row, entities, vectors = _vectors(patterns, counts, table_of)
        summaries, support = [], []
        for place, rows in enumerate(starmap(slice, pairwise(run_bounds(table_of_row)))):
            own = np.flatnonzero(table_of == place)
            centres, sizes = _clusters(vectors[rows][:, own], self.n_clusters, self.random_state)
            summaries.append(Summary(names[place], int(row_paths[own[0]]), own, centres, sizes))
            support.append(len(distinct(job.entities.identities[entities[rows]])))
        columns = ClusterColumns(
            patterns, _groups(items, job.graph, self.p), summaries, np.array(support, int)
        )
        columns = columns.take(most_supported(columns.support, self.max_features))
        return columns, columns.assign(counts)

    def describe_clusters(self, top: int = 3) -> pd.DataFrame:
        """Each cluster's column, number and size, and the patterns that set it apart most."""
        check_is_fitted(self, "columns_")
        assert isinstance(self.columns_, ClusterColumns)
        words, rows = self.columns_.patterns.names(), []
        for name, summary in zip(self._names(), self.columns_.summaries, strict=True):
            usual = (
                np.average(summary.centres, axis=0, weights=summary.sizes)
                if len(summary.sizes) > 1
                else 0
            )
            for cluster, lift in enumerate(summary.centres - usual):
                telling = np.argsort(-lift, kind="stable")[: min(top, (lift > 0).sum())]
                rows.append(
                    (
                        name,
                        cluster,
                        summary.sizes[cluster],
                        words.gather(summary.patterns[telling]).to_list(),
                    )
                )
        return pd.DataFrame(rows, columns=["column", "cluster", "size", "patterns"])


@dataclass(frozen=True, eq=False)
class Summary:
    """The clusters of one table, the largest first."""

    table: str
    path: int  # the shortest that leads there
    patterns: Array
    centres: Array  # clusters × patterns
    sizes: Array


@dataclass(eq=False)
class ClusterColumns(Columns):
    saved_as = "clusters"

    patterns: Patterns
    groups: Array  # for each item, the pattern of its row that it goes into
    summaries: list[Summary]
    support: Array

    def __post_init__(self) -> None:
        self.vocabulary = self.patterns.items.vocabulary
        self.categories = {
            place: list(map(str, range(len(s.sizes)))) for place, s in enumerate(self.summaries)
        }

    def compute(self, graph: Graph, entities: Entities, memory: int) -> Array:
        return self.assign(
            self.patterns.counts(
                graph,
                entities,
                memory,
                lambda counter, levels: counter.concatenations(levels, self.groups),
            )
        )

    def assign(self, counts: csr_matrix) -> Array:
        """Each entity's nearest centre, in every table where it has a pattern."""
        table = np.full((counts.shape[0], len(self)), np.nan)
        table_of, centres, lengths = self._centres
        for some in batches_of(np.diff(counts.indptr)):
            tables, entities, vectors = _vectors(self.patterns, counts[some], table_of)
            table[some][entities, tables] = np.argmax(vectors @ centres - lengths[tables], axis=1)
        return table

    @cached_property
    def _centres(self) -> tuple[Array, Array, Array]:
        """Each pattern's table; patterns × clusters; and half of each centre's squared length."""
        most = max((len(summary.sizes) for summary in self.summaries), default=1)
        table_of = np.full(len(self.patterns.nodes), -1)
        centres, lengths = np.zeros((len(table_of), most)), np.full((len(self), most), np.inf)
        for place, summary in enumerate(self.summaries):
            table_of[summary.patterns] = place
            centres[summary.patterns, : len(summary.sizes)] = summary.centres.T
            lengths[place, : len(summary.sizes)] = (summary.centres**2).sum(axis=1) / 2
        return table_of, centres, lengths

    def feature(self, column: int) -> Feature:
        return Feature(self.patterns.items.steps(self.summaries[column].path), "cluster")

    def take(self, columns: Array) -> Self:
        return replace(
            self,
            summaries=[self.summaries[column] for column in columns],
            support=self.support[columns],
        )

    def _names(self) -> pl.Series:
        return pl.Series(
            [f"cluster({summary.table})" for summary in self.summaries], dtype=pl.String
        )

    def outline(self) -> tuple[pl.Series, pl.Series]:
        paths = self.patterns.items.path_names.gather([summary.path for summary in self.summaries])
        return paths, pl.repeat("cluster", len(self), eager=True)

    def document(self) -> dict[str, Any]:
        summaries = list(map(asdict, self.summaries))
        return {
            "patterns": self.patterns.document(),
            "groups": self.groups,
            "summaries": summaries,
            "support": self.support,
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        patterns, summaries = Patterns.from_document(document["patterns"]), []
        for saved in document["summaries"]:
            own, sizes = (
                checked(saved["patterns"], 0, len(patterns.nodes)),
                checked(saved["sizes"], 0, 2**62),
            )
            centres = np.array(saved["centres"], float).reshape(len(sizes), len(own))
            summaries.append(
                Summary(
                    str(saved["table"]),
                    range(len(patterns.items.paths))[saved["path"]],
                    own,
                    centres,
                    sizes,
                )
            )
        groups = checked(document["groups"], 0, 2**31, len(patterns.items))
        return cls(
            patterns, groups, summaries, checked(document["support"], 0, 2**62, len(summaries))
        )


def _groups(items: PathColumns, graph: Graph, p: int) -> Array:
    """For each item, which of its row's patterns it goes into: columns count in table order."""
    paths, place_of = factorize(items.path)
    order = items.paths.steps[paths]
    if graph.rows:
        meanings = [graph.rows.meanings[items.vocabulary.predicates[step // 2]] for step in order]
        tables = graph.rows.database.tables
        order = np.array(
            [
                tables[m.table].rows.get_column_index(m.name) if isinstance(m, Column) else 2**31
                for m in meanings
            ],
            int,
        )
    frame = pl.DataFrame({"row": items.paths.parents[paths], "order": order})
    ranks = (
        frame.select(pl.col("order").rank("ordinal").over("row")).to_series().to_numpy().astype(int)
    )
    return (ranks - 1)[place_of] // p


def _vectors(
    patterns: Patterns, counts: csr_matrix, table_of: Array
) -> tuple[Array, Array, csr_matrix]:
    """For each table and each entity that has its patterns: those two, and a unit vector."""
    height, width = counts.shape
    held = np.flatnonzero(table_of[counts.indices] >= 0)
    keys = pack(table_of[counts.indices[held]], owners(np.diff(counts.indptr))[held], height)
    keys, vectors = grouping(keys, counts.indices[held], width, counts.data[held])
    vectors = weighted(vectors, "tfidf", patterns.items.reading.entities, patterns.support)
    return keys // height, keys % height, normalize(vectors) if len(keys) else vectors


def _clusters(vectors: csr_matrix, clusters: int | None, seed: int) -> tuple[Array, Array]:
    """The centres and their sizes, the largest first."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    def fitted(some: csr_matrix, count: int, tries: int) -> KMeans:
        return KMeans(count, n_init=tries, random_state=seed).fit(some)

    def kinds(some: csr_matrix) -> int:
        return len(np.unique((some @ np.random.default_rng(0).random(some.shape[1])).round(9)))

    if clusters is None:
        sample = vectors[np.random.default_rng(seed).permutation(vectors.shape[0])[:SAMPLE]]
        distances, most = pairwise_distances(sample), min(kinds(sample), sample.shape[0] - 1)
        scores = {
            k: silhouette_score(distances, fitted(sample, k, 1).labels_, metric="precomputed")
            for k in CLUSTER_COUNTS
            if k <= most
        }
        clusters = max(scores, key=scores.__getitem__, default=2)
    model = fitted(vectors, min(clusters, kinds(vectors)), 4)
    sizes = np.bincount(model.labels_, minlength=model.n_clusters)
    order = np.argsort(-sizes, kind="stable")
    return model.cluster_centers_[order], sizes[order]
