"""The part of a large source that a walk is going to see, fetched a level at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from lodfeat.features.columns import Columns
from lodfeat.features.feature import Feature, Path, Step
from lodfeat.features.job import SHARED_WALKS, Reach
from lodfeat.features.path_columns import PathColumns, Reading
from lodfeat.features.paths import FixedPaths, GrowingPaths, PathTable, symbol_count
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.features.walk import Level, Walk
from lodfeat.graph import terms
from lodfeat.graph.arrays import Array, distinct
from lodfeat.graph.entities import Entities, find_entities, resolve_entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.prefixes import shorten
from lodfeat.graph.source import Selection, Source

# A source may well lack these, so their absence is no typo.
OPTIONAL = (terms.TYPE, terms.RDFS + "subClassOf", terms.SKOS + "broader")
WIKIDATA_PROPERTY = r"^<http://www\.wikidata\.org/prop/direct(-normalized)?/"

type Request = tuple[pl.Series, Selection]


@dataclass(eq=False)
class Neighbourhood:
    """Fetches around the entities `names`. The walk itself tells which nodes to ask about next."""

    source: Source
    names: pl.Series
    language: str
    memory: int
    on_missing: str = "error"
    witnessed: bool = False  # whether the graph tells what each predicate of the source leads to
    labelled: bool = True  # whether labels are fetched
    _asked: dict[Selection, pl.Series] = field(default_factory=dict)
    _predicates: set[str] = field(default_factory=set)  # named in options, and perhaps not met

    def __post_init__(self) -> None:
        self._gathering = self.source.limited(self.memory).gathering()
        self._entities = self.source.entity_terms(self.names)
        self._present = self._entities.clear()
        self._graph: Graph | None = None

    def within(self, reach: Reach) -> Graph:
        """All that a fit with this reach can make a feature of, and the labels that name it."""
        self.hide(reach)
        include = None if reach.include is None else self._match(reach.include)
        return self._grow(reach, include)

    def hide(self, reach: Reach) -> None:
        self.source, self._graph = self.source.without(reach.exclude), None

    def entities(self) -> Graph:
        """A graph that knows which of the entities there are."""
        self._start([])
        return self.graph()

    def through[Result](self, work: Callable[[Graph], Result]) -> Result:
        """Do some work that walks. Whenever it lacks edges, fetch them and start it again."""
        token = SHARED_WALKS.set(cast(Any, self))
        try:
            while True:
                try:
                    return work(self.graph())
                except _Lacking as lack:
                    self._fetch(lack.args)
        finally:
            SHARED_WALKS.reset(token)

    def walk(self, own: Walk) -> Walk:
        """Within `through`, this stands in for shared walks."""
        return _AskingWalk(**own.settings(), around=self)

    def labels(self, terms: pl.Series) -> Graph:
        """A graph of the predicates, with only the labels of those and of some terms."""
        predicates = self.graph().predicates
        owners = self._name(pl.concat([terms, "<" + pl.Series(predicates, dtype=pl.String) + ">"]))
        triples = self._gathering.triples().filter(pl.col("subject").is_in(owners.implode()))
        return self.source.assemble(
            Selection(include=self.source.naming).apply(triples), predicates
        )

    def under(self, columns: Columns) -> Graph:
        """All that fitted columns read."""
        columns = _paths_of(columns)
        nexts = _next_steps(columns)
        self._start(self._along(nexts, np.zeros(len(self._entities), int), self._entities))
        depth = nexts["length"].to_numpy().max(initial=0)
        for length in range(1, depth):
            graph = self.graph()
            paths = columns.bind(graph).paths
            walk = self._walk(paths, np.ones(2 * len(graph.predicates), bool))
            level = _levels(replace(walk, keep_nodes=columns.reading.keep_nodes), length)[-1]
            self._fetch(self._along(nexts, level.paths, graph.nodes.terms(level.ends)))
        if columns.reading.hierarchy:
            self._climb(frozenset(columns.vocabulary.predicates), columns.reading.hierarchy)
        if columns.reading.nominal:  # Its cells name values that the fit has not seen.
            self._name(self.graph().nodes.terms(np.arange(self.graph().nodes.named)))
        return self.graph()

    def graph(self) -> Graph:
        if self._graph is None:
            triples = self._gathering.triples()
            if self.witnessed:
                triples = pl.concat([triples, self.source.witnesses()])
            self._graph = self.source.assemble(triples, self._predicates, self._present)
        return self._graph

    def _grow(self, reach: Reach, include: frozenset[str] | None) -> Graph:
        then = self._match([reach.then] if reach.then else [])
        hierarchy = self._match(reach.hierarchy)
        directions = {"out": [False], "in": [True], "both": [False, True]}[reach.direction]
        selections = [self._selection(inverse, include) for inverse in directions]
        first = selections if reach.depth else [self._selection(False, then)]
        self._start((self._entities, selection) for selection in first)
        reached = self._entities
        for length in range(1, reach.depth + 1):
            graph = self.graph()
            allowed = np.zeros((len(graph.predicates), 2), bool)
            for selection in selections:
                predicates = pl.Series(graph.predicates, dtype=pl.String)
                allowed[:, int(selection.inverse)] = selection.keeps(predicates)
            walk = self._walk(GrowingPaths(symbol_count(graph)), allowed.ravel())
            # The walk drops the paths that too few entities share, so their ends are never asked.
            walk = replace(walk, siblings=reach.siblings, min_support=reach.min_support)
            levels = _levels(walk, length)
            reached = graph.nodes.terms(distinct(np.concatenate([each.ends for each in levels])))
            if length < reach.depth:
                self._fetch(ask for s in selections for ask in _onward(graph, levels[-1], s))
        if then:
            self._fetch([(reached, self._selection(False, then))])
            reached = pl.concat([reached, self._climb(then, hierarchy)])
        if self.labelled:
            predicates = "<" + pl.Series(self.graph().predicates, dtype=pl.String) + ">"
            self._name(pl.concat([reached, predicates]))
        return self.graph()

    def _match(self, names: Iterable[str]) -> frozenset[str]:
        found = [self.source.match_predicates(name, name not in OPTIONAL) for name in names]
        self._predicates.update(*found)
        return frozenset().union(*found)

    def _selection(self, inverse: bool, include: Iterable[str] | None) -> Selection:
        language = None if inverse or self.source.all_languages else self.language
        wanted = None if include is None else frozenset(include)
        return Selection(inverse, wanted, self.source.hidden, language)

    def _fetch(self, requests: Iterable[Request]) -> None:
        for nodes, selection in self._unasked(list(requests)):
            self._gathering.add(nodes := nodes.unique().sort(), selection)
            self._asked[selection] = pl.concat([self._asked.get(selection, nodes[:0]), nodes])
            self._graph = None

    def _unasked(self, requests: Iterable[Request]) -> Iterator[Request]:
        for nodes, selection in requests:
            for earlier, asked in self._asked.items():
                if len(nodes) and (earlier == selection or earlier.covers(selection)):
                    nodes = nodes.filter(~nodes.is_in(asked.implode()))
            if len(nodes) and selection.include != frozenset():
                yield nodes, selection

    def _start(self, requests: Iterable[Request]) -> None:
        """Fetch the first level, and tell entities that have no such edge from missing ones."""
        self._fetch(requests)
        unseen = self._entities.filter(self.graph().nodes.find(self._entities) < 0)
        if len(unseen):
            self._present, self._graph = self.source.present(unseen), None
        if len(self._present) < len(unseen) and self.on_missing == "error":
            missing = unseen.filter(~unseen.is_in(self._present.implode()))
            near = self.source.present(pl.Series(sorted(_respellings(missing[:5]))))
            self._present = pl.concat([self._present, near])  # for the error to show
        resolve_entities(self.graph(), self.names, self.on_missing)

    def _walk(self, paths: GrowingPaths | FixedPaths, allowed: Array) -> Walk:
        nodes = find_entities(self.graph(), self.names)
        return Walk(self.graph(), Entities(nodes), paths, allowed, self.memory, literals=None)

    def _along(self, nexts: pl.DataFrame, paths: Array, ends: pl.Series) -> Iterator[Request]:
        """What the fitted paths need of the ends of some states."""
        states = pl.DataFrame({"path": paths, "node": ends})
        nexts = nexts.filter(pl.col("path").is_in(distinct(paths)))
        # Many edges may lead to a node, so those are asked for a predicate at a time.
        group = pl.when("inverse").then("predicate").otherwise(pl.lit(""))
        for _, steps in nexts.sort("predicate").group_by(group, maintain_order=True):
            nodes = states.join(steps, on="path", how="semi")["node"]
            yield nodes, self._selection(steps["inverse"][0], steps["predicate"])

    def _climb(self, first: frozenset[str], hierarchy: Iterable[str]) -> pl.Series:
        """Fetch all that lies above the objects of the predicates `first`, and give those nodes."""
        upwards, followed = self._selection(False, hierarchy), Selection.of({*first, *hierarchy})
        while True:
            before = self._gathering.triples()
            ends = followed.apply(before)["object"].unique()
            self._fetch([(ends := ends.filter(~ends.str.starts_with('"')), upwards)])
            if self._gathering.triples().height == before.height:
                return ends

    def _name(self, nodes: pl.Series) -> pl.Series:
        """Fetch the labels of the opaque ones. They lie past the walk, so they make no feature."""
        nodes = nodes.filter(nodes.str.starts_with("<")).unique()
        opaque = shorten(nodes.str.strip_chars("<>"), self.source.prefixes).str.contains(
            r"\d[^:]*$"
        )
        owners = nodes.filter(opaque).str.replace(
            WIKIDATA_PROPERTY, "<http://www.wikidata.org/entity/"
        )
        self._fetch([(owners, Selection(include=self.source.naming, language=self.language))])
        return owners


class _Lacking(Exception):
    """Its arguments are the requests that a walk needs answered."""


@dataclass(eq=False, kw_only=True)
class _AskingWalk(Walk):
    """It needs a graph that knows all the predicates."""

    around: Neighbourhood

    def extend(self, level: Level, only: Array | None = None) -> Level:
        graph, steps = self.graph, self.allowed if only is None else self.allowed & only
        at_nodes, requests = level[level.ends < len(graph.nodes)], list[Request]()
        for inverse in (False, True):
            if (taken := steps[int(inverse) :: 2]).any():
                barred = frozenset(graph.predicates[p] for p in np.flatnonzero(~taken))
                requests += _onward(graph, at_nodes, Selection(inverse, exclude=barred))
        if lacking := list(self.around._unasked(requests)):
            raise _Lacking(*lacking)
        return super().extend(level, only)


def _paths_of(columns: Columns) -> PathColumns:
    """Columns that go along the same paths as these."""
    if isinstance(columns, PathColumns):
        return columns
    if patterns := getattr(columns, "patterns", None):
        return cast(PathColumns, patterns.items)
    features = [columns.feature(place) for place in range(len(columns))]
    predicates = {iri: place for place, iri in enumerate(columns.vocabulary.predicates)}

    def routes(feature: Feature) -> Iterator[Path]:
        yield feature.path
        yield from ((*feature.path[:-1], Step(each.predicate)) for each in feature.where)
        yield from (feature.path + rest for rest in (routes(feature.of) if feature.of else ()))

    whole = {route for feature in features for route in routes(feature)}
    paths = sorted({route[:n] for route in whole for n in range(len(route) + 1)} | {()}, key=len)
    places = {path: place for place, path in enumerate(paths)}
    table = PathTable(
        np.array([-1, *(places[path[:-1]] for path in paths[1:])]),
        np.array([-1, *(2 * predicates[p[-1].predicate] + p[-1].inverse for p in paths[1:])]),
        np.full(len(paths), -1),
    )
    reading = Reading(hierarchy=max((feature.hierarchy for feature in features), default=()))
    vocabulary, none = Vocabulary(list(predicates), pl.Series(dtype=pl.String)), np.empty(0, int)
    return PathColumns(vocabulary, table, reading, none, none, none, none, none, none)


def _levels(walk: Walk, length: int) -> list[Level]:
    levels = [walk.start()]
    while len(levels) <= length:
        levels.append(walk.extend(levels[-1]))
    return levels[1:]


def _onward(graph: Graph, level: Level, selection: Selection) -> Iterator[Request]:
    """What to ask about the ends of a level."""
    if not selection.inverse:
        yield graph.nodes.terms(distinct(level.ends)), selection
        return
    # A walk does not turn straight back, so it needs none of the other instances of a class.
    barred = np.where(level.may_turn | (level.steps % 2 == 1), -1, level.steps // 2)
    states, step = pl.DataFrame({"end": level.ends, "barred": barred}), pl.col("barred")
    ends = states.group_by("end").agg(
        pl.when(step.n_unique() == 1).then(step.first()).otherwise(-1)
    )
    for (predicate,), some in ends.sort("barred").group_by("barred", maintain_order=True):
        exclude = selection.exclude | {graph.predicates[p] for p in [predicate] if p >= 0}
        yield graph.nodes.terms(some["end"].to_numpy()), replace(selection, exclude=exclude)


def _next_steps(columns: PathColumns) -> pl.DataFrame:
    """Each step of the fitted paths, with the path that it extends and the length that it makes."""
    table = columns.paths
    links = np.flatnonzero(table.steps >= 0)
    parents = table.parents[links]
    parents = np.where(table.nodes[parents] >= 0, table.parents[parents], parents)
    lengths = np.zeros(len(table), int)
    while (lengths[links] != lengths[parents] + 1).any():
        lengths[links] = lengths[parents] + 1
    predicates = pl.Series(columns.vocabulary.predicates, dtype=pl.String)
    steps = {
        "path": parents,
        "predicate": predicates.gather(table.steps[links] // 2),
        "inverse": table.steps[links] % 2 == 1,
        "length": lengths[links],
    }
    return pl.DataFrame(steps).unique()


def _respellings(nodes: Iterable[str]) -> set[str]:
    """What a list of entities often confuses IRIs with."""
    found = set()
    for node in nodes:
        rest = unquote(node[1:-1]).replace(" ", "_").partition("://")[2]
        for spelling in (rest, quote(rest, safe="/#:"), quote(rest, safe="/#:(),'")):
            found |= {f"<http://{spelling}>", f"<https://{spelling}>"}
    return found
