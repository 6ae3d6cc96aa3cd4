"""Features against published counts, a plain search, and their own SPARQL run by rdflib."""

import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

import lodfeat
from tests.graphs import NODES, by_sparql, dense, graph_of, random_graphs

pytestmark = pytest.mark.filterwarnings("ignore:No feature was found")

TRANSFORMERS = [
    ("BinaryVector", {"depth": 3, "literals": "terms"}),
    ("BinaryVector", {"direction": "both", "siblings": True, "bins": 2}),
    ("BinaryVector", {"depth": 3, "keep_nodes": True}),
    ("RelVals", {"direction": "in", "weighting": "tfidf", "depth": 2}),
    ("RelVals", {"weighting": "relative"}),
    ("RelVals", {"weighting": "count", "depth": 2, "bins": 2}),
    ("Relations", {"direction": "both", "depth": 2}),
    ("Relations", {"weighting": "relative"}),
    ("QualifiedRelations", {"direction": "both"}),
    ("Types", {"hierarchy": True, "weighting": "relative"}),
    ("DataProperties", {"depth": 2}),
    ("Wordification", {"ngrams": 2, "bins": 2, "binning": "width"}),
    ("Aggregates", {}),
]


@pytest.mark.parametrize("task", ["aifb", "mutag", "lymphography", "pyrimidine"])
def test_counts_on_real_graphs(shared, task):
    folder = shared / "graphs"
    task = json.loads((folder / "tasks.json").read_text())["tasks"][task]
    graph = lodfeat.load(folder / task["file"])
    labelled = pd.concat(pd.read_csv(folder / f, sep="\t") for f in task["label_files"].values())
    assert len(graph) == task["triples"]
    for expected in task.get("expected_bfs_without_blank_node_ends", task["expected_bfs"]):
        table = lodfeat.BinaryVector(
            graph,
            depth=expected["depth"],
            literals="terms",
            min_support=1,
            exclude=task["label_predicates"],
        ).fit_transform(labelled[task["entity_column"]])
        assert (table.shape[1], table.nnz) == (expected["features"], expected["nonzero"])


@pytest.mark.parametrize(("name", "options"), TRANSFORMERS)
@settings(max_examples=5)
@given(graph=random_graphs)
def test_each_column_is_its_sparql(name, options, graph):
    features = getattr(lodfeat, name)(
        lodfeat.load(graph), min_support=1, on_missing="empty", **options
    )
    # Fitted on some entities, so that the others bring values that it has not seen.
    table = dense(features.fit(NODES[:3]).transform(NODES))
    np.testing.assert_allclose(dense(features.fit_transform(NODES[:3])), table[:3])
    kinds = {(f.function, f.part, bool(f.of)): place for place, f in enumerate(features.features_)}
    drawn = random.Random(0).sample(range(table.shape[1]), min(table.shape[1], 6))
    for place in {*drawn, *kinds.values()}:
        feature = features.features_[place]
        np.testing.assert_allclose(
            table[:, place], by_sparql(graph, feature, NODES), err_msg=feature.name
        )


def search(graph, entity, depth, siblings):
    """The number of walks for each (path, end), in both directions, by a plain search."""
    found, frontier = Counter(), [((), entity)]
    for _ in range(depth):
        frontier = [
            ((*path, step), end)
            for path, node in frontier
            if not isinstance(node, rdflib.Literal)
            for step, end in [
                *(((str(p), False), o) for p, o in graph.predicate_objects(node)),
                *(((str(p), True), s) for s, p in graph.subject_predicates(node)),
            ]
            if siblings or not path or path[-1] != (step[0], not step[1])
        ]
        found.update(pair for pair in frontier if not isinstance(pair[1], rdflib.BNode))
    return found


@given(graph=random_graphs, min_support=st.integers(1, 3), siblings=st.booleans())
def test_pruning_keeps_exactly_the_frequent_features(graph, min_support, siblings):
    searched = [search(graph, entity, 3, siblings) for entity in NODES]
    support = Counter(pair for found in searched for pair in found)
    expected = Counter(
        (pair[0], *(found[pair] for found in searched))
        for pair in support
        if support[pair] >= min_support
    )
    features = lodfeat.RelVals(
        lodfeat.load(graph),
        depth=3,
        direction="both",
        weighting="count",
        literals="terms",
        min_support=min_support,
        siblings=siblings,
        on_missing="empty",
    )
    columns = dense(features.fit_transform(NODES)).T
    paths = (tuple((step.predicate, step.inverse) for step in f.path) for f in features.features_)
    assert Counter((path, *column) for path, column in zip(paths, columns, strict=True)) == expected


@settings(max_examples=10)
@given(graph=random_graphs, shuffler=st.randoms())
def test_the_order_of_triples_and_entities_leaves_no_trace(graph, shuffler):
    fits = []
    for order in (NODES, NODES[::-1]):
        loaded = lodfeat.load(graph_of(shuffler.sample(sorted(graph), len(graph))))
        features = lodfeat.BinaryVector(loaded, depth=3, direction="both", on_missing="empty").fit(
            order
        )
        fits.append(
            (list(features.get_feature_names_out()), dense(features.transform(NODES)).tolist())
        )
    assert fits[0] == fits[1]
    assert len(set(fits[0][0])) == len(fits[0][0])
