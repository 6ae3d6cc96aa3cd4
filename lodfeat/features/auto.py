"""Features with nothing to set: aggregates, values and classes, as far as a budget reaches."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lodfeat.errors import LodfeatWarning, check_choice, listing
from lodfeat.features.aggregate_columns import AggregateColumns
from lodfeat.features.aggregates import Aggregates
from lodfeat.features.auto_budget import BYTES_PER_EDGE, BudgetedJob, BudgetedPlanner
from lodfeat.features.auto_columns import JoinedColumns
from lodfeat.features.auto_selection import first_of_each, repeat_a_parent, strengths
from lodfeat.features.base import MAX_DEPTH, Propositionalizer, check_count
from lodfeat.features.choosing import Chooser
from lodfeat.features.columns import Columns
from lodfeat.features.job import DIRECTIONS, Job, Reach
from lodfeat.features.matrices import most_supported
from lodfeat.features.methods import AUTO_DEPTH
from lodfeat.features.path_columns import PathColumns, Reading
from lodfeat.features.path_transformers import HIERARCHIES
from lodfeat.features.walk import Level
from lodfeat.graph.arrays import Array, distinct
from lodfeat.graph.graph import Graph
from lodfeat.graph.terms import TYPE

REMOTE_DEPTH = 2  # Every edge of an endpoint has to be fetched.
AGGREGATED_PATHS = 40  # Aggregates go as deep as has no more paths than this.
MOST_AGGREGATES = 1000
MOST_CATEGORIES = 50  # of one column are counted,
FEW_ENTITIES = 5000  # if there are so few that the wider table costs little
MOST_VALUES = 2000
DENSE_CELLS = 50_000_000

type Part = tuple[Columns, Any]  # and their table


@dataclass(eq=False, repr=False, kw_only=True)
class AutoFeatures(Propositionalizer):
    """Aggregates of the short paths, and tests for the values and classes of longer ones too.

    A step that would follow too many edges is passed over, so a hub costs only its own paths.
    Given labels, the features that say most about them are kept, and otherwise those with the
    most support. The result is an array or, if that would be very large, a sparse matrix.

    Args:
        depth: Look no further than this. By default 3 steps or joins, and 2 on an endpoint.
        direction: Follow predicates "out", "in" or "both". By default "out" on an endpoint.

    >>> import lodfeat
    >>> kitchen = lodfeat.load(lodfeat.example_path("kitchen.ttl"))
    >>> graph, dishes, diets = kitchen.target("Dish", "diet")
    >>> list(AutoFeatures(graph, max_features=1).fit(dishes, diets).get_feature_names_out())
    ['count(ingredient/group = Meat)']
    """

    depth: int | None = None
    direction: str | None = None

    def _reach(self) -> Reach:
        is_loaded = isinstance(self.graph, Graph)
        reach = replace(
            super()._reach(),
            depth=(AUTO_DEPTH if is_loaded else REMOTE_DEPTH) if self.depth is None else self.depth,
            direction=self.direction or ("both" if is_loaded else "out"),
            siblings="auto" if is_loaded else False,
        )
        check_count("depth", reach.depth, 0 if is_loaded and self.graph.rows else 1, MAX_DEPTH)
        check_choice("direction", reach.direction, DIRECTIONS)
        if is_loaded or not hasattr(self, "columns_"):
            return reach
        # Features that were fitted on a file may need more of an endpoint than a fit asks for.
        features = list(self.features_)
        paths = [f.path + (f.of.path if f.of else ()) for f in features]
        hierarchy = max((f.hierarchy for f in features), default=())
        backwards = any(step.inverse for path in paths for step in path)
        return replace(
            reach,
            depth=max(map(len, paths), default=1),
            direction="both" if backwards else "out",
            siblings=backwards,
            then=TYPE if hierarchy else None,
            hierarchy=hierarchy,
        )

    def _fit(self, X: Any, y: Any) -> Any:
        self.__dict__.pop("columns_", None)
        table = super()._fit(X, y)
        vocabulary = self.columns_.vocabulary
        read = set(map(vocabulary.option_name, vocabulary.predicates))
        self.timeless_ = [name for name in self.timeless_ if name in read]
        return table

    def _job(self, X: Any, y: Any) -> Job:
        plain = super()._job(X, y)
        most = np.inf if self.memory is None else plain.memory / BYTES_PER_EDGE
        job = BudgetedJob(**vars(plain), most_edges=most)
        # The entities' own neighbours are needed, and so are all that a stated depth reaches.
        needed = replace(plain.reach, depth=1 if self.depth is None else self.depth)
        replace(plain, reach=needed).check_time_columns()
        untimed = job.untimed_tables() - {job.graph.table}
        if untimed and (names := [t.name for t in plain.reachable_tables() if t.name in untimed]):
            warnings.warn(
                f"No path enters {listing(names)}, for want of a time column. State one "
                "(--time-column TABLE.COLUMN), or that the table is timeless (--timeless TABLE).",
                LodfeatWarning,
                stacklevel=4,
            )
        return job

    def _learn(self, job: Job) -> tuple[Columns, Any]:
        assert isinstance(job, BudgetedJob)
        labels = job.labels if np.ndim(job.labels) == 1 else None
        hierarchy = self._hierarchy(job)
        chooser = Chooser(job.walk(allowed=_to_values(job), siblings=_siblings(job)))
        levels = [replace(level, origins=None) for level in chooser.walk.levels(job.reach.depth)]
        aggregates = self._aggregates(job, _aggregated_depth(job, levels), hierarchy)
        parts = [_best(aggregates, labels, MOST_AGGREGATES)]
        for columns, table in self._values(chooser, levels, hierarchy):
            is_class = bool(columns.reading.hierarchy)
            new = table.getnnz(axis=0) < table.shape[0]
            if not is_class:
                new &= first_of_each(table)
            elif labels is not None:
                new &= ~repeat_a_parent(columns, job.graph)
            part = _best(_some((columns, table), np.flatnonzero(new)), labels, MOST_VALUES)
            parts.append(part if is_class else _not_counted(part, parts[0][0]))

        joined = JoinedColumns.of(job.graph, [columns for columns, _ in parts], self.language)
        tests = sum(table.shape[1] for _, table in parts if issparse(table))
        joined.sparse = tests * len(job.entities) > DENSE_CELLS
        whole = joined, joined.join([table for _, table in parts], len(job.entities), job.memory)
        if self.max_features is None:
            return whole
        scores = np.concatenate([_scores(part, labels) for part in parts])
        return _some(whole, most_supported(scores, self.max_features))

    def _hierarchy(self, job: Job) -> tuple[str, ...]:
        """The predicates that lead from a class to its parents, if the whole graph is at hand."""
        numbers, forwards = job.graph.predicate_numbers, job.allowed_steps()[::2]
        stated = [
            iri for iri in (TYPE, *HIERARCHIES[:1]) if iri in numbers and forwards[numbers[iri]]
        ]
        return HIERARCHIES[:1] if len(stated) == 2 and isinstance(self.graph, Graph) else ()

    def _aggregates(self, job: BudgetedJob, depth: int, hierarchy: tuple[str, ...]) -> Part:
        near = replace(job, reach=replace(job.reach, depth=depth))
        planner = BudgetedPlanner(near, windows=tuple(Aggregates.windows), budget=job.budget())
        if len(job.entities) <= FEW_ENTITIES:
            planner.max_categories = MOST_CATEGORIES
        planner.allowed = _not_to_instances(job, planner.allowed)
        columns, table = planner.learn(self.language, None)
        assert isinstance(columns, AggregateColumns)
        # Whether an entity has a class is asked of the hierarchy, which knows of subclasses.
        asks = [f.function == "exists" and f.path[-1].predicate == TYPE for f in columns.features]
        return _some((columns, table), np.flatnonzero(~(np.array(asks, bool) & bool(hierarchy))))

    def _values(
        self, chooser: Chooser, levels: list[Level], hierarchy: tuple[str, ...]
    ) -> Iterator[tuple[PathColumns, Any]]:
        """Tests for the ends of the paths, and then for the classes with all above them."""
        walk, graph = chooser.walk, chooser.walk.graph
        groups: dict[tuple[str, ...], list[Level]] = {(): levels}
        if hierarchy:
            typing = 2 * graph.predicate_numbers[TYPE]
            above = [graph.predicate_numbers[iri] for iri in hierarchy]
            typed = (level[level.steps == typing] for level in levels)
            groups[hierarchy] = [walk.close(level, above) for level in typed if len(level)]
            groups[()] = [level[level.steps != typing] for level in levels]
        for climbed, own in groups.items():
            reading = Reading(self.literals, entities=walk.entities.distinct, hierarchy=climbed)
            found = list(map(chooser.terms, own))
            columns = chooser.columns(found, own, reading, self.language, None)
            yield columns, columns.tabulate(graph, walk.entities, own, walk.memory)


def _siblings(job: Job) -> bool | str:
    """In RDF that turn would mostly lead to the other instances of a class."""
    return job.reach.siblings if job.graph.rows else False


def _not_to_instances(job: Job, steps: Array) -> Array:
    """The steps less that from a class to its instances, unless the entities are classes."""
    numbers, steps = job.graph.predicate_numbers, steps.copy()
    if TYPE in numbers and not job.reach.include:
        own = job.graph.links.of(numbers[TYPE])[1]
        steps[2 * numbers[TYPE] + 1] &= np.isin(job.entities.nodes, own).any()
    return steps


def _to_values(job: Job) -> Array:
    """The steps that may lead to a node or a text. Numbers are left to the aggregates."""
    attributes = job.graph.attributes(job.literals)
    edges = attributes.edges
    wanted = job.graph.links.sizes > 0
    filled = np.flatnonzero(edges.sizes)
    if len(filled):
        least = np.minimum.reduceat(edges.objects, edges.bounds[filled])
        wanted[filled] |= least < len(attributes.literals.texts)
    return _not_to_instances(job, job.allowed_steps() & np.repeat(wanted, 2))


def _aggregated_depth(job: Job, levels: list[Level]) -> int:
    """The greatest depth with few enough paths from node to node to aggregate them all."""
    paths = [len(distinct(level.paths[level.ends < len(job.graph.nodes)])) for level in levels]
    affordable = int((np.cumsum(paths) <= AGGREGATED_PATHS).sum())
    return job.reach.depth if affordable == len(paths) else min(max(affordable, 1), job.reach.depth)


def _scores(part: Part, labels: Any) -> Array:
    columns, table = part
    return columns.support if labels is None or not len(columns) else strengths(table, labels)


def _best(part: Part, labels: Any, most: int) -> Part:
    return (
        part if len(part[0]) <= most else _some(part, most_supported(_scores(part, labels), most))
    )


def _not_counted(part: Part, aggregates: Columns) -> Part:
    """The tests that are not among the aggregates already, as they are or as counts."""
    names, known = part[0].names, aggregates.names.implode()
    return _some(
        part, np.flatnonzero(~(names.is_in(known) | ("count(" + names + ")").is_in(known)))
    )


def _some(part: Part, places: Array) -> Part:
    return part[0].take(places), part[1][:, places]
