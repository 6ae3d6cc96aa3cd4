"""Leaks: predicates and columns that only restate the label.

A candidate is a path of one step, or one whose earlier steps each lead to one node. It restates
the label if, by its values or by one threshold, it gives the label with no mistake. The chance
of that under shuffled labels, times the number of candidates tried, tells a leak from luck.
"""

import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_matrix
from scipy.special import gammaln

from lodfeat.errors import LodfeatWarning
from lodfeat.features.job import Job
from lodfeat.features.matrices import merge
from lodfeat.features.path_columns import end_numbers
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.features.walk import Level, Walk, is_value
from lodfeat.graph.arrays import (
    Array,
    bounds_of,
    changes,
    distinct,
    factorize,
    owners,
    pack,
    ranges,
    run_bounds,
)
from lodfeat.graph.entities import Entities

NEARLY_ALL = 0.95
CERTAIN = 1e-6  # A leak is left out if luck would do as well less often than this,
DOUBTFUL = 1e-2  # and is reported if less often than this.
MOST_ENTITIES = 20_000  # More would not change a verdict.
DEAR_STEP = 3_000_000  # edges, counted for each entity
HUB = 10  # entities

type Verdict = tuple[int, float]  # how many labels are given, and ln of the chance of that


class Values(NamedTuple):
    """The values at the end of a path, and for each a run of the entities that have it."""

    ends: Array
    sizes: Array
    holders: Array

    def only(self, wanted: Array) -> Values:
        if wanted.all():
            return self
        runs = ranges(bounds_of(self.sizes)[:-1][wanted], self.sizes[wanted])
        return Values(self.ends[wanted], self.sizes[wanted], self.holders[runs])


@dataclass(frozen=True)
class Leak:
    """A predicate that gives the label of `covered` of the `entities`, with no mistake."""

    predicate: str
    name: str
    covered: int
    entities: int
    chance: float
    left_out: bool

    def __str__(self) -> str:
        found = f"{self.name} gives the label of {self.covered:,} of {self.entities:,} entities"
        if self.left_out:
            return f"{found} with no mistake, so it is left out as a leak. --keep-leaks keeps it."
        return f"{found} with no mistake. If it only restates the label, --exclude it."


def without_leaks(job: Job, keep: bool) -> tuple[Job, list[Leak]]:
    """The job without the predicates that restate its labels, and all that was found."""
    if job.labels is None or np.ndim(job.labels) != 1:
        return job, []
    leaks = [replace(leak, left_out=leak.left_out and not keep) for leak in find_leaks(job)]
    for leak in [] if keep else leaks:
        warnings.warn(str(leak), LodfeatWarning, stacklevel=4)
    gone = [leak.predicate for leak in leaks if leak.left_out]
    return replace(job, graph=job.graph.without(gone)) if gone else job, leaks


def find_leaks(job: Job) -> list[Leak]:
    entities, labels, classes = labelled_rows(job.entities, job.labels)
    if len(classes) < 2:
        return []
    allowed = job.allowed_steps() | np.repeat(job.graph.visible, 2) * (job.reach.then is not None)
    walk = replace(job, entities=entities).walk(
        allowed=allowed, literals="auto", siblings=False, min_support=2
    )
    levels = list(_levels(walk, max(job.reach.depth, 1)))
    tried = sum(held.shape[0] for _, held in levels)
    nodes = job.graph.nodes.find("<" + pl.Series(list(map(str, classes))) + ">")
    fewest = _fewest_holders(np.bincount(labels), tried, named=bool((nodes >= 0).any()))
    found = []
    for path, having, values in _candidates(walk, levels, fewest):
        verdicts = [
            *_by_one_value(walk, values, labels),
            *_by_markers(having, values, labels),
            *_by_name(values, labels, nodes),
        ]
        nearly_all = [verdict for verdict in verdicts if verdict[0] >= NEARLY_ALL * len(labels)]
        covered, luck = min(nearly_all or verdicts, key=lambda v: v[1], default=(0, 0.0))
        chance = float(np.exp(min(luck, 0))) * tried
        if chance < (DOUBTFUL if nearly_all else CERTAIN):
            steps = walk.steps(path)
            vocabulary = Vocabulary.of(job.graph, [predicate for predicate, _ in steps])
            name = "/".join(vocabulary.step_name(*step) for step in steps)
            left_out = bool(nearly_all) and chance < CERTAIN
            found.append((steps, Leak(steps[-1][0], name, covered, len(labels), chance, left_out)))
    # What lies beyond a leak goes with it, and may be harmless on other paths.
    leaking = [steps for steps, _ in found]
    return [
        leak for steps, leak in found if not any(steps[:n] in leaking for n in range(1, len(steps)))
    ]


def labelled_rows(entities: Entities, labels: Any) -> tuple[Entities, Array, Array]:
    """One labelled row of each entity, as its rows are not independent; codes; classes."""
    labels = np.asarray(labels)
    rows = np.flatnonzero(pd.notna(labels) & (entities.nodes >= 0))
    rows = np.random.default_rng(0).permutation(rows)
    _, first = np.unique(entities.nodes[rows], return_index=True)
    rows = np.sort(rows[np.sort(first)[:MOST_ENTITIES]])
    codes, classes = pd.factorize(labels[rows], sort=labels.dtype.kind in "iuf")
    return entities[rows], codes, classes


def _levels(walk: Walk, depth: int) -> Iterator[tuple[Level, csr_matrix]]:
    """Levels of candidates, each with how many ends each of its paths has for each entity."""
    graph = walk.graph
    waiting = deque([(walk.start(), 0)])
    while waiting:
        before, length = waiting.popleft()
        steps = np.repeat((graph.links.sizes == 0) | (length < depth), 2)
        for part, taken in _around_hubs(walk, before, steps) if length else [(before, steps)]:
            level = walk.extend(part, taken)
            ones = np.ones(len(level), np.int32)
            paths, held = merge(level.paths, np.arange(len(level)), level.reach, ones)
            yield level, held
            if length + 1 < depth + bool(graph.rows):
                holders = np.diff(held.indptr)
                single = np.bincount(owners(holders)[held.data == 1], minlength=len(holders))
                to_one = np.isin(level.paths, paths[single >= NEARLY_ALL * holders])
                waiting.append((level[to_one], length + 1))


def _around_hubs(walk: Walk, level: Level, steps: Array) -> Iterator[tuple[Level, Array]]:
    """Parts of a level, each with those of the steps that do not lead out of a dear hub.

    Entities that share a node share all beyond it. If that gave the label, the node has done so,
    unless it cannot be a value.
    """
    dear = steps & (walk.step_costs(level, np.diff(level.reach.indptr)) > DEAR_STEP)
    rest = np.ones(len(level), bool)
    for start, stop in pairwise(run_bounds(level.paths)) if dear.any() else ():
        own = level[start:stop]
        edges = walk.step_costs(own, np.ones(len(own)))
        shared = walk.step_costs(own, np.diff(own.reach.indptr))
        barred = dear & (edges > 0) & (shared >= HUB * edges)
        if barred.any() and is_value(walk.graph, own).all():
            rest[start:stop] = False
            yield own, steps & ~barred
    yield level if rest.all() else level[rest], steps


def _fewest_holders(sizes: Array, tried: int, named: bool) -> float:
    """How many entities must have a path for it to matter. Most paths of a large graph fall short.

    To cover nearly all, it must mark all classes but one. Else it must be certain, and each entity
    makes luck less likely by no more than the number of classes or, by name, the rarest's share.
    """
    total = sizes.sum()
    odds = total / sizes.min() if named else len(sizes)
    certain = np.log(max(tried, 1) / CERTAIN) / np.log(odds)
    return min(total - sizes.max(), NEARLY_ALL * total, int(certain))


def _candidates(
    walk: Walk, levels: list[tuple[Level, csr_matrix]], fewest: float
) -> Iterator[tuple[int, Array, Values]]:
    """Each path, the entities that have it, and the values at its end."""
    for level, held in levels:
        bounds, shown = run_bounds(level.paths), is_value(walk.graph, level)
        for place in np.flatnonzero(np.diff(held.indptr) >= fewest):
            start, stop = bounds[place : place + 2]
            span = level.reach.indptr[start : stop + 1]
            holders = level.reach.indices[span[0] : span[-1]]
            yield (
                int(level.paths[start]),
                held.indices[held.indptr[place] : held.indptr[place + 1]],
                Values(level.ends[start:stop], np.diff(span), holders).only(shown[start:stop]),
            )


def _by_one_value(walk: Walk, found: Values, labels: Array) -> Iterator[Verdict]:
    """Where entities have one value: each value has one label, or thresholds part the labels."""
    counts = np.bincount(found.holders, minlength=len(labels))
    sizes = np.bincount(labels[counts == 1])
    if (kinds := np.count_nonzero(sizes)) < 2 or sizes.sum() < NEARLY_ALL * (counts > 0).sum():
        return
    alone = counts[found.holders] == 1
    own, ends = labels[found.holders[alone]], np.repeat(found.ends, found.sizes)[alone]
    values, value = factorize(ends)
    if len(distinct(pack(value, own, len(sizes)))) > len(values):
        return
    groups = np.bincount(value)
    # A value that one entity has to itself would fit any label, so it shows nothing.
    if 2 * len(shared := own[groups[value] > 1]) >= len(own) and len(distinct(shared)) > 1:
        members, repeats = np.unique(groups, return_counts=True)
        shares = np.log(sizes[sizes > 0] / len(own))
        yield len(own), float(np.logaddexp.reduce(members[:, None] * shares, axis=1) @ repeats)
    if not np.isnan(numbers := end_numbers(walk.graph, ends)).any():
        steps = np.diff((ordered := own[np.argsort(numbers)])[changes(ordered)])
        if len(steps) == kinds - 1 and ((steps > 0).all() or (steps < 0).all()):
            yield len(own), float(np.log(2) - _log_orders(sizes))


def _by_markers(having: Array, found: Values, labels: Array) -> Iterator[Verdict]:
    """Every class, or all but one, is marked by a value of its own, or by having any at all."""
    sizes = np.bincount(labels)
    marked = np.zeros(len(sizes), int)
    for held, holders in ((found.sizes, found.holders), (np.array([len(having)]), having)):
        own, starts = labels.astype(np.int32)[holders], bounds_of(held)[:-1]
        pure = np.minimum.reduceat(own, starts) == np.maximum.reduceat(own, starts)
        np.maximum.at(marked, own[starts[pure]], held[pure])
    # The unmarked entities get the label of the one class among them, which is no mistake.
    covered = len(labels) if np.count_nonzero(sizes - marked) == 1 else int(marked.sum())
    if covered >= NEARLY_ALL * len(labels):
        tries = np.count_nonzero(marked) * np.log(len(found.ends) + 1)
        yield covered, float(tries + _log_orders(sizes - marked) - _log_orders(sizes))


def _by_name(found: Values, labels: Array, nodes: Array) -> Iterator[Verdict]:
    """The labels are nodes, and an entity that leads to one of them leads to its own."""
    ends, sizes, rows = found.only(np.isin(found.ends, nodes))
    if len(rows) and (nodes[labels[rows]] == np.repeat(ends, sizes)).all():
        yield len(rows), float(np.log(np.bincount(labels)[labels[rows]] / len(labels)).sum())


def _log_orders(sizes: Array) -> float:
    """ln of the number of ways to deal out labels that come in classes of these sizes."""
    return float(gammaln(sizes.sum() + 1) - gammaln(sizes + 1).sum())
