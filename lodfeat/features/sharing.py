"""One walk for many fits, such as the folds of a cross-validation.

What an entity reaches does not depend on the others. So the walk is made from all of them, and
each fit gets its own entities' share: exactly what it would have found alone, and nothing more.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lodfeat.features.aggregating import Aggregator
from lodfeat.features.asks import NONE, Asks
from lodfeat.features.bags import Bags
from lodfeat.features.branches import Branches
from lodfeat.features.cells import Cells
from lodfeat.features.job import SHARED_WALKS
from lodfeat.features.joins import Ends
from lodfeat.features.matrices import merge, supports
from lodfeat.features.walk import Level, Walk
from lodfeat.graph.arrays import Array, lookup, matches, pack, sort_keys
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
            whole = replace(own, entities=self._entities)
            self._wholes[key] = whole, _Known(whole.root())
        (whole, root), rows = self._wholes[key], self._rows(own.entities)
        settings = own.graph, own.entities, own.literals, own.memory
        return _AggregatorShare(*settings, whole=whole, known_root=root, rows=rows)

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
class _Known:
    """What has been made of some branches of all the entities."""

    branches: Branches
    exits: Array = field(default_factory=lambda: np.empty(0, int))  # that were taken, as keys
    longer: list[_Known] = field(default_factory=list)
    predicates: bytes | None = None  # that were allowed as columns
    columns: list[Ends] = field(default_factory=list)
    asked: dict[Hashable, int] = field(default_factory=dict)  # each ask's number in `cells`
    cells: list[Cells] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class _AggregatorShare(Aggregator):
    """Its branches are those of `whole`, with the same labels and only its own queries' bags."""

    whole: Aggregator
    known_root: _Known
    rows: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ordered_rows, self._order = sort_keys(self.rows)
        self._known: dict[Branches, _Known] = {}

    def root(self) -> Branches:
        self.known_root.branches.walk.spent = 0  # What is walked again replaces what was there.
        return self._branches(self.known_root, np.ones(1, bool), None)

    def extend(self, branches: Branches, labels: Array, steps: Array) -> list[Branches]:
        known, width = self._known[branches], len(branches.walk.allowed)
        exits = pack(labels, steps, width)
        if (lookup(known.exits, exits) < 0).any():
            known.exits = np.union1d(known.exits, exits)
            walked = self.whole.extend(known.branches, *np.divmod(known.exits, width))
            known.longer = list(map(_Known, walked))
        made = []
        for longer in known.longer:
            wanted = lookup(exits, pack(longer.branches.origins, longer.branches.steps, width)) >= 0
            made += [self._branches(longer, wanted, branches)] if wanted.any() else []
        return made

    def columns(self, branches: Branches, predicates: Array) -> list[Ends]:
        known = self._known[branches]
        if known.predicates != predicates.tobytes():
            known.predicates = predicates.tobytes()
            known.columns = self.whole.columns(known.branches, predicates)
        return [Ends(keys, self._bags(bags)) for keys, bags in known.columns]

    def compute(self, branches: Branches, columns: list[Ends], asks: Asks) -> list[Cells]:
        known = self._known[branches]
        asked, count = known.asked, len(known.asked)
        places = np.array([asked.setdefault(ask, len(asked)) for ask in asks.identities()], int)
        made = self.whole.compute(known.branches, known.columns, asks[places >= count])
        known.cells += (cells.renumbered(places) for cells in made)
        numbers = np.full(len(known.asked), NONE)
        numbers[places] = np.arange(len(asks))
        blocks = (cells.renumbered(numbers) for cells in known.cells)
        return [cells.take(*self._own(cells.queries)) for cells in blocks]

    def _branches(self, known: _Known, wanted: Array, parent: Branches | None) -> Branches:
        bags = self._bags(known.branches.bags.of_labels(wanted))
        self._known[own := replace(known.branches, bags=bags, parent=parent)] = known
        return own

    def _bags(self, bags: Bags) -> Bags:
        places, queries = self._own(bags.queries)
        return replace(bags.take(places), queries=queries)

    def _own(self, queries: Array) -> tuple[Array, Array]:
        """The places of those of the whole's queries that are this fit's, and which they are."""
        places, own = matches(self._ordered_rows, queries)
        return places, self._order[own]
