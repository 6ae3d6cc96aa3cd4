"""Aggregating the rows that each entity sees, for all entities and cutoffs at once.

Rows are sorted once, by the node that they hang on and then by time. What one (entity, cutoff)
sees is then the start of one group of rows. So groups are reduced a piece at a time, between the
cutoffs, and the pieces are accumulated: the cost follows the rows, not rows × cutoffs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lodfeat.graph.arrays import (
    Array,
    bounds_of,
    changes,
    distinct,
    factorize,
    pack,
    ranges,
    sort_keys,
)
from lodfeat.graph.literals import DAY


@dataclass(frozen=True, eq=False)
class Bags:
    """For each query, the rows `start:stop`. Bags that overlap have the same start."""

    items: Array  # for each row, an end or a number
    weights: Array | None  # by how many walks it is reached; None if always by one
    times: Array | None
    starts: Array
    stops: Array

    @cached_property
    def filled(self) -> Array:
        return self.stops > self.starts

    def with_items(self, items: Array) -> Self:
        same = replace(self, items=items)
        shared = ("filled", "count", "_pieces", "_heads")  # what does not depend on the items
        same.__dict__.update({name: getattr(self, name) for name in shared})
        return same

    def pick(self, rows: Array, items: Array) -> Self:
        """Bags of some rows, in ascending order and perhaps repeated, with new items."""
        if len(rows) == len(self.items) and changes(rows).all():
            return self.with_items(items)
        return self._of_rows(rows, items, *np.searchsorted(rows, [self.starts, self.stops]))

    def keep(self, wanted: Array) -> Self:
        return self if wanted.all() else self.pick(np.flatnonzero(wanted), self.items[wanted])

    def split(self, rows: Array, labels: Array, count: int) -> Self:
        """Bags of some ascending rows for each of `count` labels and each query, label by label."""
        height = len(self.items) + 1
        keys = np.sort(pack(labels, rows, height))
        offsets = np.arange(count)[:, None] * height
        starts, stops = (
            np.searchsorted(keys, (offsets + edge).ravel()) for edge in (self.starts, self.stops)
        )
        rows = keys % height
        return self._of_rows(rows, self.items[rows], starts, stops)

    def unshared(self) -> Self:
        """The same bags, each with rows of its own."""
        sizes = self.stops - self.starts
        rows, bounds = ranges(self.starts, sizes), bounds_of(sizes)
        return self._of_rows(rows, self.items[rows], bounds[:-1], bounds[1:])

    def before(self, limits: Array) -> Self:
        """Only the rows whose time is before the limit of the query."""
        assert self.times is not None
        # Complex numbers sort by their real part and then by their imaginary part.
        keys, asked = np.empty(len(self.times), complex), np.empty(len(limits), complex)
        keys.real, keys.imag, asked.real, asked.imag = self._heads, self.times, self.starts, limits
        return replace(self, stops=np.clip(np.searchsorted(keys, asked), self.starts, self.stops))

    def coverage(self) -> Array:
        """For each row, how many bags it is in."""
        height = len(self.items) + 1
        return np.cumsum(
            np.bincount(self.starts, minlength=height) - np.bincount(self.stops, minlength=height)
        )[:-1]

    def _of_rows(self, rows: Array, items: Array, starts: Array, stops: Array) -> Self:
        weights, times = (
            None if part is None else part[rows] for part in (self.weights, self.times)
        )
        return type(self)(items, weights, times, starts, stops)

    @cached_property
    def _heads(self) -> Array:
        """For each row, the first row of its group."""
        firsts = distinct(np.append(self.starts[self.filled], 0))
        return np.repeat(firsts, np.diff(firsts, append=len(self.items)))

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array]:
        """The cuts between pieces, each piece's place in its group, and each filled bag's last."""
        starts, stops = self.starts[self.filled], self.stops[self.filled]
        cuts, places = factorize(np.append(starts, stops))
        first, last = places[: len(starts)], places[len(starts) :] - 1
        heads = np.zeros(len(cuts), np.int64)
        heads[first] = first
        depths = np.minimum(
            np.arange(len(cuts)) - np.maximum.accumulate(heads), (last - first).max(initial=0)
        )
        return cuts, depths[:-1], last

    def reduce(self, operation: np.ufunc, values: Array, empty: float = np.nan) -> Array:
        """Fold the values of each bag's rows."""
        cuts, depths, last = self._pieces
        if not len(last):
            return np.full(len(self.starts), empty)
        folded = operation.reduceat(values[: cuts[-1]], cuts[:-1], dtype=float)
        reach = 1
        while len(later := np.flatnonzero(depths >= reach)):  # a scan that doubles its reach
            folded[later] = operation(folded[later - reach], folded[later])
            reach *= 2
        return self._per_query(folded[last], empty)

    def _per_query(self, of_filled: Array, empty: float = np.nan) -> Array:
        result = np.full(len(self.starts), empty)
        result[self.filled] = of_filled
        return result

    def _total(self, values: Array) -> Array:
        return self.reduce(np.add, values if self.weights is None else values * self.weights)

    @cached_property
    def count(self) -> Array:
        if self.weights is None:
            return (self.stops - self.starts).astype(float)
        return self.reduce(np.add, self.weights, 0)

    @cached_property
    def sum(self) -> Array:
        return self._total(self.items)

    @cached_property
    def _shifted(self) -> tuple[Array, Array]:
        """The items less the first of their group, which keeps squares exact, and their sums."""
        shifted = self.items - self.items[self._heads]
        return shifted, self._total(shifted)

    @property
    def mean(self) -> Array:
        return self._per_query(self.items[self.starts[self.filled]]) + self._shifted[1] / self.count

    @property
    def std(self) -> Array:
        """The sample standard deviation, as in SQL: missing for one row."""
        shifted, total = self._shifted
        squares = np.maximum(self._total(shifted**2) - total**2 / self.count, 0)
        return np.sqrt(squares / np.where(self.count > 1, self.count - 1, np.nan))

    @property
    def min(self) -> Array:
        return self.reduce(np.minimum, self.items)

    @property
    def max(self) -> Array:
        return self.reduce(np.maximum, self.items)

    @cached_property
    def _by_item(self) -> tuple[Array, Array]:
        """Keys that sort the rows by group and then by their item, an end, and that order."""
        least = self.items.min(initial=np.iinfo(np.int32).max)
        return sort_keys(
            pack(self._heads, self.items - least, int(self.items.max(initial=least) - least) + 1)
        )

    @property
    def distinct(self) -> Array:
        keys, order = self._by_item
        is_new = np.zeros(len(keys), bool)
        is_new[order[changes(keys)]] = True
        seen = bounds_of(is_new)
        return (seen[self.stops] - seen[self.starts]).astype(float)

    def middle_items(self) -> Array:
        """For each filled bag its two middle ends, which are one if its count is odd."""
        count = self.count[self.filled].astype(np.int64)
        places = np.stack([(count - 1) // 2, count // 2])
        starts, stops = self.starts[self.filled], self.stops[self.filled]
        weights = (
            np.ones(len(self.items), np.int64)
            if self.weights is None
            else self.weights.astype(np.int64)
        )
        if self._pieces[1].any():
            return _select(self.items, weights, starts, stops, places)
        order = self._by_item[1]  # Each bag is a whole group, so its order is the group's.
        passed = bounds_of(weights[order])
        return self.items[order[np.searchsorted(passed, passed[starts] + places, "right") - 1]]

    def median(self, values: Array) -> Array:
        """From the values of the `middle_items`."""
        return self._per_query(values[0] / 2 + values[1] / 2)

    @property
    def first(self) -> Array:
        """The earliest item and, of several at that time, the least."""
        return self._at_time(self.starts, np.minimum)

    @property
    def last(self) -> Array:
        """The latest item and, of several at that time, the greatest."""
        return self._at_time(self.stops - 1, np.maximum)

    def _at_time(self, rows: Array, operation: np.ufunc) -> Array:
        assert self.times is not None
        moments = np.flatnonzero(changes(self._heads, self.times))
        folded = operation.reduceat(self.items, moments)
        return self._per_query(folded[np.searchsorted(moments, rows[self.filled], "right") - 1])

    def time_of(self, latest: bool) -> Array:
        assert self.times is not None
        return self._per_query(self.times[(self.stops - 1 if latest else self.starts)[self.filled]])

    @property
    def trend(self) -> Array:
        """The least-squares slope of the items, per day."""
        assert self.times is not None
        days = (self.times - self.times[self._heads]) / DAY
        shifted, total = self._shifted
        day_total = self._total(days)
        spread = self._total(days**2) - day_total**2 / self.count
        together = self._total(days * shifted) - day_total * total / self.count
        return together / np.where(spread > 0, spread, np.nan)


def _select(items: Array, weights: Array, starts: Array, stops: Array, places: Array) -> Array:
    """The item at a place in the sorted order of each range of rows, by a wavelet matrix.

    It settles the answers' bits from the top, each by one stable partition of all the rows.
    """
    values, codes = factorize(items)
    found = np.zeros_like(places)
    for bit in reversed(range((len(values) - 1).bit_length())):
        is_low = (codes >> bit) & 1 == 0
        lows, low_weight = bounds_of(is_low), bounds_of(weights * is_low)
        below = low_weight[stops] - low_weight[starts]
        is_high = places >= below
        found, places = 2 * found + is_high, places - below * is_high
        starts, stops = (
            np.where(is_high, lows[-1] + edge - lows[edge], lows[edge]) for edge in (starts, stops)
        )
        order = np.append(np.flatnonzero(is_low), np.flatnonzero(~is_low))
        codes, weights = codes[order], weights[order]
    return values[found]
