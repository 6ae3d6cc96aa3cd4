"""Computing aggregate features. Those that differ only in a category are computed together."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from lodfeat.features.bags import Bags
from lodfeat.features.branches import Branch, timed_steps
from lodfeat.features.feature import Feature, Path, Step, Test
from lodfeat.features.walk import BYTES_PER_EDGE, OverBudget
from lodfeat.graph.arrays import Array, factorize, lookup, sort_keys
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import DAY
from lodfeat.graph.times import duration_seconds
from lodfeat.memory import size_text

TIMED = ("first", "last", "trend", "days_since_first", "days_since_last")
FUNCTIONS = (
    "exists",
    "count",
    "distinct",
    "share",
    "value",
    "sum",
    "mean",
    "min",
    "max",
    "std",
    "median",
    *TIMED,
)
PARTS: dict[str, Callable[[Array], Array]] = {
    "days": lambda seconds: seconds / DAY,
    "age": lambda seconds: seconds / DAY,
    "year": lambda seconds: _months(seconds) // 12 + 1970.0,
    "month": lambda seconds: _months(seconds) % 12 + 1.0,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7 + 1,  # Monday is 1
    "hour": lambda seconds: seconds // 3600 % 24,
}


@dataclass(eq=False)
class Aggregator:
    """Computes features for some entities. `ends` has the end that each test stands for."""

    graph: Graph
    entities: Entities
    literals: str
    memory: int
    ends: dict[Test, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.root = Branch.root(self.graph, self.entities, self.memory)
        self.attributes = self.graph.attributes(self.literals)
        self._rows: Path = ()
        self._memo: dict[Hashable, Any] = {}

    def compute(self, features: Sequence[Feature]) -> Array:
        """A row of values for each feature."""
        families: dict[Path, dict[Hashable, list[int]]] = {}  # by the rows that they need
        tests: dict[Path, dict[Test, int]] = {}
        inner: dict[Path, dict[Feature, int]] = {}
        for place, feature in enumerate(features):
            if feature.of:
                inner.setdefault(feature.path, {}).setdefault(feature.of, len(inner[feature.path]))
            if (category := _category(feature)) is not None:
                tests.setdefault(category[0], {}).setdefault(category[1], len(tests[category[0]]))
            key = feature.path, feature.function, feature.part, feature.window, feature.of
            families.setdefault(feature.path[:-1], {}).setdefault(
                (key, category and category[0]), []
            ).append(place)

        self._explore({feature.path for feature in features})
        values = np.empty((len(features), len(self.entities)))
        with np.errstate(all="ignore"):
            for places in chain.from_iterable(some.values() for some in families.values()):
                feature = features[places[0]]
                if not len(self.ends_of(feature.path).items):
                    values[places] = np.nan if feature.can_be_missing else 0
                    continue
                if (category := _category(feature)) is None:
                    values[places] = self._family(
                        feature, (), tuple(inner.get(feature.path, ())) if feature.of else ()
                    )
                    continue
                known = tests[category[0]]
                found = self._family(feature, tuple(known), ()).reshape(len(known), -1)
                values[places] = found[
                    [
                        known[features[place].test or features[place].where[0].test]
                        for place in places
                    ]
                ]
        self._memo.clear()
        return values

    def _explore(self, paths: set[Path]) -> None:
        """Walk some paths, with all the steps that leave one branch taken together."""
        nexts: dict[Path, set[Step]] = {}
        for path in paths:
            for length, step in enumerate(path):
                nexts.setdefault(path[:length], set()).add(step)
        for path in sorted(nexts, key=len):
            self.branch(path).explore(nexts[path])

    def branch(self, path: Path) -> Branch:
        branch = self.root
        for step in path:
            branch = branch.child(step)
        return branch

    def ends_of(self, path: Path) -> Bags:
        """The ends of a path, be they nodes or literals."""
        number = self.graph.predicate_numbers.get(path[-1].predicate, -1)
        if path[-1].inverse or number < 0 or not self.attributes.edges.sizes[number]:
            return self.branch(path).bags
        return self._remembered(
            path, "ends", lambda: self._follow(self.branch(path[:-1]).bags, path[-1])
        )

    def _remembered(self, path: Path, key: Hashable, make: Callable[[], Any]) -> Any:
        """What was made for the rows that a path's last step leaves, until other rows are met."""
        if path[:-1] != self._rows:
            self._rows, self._memo = path[:-1], {}
        if (path, key) not in self._memo:
            made = make()
            self._memo[path, key] = made
        return self._memo[path, key]

    def _join(self, rows: Bags, step: Step) -> tuple[Array, Array]:
        """For each edge that leaves one of the rows: that row, and the end."""
        number = self.graph.predicate_numbers.get(step.predicate, -1)
        if number < 0 or not self.graph.visible[number]:
            return np.empty(0, int), np.empty(0, int)
        places, codes = self.attributes.edges.join(number, rows.items)
        ends = codes + len(self.graph.nodes)
        if self.graph.links.sizes[number]:
            linked, nodes = self.graph.links.join(number, rows.items)
            places, order = sort_keys(np.append(linked, places))
            ends = np.append(nodes, ends)[order]
        return places, ends

    def _follow(self, rows: Bags, step: Step) -> Bags:
        return rows.pick(*self._join(rows, step)) if len(rows.items) else rows

    def _split(self, bags: Bags, places: Array, ends: Array, tests: tuple[Test, ...]) -> Bags:
        """Bags for each test, of the rows at those `places` whose end passes it."""
        wanted = np.array([self.ends[test] for test in tests])
        order = np.argsort(wanted)
        found = lookup(wanted[order], ends)
        return bags.split(places[found >= 0], order[found[found >= 0]], len(tests))

    def _family(
        self, feature: Feature, tests: tuple[Test, ...], inner: tuple[Feature, ...]
    ) -> Array:
        path, function = feature.path, feature.function
        if feature.of:
            bags = self._remembered(path, "inner", lambda: self._inner(path, inner))[
                inner.index(feature.of)
            ]
        elif feature.where:
            rows, step = self.branch(path[:-1]).bags, Step(feature.where[0].predicate)
            parts = self._remembered(
                (*path[:-1], step),
                "rows",
                lambda: self._split(rows, *self._join(rows, step), tests),
            )
            bags = self._remembered(path, step, lambda: self._follow(parts, path[-1]))
            if not len(bags.items):  # as with most pairs of predicates in a sparse graph
                return np.full(len(bags.starts), np.nan if feature.can_be_missing else 0)
        else:
            bags = whole = self.ends_of(path)
            if feature.test:
                bags = self._remembered(
                    path,
                    "split",
                    lambda: self._split(whole, np.arange(len(whole.items)), whole.items, tests),
                )
            if function == "share":
                return bags.count.reshape(len(tests), -1) / whole.count
        if feature.part:
            ends, part = bags, feature.part
            codes, bags = self._remembered(
                path,
                (part, feature.where[:1] and feature.where[0].predicate),
                lambda: self._numbers(ends, part),
            )
            if function == "distinct":
                return codes.distinct
            if function == "median":
                return codes.median(self._values(codes.middle_items(), part))
        return self._aggregate(feature, bags)

    def _aggregate(self, feature: Feature, bags: Bags) -> Array:
        function, cutoffs = feature.function, self.entities.cutoffs
        if feature.window:
            assert cutoffs is not None
            start = cutoffs - duration_seconds(feature.window)
            older = self._remembered(
                feature.path, (feature.window, feature.part), lambda: bags.before(start)
            )
            count = bags.count - older.count
            if function == "count":
                return count
            total = np.where(count > 0, bags.sum - np.nan_to_num(older.sum), np.nan)
            return total if function == "sum" else total / count
        if function in TIMED:
            assert bags.times is not None
            bags = bags.keep(np.isfinite(bags.times))
        if function.startswith("days_since"):
            return (cutoffs - bags.time_of(latest=function.endswith("last"))) / DAY
        if feature.part == "age":
            assert cutoffs is not None
            return cutoffs / DAY - bags.mean
        return (
            bags.filled
            if function == "exists"
            else getattr(bags, "mean" if function == "value" else function)
        )

    def _numbers(self, ends: Bags, part: str) -> tuple[Bags, Bags]:
        """The ends that are numbers or dates: as they are, and read as `part`."""
        first, known = self.attributes.literals.span(dates=part != "number")
        first += len(self.graph.nodes)
        codes = ends.keep((ends.items >= first) & (ends.items < first + len(known)))
        return codes, codes.with_items(self._values(codes.items, part))

    def _values(self, ends: Array, part: str) -> Array:
        first, known = self.attributes.literals.span(dates=part != "number")
        places = ends - (first + len(self.graph.nodes))
        if part == "number":
            return known[places]
        return (
            PARTS[part](known)[places] if len(known) < places.size else PARTS[part](known[places])
        )

    def _inner(self, path: Path, features: tuple[Feature, ...]) -> list[Bags]:
        """For each of some features, bags of its values at the nodes that a path reaches."""
        rows, cutoffs = self.branch(path).bags, self.entities.cutoffs
        if cutoffs is not None and any(
            any(timed_steps(self.graph, feature.path)) for feature in features
        ):
            sizes = rows.stops - rows.starts  # What a row has depends on the cutoff.
            if (size := int(sizes.sum()) * (BYTES_PER_EDGE + 8 * len(features))) > self.memory:
                raise OverBudget(
                    f"Aggregates of aggregates need {size_text(size)} at these cutoffs, and the "
                    f"memory budget is {size_text(self.memory)}. Pass nested=False (--no-nested), "
                    "or use fewer cutoffs."
                )
            rows = rows.unshared()
            entities, places = (
                Entities(rows.items, np.repeat(cutoffs, sizes)),
                np.arange(len(rows.items)),
            )
        else:
            nodes, places = factorize(rows.items)
            entities = Entities(nodes)
        values = Aggregator(self.graph, entities, self.literals, self.memory, self.ends).compute(
            features
        )
        return [rows.with_items(column := own[places]).keep(~np.isnan(column)) for own in values]


def _category(feature: Feature) -> tuple[Path, Test] | None:
    """The path to the category that a feature tests or is restricted to, and that test."""
    if feature.where:
        return (*feature.path[:-1], Step(feature.where[0].predicate)), feature.where[0].test
    return (feature.path, feature.test) if feature.test else None


def _months(seconds: Array) -> Array:
    return (
        (seconds // DAY)
        .astype(np.int64)
        .astype("datetime64[D]")
        .astype("datetime64[M]")
        .astype(np.int64)
    )
