"""From spelled triples to an integer-coded graph."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lodfeat.graph.arrays import Array, factorize
from lodfeat.graph.edges import Edges
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import Attributes, Literals
from lodfeat.graph.nodes import TermNodes

# Some triples: the distinct terms among them, and a row of three places in those for each.
type Chunk = tuple[pa.Array, Array]


def encode(triples: pl.DataFrame) -> Chunk:
    """Code a frame of subject, predicate and object terms."""
    spelled = pl.concat(triples.get_columns()).rechunk().to_arrow().cast(pa.large_string())
    coded = spelled.dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy().reshape(3, -1).T


def build_graph(chunks: Sequence[Chunk], prefixes: Mapping[str, str] | None = None) -> Graph:
    """Join chunks. Terms are numbered in sorted order, so the order of triples leaves no trace."""
    terms, triples = sorted_terms(chunks)
    first_iri, first_blank = (int(terms.search_sorted(mark, "left")) for mark in "<_")
    subjects, objects = triples[:, 0], triples[:, 2]
    used, predicates = factorize(triples[:, 1])

    is_node = np.zeros(len(terms), bool)
    is_node[subjects] = is_node[objects] = True
    is_node[:first_iri] = False
    node_of = np.cumsum(is_node, dtype=np.int32) - 1
    nodes = TermNodes(terms.filter(is_node), int(is_node[:first_blank].sum()))

    link = objects >= first_iri
    subjects = node_of[subjects]
    links = Edges.from_triples(subjects[link], predicates[link], node_of[objects[link]], len(used))
    values = Edges.from_triples(subjects[~link], predicates[~link], objects[~link], len(used))
    iris = [term[1:-1] for term in terms.gather(used)]
    attributes = Attributes(values, Literals(terms[:first_iri]))
    return Graph(nodes, iris, links, attributes, dict(prefixes or {}))


def sorted_terms(chunks: Sequence[Chunk]) -> tuple[pl.Series, Array]:
    chunks = [chunk for chunk in chunks if len(chunk[1])]
    if not chunks:
        return pl.Series(dtype=pl.String), np.empty((0, 3), np.int32)
    coded = pa.chunked_array([terms for terms, _ in chunks]).dictionary_encode()
    terms = coded.chunks[-1].dictionary
    order = pc.sort_indices(terms).to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    triples = [
        rank[part.indices.to_numpy()][places]
        for part, (_, places) in zip(coded.chunks, chunks, strict=True)
    ]
    return pl.Series(terms.take(order)), np.concatenate(triples)
