"""Deciding which aggregates each path gets, by what the fitted entities find there."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lodfeat.features.aggregate_columns import AggregateColumns
from lodfeat.features.aggregating import BYTES_PER_CELL
from lodfeat.features.asks import NONE, Ask, Asks
from lodfeat.features.branches import Branches, Exits, first_many, timed_steps
from lodfeat.features.cells import Cells, Sieve, blank_table
from lodfeat.features.feature import COUNTS, Condition, Equals, Feature, Interval, Step, Test
from lodfeat.features.job import Job
from lodfeat.features.joins import LABELS, Ends
from lodfeat.features.matrices import check_dense, most_supported
from lodfeat.features.surveys import ColumnSurvey, categories, extremes, survey
from lodfeat.features.vocabulary import spell_ends
from lodfeat.graph.arrays import Array, distinct, lookup, pack

OF_NUMBERS = ("sum", "mean", "min", "max", "std", "median")
OF_TIMED_NUMBERS = ("first", "last", "trend")
BASIC = ("sum", "mean", "min", "max")
OUTER = ("mean", "sum", "min", "max", "std")


@dataclass(eq=False)
class Planner:
    job: Job
    max_categories: int = 20
    max_conditions: int = 20
    nested: bool = True
    windows: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        job = self.job
        self.graph, self.allowed = job.graph, job.allowed_steps()
        self.aggregator = job.aggregator()
        # By a path's last step, whether it has nodes to count. The last is for the empty path.
        # A predicate that has literals too is met as a column of the path before.
        self.counted = np.ones(len(self.allowed) + 1, bool)
        self.counted[::2] = np.append(self.aggregator.attributes.edges.sizes == 0, False)
        self.has_cutoffs = job.entities.cutoffs is not None

    def learn(self, language: str, max_features: int | None) -> tuple[AggregateColumns, Array]:
        """The useful features, those of the shortest paths first, and their table."""
        job, sieve = self.job, Sieve(self.job.entities, self.job.reach.min_support)
        features: list[Feature] = []
        blocks: list[Cells] = []
        support = np.empty(0, int)
        for branches, wanted in self._walk():
            is_last = len(branches.paths[0]) == job.reach.depth and not self.graph.rows
            columns = [] if is_last else self.aggregator.columns(branches, self.allowed[::2])
            asks = list(self._asks(branches, wanted, columns))
            packed = Asks.from_list(asks)
            made = self.aggregator.compute(branches, columns, packed)
            kept, own = sieve.sift(made, packed.blanks, packed.has_function(*COUNTS, "share"))
            blocks += _only(made, kept, len(asks), len(features))
            features += self._features(branches, [asks[place] for place in kept])
            support = np.append(support, own)
            if len(kept := most_supported(support, max_features)) < len(features):
                blocks, support = _only(blocks, kept, len(features)), support[kept]
                features = [features[place] for place in kept]
            check_dense(len(job.entities), len(features), BYTES_PER_CELL, job.memory)
        blanks = np.where([feature.can_be_missing for feature in features], np.nan, 0)
        table = blank_table(blanks, len(job.entities))
        while blocks:
            blocks.pop().write(table)
        return AggregateColumns.of(self.graph, features, support, job.literals, language), table.T

    def _walk(self) -> Iterator[tuple[Branches, Array]]:
        """Batches of paths, the shortest first, and which paths of each are worth features."""
        reach, adjacency = self.job.reach, self.graph.adjacency(True, None)
        waiting = deque([(self.aggregator.root(), np.zeros(1, bool))])
        while waiting:
            branches, to_one = waiting.popleft()
            if not (wanted := self._wanted(branches)).any():
                continue
            yield branches, wanted
            if len(branches.paths[0]) == reach.depth:
                continue
            exits = branches.exits(adjacency)
            taken = wanted[exits.labels] & self.allowed[exits.steps]
            if reach.siblings is not True:
                barred = np.where(to_one & (reach.siblings == "auto"), NONE, branches.steps ^ 1)
                taken &= exits.steps != barred[exits.labels]
            exits = self._affordable(branches, Exits(*(part[taken] for part in exits)))
            keys = pack(exits.labels, exits.steps, len(self.allowed))
            for longer in self.aggregator.extend(branches, exits.labels, exits.steps):
                own = lookup(keys, pack(longer.origins, longer.steps, len(self.allowed)))
                waiting.append((longer, exits.to_one[own] & (longer.steps % 2 == 0)))

    def _wanted(self, branches: Branches) -> Array:
        queries = np.bincount(branches.bags.labels, minlength=len(branches))
        return queries >= (self.job.reach.min_support if branches.parent else 1)

    def _affordable(self, branches: Branches, exits: Exits) -> Exits:
        return exits

    def _asks(self, branches: Branches, wanted: Array, joined: list[Ends]) -> Iterator[Ask]:
        job, graph = self.job, self.graph
        columns: dict[int, list[ColumnSurvey]] = {}
        for keys, ends in joined:
            predicates, labels = np.divmod(keys, LABELS)
            found = survey(job, ends, predicates, branches.is_single[labels], self.max_categories)
            for place, column in found.items():
                columns.setdefault(int(labels[place]), []).append(column)

        counted = wanted & self.counted[branches.steps]
        named = counted.copy()
        if graph.rows:  # Rows that belong to the one before, or have no key, are no categories.
            named &= branches.steps % 2 == 0
            named &= extremes(branches.bags, len(branches))[1] < graph.nodes.named
        rows = branches.bags.of_labels(named)
        nodes = categories(job, rows, np.zeros_like(named), self.max_categories)

        for label in np.flatnonzero(wanted).tolist():
            path, single = branches.paths[label], bool(branches.is_single[label])
            timed = not single and any(timed_steps(graph, path)[first_many(path) :])
            if counted[label]:
                frequent = nodes.get(label, {}) if named[label] else None
                yield from self._of_nodes(label, single, timed, frequent)
            own = columns.get(label, [])
            for column in own:
                yield from self._of_column(label, column, timed)
            if not single and (graph.rows or len(path) < job.reach.depth):
                numeric = [column.predicate for column in own if column.has_numbers]
                yield from self._under_conditions(label, own, numeric)
                if self.nested:
                    yield from self._of_aggregates(branches, label, numeric)

    def _of_nodes(
        self, label: int, single: bool, timed: bool, frequent: dict[int, float] | None
    ) -> Iterator[Ask]:
        yield Ask(label, NONE, "exists" if single else "count")
        if frequent is not None:
            yield from _of_categories(label, NONE, single, frequent)
        if timed and self.has_cutoffs:
            yield from (Ask(label, NONE, f) for f in ("days_since_last", "days_since_first"))
            yield from (Ask(label, NONE, "count", window=window) for window in self.windows)

    def _of_column(self, label: int, column: ColumnSurvey, timed: bool) -> Iterator[Ask]:
        predicate, alone = column.predicate, column.alone
        yield Ask(label, predicate, "exists" if alone else "count")
        if column.has_numbers:
            for function in ("value",) if alone else OF_NUMBERS + OF_TIMED_NUMBERS * timed:
                yield Ask(label, predicate, function, "number")
            for window in self.windows * (timed and self.has_cutoffs):
                yield from (Ask(label, predicate, f, "number", window) for f in ("sum", "mean"))
        if column.has_dates and alone:
            parts = ("days", "year", "month", "weekday", "hour") + ("age",) * self.has_cutoffs
            yield from (Ask(label, predicate, "value", part) for part in parts)
        elif column.has_dates:
            yield from (Ask(label, predicate, f, "days") for f in ("min", "max", "std"))
            yield from (Ask(label, predicate, "mean", p) for p in ("month", "weekday", "hour"))
        yield from _of_categories(label, predicate, alone, column.categories)

    def _under_conditions(
        self, label: int, columns: list[ColumnSurvey], numeric: list[int]
    ) -> Iterator[Ask]:
        conditions = sorted(
            (-seen, column.predicate, end)
            for column in columns
            if 1 < len(column.categories) < self.max_categories
            for end, seen in column.categories.items()
        )
        for _, by, end in conditions[: self.max_conditions]:
            for predicate in numeric:
                if predicate != by:
                    yield from (Ask(label, predicate, f, "number", None, end, by) for f in BASIC)

    def _of_aggregates(self, branches: Branches, label: int, numeric: list[int]) -> Iterator[Ask]:
        """For each row that the path's first to-many step leads to, aggregates of the rest."""
        path = branches.paths[label]
        shorter = ((back, *branches.ancestor(label, back)) for back in reversed(range(len(path))))
        back = next(back for back, some, place in shorter if not some.is_single[place])
        outer, rest = path[: len(path) - back], path[len(path) - back :]
        if not rest or (self.graph.rows and first_many(rest) == len(rest)):
            return
        # Past a many-to-one step, each cutoff would need all of a hub's rows to itself.
        if self.has_cutoffs and first_many(outer) > 0 and any(timed_steps(self.graph, rest)):
            return
        inner = [Feature(rest, "count")] if self.counted[branches.steps[label]] else []
        inner += (
            Feature((*rest, Step(self.graph.predicates[predicate])), function, part="number")
            for predicate in numeric
            for function in BASIC
        )
        for feature in inner:
            for function in OUTER:
                # The sum of sums, the least of the least and the like are the plain aggregates.
                if function == "mean" or function != feature.function.replace("count", "sum"):
                    yield Ask(label, NONE, function, of=feature, back=back)

    def _features(self, branches: Branches, asks: list[Ask]) -> Iterator[Feature]:
        predicates, tests = self.graph.predicates, self._tests([ask.end for ask in asks])
        for label, predicate, function, part, window, end, by, of, back in asks:
            path, test = branches.paths[label], tests.get(end)
            path = path[: len(path) - back]
            if predicate != NONE:
                path += (Step(predicates[predicate]),)
            where = (Condition(predicates[by], tests[end]),) if by != NONE else ()
            yield Feature(path, function, None if where else test, where, of, part, window)

    def _tests(self, asked: list[int]) -> dict[int, Test]:
        ends = distinct(np.array([end for end in asked if end != NONE], int))
        literals = self.aggregator.attributes.literals
        codes = ends - len(self.graph.nodes) - len(literals.texts)
        tests: list[Test] = [
            *map(Equals, spell_ends(self.graph, ends[codes < 0], self.job.literals))
        ]
        tests += (Interval(value, value) for value in literals.numbers[codes[codes >= 0]].tolist())
        return dict(zip(ends.tolist(), tests, strict=True))


def _of_categories(
    label: int, predicate: int, alone: bool, ends: dict[int, float]
) -> Iterator[Ask]:
    if not alone:
        yield Ask(label, predicate, "distinct")
    for function in ("exists",) if alone else ("count", "share"):
        for end in ends:
            yield Ask(label, predicate, function, None, None, end)


def _only(blocks: list[Cells], kept: Array, count: int, first: int = 0) -> list[Cells]:
    """The cells of some of `count` features, numbered anew from `first`."""
    numbers = np.full(count, NONE)
    numbers[kept] = np.arange(first, first + len(kept))
    return [some for cells in blocks if len((some := cells.renumbered(numbers)).features)]
