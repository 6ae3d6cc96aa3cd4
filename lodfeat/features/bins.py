"""Cutting the numbers of many paths into bins at once."""

import numpy as np

from lodfeat.graph.arrays import Array, changes, owners, run_bounds

STRATEGIES = ("frequency", "width")


def intervals(
    groups: Array, values: Array, weights: Array, bins: int, strategy: str, min_support: int
) -> tuple[Array, Array]:
    """The `low` and `high` of each value's bin. Values are distinct and ascend within a group.

    A group with few values is not binned: there `low` and `high` are the value. The outer bins
    are open, so every later value falls in one.

    >>> intervals(np.zeros(4), np.array([1.0, 2, 3, 9]), np.ones(4), 2, "frequency", 1)
    (array([-inf, -inf,   3.,   3.]), array([ 3.,  3., inf, inf]))
    """
    if not len(values):
        return values, values
    bounds = run_bounds(groups)
    group = owners(np.diff(bounds))
    totals = np.add.reduceat(weights, bounds[:-1])
    # Fewer, wider bins where there are too few values for each to reach min_support.
    counts = np.clip(totals // min_support, 2, bins)
    if strategy == "width":
        least, most = values[bounds[:-1]], values[bounds[1:] - 1]
        low, high = _equal_width(values, least[group], most[group], counts[group])
    else:
        before = np.cumsum(weights) - weights / 2 - (np.cumsum(totals) - totals)[group]
        starts = changes(group, np.floor(counts[group] * before / totals[group]))
        edges = np.append(np.where(changes(group), -np.inf, values)[starts], -np.inf)
        place = np.cumsum(starts)
        low, high = edges[place - 1], np.where(np.isinf(edges[place]), np.inf, edges[place])
    few = (np.diff(bounds) <= counts)[group]
    return np.where(few, values, low), np.where(few, values, high)


def _equal_width(values: Array, least: Array, most: Array, counts: Array) -> tuple[Array, Array]:
    width = np.where(most > least, most / counts - least / counts, 1)
    scale = 10 ** np.clip(4 - np.floor(np.log10(width)), 0, 300)

    def edge(place: Array) -> Array:
        rounded = np.round((least + place * width) * scale) / scale  # so that it reads well
        return np.where(place <= 0, -np.inf, np.where(place >= counts, np.inf, rounded))

    place = np.minimum((values - least) // width, counts - 1)
    place -= values < edge(place)
    place += values >= edge(place + 1)
    return edge(place), edge(place + 1)
