"""What the fitted entities find at the ends of some paths, which decides their aggregates."""

from typing import NamedTuple

import numpy as np

from lodfeat.features.bags import Bags
from lodfeat.features.job import Job
from lodfeat.graph.arrays import Array, changes, factorize, owners, pack, run_bounds


class ColumnSurvey(NamedTuple):
    """A predicate by which the rows of a path have literals."""

    predicate: int
    alone: bool  # No query has more than one end.
    has_numbers: bool
    has_dates: bool
    categories: dict[int, float]


def survey(
    job: Job, ends: Bags, predicates: Array, from_one: Array, most_categories: int
) -> dict[int, ColumnSurvey]:
    """By label, the columns that enough queries have. `from_one` marks those of a single row."""
    literals, count = job.graph.attributes(job.literals).literals, len(predicates)
    first_number, first_date = (len(job.graph.nodes) + literals.span(d)[0] for d in (False, True))
    labels = np.flatnonzero(np.bincount(ends.labels, minlength=count) >= job.reach.min_support)
    alone = from_one & ends.are_single(count)
    least, most = extremes(ends, count)
    has_numbers = (least < first_date) & (most >= first_number)
    found = categories(job, ends, has_numbers & ~alone, most_categories)
    facts = (part[labels].tolist() for part in (predicates, alone, has_numbers, most >= first_date))
    return {
        label: ColumnSurvey(predicate, is_alone, numbers, dates, found.get(label, {}))
        for label, predicate, is_alone, numbers, dates in zip(labels.tolist(), *facts, strict=True)
    }


def extremes(ends: Bags, count: int) -> Array:
    """For each of `count` labels its least end, and its greatest; -1 where it has none."""
    firsts, found = np.flatnonzero(changes(ends.labels)), np.full((2, count), -1)
    for side, operation in zip(found, (np.minimum, np.maximum), strict=True):
        side[ends.labels[firsts]] = operation.reduceat(ends.items, ends.starts[firsts])
    return found


def categories(job: Job, ends: Bags, coded: Array, most: int) -> dict[int, dict[int, float]]:
    """By label, the most frequent ends in ascending order, with how often each is seen.

    Under the labels that `coded` marks, whole numbers count too if there are few of them.
    """
    graph, literals = job.graph, job.graph.attributes(job.literals).literals
    nodes = len(graph.nodes)
    keys, places = factorize(pack(ends.row_labels, ends.items, nodes + len(literals)))
    labels, items = np.divmod(keys, nodes + len(literals))
    seen = np.bincount(places, ends.coverage())
    codes = items - nodes - len(literals.texts)
    is_number = (codes >= 0) & (codes < len(literals.numbers))
    owner, values = labels[is_number], literals.numbers[codes[is_number]]
    coded = coded & (np.bincount(owner, minlength=len(coded)) <= 2 * most)
    coded[owner[values != np.floor(values)]] = False
    wanted = (codes < 0) & ((items < graph.nodes.named) | (items >= nodes))
    wanted = (wanted | (is_number & coded[labels])) & (seen >= job.reach.min_support)
    if graph.rows:
        wanted &= (items >= nodes) | (seen > 1)  # A row that one entity has is just its key.
    kept = np.flatnonzero(wanted)
    kept, bounds = kept[np.lexsort((-seen[kept], labels[kept]))], run_bounds(labels[kept])
    kept = np.sort(kept[np.arange(len(kept)) - bounds[owners(np.diff(bounds))] < most])
    found: dict[int, dict[int, float]] = {}
    for label, end, times in zip(*(a[kept].tolist() for a in (labels, items, seen)), strict=True):
        found.setdefault(label, {})[end] = times
    return found
