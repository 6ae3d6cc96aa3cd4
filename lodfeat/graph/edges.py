"""Edges as arrays: by predicate for storage, and by node for walking."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lodfeat.graph.arrays import (
    Array,
    bounds_of,
    changes,
    matches,
    owners,
    pack,
    run_bounds,
    sort_keys,
)


@dataclass(frozen=True, eq=False)
class Edges:
    """Distinct edges in order of predicate, subject and object."""

    bounds: Array  # predicate p has the edges bounds[p]:bounds[p + 1]
    subjects: Array
    objects: Array

    @classmethod
    def from_triples(cls, subjects: Array, predicates: Array, objects: Array, count: int) -> Self:
        """Sort coded triples over `count` predicates, and drop the repeated ones."""
        _, order = sort_keys(pack(subjects, objects, int(objects.max(initial=0)) + 1))
        predicates, by_predicate = sort_keys(predicates[order])
        order = order[by_predicate]
        subjects, objects = subjects[order], objects[order]
        first = changes(predicates, subjects, objects)
        bounds = bounds_of(np.bincount(predicates[first], minlength=count))
        return cls(bounds, subjects[first].astype(np.int32), objects[first].astype(np.int32))

    @classmethod
    def from_lists(cls, lists: Sequence[tuple[Array, Array]]) -> Self:
        """Join each predicate's (subjects, objects), which are in order already."""
        subjects, objects = (
            np.concatenate([np.empty(0, np.int32), *(pair[side] for pair in lists)], dtype=np.int32)
            for side in (0, 1)
        )
        return cls(bounds_of(np.array([len(pair[0]) for pair in lists], int)), subjects, objects)

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.bounds)

    @property
    def predicates(self) -> Array:
        return owners(self.sizes)

    def of(self, predicate: int) -> tuple[Array, Array]:
        """The subjects and objects of one predicate."""
        span = slice(*self.bounds[predicate : predicate + 2])
        return self.subjects[span], self.objects[span]

    @cached_property
    def _is_full_column(self) -> Array:
        """For each predicate, whether its subjects are a range of nodes with one edge each."""
        gaps = np.flatnonzero(np.diff(self.subjects) != 1)
        first, last = np.searchsorted(gaps, [self.bounds[:-1], self.bounds[1:] - 1])
        return (first == last) & (self.sizes > 0)

    def join(self, predicate: int, nodes: Array) -> tuple[Array, Array]:
        """For each edge of `predicate` from one of `nodes`: that node's place, and the object."""
        subjects, objects = self.of(predicate)
        if self._is_full_column[predicate]:
            places = np.flatnonzero((nodes >= subjects[0]) & (nodes <= subjects[-1]))
            return places, objects[nodes[places] - subjects[0]]
        places, edges = matches(subjects, nodes)
        return places, objects[edges]


@dataclass(frozen=True, eq=False)
class Adjacency:
    """For each node its fans, and for each fan its targets.

    A fan is all the edges that leave one node by one step, so a walk can pass over a step that
    it does not want without touching its edges. Step 2p follows predicate p, and 2p + 1 goes
    against it. Targets are *ends*: the nodes' numbers, followed by the literals'.
    """

    node_bounds: Array
    steps: Array
    fan_bounds: Array
    targets: Array

    @classmethod
    def build(cls, nodes: int, links: Edges, inverse: bool, attributes: Edges | None) -> Self:
        parts = [(links.subjects, 2 * links.predicates, links.objects)]
        if inverse:
            parts.append((links.objects, 2 * links.predicates + 1, links.subjects))
        if attributes is not None:
            parts.append(
                (attributes.subjects, 2 * attributes.predicates, attributes.objects + nodes)
            )
        sources, steps, targets = (np.concatenate(column) for column in zip(*parts, strict=True))
        step_count = 2 * len(links.bounds)
        keys, order = sort_keys(pack(sources, steps, step_count))
        fan_bounds = run_bounds(keys)
        first = order[fan_bounds[:-1]]
        node_bounds = bounds_of(np.bincount(sources[first], minlength=nodes))
        return cls(node_bounds, steps[first].astype(np.int32), fan_bounds, targets[order])

    def edge_ranges(self, fans: Array) -> tuple[Array, Array]:
        """The first target of each fan, and how many it has."""
        starts = self.fan_bounds[fans]
        return starts, self.fan_bounds[fans + 1] - starts

    def fan_ranges(self, ends: Array) -> tuple[Array, Array]:
        """The first fan of each end, and how many it has."""
        last = len(self.node_bounds) - 1  # A literal has none.
        starts = self.node_bounds[np.minimum(ends, last)]
        return starts, self.node_bounds[np.minimum(ends + 1, last)] - starts
