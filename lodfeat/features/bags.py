"""Aggregating the rows that each entity sees, for many paths, entities and cutoffs at once.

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
    factorize,
    find_runs,
    owners,
    pack,
    ranges,
    run_bounds,
    sort_keys,
)
from lodfeat.graph.literals import DAY


@dataclass(frozen=True, eq=False)
class Bags:
    """The rows `start:stop` that a query has under a label, such as a path or a category.

    No bag is empty, and every row is in one. Bags that overlap have the same start, and their
    rows are a *group*. Bags are in order of label and of stop.
    """

    items: Array  # for each row, an end or a number
    weights: Array | None  # by how many walks it is reached; None if always by one
    times: Array | None  # its place on the graph's timeline
    starts: Array  # This and the rest are given for each bag.
    stops: Array
    labels: Array
    queries: Array

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def group_bounds(self) -> Array:
        """Each group's first bag, and then the number of bags."""
        return run_bounds(self.starts)

    @cached_property
    def groups(self) -> Array:
        """For each row, its group."""
        return owners(np.diff(self.starts[self.group_bounds[:-1]], append=len(self.items)))

    @cached_property
    def row_labels(self) -> Array:
        firsts = np.flatnonzero(changes(self.labels))
        return np.repeat(self.labels[firsts], np.diff(self.starts[firsts], append=len(self.items)))

    @property
    def bags_per_group(self) -> float:
        return len(self) / max(len(self.group_bounds) - 1, 1)

    def rows_of(self, labels: Array) -> tuple[Array, Array]:
        """Where the rows of each label start, and how many they are."""
        firsts, sizes = find_runs(self.labels, labels)
        starts = self.starts.take(firsts, mode="clip")
        return starts, np.where(sizes, self.stops[firsts + sizes - 1] - starts, 0)

    def are_single(self, labels: int) -> Array:
        """For each of so many labels, whether no query has more than one walk."""
        return np.bincount(self.labels[self.count > 1], minlength=labels) == 0

    def coverage(self) -> Array:
        """For each row, how many bags it is in."""
        height = len(self.items) + 1
        return np.cumsum(
            np.bincount(self.starts, minlength=height) - np.bincount(self.stops, minlength=height)
        )[:-1]

    def with_items(self, items: Array) -> Self:
        return self._alike(items=items)

    def numbered(self) -> Self:
        """With its own place as each bag's query, so that bags made of these can be traced back."""
        return self._alike(queries=np.arange(len(self)))

    def _alike(self, **changed: Array) -> Self:
        same = replace(self, **changed)
        layout = self.__dict__.keys() & {"group_bounds", "groups", "count", "_pieces"}
        same.__dict__.update({name: self.__dict__[name] for name in layout})
        return same

    def keep(self, wanted: Array) -> Self:
        """Only some of the rows."""
        if wanted.all():
            return self
        kept = bounds_of(wanted)
        fewer = self._of_rows(np.flatnonzero(wanted), kept[self.starts], kept[self.stops])
        return fewer._of_bags(np.flatnonzero(fewer.stops > fewer.starts))

    def take(self, bags: Array) -> Self:
        """Only some of the bags, in ascending order and perhaps repeated."""
        some = self._of_bags(bags)
        return some.keep(some.coverage() > 0)

    def of_labels(self, wanted: Array) -> Self:
        """Only the bags of some labels, given as a mask."""
        chosen = wanted[self.labels]
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def before(self, limits: Array) -> Self:
        """Only the rows whose time is before the limit of their bag."""
        assert self.times is not None
        span = int(max(self.times.max(initial=0), limits.max(initial=0))) + 1
        keys = pack(self.groups, self.times, span)
        stops = np.searchsorted(keys, pack(self.groups[self.starts], limits, span))
        stops = np.minimum(stops, self.stops)
        filled = np.flatnonzero(stops > self.starts)
        return replace(self, stops=stops).take(filled[sort_keys(stops[filled])[1]])

    def split(self, labels: Array, rows: Array, items: Array) -> Self:
        """Bags of some rows under new labels, with new items; given by label and then by row."""
        if len(rows) == len(self.items) > 0 and labels[0] == labels[-1] and changes(rows).all():
            return self._alike(items=items, labels=np.full(len(self), labels[0]))
        made, sources = self.spread(labels, self.groups[rows], items, *self._walks(rows))
        if not self._pieces[1].any():
            return made
        height = len(self.items) + 1
        ends = pack(made.labels, self.stops[sources], height)
        stops = np.searchsorted(pack(labels, rows, height), ends)
        return replace(made, stops=stops)._of_bags(np.flatnonzero(stops > made.starts))

    def spread(
        self, labels: Array, groups: Array, items: Array, weights: Array | None, times: Array | None
    ) -> tuple[Self, Array]:
        """Bags of new rows, each of which every bag of some group gets; and each one's old bag."""
        bounds = run_bounds(labels, groups)
        starts, stops, sources = bounds[:-1], bounds[1:], groups[bounds[:-1]]
        if self.bags_per_group > 1:
            sizes = np.diff(self.group_bounds)[sources]
            starts, stops = np.repeat(starts, sizes), np.repeat(stops, sizes)
            sources = ranges(self.group_bounds[sources], sizes)
        queries = self.queries[sources]
        return type(self)(items, weights, times, starts, stops, labels[starts], queries), sources

    def anchored(self, single: Array) -> Self:
        """With one timeless row for all the bags that hold the same node, under some labels.

        `single` marks those labels, whose bags must have one row each.
        """
        is_single = single[self.labels]
        if not is_single.any():
            return self
        anchors = np.where(is_single, self.items[self.starts], self.starts)
        keys, order = sort_keys(pack(self.labels, anchors, int(anchors.max()) + 1))
        bags, bounds = self._of_bags(order), run_bounds(keys)
        sizes, longest = bags.stops - bags.starts, bounds[1:] - 1
        starts = np.repeat(bounds_of(sizes[longest])[:-1], np.diff(bounds))
        bags = bags._of_rows(ranges(bags.starts[longest], sizes[longest]), starts, starts + sizes)
        if bags.times is None:
            return bags
        return replace(bags, times=np.where(single[bags.row_labels], 0, bags.times))

    def unshared(self) -> Self:
        """The same bags, each with rows of its own."""
        sizes = self.stops - self.starts
        bounds = bounds_of(sizes)
        return self._of_rows(ranges(self.starts, sizes), bounds[:-1], bounds[1:])

    def _walks(self, rows: Array) -> tuple[Array | None, Array | None]:
        """The weights and the times of some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return weights, None if self.times is None else self.times[rows]

    def _of_rows(self, rows: Array, starts: Array, stops: Array) -> Self:
        items = self.items[rows]
        return type(self)(items, *self._walks(rows), starts, stops, self.labels, self.queries)

    def _of_bags(self, bags: Array) -> Self:
        parts = (part[bags] for part in (self.starts, self.stops, self.labels, self.queries))
        return type(self)(self.items, self.weights, self.times, *parts)

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array]:
        """Where each piece starts, its place in its group, and each bag's last piece."""
        is_new = changes(self.stops)
        pieces = np.arange(np.count_nonzero(is_new))
        heads = np.maximum.accumulate(pieces * changes(self.starts[is_new]))
        return np.append(0, self.stops[is_new])[:-1], pieces - heads, np.cumsum(is_new) - 1

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        """Fold the values of each bag's rows."""
        cuts, depths, last = self._pieces
        folded = operation.reduceat(values, cuts, dtype=float)
        reach = 1
        while len(later := np.flatnonzero(depths >= reach)):  # a scan that doubles its reach
            folded[later] = operation(folded[later - reach], folded[later])
            reach *= 2
        return folded if len(folded) == len(self) else folded[last]

    def _total(self, values: Array) -> Array:
        return self.reduce(np.add, values if self.weights is None else values * self.weights)

    def _from_first(self, values: Array) -> Array:
        """Each row's value less that of the first in its group, which keeps squares exact."""
        return values - values[self.starts[self.group_bounds[:-1]]][self.groups]

    @cached_property
    def count(self) -> Array:
        if self.weights is None:
            return (self.stops - self.starts).astype(float)
        return self.reduce(np.add, self.weights)

    @cached_property
    def sum(self) -> Array:
        return self._total(self.items)

    @cached_property
    def _shifted(self) -> tuple[Array, Array]:
        shifted = self._from_first(self.items)
        return shifted, self._total(shifted)

    @property
    def mean(self) -> Array:
        return self.items[self.starts] + self._shifted[1] / self.count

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
        least = self.items.min()
        return sort_keys(pack(self.groups, self.items - least, int(self.items.max() - least) + 1))

    @property
    def distinct(self) -> Array:
        keys, order = self._by_item
        is_new = np.zeros(len(keys), bool)
        is_new[order[changes(keys)]] = True
        seen = bounds_of(is_new)
        return (seen[self.stops] - seen[self.starts]).astype(float)

    def middle_items(self) -> Array:
        """For each bag its two middle ends, which are one if its count is odd."""
        count = self.count.astype(np.int64)
        places = np.stack([(count - 1) // 2, count // 2])
        weights = (
            np.ones(len(self.items), np.int64)
            if self.weights is None
            else self.weights.astype(np.int64)
        )
        if self._pieces[1].any():
            return _select(self.items, weights, self.starts, self.stops, places)
        order = self._by_item[1]  # Each bag is a whole group, so its order is the group's.
        passed = bounds_of(weights[order])
        return self.items[order[np.searchsorted(passed, passed[self.starts] + places, "right") - 1]]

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
        moments = np.flatnonzero(changes(self.groups, self.times))
        return operation.reduceat(self.items, moments)[np.searchsorted(moments, rows, "right") - 1]

    def trend(self, seconds: Array) -> Array:
        """The least-squares slope of the items per day, given the rows' times in seconds."""
        days = self._from_first(seconds) / DAY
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
