"""Aggregates do not depend on which paths, columns or entities are taken together."""

import numpy as np
import pandas as pd
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

import lodfeat
from lodfeat import Aggregates, LodfeatError
from lodfeat.features import matrices
from lodfeat.graph import arrays
from lodfeat.graph.relational import from_database
from tests.databases import TIMES, random_database
from tests.graphs import EX, NODES, by_sparql, frame, graph_of, random_graphs

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")
IRIS = list(map(str, NODES))


def assert_same_in_batches(features, entities, rows):
    whole = frame(features, entities)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "BATCH_ROWS", rows)
        pd.testing.assert_frame_equal(frame(features, entities), whole)
        np.testing.assert_allclose(features.transform(entities), whole, atol=1e-7)
    np.testing.assert_allclose(features.transform(entities[-1:]), whole[-1:], atol=1e-7)


@settings(max_examples=15)
@given(random_graphs, st.sampled_from([1, 4, 20]))
def test_on_random_graphs(graph, rows):
    features = Aggregates(lodfeat.load(graph), depth=3, min_support=1, on_missing="empty")
    assert_same_in_batches(features, IRIS, rows)


@pytest.mark.parametrize("rows", [1, 200])
def test_on_a_database_with_many_cutoffs(rows):
    graph = from_database(random_database(2)).with_times(TIMES)
    graph, entities, _ = graph.target("target", cutoff_every="60d")
    assert_same_in_batches(Aggregates(graph), entities, rows)


@settings(max_examples=10)
@given(random_graphs, random_graphs)
def test_features_of_one_graph_are_their_sparql_on_another(fitted, other):
    features = Aggregates(lodfeat.load(fitted), min_support=1, max_features=15, on_missing="empty")
    table = features.fit(IRIS).set_params(graph=lodfeat.load(other)).transform(IRIS)
    for column, feature in zip(table.T, features.features_, strict=True):
        np.testing.assert_allclose(column, by_sparql(other, feature, NODES), atol=1e-7)


def test_max_features_makes_room_for_a_table_that_would_be_too_wide(monkeypatch):
    random = np.random.default_rng(0)
    nodes = [EX[f"n{number}"] for number in range(30)]
    triples = (
        (nodes[s], EX[f"p{p}"], nodes[o] if p % 2 else rdflib.Literal(o % 5))
        for s, p, o in random.integers([30, 8, 30], size=(300, 3)).tolist()
    )
    graph, entities = lodfeat.load(graph_of(triples)), list(map(str, nodes))
    features = Aggregates(graph)
    whole = frame(features, entities)
    best = features.describe().nlargest(40, "support").sort_index()["name"].tolist()
    monkeypatch.setattr(matrices, "MOST_DENSE_COLUMNS", 50)
    monkeypatch.setattr(arrays, "BATCH_ROWS", 100)
    with pytest.raises(LodfeatError, match=r"limit is 50 columns\. Keep fewer .* max_features"):
        features.fit(entities)
    pd.testing.assert_frame_equal(frame(Aggregates(graph, max_features=40), entities), whole[best])


def test_candidates_past_the_memory_budget_are_refused():
    numbers = {f"x{n}": np.random.default_rng(n).random(2000) for n in range(100)}
    graph, rows, _ = lodfeat.load({"t": pd.DataFrame({"id": range(2000), **numbers})}).target("t")
    with pytest.raises(LodfeatError, match="aggregates to choose from need more than"):
        Aggregates(graph, memory="2MB").fit(rows)
