"""Choosing the columns to make of a walk's levels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from lodfeat.features.bins import intervals
from lodfeat.features.matrices import merge, most_supported, supports
from lodfeat.features.path_columns import Kind, PathColumns, Reading
from lodfeat.features.paths import PathTable
from lodfeat.features.vocabulary import Vocabulary, spell_ends
from lodfeat.features.walk import Level, Walk, is_value
from lodfeat.graph.arrays import Array, changes, distinct, factorize, pack, sort_keys
from lodfeat.graph.literals import Literals

LONG_TEXT = 200  # A text longer than this is a value only if entities share it.


@dataclass(frozen=True, eq=False)
class Candidates:
    """Columns to be, still in the numbers of the graph."""

    path: Array
    kind: Array
    end: Array  # the term, or the first end of a bin
    low: Array
    high: Array
    support: Array

    @classmethod
    def of(
        cls,
        path: Array,
        kind: Array | int,
        support: Array,
        end: Array | int = 0,
        low: Array | float = -np.inf,
        high: Array | float = np.inf,
    ) -> Self:
        path, kind, end, low, high = np.broadcast_arrays(path, np.int8(kind), end, low, high)
        return cls(path, kind, end, low, high, support)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        parts = [part for part in parts if len(part.path)]
        if len(parts) < 2:
            return parts[0] if parts else cls.of(np.empty(0, int), 0, np.empty(0, int))
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )

    def __getitem__(self, some: Array) -> Self:
        return type(self)(*(getattr(self, f.name)[some] for f in fields(self)))

    def best(self, end_count: int, most: int | None) -> Self:
        """Those with the most support, in order of path and end."""
        keys = pack(self.path, self.end, end_count)
        if (most is None or len(keys) <= most) and not (keys[1:] < keys[:-1]).any():
            return self
        _, order = sort_keys(keys)
        return self[order[most_supported(self.support[order], most)]]


@dataclass(eq=False)
class Chooser:
    """Ways to make candidates of a level. Each keeps those with enough support.

    If the entities are only a batch of those fitted, what depends on them all is left open.
    """

    walk: Walk
    bins: int = 10
    strategy: str = "frequency"
    is_batch: bool = False

    @cached_property
    def literals(self) -> Literals:
        return self.walk.graph.attributes(self.walk.literals or "auto").literals

    def kinds(self, level: Level) -> Array:
        """For each state, the kind of test that fits its end."""
        nodes = len(self.walk.graph.nodes)
        first_number, first_date = (nodes + self.literals.span(dates)[0] for dates in (False, True))
        return (level.ends >= first_number).astype(np.int8) + (level.ends >= first_date)

    def terms(self, level: Level) -> Candidates:
        """A test for each IRI and each text."""
        graph, support = self.walk.graph, supports(level.reach, self.walk.entities)
        wanted = is_value(graph, level) & (self.kinds(level) == Kind.TERM)
        wanted &= support >= self.walk.min_support
        lonely = np.flatnonzero(wanted & (support == 1))
        codes = level.ends[lonely] - len(graph.nodes)
        if graph.rows:  # A row that one entity has to itself would stand for its key.
            wanted[lonely[codes < 0]] = False
        if self.walk.literals == "auto" and len(lonely) and not self.is_batch:
            wanted[lonely[codes >= 0]] = ~is_long(self.literals.texts)[codes[codes >= 0]]
        return Candidates.of(
            level.paths[wanted], Kind.TERM, support[wanted], level.ends[wanted], 0.0, 0.0
        )

    def bins_of(self, level: Level) -> Candidates:
        """A test for each number and date of a path or, if it has many, for each bin of them."""
        if self.is_batch and self.walk.min_support == 1:
            return self.unbinned(level)
        if self.is_batch:  # A path's numbers are wanted from every batch or from none.
            spans = self.numbers(level)
            return replace(spans, kind=spans.kind - np.int8(Kind.NUMBER - Kind.NUMBERS))
        values = self.unbinned(level)
        cut = values.path, values.kind, values.low, values.support
        low, high, first = cut_bins(*cut, self.bins, self.strategy, self.walk.min_support)
        _, reach = merge(np.cumsum(first), np.flatnonzero(self.kinds(level)), level.reach)
        bins = replace(values, low=low, high=high)[first]
        return self._frequent(replace(bins, support=supports(reach, self.walk.entities)))

    def unbinned(self, level: Level) -> Candidates:
        """A test for each number and date, with the weight that it has in bins as its support."""
        kinds = self.kinds(level)
        states = np.flatnonzero(kinds)
        ends, reach = level.ends[states], level.reach[states]
        values = np.append(self.literals.numbers, self.literals.dates)
        values = values[ends - len(self.walk.graph.nodes) - len(self.literals.texts)]
        weights = reach @ np.ones(reach.shape[1]) if self.walk.counts else np.diff(reach.indptr)
        return Candidates(level.paths[states], kinds[states], ends, values, values, weights)

    def values(self, level: Level) -> Candidates:
        return Candidates.joined([self.terms(level), self.bins_of(level)])

    def relations(self, level: Level) -> Candidates:
        """A count for each path."""
        paths, reach = merge(level.paths, np.arange(len(level)), level.reach)
        return self._frequent(
            Candidates.of(paths, Kind.RELATION, supports(reach, self.walk.entities))
        )

    def numbers(self, level: Level) -> Candidates:
        """A column for the numbers of each path, and one for its dates."""
        kinds = self.kinds(level)
        states = np.flatnonzero(kinds)
        keys, reach = merge(pack(level.paths[states], kinds[states] - 1, 2), states, level.reach)
        support = supports(reach, self.walk.entities)
        return self._frequent(
            Candidates.of(keys // 2, Kind.NUMBER + keys % 2, support, self.walk.end_count - 1)
        )

    def nominals(self, level: Level) -> Candidates:
        """One column for a path with one value per entity, and tests for the other paths."""
        tests = self.values(level)
        states = np.flatnonzero(is_value(self.walk.graph, level))
        if not len(states):
            return tests
        paths, reach = merge(level.paths[states], states, level.reach)
        starts = np.searchsorted(level.paths[states], paths)
        held = np.add.reduceat(np.diff(level.reach.indptr)[states], starts)
        kinds = self.kinds(level)[states]
        least, most = np.minimum.reduceat(kinds, starts), np.maximum.reduceat(kinds, starts)
        kind = np.where(least == most, Kind.NOMINAL + least, Kind.NOMINAL)
        single = held == np.diff(reach.indptr)
        # A nominal column in which no value comes often enough would only name the entities.
        wanted = single & ((kind != Kind.NOMINAL) | np.isin(paths, tests.path))
        whole = Candidates.of(paths, kind, supports(reach, self.walk.entities))[wanted]
        return Candidates.joined(
            [self._frequent(whole), tests[~np.isin(tests.path, paths[single])]]
        )

    def _frequent(self, candidates: Candidates) -> Candidates:
        return candidates[candidates.support >= self.walk.min_support]

    def columns(
        self,
        found: list[Candidates],
        levels: list[Level],
        reading: Reading,
        language: str,
        max_features: int | None,
    ) -> PathColumns:
        """Fix the columns. It empties `found`, and renumbers the paths of `levels` to match."""
        graph, grown = self.walk.graph, self.walk.paths
        chosen = Candidates.joined(found)
        found.clear()
        chosen = chosen.best(self.walk.end_count, max_features)

        step_count = 2 * len(graph.predicates)
        is_node = grown.symbols >= step_count
        table = PathTable(
            grown.parents,
            np.where(is_node, -1, grown.symbols),
            np.where(is_node, grown.symbols - step_count, -1),
        )
        table, places = table.keeping(chosen.path)
        is_step, is_node, is_term = table.steps >= 0, table.nodes >= 0, chosen.kind == Kind.TERM
        predicates, predicate_places = factorize(table.steps[is_step] // 2)
        table.steps[is_step] = 2 * predicate_places + table.steps[is_step] % 2

        # The nodes in nominal columns need names that last, as do those in tests and paths.
        nominal = chosen.path[chosen.kind == Kind.NOMINAL]
        shown = [
            distinct(v.ends[(v.ends < graph.nodes.named) & np.isin(v.paths, nominal)])
            for v in levels
            if len(nominal)
        ]
        ends, end_places = factorize(
            np.concatenate([chosen.end[is_term], table.nodes[is_node], *shown])
        )
        term = np.full(len(is_term), -1, np.int32)
        term[is_term], table.nodes[is_node], _ = np.split(
            end_places, np.cumsum([is_term.sum(), is_node.sum()])
        )

        levels[:] = [replace(level, paths=places[level.paths]) for level in levels]
        iris = [graph.predicates[predicate] for predicate in predicates]
        vocabulary = Vocabulary(iris, spell_ends(graph, ends, reading.literals), language, graph)
        return PathColumns(
            vocabulary,
            table,
            reading,
            places[chosen.path],
            chosen.kind,
            term,
            chosen.low,
            chosen.high,
            chosen.support,
        )


@dataclass(frozen=True, eq=False)
class Plan:
    """What a transformer walks, how it chooses among the ends, and how it reads them."""

    chooser: Chooser
    choose: Callable[[Level], Candidates]
    levels: Iterable[Level]
    reading: dict[str, Any]

    def columns(self, language: str, max_features: int | None) -> tuple[PathColumns, list[Level]]:
        walk = self.chooser.walk
        levels = [replace(level, origins=None) for level in self.levels]
        how = Reading(walk.literals or "auto", entities=walk.entities.distinct, **self.reading)
        found = list(map(self.choose, levels))
        return self.chooser.columns(found, levels, how, language, max_features), levels


def is_long(terms: pl.Series) -> Array:
    return (terms.str.starts_with('"') & (terms.str.len_chars() > LONG_TEXT)).to_numpy()


def cut_bins(
    paths: Array, kinds: Array, values: Array, weights: Array, bins: int, strategy: str, least: int
) -> tuple[Array, Array, Array]:
    """The `low` and `high` of each value's bin, and whether it is the first value in that."""
    groups = pack(paths, kinds, len(Kind))
    low, high = intervals(groups, values, weights, bins, strategy, least)
    return low, high, changes(groups, low)
