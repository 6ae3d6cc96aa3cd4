"""The walk taken one path at a time, with the rows of each as bags to aggregate."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lodfeat.features.bags import Bags
from lodfeat.features.feature import Path, Step
from lodfeat.features.paths import GrowingPaths, symbol_count
from lodfeat.features.walk import Level, Walk
from lodfeat.graph.arrays import Array, factorize, run_bounds, sort_keys
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.schema import ForeignKey


@dataclass(eq=False)
class Branch:
    """The nodes that some queries, each an entity with its cutoff, reach by one path.

    The walk starts from *anchors*: the distinct nodes that the queries reach by the many-to-one
    steps that the path starts with. So a hub's rows are walked once, however many share it.
    """

    path: Path
    queries: Entities
    anchor: Array  # for each query the place of its anchor; past the last for none
    walk: Walk
    level: Level
    children: dict[Step, Branch] = field(default_factory=dict)
    _tried: set[Step] = field(default_factory=set, init=False)

    @classmethod
    def root(cls, graph: Graph, queries: Entities, memory: int, path: Path = ()) -> Branch:
        present = queries.nodes >= 0
        nodes, places = factorize(queries.nodes[present])
        anchor = np.full(len(queries), len(nodes))
        anchor[present] = places
        latest = None
        if queries.cutoffs is not None:
            latest = np.full(len(nodes), -np.inf)
            np.maximum.at(latest, places, queries.cutoffs[present])
        allowed = np.repeat(graph.visible, 2)
        timed = any(graph.time_columns.values())
        walk = Walk(
            graph,
            Entities(nodes, latest),
            GrowingPaths(symbol_count(graph)),
            allowed,
            memory,
            literals=None,
            counts=True,
            keep_times=timed,
            prefix=[(s.predicate, s.inverse) for s in path],
        )
        return cls(path, queries, anchor, walk, walk.start())

    @cached_property
    def bags(self) -> Bags:
        level, graph = self.level, self.walk.graph
        ends, reach, times = level.ends, level.reach, None
        if level.times is not None:
            ranks, order = sort_keys(level.times)
            ends, reach, times = ends[order], reach[order], graph.timeline()[0][ranks]
        rows = reach.T.tocsr()
        bounds = np.append(rows.indptr.astype(np.int64), rows.nnz)
        weights = None if (rows.data == 1).all() else rows.data
        times = None if times is None else times[rows.indices]
        bags = Bags(
            ends[rows.indices], weights, times, bounds[self.anchor], bounds[self.anchor + 1]
        )
        if times is None or self.queries.cutoffs is None:
            return bags
        return bags.before(self.queries.cutoffs)

    @cached_property
    def is_single(self) -> bool:
        """Whether no query has more than one walk."""
        return bool(self.bags.count.max(initial=0) <= 1)

    def child(self, step: Step) -> Branch:
        if step not in self.children:
            self.explore([step])
        return self.children.get(step) or self._nowhere

    def explore(self, steps: Iterable[Step]) -> None:
        """Take those of some steps that were not tried before, all at once."""
        if not len(self.level) or not (new := set(steps) - self.children.keys() - self._tried):
            return
        self._tried.update(new)
        graph = self.walk.graph
        wanted = np.zeros((len(graph.predicates), 2), bool)
        for step in new:
            number = graph.predicate_numbers.get(step.predicate)
            if number is not None and graph.links.sizes[number]:
                wanted[number, int(step.inverse)] = True
        if wanted.any():
            self.extend(wanted.ravel())

    @cached_property
    def _nowhere(self) -> Branch:
        """Stands for every longer path that leads to no node."""
        return replace(self, level=self.level[:0], children={}) if len(self.level) else self

    def extend(self, steps: Array) -> list[Branch]:
        """The branches one step longer, for those of some steps that lead anywhere."""
        start, made = self._start, []
        level = replace(start.walk.extend(start.level, steps), origins=None)
        bounds = run_bounds(level.paths)
        for first, stop in itertools.pairwise(bounds):
            number = int(level.steps[first])
            step = Step(start.walk.graph.predicates[number // 2], bool(number % 2))
            part = level if stop - first == len(level) else level[first:stop]
            self.children[step] = replace(start, path=(*self.path, step), level=part, children={})
            made.append(self.children[step])
        return made

    @cached_property
    def _start(self) -> Branch:
        """This branch, or the same nodes as the anchors of a new walk."""
        graph = self.walk.graph
        many = any(step.inverse for step in self.path) if graph.rows else not self.is_single
        if many or not self.path:
            return self
        nodes = np.full(len(self.queries), -1)
        nodes[self.bags.filled] = self.bags.items[self.bags.starts[self.bags.filled]]
        return self.root(graph, Entities(nodes, self.queries.cutoffs), self.walk.memory, self.path)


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
