"""Leaks: predicates and columns that only restate the label.

A candidate is a path from the entities, of one step or through many-to-one steps. It restates
the label if, by its values or by one threshold, it gives the label with no mistake. The chance
of that under shuffled labels, times the number of candidates tried, tells a leak from luck.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from lodfeat.errors import LodfeatWarning
from lodfeat.features.job import Job
from lodfeat.features.path_columns import end_numbers
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.features.walk import Walk, is_value
from lodfeat.graph.arrays import Array, changes, factorize, pack, run_bounds
from lodfeat.graph.entities import Entities

NEARLY_ALL = 0.95
CERTAIN = 1e-6  # A leak is left out if luck would do as well less often than this,
DOUBTFUL = 1e-2  # and is reported if less often than this.
MOST_ENTITIES = 20_000  # More would not change a verdict.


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
        found = f"{self.name} gives the label of {self.covered:,} of {self.entities:,} entities with no mistake"
        if self.left_out:
            return f"{found}, so it is left out as a leak. To keep it, pass keep_leaks=True (--keep-leaks)."
        return f"{found}. If it only restates the label, leave it out with exclude (--exclude)."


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
    entities, labels = _labelled(job.entities, job.labels)
    if len(np.unique(labels)) < 2:
        return []
    walk = replace(job, entities=entities).walk(literals="auto", siblings=False, min_support=2)
    candidates = list(_candidates(walk, max(job.reach.depth, 1)))
    found = []
    for path, rows, ends in candidates:
        covered, chance = min(
            _verdicts(walk, rows, ends, labels), key=lambda verdict: verdict[1], default=(0, 1.0)
        )
        chance *= len(candidates)
        nearly_all = covered >= NEARLY_ALL * len(labels)
        if chance < (DOUBTFUL if nearly_all else CERTAIN):
            steps = walk.steps(path)
            vocabulary = Vocabulary.of(job.graph, [predicate for predicate, _ in steps])
            name = "/".join(vocabulary.step_name(*step) for step in steps)
            found.append(
                (
                    steps,
                    Leak(
                        steps[-1][0],
                        name,
                        covered,
                        len(labels),
                        chance,
                        nearly_all and chance < CERTAIN,
                    ),
                )
            )
    # What lies beyond a leak goes with it, and may be harmless on other paths.
    leaking = [steps for steps, _ in found]
    return [
        leak
        for steps, leak in found
        if not any(steps[:length] in leaking for length in range(1, len(steps)))
    ]


def _labelled(entities: Entities, labels: Any) -> tuple[Entities, Array]:
    """One labelled row of each entity, as its rows would not be independent, and label codes."""
    codes = pd.factorize(pd.Series(np.asarray(labels)), sort=False)[0]
    if pd.api.types.is_numeric_dtype(np.asarray(labels)):
        codes = pd.factorize(np.asarray(labels), sort=True)[0]
    rows = np.random.default_rng(0).permutation(
        np.flatnonzero((codes >= 0) & (entities.nodes >= 0))
    )
    _, first = np.unique(entities.nodes[rows], return_index=True)
    rows = np.sort(rows[np.sort(first)[:MOST_ENTITIES]])
    return entities[rows], codes[rows]


def _candidates(walk: Walk, depth: int) -> Iterator[tuple[int, Array, Array]]:
    """Each path that nearly all its entities have one value of: those entities, and the values."""
    level, free = walk.start(), bool(walk.graph.rows)
    for length in range(depth + free):
        level = walk.extend(
            level, np.repeat(walk.graph.links.sizes == 0, 2) if length == depth else None
        )
        to_one = np.zeros(len(level), bool)
        bounds = run_bounds(level.paths)
        shown = is_value(walk.graph, level)
        for start, stop in zip(bounds, bounds[1:], strict=False):
            span = level.reach.indptr[start : stop + 1]
            rows = level.reach.indices[span[0] : span[-1]]
            alone = np.bincount(rows)[rows] == 1
            if alone.sum() >= NEARLY_ALL * len(np.unique(rows)) > 0:
                to_one[start:stop] = True
                states = np.repeat(np.arange(start, stop), np.diff(span))
                kept = alone & shown[states]
                yield int(level.paths[start]), rows[kept], level.ends[states[kept]]
        level = level[to_one]


def _verdicts(walk: Walk, rows: Array, ends: Array, labels: Array) -> Iterator[tuple[int, float]]:
    """For each way in which the values give the labels: how many, and the chance of that."""
    own = labels[rows]
    classes = np.bincount(own)
    if np.count_nonzero(classes) < 2:
        return
    orders = gammaln(len(own) + 1) - gammaln(classes + 1).sum()  # ln of the ways to deal the labels
    values, value = factorize(ends)
    if len(factorize(pack(value, own, len(classes)))[0]) == len(values):
        # A value that one entity has to itself would fit any label, so it shows nothing.
        shared = np.bincount(value)[value] > 1
        if 2 * shared.sum() >= len(own) and len(np.unique(own[shared])) > 1:
            yield len(own), _purity_chance(classes, np.bincount(value))
    numbers = end_numbers(walk.graph, ends)
    if not np.isnan(numbers).any():
        order = np.lexsort((own, numbers))
        runs = changes(own[order])
        kinds = np.count_nonzero(classes)
        in_order = abs(np.sign(np.diff(own[order][runs])).sum()) == kinds - 1
        if runs.sum() == kinds and in_order and changes(numbers[order])[runs].all():
            yield len(own), float(2 * np.exp(-orders))


def _purity_chance(classes: Array, groups: Array) -> float:
    """At most the chance that every group has one label, if labels were drawn by their shares."""
    shares = classes[classes > 0] / classes.sum()
    sizes, repeats = np.unique(groups[groups > 1], return_counts=True)
    logs = np.logaddexp.reduce(sizes[:, None] * np.log(shares), axis=1)
    return float(np.exp(logs @ repeats))
