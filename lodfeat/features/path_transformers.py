"""The transformers whose columns test, count or read the ends of paths.

`BinaryVector` follows "Binary Vector based Propositionalization Strategy for Multivalued
Relations in Linked Data". The others follow Ristoski and Paulheim, "A Comparison of
Propositionalization Strategies for Creating Features from Linked Open Data" (2014).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lodfeat.errors import check_choice
from lodfeat.features.base import PathPropositionalizer, Propositionalizer, check_count
from lodfeat.features.choosing import Candidates, Chooser, Plan
from lodfeat.features.job import Job, Reach, names_of
from lodfeat.features.path_columns import WEIGHTINGS, Kind, hierarchy_numbers
from lodfeat.features.walk import Level, Walk
from lodfeat.graph.arrays import Array
from lodfeat.graph.names import match_predicates
from lodfeat.graph.terms import RDFS, SKOS, TYPE

HIERARCHIES = (RDFS + "subClassOf", SKOS + "broader")


@dataclass(eq=False, repr=False, kw_only=True)
class BinaryVector(PathPropositionalizer):
    """A feature for each path and each value at its end.

    Args:
        layout: "binary" gives a sparse matrix of 0 and 1. "nominal" gives a DataFrame, in which
            a path with one value per entity is one nominal or numeric column.
        keep_nodes: Keep the nodes on the way, as in `worksAt[P3]/financedBy = O2`.
        bins: A path with more numbers or dates than this has them cut into bins.

    >>> import lodfeat
    >>> graph = lodfeat.load(lodfeat.example_path("kitchen.ttl"))
    >>> features = BinaryVector(graph, include=["ingredient", "group"])
    >>> features.fit_transform([":Carbonara", ":Gratin", ":Kinpira"]).toarray()
    array([[1., 0., 0.],
           [1., 1., 1.],
           [0., 1., 1.]], dtype=float32)
    >>> list(features.get_feature_names_out())
    ['ingredient/group = Dairy', 'ingredient/group = Herb', 'ingredient/group = Vegetable']
    """

    layout: str = "binary"
    keep_nodes: bool = False
    bins: int = 10

    def _adds_up(self) -> bool:
        return super()._adds_up() and self.layout != "nominal"

    def _plan(self, job: Job) -> Plan:
        check_choice("layout", self.layout, ("binary", "nominal"))
        chooser = _chooser(job.walk(keep_nodes=self.keep_nodes), self.bins)
        nominal = self.layout == "nominal"
        choose = chooser.nominals if nominal else chooser.values
        levels = chooser.walk.levels(self.depth)
        return _planned(chooser, choose, levels, nominal=nominal, keep_nodes=bool(self.keep_nodes))


@dataclass(eq=False, repr=False, kw_only=True)
class RelVals(PathPropositionalizer):
    """A feature for each relation and each of its values.

    Args:
        weighting: "binary"; "count" of the walks; "relative", their share of all the entity's
            walks along the fitted paths; or "tfidf", the count × ln(entities / support).
        bins: A path with more numbers or dates than this has them cut into bins.
    """

    depth: int = 1
    weighting: str = "binary"
    bins: int = 10

    def _plan(self, job: Job) -> Plan:
        chooser = _chooser(job.walk(counts=_counts(self.weighting)), self.bins)
        return _planned(
            chooser, chooser.values, chooser.walk.levels(self.depth), weighting=self.weighting
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Relations(PathPropositionalizer):
    """A feature for each relation, whatever its values: `count(worksAt)`.

    Args:
        weighting: As for `RelVals`.
    """

    depth: int = 1
    weighting: str = "count"

    def _plan(self, job: Job) -> Plan:
        chooser = Chooser(job.walk(counts=_counts(self.weighting), literals="terms"))
        return _planned(
            chooser,
            chooser.relations,
            chooser.walk.levels(self.depth),
            weighting=self.weighting,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class QualifiedRelations(PathPropositionalizer):
    """A feature for each relation and each type of its values: `worksAt/rdf:type = Project`.

    In a database a join tells the type of its rows, so these are the counts of the joins.

    Args:
        weighting: As for `RelVals`.
    """

    depth: int = 1
    weighting: str = "count"

    def _reach(self) -> Reach:
        return replace(super()._reach(), then=TYPE)

    def _plan(self, job: Job) -> Plan:
        graph = job.graph
        typing = _forwards(job, [graph.predicate_numbers.get(TYPE, -1)])
        relations = job.allowed_steps() & np.repeat((graph.links.sizes > 0) & ~typing[::2], 2)
        chooser = Chooser(job.walk(counts=_counts(self.weighting), allowed=relations | typing))
        walk = chooser.walk
        if graph.rows:
            return _planned(
                chooser, chooser.relations, walk.levels(self.depth), weighting=self.weighting
            )
        level, typed = walk.extend(walk.start(), relations), []
        for length in range(1, self.depth + 1):
            level = walk.extend(level, typing if length == self.depth else None)
            typed.append(level[typing[level.steps]])
            level = level[~typing[level.steps]]
        return _planned(chooser, chooser.terms, typed, weighting=self.weighting)


@dataclass(eq=False, repr=False, kw_only=True)
class Types(Propositionalizer):
    """A feature for each class of the entities: `rdf:type = Person`.

    Args:
        predicate: What gives an entity its classes, such as "dct:subject" for categories.
        hierarchy: Add all the classes above them. True follows `rdfs:subClassOf` and
            `skos:broader`; or name the predicates to follow.
        weighting: As for `RelVals`.
    """

    predicate: str = TYPE
    hierarchy: bool | str | Sequence[str] = False
    weighting: str = "binary"

    def _reach(self) -> Reach:
        stated = (
            HIERARCHIES * self.hierarchy if isinstance(self.hierarchy, bool) else self.hierarchy
        )
        return replace(
            super()._reach(),
            depth=0,
            then=self.predicate,
            hierarchy=names_of("hierarchy", stated) or (),
        )

    def _plan(self, job: Job) -> Plan:
        graph = job.graph
        known = self.predicate != TYPE  # A graph may well have no rdf:type, or no hierarchy.
        only = _forwards(job, match_predicates(graph, self.predicate, check=known))
        stated = [
            p
            for name in job.reach.hierarchy
            for p in match_predicates(graph, name, name not in HIERARCHIES)
        ]
        hierarchy = tuple(graph.predicates[p] for p in stated if graph.visible[p])
        chooser = Chooser(job.walk(counts=_counts(self.weighting), allowed=only))
        walk = chooser.walk
        if graph.rows and not known:  # All rows of a table have one type.
            one = Candidates.of(np.zeros(1, int), Kind.RELATION, np.array([job.entities.distinct]))
            return _planned(chooser, lambda _: one, [walk.start()[:0]], weighting=self.weighting)
        level = walk.extend(walk.start())
        if hierarchy:
            level = walk.close(level, hierarchy_numbers(graph, hierarchy))
        return _planned(
            chooser, chooser.terms, [level], weighting=self.weighting, hierarchy=hierarchy
        )


@dataclass(eq=False, repr=False, kw_only=True)
class DataProperties(PathPropositionalizer):
    """The literals of the entities: a column of numbers or dates as it is, and a test per text.

    A missing number is NaN, and several give their mean. A date counts in days since 1970.

    Args:
        weighting: For the texts, as for `RelVals`.
    """

    depth: int = 1
    weighting: str = "binary"

    def _plan(self, job: Job) -> Plan:
        _counts(self.weighting)
        chooser = Chooser(job.walk(counts=True))

        def choose(level: Level) -> Candidates:
            texts = chooser.terms(level)
            return Candidates.joined(
                [texts[texts.end >= len(job.graph.nodes)], chooser.numbers(level)]
            )

        return _planned(chooser, choose, chooser.walk.levels(self.depth), weighting=self.weighting)


def _planned(
    chooser: Chooser, choose: Callable[[Level], Candidates], levels: Iterable[Level], **reading: Any
) -> Plan:
    return Plan(chooser, choose, levels, reading)


def _chooser(walk: Walk, bins: int) -> Chooser:
    check_count("bins", bins, 2)
    return Chooser(walk, bins)


def _counts(weighting: str) -> bool:
    check_choice("weighting", weighting, WEIGHTINGS)
    return weighting != "binary"


def _forwards(job: Job, predicates: list[int]) -> Array:
    """For each step, whether it follows one of these predicates, if that is not excluded."""
    steps = np.arange(2 * len(job.graph.predicates))
    return np.isin(steps, 2 * np.array(predicates, int)) & np.repeat(job.graph.visible, 2)
