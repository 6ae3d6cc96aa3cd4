"""The walk taken a batch of paths at a time, with the rows of each as bags to aggregate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lodfeat.features.bags import Bags
from lodfeat.features.feature import Path, Step
from lodfeat.features.paths import FixedPaths, GrowingPaths, symbol_count
from lodfeat.features.walk import BYTES_PER_EDGE, Level, Walk, group_states
from lodfeat.graph.arrays import (
    Array,
    batches_of,
    factorize,
    owners,
    pack,
    ranges,
    run_bounds,
    sort_keys,
)
from lodfeat.graph.edges import Adjacency
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.schema import ForeignKey


class Exits(NamedTuple):
    """Steps that leave the rows of some paths, in order of path and step."""

    labels: Array
    steps: Array
    edges: Array  # how many edges each would follow
    to_one: Array  # whether no node has more than one of them


@dataclass(eq=False)
class Branches:
    """The nodes that some queries, each an entity with its cutoff, reach by paths of one length.

    A path's label is its place among `paths`. The walk goes on from *anchors*: the distinct nodes
    that the queries reach by the many-to-one steps that a path starts with. So a hub's rows are
    walked once, however many share it.
    """

    walk: Walk  # from the queries
    paths: list[Path]
    bags: Bags
    steps: Array  # each path's last step
    origins: Array  # and its label in `parent` without that step
    parent: Branches | None = None

    @classmethod
    def root(cls, graph: Graph, queries: Entities, memory: int) -> Self:
        paths, allowed = GrowingPaths(symbol_count(graph)), np.repeat(graph.visible, 2)
        walk = Walk(graph, queries, paths, allowed, memory, literals=None, counts=True)
        present = np.flatnonzero(queries.nodes >= 0)
        rows, zeros = np.arange(len(present)), np.zeros(len(present), np.int64)
        times = zeros if any(graph.time_columns.values()) else None
        bags = Bags(queries.nodes[present], None, times, rows, rows + 1, zeros, present)
        return cls(walk, [()], bags.anchored(np.ones(1, bool)), np.full(1, -1), np.full(1, -1))

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def is_single(self) -> Array:
        """For each path, whether no query has more than one walk."""
        return self.bags.are_single(len(self))

    def ancestor(self, label: int, back: int) -> tuple[Branches, int]:
        """Where a path is, less its last steps."""
        if not back:
            return self, label
        assert self.parent
        return self.parent.ancestor(int(self.origins[label]), back - 1)

    def exits(self, adjacency: Adjacency) -> Exits:
        width, step_count = len(self.walk.graph.nodes), len(self.walk.allowed)
        states, places = factorize(pack(self.bags.row_labels, self.bags.items, width))
        labels, nodes = np.divmod(states, width)
        starts, sizes = adjacency.fan_ranges(nodes)
        replace(self.walk, prefixes=self.paths).afford(labels, sizes * BYTES_PER_EDGE)
        origins, fans = owners(sizes), ranges(starts, sizes)
        keys, exits = factorize(pack(labels[origins], adjacency.steps[fans], step_count))
        _, edges = adjacency.edge_ranges(fans)
        return Exits(
            *np.divmod(keys, max(step_count, 1)),
            np.bincount(exits, edges * np.bincount(places)[origins]),
            np.bincount(exits, edges > 1) == 0,
        )

    def extend(self, labels: Array, steps: Array) -> Iterator[Branches]:
        """Some paths with a step added to each, in that order, less those that lead nowhere."""
        if not len(labels):
            return
        graph, cutoffs = self.walk.graph, self.walk.entities.cutoffs
        rows = self.bags.of_labels(np.bincount(labels, minlength=len(self)) > 0)
        if graph.rows:
            rows = rows.anchored(np.array([first_many(path) == len(path) for path in self.paths]))
        else:
            rows = rows.anchored(self.is_single)
        level = self._walked(rows, labels, steps)
        states = run_bounds(level.paths)
        for some in batches_of(np.diff(level.reach.indptr[states]) * rows.bags_per_group):
            own = states[some.start : some.stop + 1]
            bags = _bags_of(level, own, rows)
            if bags.times is not None and cutoffs is not None:
                bags = bags.before(np.searchsorted(graph.timeline()[0], cutoffs[bags.queries]))
            taken = level.paths[own[:-1]] - len(self)
            paths = [
                (*self.paths[label], Step(graph.predicates[step // 2], bool(step % 2)))
                for label, step in zip(labels[taken].tolist(), steps[taken].tolist(), strict=True)
            ]
            yield Branches(self.walk, paths, bags, steps[taken], labels[taken], self)

    def _walked(self, rows: Bags, labels: Array, steps: Array) -> Level:
        """The next level of a walk whose entities are the groups of `rows`."""
        graph, cutoffs, firsts = self.walk.graph, self.walk.entities.cutoffs, rows.group_bounds[:-1]
        latest = None if cutoffs is None else np.maximum.reduceat(cutoffs[rows.queries], firsts)
        none = np.full(len(self), -1)
        walk = replace(
            self.walk,
            entities=Entities(firsts, latest),
            paths=FixedPaths(symbol_count(graph), np.append(none, labels), np.append(none, steps)),
            prefixes=self.paths,
        )
        level = walk.extend(_level_of(rows, graph))
        self.walk.spent = walk.spent
        return replace(level, origins=None)


def _level_of(rows: Bags, graph: Graph) -> Level:
    keys = pack(rows.row_labels, rows.items, len(graph.nodes))
    weights = np.ones(len(keys)) if rows.weights is None else rows.weights
    groups = len(rows.group_bounds) - 1
    keys, times, reach = group_states(keys, rows.times, rows.groups, groups, weights)
    labels, nodes = np.divmod(keys, len(graph.nodes))
    return Level(labels, nodes, np.full(len(keys), -1), labels >= 0, reach, times=times)


def _bags_of(level: Level, bounds: Array, rows: Bags) -> Bags:
    """The bags of the paths whose states lie between `bounds`, walked from the groups of `rows`."""
    states, labels = np.arange(bounds[0], bounds[-1]), owners(np.diff(bounds))
    if level.times is not None:
        order = sort_keys(level.times[states])[1]
        states, labels = states[order], labels[order]
    reached = level.reach[states].T.tocsr()
    labels, order = sort_keys(labels[reached.indices])
    states, weights = states[reached.indices[order]], reached.data[order]
    return rows.spread(
        labels,
        owners(np.diff(reached.indptr))[order],
        level.ends[states],
        None if (weights == 1).all() else weights,
        None if level.times is None else level.times[states],
    )[0]


def timed_steps(graph: Graph, path: Path) -> list[bool]:
    """For each step, whether it leads to a table that has a time column."""
    keys = (graph.rows.meanings[step.predicate] if graph.rows else None for step in path)
    return [
        isinstance(key, ForeignKey)
        and bool(graph.time_columns.get(key.table if step.inverse else key.parent))
        for step, key in zip(path, keys, strict=True)
    ]


def first_many(path: Path) -> int:
    """A database path's first one-to-many step. A walk's time is its latest from there on."""
    return next((place for place, step in enumerate(path) if step.inverse), len(path))
