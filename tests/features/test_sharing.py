"""Fits that share a walk give what separate fits give."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import lodfeat
from lodfeat.features import auto_budget
from lodfeat.features.methods import METHODS, make_transformer
from lodfeat.features.sharing import sharing_walks
from lodfeat.features.walk import Walk
from lodfeat.graph.relational import from_database
from tests.databases import TIMES, random_database
from tests.graphs import EX, NODES, dense, random_graphs

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")


def assert_same(method, graph, entities, labels=None, **options):
    """Fit on two overlapping, shuffled parts of the entities, and transform all of them."""
    order = np.random.default_rng(0).permutation(len(entities))
    share = len(order) * 2 // 3

    def fits():
        for rows in (order[:share], order[-share:]):
            features = make_transformer(method, graph, on_missing="empty", **options)
            known = None if labels is None else labels.iloc[rows]
            fitted = dense(features.fit_transform(entities.iloc[rows], known))
            yield features.describe(), np.vstack([fitted, dense(features.transform(entities))])

    with sharing_walks(graph, entities):
        shared = list(fits())
    for (columns, table), (alone, expected) in zip(shared, fits(), strict=True):
        pd.testing.assert_frame_equal(columns, alone)
        np.testing.assert_allclose(table, expected, atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_on_rdf(method, kitchen):
    assert_same(method, *kitchen)


@pytest.mark.parametrize("method", ["auto", "aggregates", "binary-vector"])
@settings(max_examples=12)
@given(random_graphs)
def test_on_random_graphs(method, graph):
    for node in NODES:
        graph.add((node, EX.known, EX.yes))
    entities = pd.DataFrame({"entity": list(map(str, NODES))})
    assert_same(method, lodfeat.load(graph), entities, direction="both", depth=2, min_support=1)


@pytest.mark.parametrize("method", ["auto", "aggregates", "wordification", "dara", "rel-vals"])
@pytest.mark.parametrize("every", [None, "60d"])
def test_on_a_database_with_and_without_many_cutoffs(method, every):
    graph = from_database(random_database(1)).with_times(TIMES if every else {})
    assert_same(method, *graph.target("target", cutoff_every=every), depth=2)


def test_when_the_budget_runs_out(kitchen, monkeypatch):
    monkeypatch.setattr(auto_budget, "EDGES", 0)
    assert_same("auto", *kitchen)


@pytest.mark.parametrize("method", ["auto", "aggregates", "binary-vector"])
def test_a_later_fit_takes_no_step_of_its_own(method, kitchen, monkeypatch):
    graph, dishes, _ = kitchen
    with sharing_walks(graph, dishes):
        make_transformer(method, graph).fit(dishes)
        monkeypatch.setattr(Walk, "extend", lambda *_: pytest.fail("It walked again."))
        assert len(make_transformer(method, graph).fit(dishes[1:]).features_)


def test_walking_again_for_later_fits_does_not_use_up_the_budget(turtle):
    rows = (f":e{n} :p{n} :a{n}, :b{n} ; :q :c{n % 3}, :d{n % 2} ." for n in range(40))
    graph, entities = turtle("\n".join(rows)), [EX[f"e{n}"] for n in range(40)]
    with sharing_walks(graph, entities):
        for last in range(3, 41):  # Each has a predicate that no fit before has met.
            features = lodfeat.Aggregates(graph, depth=1, memory="40KB").fit(entities[:last])
    assert "q = c0" in " ".join(features.get_feature_names_out())
