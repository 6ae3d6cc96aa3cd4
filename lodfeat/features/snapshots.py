"""A large source's neighbourhood as a graph to keep, and what fetching it would cost."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from lodfeat.features.path_transformers import BinaryVector
from lodfeat.graph.entities import entity_columns
from lodfeat.graph.graph import Graph
from lodfeat.graph.source import Selection, Source

SAMPLE = 50


def snapshot(source: Source, entities: Any, **options: Any) -> Graph:
    """The triples around some entities, and the labels that name them, to repeat a study offline.

    It takes the options of `BinaryVector`. `min_support` is 1, so that any part of the entities
    finds all of its own triples there.
    """
    options.setdefault("min_support", 1)
    features = BinaryVector(source, **options)
    return features._local_graph(entities, features._reach())


def estimate(source: Source, entities: Any, **options: Any) -> Iterator[tuple[int, int, int]]:
    """For each depth, about how many more nodes and triples it fetches, from a sample of each.

    It takes the options of `BinaryVector`, and allows for no pruning, so it tends to be high.
    """
    features = BinaryVector(source, **options)
    reach = features._reach()
    hidden = source.without(reach.exclude).hidden
    named = [iri for name in reach.include or () for iri in source.match_predicates(name)]
    include = None if reach.include is None else frozenset(named)
    language = None if source.all_languages else features.language
    frontier = seen = source.entity_terms(entity_columns(entities)[0])
    nodes, gathering, arrivals = float(len(frontier)), source.gathering(), pl.DataFrame()
    for depth in range(1, reach.depth + 1):
        sample = frontier.sort().sample(min(SAMPLE, len(frontier)), seed=0)
        if sample.is_empty():
            return
        before = gathering.triples().height
        if reach.direction != "in":
            gathering.add(sample, Selection(False, include, hidden, language))
        if reach.direction != "out":
            # The walk does not turn back along the predicates that it came by.
            came = arrivals.filter(pl.col("object").is_in(sample.implode())) if depth > 1 else None
            back = () if came is None or reach.siblings else came["predicate"].str.strip_chars("<>")
            gathering.add(sample, Selection(True, include, hidden | frozenset(back)))
        arrivals, scale = gathering.triples()[before:], nodes / len(sample)
        yield depth, round(nodes), round(arrivals.height * scale)
        ends = pl.concat([arrivals["subject"], arrivals["object"]])
        ends = ends.filter(~ends.str.starts_with('"') & ~ends.is_in(seen.implode()))
        # A node that the sample met once stands for others like it (Good, Biometrika 40, 1953).
        frontier = ends.unique()
        nodes = len(frontier) + int(ends.is_unique().sum()) * (scale - 1)
        seen = pl.concat([seen, frontier])
