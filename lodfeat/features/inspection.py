"""What a graph holds, and how many features it would give."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from lodfeat.features.choosing import Chooser
from lodfeat.features.path_transformers import BinaryVector
from lodfeat.graph.arrays import Array, run_bounds
from lodfeat.graph.graph import Graph
from lodfeat.graph.names import readable_iris
from lodfeat.graph.terms import TYPE

GROWTH = ("depth", "features", "non-zero cells")


def classes(graph: Graph, language: str = "en") -> pl.DataFrame:
    """Each class with its IRI and its number of instances, the largest first."""
    objects = (
        graph.links.of(graph.predicate_numbers[TYPE])[1]
        if TYPE in graph.predicate_numbers
        else np.empty(0, int)
    )
    nodes, counts = np.unique(objects[objects < graph.nodes.named], return_counts=True)
    iris = graph.iris(nodes)
    table = pl.DataFrame(
        {"class": readable_iris(graph, iris, language), "instances": counts, "iri": iris}
    )
    return table.sort("instances", descending=True, maintain_order=True)


def predicates(graph: Graph, language: str = "en") -> pl.DataFrame:
    """Each predicate with its triples, its subjects and its fan-out, the largest first."""
    links, attributes, count = graph.links, graph.spelled.edges, len(graph.predicates)

    def fans(predicate: Array, nodes: Array) -> tuple[Array, Array]:
        keys = np.sort(predicate * len(graph.nodes) + nodes)
        bounds = run_bounds(keys)
        owner, widest = keys[bounds[:-1]] // len(graph.nodes), np.zeros(count, int)
        np.maximum.at(widest, owner, np.diff(bounds))
        return np.bincount(owner, minlength=count), widest

    subjects, widest_out = fans(
        np.append(links.predicates, attributes.predicates),
        np.append(links.subjects, attributes.subjects),
    )
    triples = links.sizes + attributes.sizes
    table = {
        "predicate": readable_iris(graph, pl.Series(graph.predicates, dtype=pl.String), language),
        "to": np.where(
            links.sizes == 0, "literals", np.where(attributes.sizes == 0, "nodes", "both")
        ),
        "triples": triples,
        "subjects": subjects,
        "mean out": triples / np.maximum(subjects, 1),
        "max out": widest_out,
        "max in": fans(links.predicates, links.objects)[1],
    }
    return (
        pl.DataFrame(table)
        .filter(graph.visible)
        .sort("triples", descending=True, maintain_order=True)
    )


def growth(features: BinaryVector, entities: Any) -> Iterator[tuple[int, int, int]]:
    """The `GROWTH` figures of a binary layout at each depth, with no table made."""
    job = features._job(entities, None)
    job.check_time_columns()
    chooser = Chooser(job.walk(keep_nodes=features.keep_nodes), features.bins)
    is_database = bool(job.graph.rows)
    columns = cells = 0
    for length, level in enumerate(chooser.walk.levels(features.depth), 1):
        found = chooser.values(level)
        columns, cells = columns + len(found.end), cells + int(found.support.sum())
        # A database's level holds the columns of one depth and the joins of the next.
        later = found.support[is_database & (found.end < len(job.graph.nodes))]
        yield length - is_database, columns - len(later), cells - int(later.sum())
