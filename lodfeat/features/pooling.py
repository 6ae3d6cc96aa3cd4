"""Fitting path columns in batches, with just the result that one walk would give.

No entity is in two batches, so supports add up. What `min_support` entities have, some batch has
its share of (Savasere, Omiecinski and Navathe, VLDB 1995). So the batches name candidates by that
lower threshold, and then count them all. Bins are cut from the pooled numbers, and counted too.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from lodfeat.features.choosing import Candidates, Chooser, cut_bins, is_long
from lodfeat.features.matrices import merge, supports
from lodfeat.features.neighbourhood import Neighbourhood
from lodfeat.features.path_columns import Kind, PathColumns
from lodfeat.features.paths import GrowingPaths, symbol_count
from lodfeat.features.walk import Walk
from lodfeat.graph.arrays import Array, bounds_of
from lodfeat.graph.entities import Entities, resolve_entities
from lodfeat.graph.source import Source
from lodfeat.memory import budget
from lodfeat.progress import task
from lodfeat.workers import Workers

if TYPE_CHECKING:
    from lodfeat.features.base import Propositionalizer


@dataclass(frozen=True, eq=False)
class BatchedFit:
    """A fit of `features`, which is unfitted, on batches of entities that share none."""

    features: "Propositionalizer"
    batches: Sequence[pl.Series]
    team: Workers

    def columns(self) -> PathColumns:
        """Every column that has enough support."""
        least, source = self.features.min_support, self.features.graph
        share = ceil(least / len(self.batches))
        nominating = replace(self.features, min_support=share)
        named = self._each("Finding features", _nominate, nominating)
        first, bins, strategy = next(named)
        found = _pooled_in_turn(first, (columns for columns, *_ in named), source)
        is_number = _is_number(found)
        if share == 1:  # Nothing was passed over, so those counts are whole.
            values = _only(found, is_number)
        else:
            found, values = self._counted("Counting features", found, is_number)
        is_kept = ~is_number & (found.support >= least)
        if least == 1 and found.reading.literals == "auto":
            is_kept &= (found.support > 1) | ~np.append(is_long(found.vocabulary.terms), False)[
                found.term
            ]
        binned = pooled([_binned(values, bins, strategy, least)], source)
        if len(binned):
            binned, _ = self._counted("Counting bins", binned, np.zeros(len(binned), bool))
        return pooled([_only(found, is_kept), _only(binned, binned.support >= least)], source)

    def _counted(
        self, doing: str, columns: PathColumns, spread: Array
    ) -> tuple[PathColumns, PathColumns]:
        """The columns with their true supports, and the numbers that those marked `spread` hold."""
        support = np.zeros(len(columns), np.int64)

        def values() -> Iterable[PathColumns]:
            for places, counts, numbers in self._each(
                doing, _count, self.features, columns, spread
            ):
                support[places] += counts
                yield numbers

        numbers = _pooled_in_turn(columns.take(np.empty(0, int)), values(), self.features.graph)
        return replace(columns, support=support), numbers

    def _each(self, doing: str, function: Any, *shared: Any) -> Any:
        with task(doing, len(self.batches)) as report:
            for result in self.team.map(function, self.batches, *shared):
                report(advance=1)
                yield result


def _nominate(names: pl.Series, features: "Propositionalizer") -> tuple[PathColumns, int, str]:
    """The columns that one batch would choose, but with its numbers not yet in bins."""
    around = Neighbourhood(
        features.graph, names, features.language, budget(features.memory), labelled=False
    )
    local = replace(features, graph=around.within(features._reach()))
    plan = local._plan(local._job(names, None))
    plan.chooser.is_batch = True
    columns, _ = plan.columns(features.language, None)
    return _portable(columns), plan.chooser.bins, plan.chooser.strategy


def _count(
    names: pl.Series, features: "Propositionalizer", columns: PathColumns, spread: Array
) -> tuple[Array, Array, PathColumns]:
    """The columns that a batch has, its support of them, and its numbers in those of `spread`."""
    columns, memory = replace(columns), budget(features.memory)  # Threads may share the original.
    graph = Neighbourhood(features.graph, names, features.language, memory).under(columns)
    walk = columns.walk(graph, resolve_entities(graph, names), memory)
    chooser, support, numbers = Chooser(walk), np.zeros(len(columns), np.int64), []
    for level in columns.levels(walk):
        states, held = columns.bind(graph).locate(level)
        found, reach = merge(held, states, level.reach)
        support[found] += supports(reach, walk.entities)
        numbers.append(chooser.unbinned(level[states[spread[held]]]))
    values = chooser.columns(numbers, [], columns.reading, features.language, None)
    return np.flatnonzero(support), support[support > 0], _portable(values)


def _binned(values: PathColumns, bins: int, strategy: str, min_support: int) -> PathColumns:
    """The bins of pooled numbers, less those that have too few to reach `min_support`."""
    cut = values.path, values.kinds, values.low, values.support
    low, high, is_first = cut_bins(*cut, bins, strategy, min_support)
    held = np.bincount(np.cumsum(is_first) - 1, values.support)
    return replace(values, low=low, high=high).take(np.flatnonzero(is_first)[held >= min_support])


def pooled(
    parts: Sequence[PathColumns], source: Source, max_features: int | None = None
) -> PathColumns:
    """The columns of all the parts, in the order of one fit, each with the sum of its supports."""
    vocabularies, reading = [part.vocabulary for part in parts], parts[0].reading
    graph = source.assemble(
        predicates={iri for each in vocabularies for iri in each.predicates},
        nodes=pl.concat([each.terms for each in vocabularies]),
    )
    grown = GrowingPaths(symbol_count(graph))
    no_steps = np.zeros(2 * len(graph.predicates), bool)
    walk = Walk(graph, Entities(np.empty(0, int)), grown, no_steps, 0, reading.literals)
    ends = [each.ends(graph, reading.literals) for each in vocabularies]
    trees = [
        part.paths.bind(graph, part.vocabulary.numbers(graph), own)
        for part, own in zip(parts, ends, strict=True)
    ]
    places = _grafted(trees, grown, len(no_steps))
    last = max(walk.end_count - 1, 0)  # Numbers come after all terms.
    frames = (
        pl.DataFrame(
            {
                "path": place[part.path],
                "end": np.append(own, last)[part.term],
                "kind": part.kinds,
                "low": part.low + 0.0,
                "high": part.high + 0.0,
                "support": part.support.astype(np.int64),
            }
        )
        for part, own, place in zip(parts, ends, places, strict=True)
    )
    key = ("path", "end", "kind", "low", "high")
    summed = pl.concat(frames).group_by(key).sum().sort(key)
    found = Candidates(**{column.name: column.to_numpy() for column in summed})
    language = vocabularies[0].language
    return _portable(Chooser(walk).columns([found], [], reading, language, max_features))


def _pooled_in_turn(first: PathColumns, rest: Iterable[PathColumns], source: Source) -> PathColumns:
    """`pooled`, with never much more waiting than has been pooled."""
    parts = [first]
    for part in rest:
        parts.append(part)
        if len(parts) > 4 and sum(map(len, parts[1:])) > len(parts[0]):
            parts = [pooled(parts, source)]
    return pooled(parts, source)


def _grafted(trees: Sequence[Any], grown: GrowingPaths, step_count: int) -> list[Array]:
    """Grow the paths of some trees in the order of a walk, and give their new numbers."""
    bounds = bounds_of(np.array([len(tree.parents) for tree in trees]))
    parents = np.concatenate([t.parents + first for t, first in zip(trees, bounds, strict=False)])
    symbols = np.concatenate([tree.symbols for tree in trees])
    places, waiting = np.zeros(len(parents), np.int64), np.ones(len(parents), bool)
    waiting[bounds[:-1]] = False
    while waiting.any():
        for wanted in (symbols < step_count, symbols >= step_count):  # A step, then its nodes.
            ready = np.flatnonzero(waiting & wanted & ~waiting[parents])
            places[ready] = grown.children(places[parents[ready]], symbols[ready])
            waiting[ready] = False
    return np.split(places, bounds[1:-1])


def _is_number(columns: PathColumns) -> Array:
    return (columns.kinds == Kind.NUMBERS) | (columns.kinds == Kind.DATES)


def _only(columns: PathColumns, wanted: Array) -> PathColumns:
    return columns.take(np.flatnonzero(wanted))


def _portable(columns: PathColumns) -> PathColumns:
    return replace(columns, vocabulary=replace(columns.vocabulary, graph=None))
