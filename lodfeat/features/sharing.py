"""One walk for many fits, such as the folds of a cross-validation.

What an entity reaches does not depend on the others. So the walk is made from all of them, and
each fit gets its own entities' share: exactly what it would have found alone, and nothing more.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from lodfeat.features.aggregating import Aggregator
from lodfeat.features.bags import Bags
from lodfeat.features.branches import Branch
from lodfeat.features.feature import Feature, Path, Step
from lodfeat.features.job import SHARED_WALKS
from lodfeat.features.matrices import merge, supports
from lodfeat.features.walk import Level, Walk
from lodfeat.graph.arrays import Array
from lodfeat.graph.entities import Entities, resolve_entities
from lodfeat.graph.graph import Graph

OPTIONS = ("literals", "siblings", "min_support", "counts", "keep_nodes")  # that tell walks apart


@contextmanager
def sharing_walks(graph: Any, entities: Any) -> Iterator[None]:
    """Inside the block, every fit on some of `entities` of a loaded `graph` shares one walk."""
    is_loaded = isinstance(graph, Graph)
    shared = SharedWalks(resolve_entities(graph, entities, "empty")) if is_loaded else None
    token = SHARED_WALKS.set(shared)
    try:
        yield
    finally:
        SHARED_WALKS.reset(token)


class SharedWalks:
    def __init__(self, entities: Entities) -> None:
        self._keys, firsts = np.unique(_keys(entities), return_index=True)
        self._entities = entities[firsts]
        self._wholes: dict[Hashable, Any] = {}

    def walk(self, own: Walk) -> Walk:
        """A walk that gives what `own` would."""
        if own.siblings == "auto" and not own.graph.rows:
            return own  # Where it may turn depends on all that the fitted entities reach.
        settings = own.settings()
        key = _view(own.graph), own.allowed.tobytes(), *(settings[name] for name in OPTIONS)
        if key not in self._wholes:
            whole = replace(own, entities=self._entities)
            self._wholes[key] = whole, {(): whole.start()}
        whole, levels = self._wholes[key]
        settings["paths"] = whole.paths
        return _WalkShare(**settings, whole=whole, made=levels, rows=self._rows(own.entities))

    def aggregator(self, own: Aggregator) -> Aggregator:
        """An aggregator that gives what `own` would."""
        key = _view(own.graph), own.literals
        if key not in self._wholes:
            self._wholes[key] = _Aggregated(replace(own, entities=self._entities))
        whole, rows = self._wholes[key], self._rows(own.entities)
        settings = own.graph, own.entities, own.literals, own.memory, whole.aggregator.ends
        return _AggregatorShare(*settings, whole=whole, rows=rows)

    def _rows(self, entities: Entities) -> Array:
        return np.searchsorted(self._keys, _keys(entities))


def _keys(entities: Entities) -> Array:
    return entities.nodes + 1j * (0 if entities.cutoffs is None else entities.cutoffs)


def _view(graph: Graph) -> Hashable:
    return graph.hidden, frozenset(graph.time_columns.items())


@dataclass(eq=False, kw_only=True)
class _WalkShare(Walk):
    whole: Walk
    made: dict[tuple[bytes, ...], Level]  # its levels, by the steps that each was limited to
    rows: Array

    def start(self) -> Level:
        return self._share((), None)

    def extend(self, level: Level, only: Array | None = None) -> Level:
        last, key, states = self._last
        if level is not last:  # Some states were picked from it, for this fit alone.
            return super().extend(level, only)
        longer = (*key, b"" if only is None else only.tobytes())
        if longer not in self.made:
            self.made[longer] = self.whole.extend(self.made[key], only)
        return self._share(longer, states)

    def _share(self, key: tuple[bytes, ...], before: Array | None) -> Level:
        level = self.made[key]
        level = replace(level, reach=level.reach[:, self.rows])
        wanted = np.diff(level.reach.indptr) > 0
        if key and len(level):
            paths, reach = merge(level.paths, np.arange(len(level)), level.reach)
            wanted &= np.isin(
                level.paths, paths[supports(reach, self.entities) >= self.min_support]
            )
        level = level[states := np.flatnonzero(wanted)]
        if level.origins is not None and len(level):
            level = replace(level, origins=level.origins[:, before])
        self._last = level, key, states
        return level


@dataclass(eq=False)
class _Aggregated:
    """The branches and the aggregates of all the entities, each made when first asked for."""

    aggregator: Aggregator
    values: dict[Feature, Array] = field(default_factory=dict)
    tried: dict[Path, Array] = field(default_factory=dict)

    def children(self, branch: Branch, steps: Array) -> list[Branch]:
        tried = self.tried.setdefault(branch.path, np.zeros(len(steps), bool))
        if (steps & ~tried).any():
            branch.extend(steps & ~tried)
            tried |= steps
        numbers = self.aggregator.graph.predicate_numbers
        found = {
            2 * numbers[s.predicate] + s.inverse: child for s, child in branch.children.items()
        }
        return [found[number] for number in sorted(found) if steps[number]]


@dataclass(eq=False, kw_only=True)
class _AggregatorShare(Aggregator):
    whole: _Aggregated
    rows: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        self.root = cast(Branch, _BranchShare(self.whole.aggregator.root, self.whole, self.rows))

    def compute(self, features: Sequence[Feature]) -> Array:
        known = self.whole.values
        new = [feature for feature in features if feature not in known]
        known.update(zip(new, self.whole.aggregator.compute(new), strict=True))
        values = [known[feature][self.rows] for feature in features]
        return np.array(values).reshape(len(features), len(self.rows))


@dataclass(eq=False)
class _BranchShare:
    """A branch as some of its queries see it."""

    branch: Branch
    whole: _Aggregated
    rows: Array
    children: dict[Step, _BranchShare] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.branch.path

    @cached_property
    def bags(self) -> Bags:
        bags = self.branch.bags
        bags = replace(bags, starts=bags.starts[self.rows], stops=bags.stops[self.rows])
        return bags.keep(bags.coverage() > 0)

    @cached_property
    def level(self) -> Level:
        return self.branch.level[np.isin(self.branch.level.ends, self.bags.items)]

    @cached_property
    def is_single(self) -> bool:
        return bool(self.bags.count.max(initial=0) <= 1)

    def child(self, step: Step) -> _BranchShare:
        if step not in self.children:
            self.children[step] = _BranchShare(self.branch.child(step), self.whole, self.rows)
        return self.children[step]

    def extend(self, steps: Array) -> list[_BranchShare]:
        return [self.child(child.path[-1]) for child in self.whole.children(self.branch, steps)]
