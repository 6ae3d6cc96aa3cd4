"""Small RDF graphs for the tests, and rdflib as the oracle."""

import logging

import numpy as np
import pandas as pd
import rdflib
from hypothesis import strategies as st
from rdflib import XSD, BNode, Literal, Namespace
from scipy.sparse import issparse

logging.getLogger("rdflib.term").setLevel(logging.ERROR)  # Some terms are ill-formed on purpose.

EX = Namespace("http://example.org/")
NODES = [EX[f"n{number}"] for number in range(5)]
BLANKS = [BNode("a"), BNode("b")]
PREDICATES = [EX.p, EX.q, rdflib.RDF.type, rdflib.RDFS.subClassOf]
TYPED = {
    XSD.integer: ["1", "01", "-7", "12", "many", "9007199254740993"],
    XSD.double: ["1.0", "2.5E0"],
    XSD.boolean: ["true", "1"],
    XSD.date: ["1999-12-31", "2001-02-30"],
    XSD.dateTime: ["1999-12-31T01:00:00+01:00", "2020-02-29T12:30:15.5"],
    XSD.gYear: ["1850"],
}
LITERALS = [
    *map(Literal, ["x", "1", "", 'a "quoted"\n\\u0041\tline']),
    Literal("x", lang="de"),
    *(Literal(text, datatype=kind, normalize=False) for kind in TYPED for text in TYPED[kind]),
]


def graph_of(triples):
    graph = rdflib.Graph()
    graph.bind("", EX)
    for triple in triples:
        graph.add(triple)
    return graph


_nodes = st.sampled_from(NODES + BLANKS)
random_graphs = st.lists(
    st.tuples(_nodes, st.sampled_from(PREDICATES), _nodes | st.sampled_from(LITERALS)),
    min_size=12,
    max_size=30,
).map(lambda triples: graph_of([*triples, (NODES[0], EX.p, NODES[1])]))


def dense(table):
    return table.toarray() if issparse(table) else np.asarray(table, float)


def frame(features, entities):
    """What a transformer makes of some entities, with its columns named."""
    table = features.fit_transform(entities)
    return pd.DataFrame(dense(table), columns=features.get_feature_names_out())


def by_sparql(graph, feature, entities):
    """The column that a feature's query gives, run by rdflib."""
    rows = [(row.entity, float(row.value)) for row in graph.query(feature.to_sparql())]
    values = dict(rows)
    assert len(values) == len(rows)
    return [values.get(entity, np.nan if feature.can_be_missing else 0) for entity in entities]
