"""Aggregates along every path, as in RELAGGS and Deep Feature Synthesis."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lodfeat.features.aggregate_columns import AggregateColumns
from lodfeat.features.bags import Bags
from lodfeat.features.base import PathPropositionalizer, check_count
from lodfeat.features.branches import Branch, first_many, timed_steps
from lodfeat.features.columns import Columns
from lodfeat.features.feature import Condition, Equals, Feature, Interval, Path, Step, Test
from lodfeat.features.job import Job, names_of
from lodfeat.features.matrices import check_dense, most_supported
from lodfeat.features.vocabulary import spell_ends
from lodfeat.graph.arrays import Array, distinct, factorize, ranges, run_bounds
from lodfeat.graph.times import duration, duration_seconds

OF_NUMBERS = ("sum", "mean", "min", "max", "std", "median")
OF_TIMED_NUMBERS = ("first", "last", "trend")
BASIC = ("sum", "mean", "min", "max")
OUTER = ("mean", "sum", "min", "max", "std")


@dataclass(eq=False, repr=False, kw_only=True)
class Aggregates(PathPropositionalizer):
    """Counts, sums, means and more of what each path leads to, as a dense array.

    Nulls behave as in SQL: a count of nothing is 0, and any other aggregate of it is NaN.
    Columns that are constant, or repeat an earlier one, are dropped.

    Args:
        max_categories: Count this many of a column's values, the most frequent.
        max_conditions: Restrict a path's sums, means and extremes to each of this many categories.
        nested: Make aggregates of aggregates, such as `mean(orders/sum(lines/price))`.
        windows: With cutoffs, also aggregate the rows of these last spans of time.

    >>> import lodfeat, pandas as pd
    >>> graph, customers, _ = lodfeat.load({
    ...     "customers": pd.DataFrame({"id": [1, 2, 3]}),
    ...     "orders": pd.DataFrame({"customer_id": [1, 1, 2], "amount": [10.5, 29.5, 5]}),
    ... }).target("customers")
    >>> table = Aggregates(graph).set_output(transform="pandas").fit_transform(customers)
    >>> table[["count(orders)", "mean(orders/amount)"]]
       count(orders)  mean(orders/amount)
    0            2.0                 20.0
    1            1.0                  5.0
    2            0.0                  NaN
    """

    direction: str = "both"
    siblings: bool | str = "auto"
    max_categories: int = 20
    max_conditions: int = 20
    nested: bool = True
    windows: Sequence[str] = ("7d", "30d", "90d", "365d")

    def _learn(self, job: Job) -> tuple[Columns, Any]:
        check_count("max_categories", self.max_categories, 0)
        check_count("max_conditions", self.max_conditions, 0)
        windows = tuple(
            duration(window)
            for window in names_of("windows", self.windows) or ()
            if duration_seconds(window)
        )
        planner = Planner(job, self.max_categories, self.max_conditions, self.nested, windows)
        return planner.learn(self.language, self.max_features)


@dataclass(eq=False)
class Planner:
    """Decides which aggregates each path gets, by what the fitted entities find there."""

    job: Job
    max_categories: int = 20
    max_conditions: int = 20
    nested: bool = True
    windows: tuple[str, ...] = ()
    _seen: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        job = self.job
        self.graph, self.allowed = job.graph, job.allowed_steps()
        self.aggregator = job.aggregator()
        self.literals = self.aggregator.attributes.literals
        self.has_cutoffs = job.entities.cutoffs is not None
        self._mixers = (
            np.random.default_rng(0).integers(2**63, size=len(job.entities), dtype=np.uint64) | 1
        )

    def learn(self, language: str, max_features: int | None) -> tuple[AggregateColumns, Array]:
        features: list[Feature] = []
        supports, blocks = [np.empty(0, int)], [np.empty((0, len(self.job.entities)))]
        for some, support, values in self.batches():
            features += some
            supports.append(support)
            blocks.append(values)
        columns = AggregateColumns.of(
            self.graph, features, np.concatenate(supports), self.job.literals, language
        )
        table = np.concatenate(blocks)
        if len(kept := most_supported(columns.support, max_features)) < len(columns):
            columns, table = columns.take(kept), table[kept]
        return columns, table.T

    def batches(self) -> Iterator[tuple[list[Feature], Array, Array]]:
        """For each path, the shortest first: its useful features, their supports and values."""
        job, made = self.job, 0
        waiting = deque([self.aggregator.root])
        while waiting:
            branch = waiting.popleft()
            features = list(self._features(branch))
            check_dense(len(job.entities), made + len(features), 16, job.memory)
            values = self.aggregator.compute(features)
            support = self._supports(features, values)
            kept = self._novel(values, support >= job.reach.min_support)
            made += len(kept)
            yield [features[place] for place in kept], support[kept], values[kept]
            if len(branch.path) < job.reach.depth:
                children = branch.extend(self._next_steps(branch))
                waiting += (
                    child for child in children if child.bags.filled.sum() >= job.reach.min_support
                )

    def _next_steps(self, branch: Branch) -> Array:
        steps, siblings = self.allowed.copy(), self.job.reach.siblings
        if branch.path and siblings is not True:
            last = branch.path[-1]
            if not (siblings == "auto" and self._is_many_to_one(branch)):
                steps[2 * self.graph.predicate_numbers[last.predicate] + (not last.inverse)] = False
        return steps

    def _is_many_to_one(self, branch: Branch) -> bool:
        last = branch.path[-1]
        if last.inverse or self.graph.rows:
            return not last.inverse
        nodes = distinct(self.aggregator.branch(branch.path[:-1]).bags.items)
        owners, _ = self.graph.links.join(self.graph.predicate_numbers[last.predicate], nodes)
        return len(distinct(owners)) == len(owners)

    def _features(self, branch: Branch) -> Iterator[Feature]:
        path, single = branch.path, branch.is_single
        timed = not single and any(timed_steps(self.graph, path)[first_many(path) :])
        if path:
            yield from self._of_nodes(branch, timed)
        if len(path) == self.job.reach.depth and not self.graph.rows:
            return
        numeric: list[Path] = []
        conditions: list[tuple[float, Condition]] = []
        for predicate in self._attribute_predicates(branch):
            column = (*path, Step(predicate))
            ends = self.aggregator.ends_of(column)
            if ends.filled.sum() < self.job.reach.min_support:
                continue
            alone = single and ends.count.max() <= 1
            first_number, first_date = (
                len(self.graph.nodes) + self.literals.span(dates)[0] for dates in (False, True)
            )
            least, most = ends.items.min(), ends.items.max()
            has_numbers = least < first_date and most >= first_number
            yield Feature(column, "exists" if alone else "count")
            if has_numbers:
                yield from self._of_numbers(column, alone, timed)
                numeric += [] if alone else [column]
            if most >= first_date:
                yield from self._of_dates(column, alone)
            if not alone:
                yield Feature(column, "distinct")
            categories = self._categories(ends, numbers=has_numbers and not alone)
            yield from self._of_categories(column, categories, alone)
            if 1 < len(categories) < self.max_categories and not single:
                conditions += [
                    (-rows, Condition(predicate, test)) for test, rows in categories.items()
                ]
        for _, condition in sorted(conditions, key=lambda pair: pair[0])[: self.max_conditions]:
            others = (column for column in numeric if column[-1].predicate != condition.predicate)
            yield from (
                Feature(c, f, where=(condition,), part="number") for c in others for f in BASIC
            )
        if self.nested and not single:
            yield from self._of_aggregates(path, numeric)

    def _of_nodes(self, branch: Branch, timed: bool) -> Iterator[Feature]:
        path, last = branch.path, branch.path[-1]
        if (
            not last.inverse
            and self.aggregator.attributes.edges.sizes[self.graph.predicate_numbers[last.predicate]]
        ):
            return  # It has literals too, so it was met as a column of the path before.
        yield Feature(path, "exists" if branch.is_single else "count")
        if not (
            self.graph.rows and (last.inverse or branch.bags.items.max() >= self.graph.nodes.named)
        ):
            if not branch.is_single:
                yield Feature(path, "distinct")
            yield from self._of_categories(path, self._categories(branch.bags), branch.is_single)
        if timed and self.has_cutoffs:
            yield from (
                Feature(path, function) for function in ("days_since_last", "days_since_first")
            )
            yield from (Feature(path, "count", window=window) for window in self.windows)

    def _of_numbers(self, column: Path, alone: bool, timed: bool) -> Iterator[Feature]:
        functions = ("value",) if alone else OF_NUMBERS + OF_TIMED_NUMBERS * timed
        yield from (Feature(column, function, part="number") for function in functions)
        for window in self.windows * (timed and self.has_cutoffs):
            yield from (
                Feature(column, function, part="number", window=window)
                for function in ("sum", "mean")
            )

    def _of_dates(self, column: Path, alone: bool) -> Iterator[Feature]:
        if alone:
            parts = ("days", "year", "month", "weekday", "hour") + ("age",) * self.has_cutoffs
            yield from (Feature(column, "value", part=part) for part in parts)
        else:
            yield from (
                Feature(column, function, part="days") for function in ("min", "max", "std")
            )
            yield from (Feature(column, "mean", part=part) for part in ("month", "weekday", "hour"))

    def _of_categories(
        self, path: Path, tests: dict[Test, float], alone: bool
    ) -> Iterator[Feature]:
        for function in ("exists",) if alone else ("count", "share"):
            yield from (Feature(path, function, test) for test in tests)

    def _of_aggregates(self, path: Path, numeric: list[Path]) -> Iterator[Feature]:
        """For each row that the path's first to-many step leads to, aggregates of the rest."""
        length = next(
            n for n in range(1, len(path) + 1) if not self.aggregator.branch(path[:n]).is_single
        )
        outer, rest = path[:length], path[length:]
        # Past a many-to-one step, each cutoff would need all of a hub's rows to itself.
        if self.has_cutoffs and first_many(outer) > 0 and any(timed_steps(self.graph, rest)):
            return
        inner = [
            Feature(column[length:], function, part="number")
            for column in numeric
            for function in BASIC
        ]
        if not rest or (self.graph.rows and first_many(rest) == len(rest)):
            return
        for feature in [Feature(rest, "count")] * (not self._has_literals(rest[-1])) + inner:
            for function in OUTER:
                # The sum of sums, the least of the least and the like are the plain aggregates.
                if function == "mean" or function != feature.function.replace("count", "sum"):
                    yield Feature(outer, function, of=feature)

    def _has_literals(self, step: Step) -> bool:
        return (
            not step.inverse
            and self.aggregator.attributes.edges.sizes[self.graph.predicate_numbers[step.predicate]]
            > 0
        )

    def _attribute_predicates(self, branch: Branch) -> list[str]:
        """The predicates by which the branch's nodes have literals."""
        graph, edges, nodes = self.graph, self.aggregator.attributes.edges, branch.level.ends
        numbers = np.flatnonzero(self.allowed[::2] & (edges.sizes > 0))
        if graph.rows:
            tables = np.searchsorted(
                graph.rows.bounds,
                np.append(edges.subjects[edges.bounds[numbers]], nodes[0]),
                "right",
            )
            numbers = numbers[tables[:-1] == tables[-1]]
        else:
            adjacency = graph.adjacency(False, self.job.literals)
            numbers = np.intersect1d(
                numbers, adjacency.steps[ranges(*adjacency.fan_ranges(nodes))] // 2
            )
        return [graph.predicates[number] for number in numbers]

    def _categories(self, bags: Bags, numbers: bool = False) -> dict[Test, float]:
        """Tests for the most frequent ends, with how often each is seen.

        With `numbers`, whole numbers count too if there are few: they may well be codes.
        """
        graph, literals = self.graph, self.literals
        ends, places = factorize(bags.items)
        seen = np.bincount(places, bags.coverage())
        codes = ends - len(graph.nodes) - len(literals.texts)
        is_number = (codes >= 0) & (codes < len(literals.numbers))
        values = literals.numbers[codes[is_number]]
        wanted = (codes < 0) & ((ends < graph.nodes.named) | (ends >= len(graph.nodes)))
        if numbers and len(values) <= 2 * self.max_categories and (values % 1 == 0).all():
            wanted |= is_number
        wanted &= seen >= max(
            self.job.reach.min_support, 2 if graph.rows and ends[0] < len(graph.nodes) else 1
        )
        kept = np.flatnonzero(wanted)[most_supported(seen[wanted], self.max_categories)]
        if not len(kept):
            return {}
        terms = spell_ends(graph, ends[kept][codes[kept] < 0], self.job.literals)
        values = literals.numbers[codes[kept][codes[kept] >= 0]].tolist()
        tests: list[Test] = [*map(Equals, terms), *(Interval(value, value) for value in values)]
        self.aggregator.ends.update(zip(tests, ends[kept].tolist(), strict=True))
        return dict(zip(tests, seen[kept].tolist(), strict=True))

    def _supports(self, features: list[Feature], values: Array) -> Array:
        """How many distinct entities have each feature: a value, or for a count, one above 0."""
        counts = np.array([not f.can_be_missing or f.function == "share" for f in features], bool)
        has = ~np.isnan(values) & ((values != 0) | ~counts[:, None])
        entities = self.job.entities
        if entities.distinct < len(entities) and len(features):
            order = np.argsort(entities.identities, kind="stable")
            has = np.logical_or.reduceat(
                has[:, order], run_bounds(entities.identities[order])[:-1], axis=1
            )
        return np.count_nonzero(has, axis=1)

    def _novel(self, values: Array, wanted: Array) -> list[int]:
        """The wanted rows that vary, and that differ from all before by more than rounding."""
        least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        kept = []
        for place in np.flatnonzero(
            wanted & (most - least > 1e-12 * np.maximum(abs(least), abs(most)))
        ):
            row = np.where(np.isnan(values[place]), np.inf, values[place] + 0.0)
            fingerprint = int(((row.view(np.uint64) + (1 << 11)) >> 12) @ self._mixers)
            if fingerprint not in self._seen:
                self._seen.add(fingerprint)
                kept.append(int(place))
        return kept
