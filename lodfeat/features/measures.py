"""The aggregate functions, each computed for all of some bags."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lodfeat.features.asks import Recipe
from lodfeat.features.bags import Bags
from lodfeat.graph.arrays import Array
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import DAY, Literals
from lodfeat.graph.times import duration_seconds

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
class Measures:
    """Aggregates of some bags of ends, or of numbers. What several of them need is made once."""

    graph: Graph
    literals: Literals
    cutoffs: Array | None  # by query
    ends: Bags
    _codes: dict[bool, Bags] = field(default_factory=dict)
    _numbers: dict[str, Bags] = field(default_factory=dict)
    _older: dict[tuple[str | None, str], Bags] = field(default_factory=dict)

    def __call__(self, recipe: Recipe) -> tuple[Bags, Array]:
        """The bags that have anything to aggregate, and the value of each."""
        function, part, window = recipe
        bags = self._read_as(part, function == "distinct") if part else self.ends
        if function in TIMED:
            assert bags.times is not None
            bags = bags.keep(np.isfinite(self.graph.timeline()[0][bags.times]))
        if not len(bags):
            return bags, np.empty(0)
        with np.errstate(all="ignore"):
            return bags, self._recent(bags, recipe) if window else self._whole(bags, recipe)

    def _whole(self, bags: Bags, recipe: Recipe) -> Array:
        function, part, _ = recipe
        if function == "median" and part:
            low, high = self._values(self._read_as(part, True).middle_items(), part)
            return low / 2 + high / 2
        if function == "trend":
            return bags.trend(self.graph.timeline()[0][bags.times])
        if function.startswith("days_since"):
            assert bags.times is not None
            rows = bags.stops - 1 if function.endswith("last") else bags.starts
            return (self._cutoffs(bags) - self.graph.timeline()[0][bags.times[rows]]) / DAY
        if part == "age":
            return self._cutoffs(bags) / DAY - bags.mean
        if function == "exists":
            return np.ones(len(bags))
        return getattr(bags, "mean" if function == "value" else function)

    def _recent(self, bags: Bags, recipe: Recipe) -> Array:
        function, part, window = recipe
        assert window
        if (part, window) not in self._older:
            start = self._cutoffs(bags) - duration_seconds(window)
            limits = np.searchsorted(self.graph.timeline()[0], start)
            self._older[part, window] = bags.numbered().before(limits)
        older = self._older[part, window]
        count = bags.count - np.bincount(older.queries, older.count, len(bags))
        if function == "count":
            return count
        total = bags.sum - np.bincount(older.queries, older.sum, len(bags))
        return np.where(count > 0, total if function == "sum" else total / count, np.nan)

    def _cutoffs(self, bags: Bags) -> Array:
        assert self.cutoffs is not None
        return self.cutoffs[bags.queries]

    def _read_as(self, part: str, coded: bool) -> Bags:
        """The ends that are numbers or dates: read as `part`, or left as they are."""
        dates, items = part != "number", self.ends.items
        if dates not in self._codes:
            first, known = self._span(dates)
            self._codes[dates] = self.ends.keep((items >= first) & (items < first + len(known)))
        codes = self._codes[dates]
        if not coded and part not in self._numbers:
            self._numbers[part] = codes.with_items(self._values(codes.items, part))
        return codes if coded else self._numbers[part]

    def _values(self, ends: Array, part: str) -> Array:
        first, known = self._span(part != "number")
        places = ends - first
        if part == "number":
            return known[places]
        return (
            PARTS[part](known)[places] if len(known) < places.size else PARTS[part](known[places])
        )

    def _span(self, dates: bool) -> tuple[int, Array]:
        first, known = self.literals.span(dates)
        return first + len(self.graph.nodes), known


def _months(seconds: Array) -> Array:
    return (
        (seconds // DAY)
        .astype(np.int64)
        .astype("datetime64[D]")
        .astype("datetime64[M]")
        .astype(np.int64)
    )
