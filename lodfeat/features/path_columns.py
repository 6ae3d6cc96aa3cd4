"""Columns that each test or read the end of a path. They are arrays, as there may be millions."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, vstack

from lodfeat.features.columns import Columns
from lodfeat.features.feature import BLANK, Equals, Feature, Interval, Path, Step
from lodfeat.features.matrices import check_dense, merge, spread, weighted
from lodfeat.features.naming import all_distinct, interval_names
from lodfeat.features.paths import FixedPaths, PathTable
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.features.walk import Level, Walk, is_value
from lodfeat.graph.arrays import Array, checked, distinct, pack, sort_keys
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import DAY
from lodfeat.graph.names import LONGEST_NAME
from lodfeat.graph.terms import XSD

WEIGHTINGS = ("binary", "count", "relative", "tfidf")


class Kind(IntEnum):
    """What a column makes of the ends of its path. The numbers are saved, so they never change."""

    TERM = 0  # tests for one IRI or text
    NUMBERS = 1  # tests for a number, or for a bin of them
    DATES = 2
    RELATION = 3  # counts any end
    NOMINAL = 4  # is the end
    NUMBER = 5  # is the end if that is a number; in a matrix, the mean of several
    DATE = 6


@dataclass(frozen=True)
class Reading:
    """How the ends are found and weighted."""

    literals: str = "auto"
    weighting: str = "binary"
    entities: int = 0  # how many were fitted
    nominal: bool = False
    keep_nodes: bool = False
    hierarchy: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Binding:
    """Columns in the numbers of one graph, where each is a range of the key (path, end)."""

    find_paths: Callable[[], FixedPaths]
    width: int
    starts: Array
    sizes: Array
    columns: Array

    @cached_property
    def paths(self) -> FixedPaths:
        """The paths to follow. A fit has walked them already, and does not ask."""
        return self.find_paths()

    def locate(self, level: Level) -> tuple[Array, Array]:
        """The states that belong to a column, and those columns."""
        keys = pack(level.paths, level.ends, self.width)
        places = np.searchsorted(self.starts, keys, "right") - 1
        keys -= self.starts[places] if len(self.starts) else 0
        states = np.flatnonzero((places >= 0) & (keys < self.sizes[places]))
        return states, self.columns[places[states]]


@dataclass(eq=False)
class PathColumns(Columns):
    """Columns in order of their paths, and so of the levels that make them."""

    saved_as = "paths"

    vocabulary: Vocabulary
    paths: PathTable
    reading: Reading
    path: Array
    kinds: Array
    term: Array  # a place in the vocabulary, or -1
    low: Array
    high: Array
    support: Array
    categories: dict[int, list[str]] = field(default_factory=dict)  # of the nominal columns

    def take(self, columns: Array) -> Self:
        arrays = {name: getattr(self, name)[columns] for name in _ARRAYS}
        moved = {
            int(np.searchsorted(columns, old)): v
            for old, v in self.categories.items()
            if old in columns
        }
        return replace(self, categories=moved, **arrays)

    def walk(self, graph: Graph, entities: Entities, memory: int) -> Walk:
        """A walk that follows only the paths of these columns."""
        paths, allowed = self.bind(graph).paths, np.zeros(2 * len(graph.predicates), bool)
        allowed[paths.symbols[(paths.symbols >= 0) & (paths.symbols < len(allowed))]] = True
        options: dict[str, Any] = {
            "counts": self._needs_counts,
            "keep_nodes": self.reading.keep_nodes,
        }
        return Walk(graph, entities, paths, allowed, memory, self.reading.literals, **options)

    def compute(self, graph: Graph, entities: Entities, memory: int) -> Any:
        levels = self.levels(self.walk(graph, entities, memory))
        return self.tabulate(graph, entities, levels, memory)

    def levels(self, walk: Walk) -> list[Level]:
        levels = list(walk.levels(self.depth))
        if hierarchy := hierarchy_numbers(walk.graph, self.reading.hierarchy):
            levels = [walk.close(level, hierarchy) for level in levels]
        return levels

    def tabulate(self, graph: Graph, entities: Entities, levels: list[Level], memory: int) -> Any:
        """The table of a walk's levels. It empties the list, to free each level once it is used."""
        if self.reading.nominal:
            from lodfeat.features.nominal import nominal_frame

            return nominal_frame(self, graph, entities, levels, memory)
        totals = (
            self._totals(graph, levels, len(entities))
            if self.reading.weighting == "relative"
            else None
        )
        means = self._means(graph, levels, len(entities), memory)
        matrix = self.counts(graph, levels, len(entities)).T.tocsr()
        matrix = weighted(matrix, self.reading.weighting, self.reading.entities, self.support)
        if totals is not None:
            matrix.data /= np.repeat(totals, np.diff(matrix.indptr))
        return matrix if means is None else matrix + means

    def counts(self, graph: Graph, levels: list[Level], entities: int) -> csr_matrix:
        """Columns × entities, for the columns that count walks. It empties `levels`."""
        binding = self.bind(graph)
        dtype = float if self._needs_counts else bool
        found, blocks = [np.empty(0, int)], [csr_matrix((0, entities), dtype=dtype)]
        while levels:
            level = levels.pop(0)
            states, columns = binding.locate(level)
            counting = self.kinds[columns] <= Kind.RELATION
            columns, block = merge(columns[counting], states[counting], level.reach)
            found.append(columns)
            blocks.append(block)
        matrix = spread(vstack(blocks, format="csr"), np.concatenate(found), len(self))
        if len(self) and self.path[0] == 0:  # The empty path has one walk from every entity.
            matrix = vstack([csr_matrix(np.ones((1, entities), dtype)), matrix[1:]], format="csr")
        return matrix

    def _means(
        self, graph: Graph, levels: list[Level], entities: int, memory: int
    ) -> csr_matrix | None:
        """Entities × columns, with the mean in each column of numbers, and NaN if there is none."""
        if not len(numeric := self._numeric):
            return None
        check_dense(entities, len(numeric), 48, memory)
        sums, counts = np.zeros((2, len(numeric), entities))
        for level in levels:
            states, columns = self.bind(graph).locate(level)
            states, columns = (
                part[self.kinds[columns] >= Kind.NUMBER] for part in (states, columns)
            )
            rows = np.searchsorted(numeric, columns)
            for total, weights in ((sums, end_numbers(graph, level.ends[states])), (counts, None)):
                found, block = merge(rows, states, level.reach, weights)
                total[found] = block.toarray()
        with np.errstate(invalid="ignore"):
            return spread(csr_matrix(sums / counts), numeric, len(self)).T.tocsr()

    def _totals(self, graph: Graph, levels: list[Level], entities: int) -> Array:
        """For each entity, its walks along the columns' paths: what a relative count is part of."""
        totals = np.full(entities, float(len(self) > 0 and self.path[0] == 0))
        for level in levels:
            counted = np.isin(level.paths, self._counted_paths)
            if Kind.RELATION not in self.kinds[:1]:
                counted &= is_value(graph, level)
            totals += counted @ level.reach
        return totals

    def _bind(self, graph: Graph) -> Binding:
        literals = graph.attributes(self.reading.literals).literals
        nodes, width = len(graph.nodes), len(graph.nodes) + len(literals)
        ends = self.vocabulary.ends(graph, self.reading.literals)
        first = np.append(ends, -1).astype(np.int32)[self.term]
        size = (first >= 0).astype(np.int32)
        for dates, kinds in ((False, (Kind.NUMBERS, Kind.NUMBER)), (True, (Kind.DATES, Kind.DATE))):
            some = np.flatnonzero((self.kinds == kinds[0]) | (self.kinds == kinds[1]))
            low, high = self.low[some], self.high[some]
            offset, values = literals.span(dates)
            start = np.searchsorted(values, low)
            first[some] = nodes + offset + start
            size[some] = (
                np.searchsorted(values, np.where(low == high, np.nextafter(high, np.inf), high))
                - start
            )
        any_end = (self.kinds == Kind.RELATION) | (
            self.reading.nominal & (self.kinds >= Kind.NOMINAL)
        )
        first[any_end], size[any_end] = 0, width
        columns = np.flatnonzero(size).astype(np.int32)
        starts, order = sort_keys(pack(self.path[columns], first[columns], width))
        columns = columns[order]
        del first, order
        paths = partial(self.paths.bind, graph, self.vocabulary.numbers(graph), ends)
        return Binding(paths, width, starts, np.append(size[columns], np.int32(0)), columns)

    @cached_property
    def _numeric(self) -> Array:
        return np.flatnonzero(self.kinds >= Kind.NUMBER)

    @cached_property
    def _needs_counts(self) -> bool:
        return self.reading.weighting != "binary" or (
            len(self._numeric) > 0 and not self.reading.nominal
        )

    @cached_property
    def depth(self) -> int:
        return len(self.steps(int(self.path.max(initial=0))))

    @cached_property
    def _counted_paths(self) -> Array:
        return distinct(self.path[self.kinds <= Kind.RELATION])

    @cached_property
    def _among(self) -> tuple[Path, ...]:
        return tuple(map(self.steps, self._counted_paths))

    @cached_property
    def path_names(self) -> pl.Series:
        return self.paths.names(self.vocabulary.step_names, self.vocabulary.term_names)

    def steps(self, path: int) -> Path:
        steps: list[Step] = []
        for link in self.paths.chain(path):
            if (step := int(self.paths.steps[link])) < 0:
                node = self.vocabulary.terms[int(self.paths.nodes[link])]
                steps[-1] = steps[-1]._replace(node=node)
                continue
            if steps and self.reading.keep_nodes and steps[-1].node is None:
                steps[-1] = steps[-1]._replace(node=BLANK)
            steps.append(Step(self.vocabulary.predicates[step // 2], bool(step % 2)))
        return tuple(steps)

    def test(self, column: int) -> Equals | Interval | None:
        kind = self.kinds[column]
        if kind == Kind.TERM:
            return Equals(self.vocabulary.terms[int(self.term[column])])
        if kind <= Kind.DATES:
            return Interval(
                float(self.low[column]), float(self.high[column]), bool(kind == Kind.DATES)
            )
        return None

    def feature(self, column: int) -> Feature:
        path, kind, reading = self.steps(int(self.path[column])), self.kinds[column], self.reading
        if kind >= Kind.NOMINAL:
            return Feature(path, "value", part={Kind.NUMBER: "number", Kind.DATE: "days"}.get(kind))
        return Feature(
            path,
            "exists" if reading.weighting == "binary" else "count",
            self.test(column),
            hierarchy=reading.hierarchy,
            among=self._among if reading.weighting == "relative" else (),
            weight=float(np.log(reading.entities / self.support[column]))
            if reading.weighting == "tfidf"
            else None,
        )

    def test_names(self) -> pl.Series:
        """What follows the path in each column's name, such as ` = O2`."""
        tests = pl.concat(
            [" = " + self.vocabulary.term_names, pl.Series([""])], rechunk=True
        ).gather(self.term)
        if len(binned := np.flatnonzero((self.kinds == Kind.NUMBERS) | (self.kinds == Kind.DATES))):
            parts = self.low[binned], self.high[binned], self.kinds[binned] == Kind.DATES
            tests.scatter(binned, interval_names(*map(pl.Series, parts)))
        # Texts that read alike on one path are spelled out, or else numbered later.
        keys = pl.Series(self.path).hash() ^ tests.hash()
        if not all_distinct(keys):
            alike = np.flatnonzero(keys.is_duplicated().to_numpy() & (self.term >= 0))
            spelled = self.vocabulary.terms.gather(self.term[alike])
            short = spelled.str.replace(rf"\^\^<{XSD}(\w+)>$", "^^xsd:${1}")
            is_text = spelled.str.starts_with('"') & (short.str.len_chars() <= 2 * LONGEST_NAME)
            tests.scatter(alike, (" = " + short).zip_with(is_text, tests.gather(alike)))
        return tests

    def _names(self) -> pl.Series:
        names = self.path_names.gather(self.path) + self.test_names()
        counted = "exists" if self.reading.weighting == "binary" else "count"
        for kind, word in ((Kind.RELATION, counted), (Kind.DATE, "days")):
            if len(some := np.flatnonzero(self.kinds == kind)):
                names.scatter(some, f"{word}(" + names.gather(some) + ")")
        return (
            names.scatter(0, "is a row of its table") if len(self) and self.path[0] == 0 else names
        )

    def outline(self) -> tuple[pl.Series, pl.Series]:
        words = pl.Series(
            ["value", "value", "value", "relation", "nominal", "number", "date", "bin"]
        )
        is_bin = (self.kinds <= Kind.DATES) & (self.low < self.high)
        return self.path_names.gather(self.path), words.gather(np.where(is_bin, 7, self.kinds))

    def document(self) -> dict[str, Any]:
        bounded = self.kinds != Kind.TERM
        return {
            "reading": asdict(self.reading),
            "vocabulary": self.vocabulary.document(),
            "paths": vars(self.paths),
            **{name: getattr(self, name) for name in ("path", "kinds", "term", "support")},
            # Only for the columns that are no terms. JSON has no infinity, so that becomes null.
            "low": self.low[bounded],
            "high": self.high[bounded],
            "categories": list(self.categories.items()),
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        vocabulary = Vocabulary.from_document(document["vocabulary"])
        saved, terms = document["paths"], len(vocabulary.terms)
        parents = PathTable.checked_parents(saved["parents"])
        steps = checked(saved["steps"], -1, 2 * len(vocabulary.predicates), len(parents))
        paths = PathTable(parents, steps, checked(saved["nodes"], -1, terms, len(parents)))
        path = checked(document["path"], 0, len(paths))
        kinds = checked(document["kinds"], 0, len(Kind), len(path)).astype(np.int8)
        low, high = np.zeros((2, len(path)))
        for side, key, open_end in ((low, "low", -np.inf), (high, "high", np.inf)):
            side[kinds != Kind.TERM] = np.nan_to_num(np.array(document[key], float), nan=open_end)
        # Each setting takes the type of its default.
        reading = Reading(
            **{key: type(getattr(Reading, key))(v) for key, v in document["reading"].items()}
        )
        if reading.weighting not in WEIGHTINGS or (np.diff(path) < 0).any():
            raise ValueError("the weighting is unknown, or the columns are out of order")
        term = checked(document["term"], -1, terms, len(path))
        support = checked(document["support"], 0, 2**62, len(path))
        categories = {
            int(column): list(map(str, names)) for column, names in document["categories"]
        }
        return cls(vocabulary, paths, reading, path, kinds, term, low, high, support, categories)


_ARRAYS = ("path", "kinds", "term", "low", "high", "support")


def end_numbers(graph: Graph, ends: Array) -> Array:
    """The number that each end is, a date counting in days since 1970; NaN for any other end."""
    literals = graph.attributes().literals
    values = np.full(len(ends), np.nan)
    for dates in (False, True):
        first, known = literals.span(dates)
        places = ends - len(graph.nodes) - first
        inside = (places >= 0) & (places < len(known))
        values[inside] = known[places[inside]] / (DAY if dates else 1)
    return values


def hierarchy_numbers(graph: Graph, hierarchy: Iterable[str]) -> list[int]:
    return [
        graph.predicate_numbers[iri]
        for iri in hierarchy
        if iri in graph.predicate_numbers and iri not in graph.hidden
    ]
