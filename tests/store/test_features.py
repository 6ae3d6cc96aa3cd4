"""A store gives the features that its file gives, whole or in batches."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import lodfeat
from lodfeat import BinaryVector, LodfeatError, LodfeatWarning
from lodfeat.features import batches
from lodfeat.features.methods import METHODS, make_transformer
from tests.endpoint.compare import assert_same, assert_same_table
from tests.graphs import NODES, random_graphs
from tests.store.conftest import EX

NEW = [f"{EX}person{n}" for n in range(89, 55, -1)]
POOLED = [
    (BinaryVector, {"depth": 3}),
    (BinaryVector, {"direction": "both", "min_support": 1, "bins": 3}),
    (BinaryVector, {"depth": 3, "direction": "both", "siblings": True, "min_support": 11}),
    (BinaryVector, {"depth": 3, "keep_nodes": True, "min_support": 4}),
    (BinaryVector, {"max_features": 25, "exclude": ["team", "P99"]}),
    (BinaryVector, {"literals": "terms", "include": ["score", "works", "P17"]}),
    (lodfeat.RelVals, {"depth": 2, "weighting": "tfidf", "min_support": 7}),
    (lodfeat.RelVals, {"depth": 2, "weighting": "relative"}),
    (lodfeat.Relations, {"depth": 3, "direction": "both", "min_support": 20}),
    (lodfeat.QualifiedRelations, {"depth": 2, "weighting": "tfidf"}),
    (lodfeat.Types, {"hierarchy": True, "min_support": 9}),
    (lodfeat.DataProperties, {"depth": 2}),
    (lodfeat.DataProperties, {"depth": 2, "min_support": 30}),
    (lodfeat.Wordification, {}),
    (lodfeat.Wordification, {"binning": "width", "min_support": 8, "max_features": 30}),
]


def saved(features, path):
    features.save(path)
    return path.read_text()


@pytest.mark.parametrize("method", sorted(METHODS))
def test_every_method_with_its_defaults(town, town_store, people, method, tmp_path):
    store = lodfeat.load(town_store)
    remote = assert_same(lambda g: make_transformer(method, g), town, store, people, NEW)
    local = make_transformer(method, town).fit(people)
    assert saved(remote, tmp_path / "a.json") == saved(local, tmp_path / "b.json")


@pytest.mark.parametrize(("method", "options"), POOLED)
def test_batches_add_up(town, town_store, people, method, options, monkeypatch, tmp_path):
    monkeypatch.setattr(batches, "_fit_whole", None)
    store = lodfeat.load(town_store, batch_size=30)
    remote = assert_same(method, town, store, people, **options)
    local = method(town, **options).fit(people)
    assert saved(remote, tmp_path / "a.json") == saved(local, tmp_path / "b.json")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (BinaryVector, {"layout": "nominal"}),
        (BinaryVector, {"depth": 3, "direction": "both", "siblings": "auto"}),
        (lodfeat.Wordification, {"ngrams": 2, "min_support": 5}),
        (lodfeat.Aggregates, {}),
        (lodfeat.DARA, {}),
        (lodfeat.AutoFeatures, {"depth": 2}),
    ],
)
def test_the_rest_is_fitted_whole_and_applied_in_batches(town, town_store, people, method, options):
    assert_same(method, town, lodfeat.load(town_store, batch_size=20), people, NEW, **options)


@settings(max_examples=15)
@given(random_graphs, st.integers(1, 4), st.sampled_from(["out", "both"]), st.booleans())
def test_random_graphs(tmp_path_factory, rdf, min_support, direction, keep_nodes):
    graph = lodfeat.load(rdf)
    lodfeat.build_store(graph, path := tmp_path_factory.mktemp("random") / "g.store")
    options = {"direction": direction, "keep_nodes": keep_nodes, "min_support": min_support}
    local = BinaryVector(graph, bins=2, on_missing="empty", **options)
    remote = clone(local).set_params(graph=lodfeat.load(path, batch_size=3))
    with warnings.catch_warnings(action="ignore", category=LodfeatWarning):
        assert_same_table(remote.fit_transform(NODES), local.fit_transform(NODES))
    pd.testing.assert_frame_equal(remote.describe(), local.describe(), check_dtype=False)


@pytest.mark.parametrize("batch_size", [30, 1000])
@pytest.mark.parametrize(
    ("method", "options"), [(BinaryVector, {"min_support": 45}), (lodfeat.Types, {})]
)
def test_leaks(town, town_store, method, options, batch_size, monkeypatch):
    monkeypatch.setattr("lodfeat.features.leaks.MOST_ENTITIES", 60)
    found = []
    for graph in (town, lodfeat.load(town_store, batch_size=batch_size)):
        view, entities, labels = graph.target("Person", "team")
        with pytest.warns(LodfeatWarning, match="P99 by name gives the label of 60") as notes:
            features = method(view, **options).fit(entities, labels)
        names = list(features.get_feature_names_out())
        found.append((features.leaks_, features.left_out(), names, len(notes)))
    assert found[0] == found[1]
    assert found[0][1] == ["P99 by name", "team"]


def test_missing_entities(town, town_store, people):
    store, listed = lodfeat.load(town_store, batch_size=30), [*people, f"{EX}persn3", None]
    for act in (BinaryVector(store).fit, BinaryVector(store).fit(people[:9]).transform):
        with pytest.raises(LodfeatError, match="2 of 83 entities are not in the graph"):
            act(listed)
    absent = [f"{EX}ghost{n}" for n in range(40)]
    options = {"on_missing": "empty", "weighting": "tfidf"}
    assert_same(lodfeat.RelVals, town, store, absent + listed, **options)
    with pytest.raises(LodfeatError, match="no entity to fit on"):
        BinaryVector(store, on_missing="empty").fit(absent)


def test_blank_nodes_can_be_entities(town_store):
    homes = ["_:f0_home3", "_:f0_home4"]
    features = lodfeat.Relations(lodfeat.load(town_store), direction="both")
    assert features.fit_transform(homes).toarray().tolist() == [[1, 1], [1, 1]]
    assert list(features.get_feature_names_out()) == ["count(P17 by name)", "count(^home)"]


def test_batches_keep_the_index_and_survive_saving(town, town_store, people, tmp_path):
    store = lodfeat.load(town_store, batch_size=30)
    expected = BinaryVector(town).set_output(transform="pandas").fit_transform(people)
    features = BinaryVector(store).set_output(transform="pandas")
    frames = list(features.fit_transform_batches(people))
    assert list(map(len, frames)) == [30, 30, 21]
    pd.testing.assert_frame_equal(pd.concat(frames), expected)
    features.save(tmp_path / "f.json")
    for again in (
        lodfeat.load_features(tmp_path / "f.json", store),
        pickle.loads(pickle.dumps(features)),
    ):
        assert_same_table(
            again.set_output(transform="default").transform(people), expected.to_numpy()
        )
    assert features.transform([]).shape == (0, expected.shape[1])


def test_a_large_store_is_followed_forwards(town, town_store, people, monkeypatch):
    monkeypatch.setattr(batches, "MOST_LOADED", 100)
    with pytest.warns(LodfeatWarning, match="only forwards"):
        table = lodfeat.AutoFeatures(lodfeat.load(town_store)).fit_transform(people)
    np.testing.assert_array_equal(
        table, lodfeat.AutoFeatures(town, direction="out").fit_transform(people)
    )
    assert_same(lodfeat.AutoFeatures, town, lodfeat.load(town_store), people, direction="both")


def test_a_fetch_past_the_budget_is_refused(town_store, people):
    with pytest.raises(LodfeatError, match=r"memory budget of 50.0 kB.*--exclude http"):
        BinaryVector(lodfeat.load(town_store), memory="50kB").fit(people)
    with pytest.raises(LodfeatError, match=r"All of the store .* \(--direction out\)"):
        lodfeat.AutoFeatures(lodfeat.load(town_store), memory="50kB").fit(people)
    with pytest.raises(LodfeatError, match="cannot be fitted in batches"):
        lodfeat.Aggregates(lodfeat.load(town_store, batch_size=9), memory="50kB").fit(people)


@pytest.mark.parametrize("name", ["aifb", "mutag"])
def test_real_data(shared, tmp_path, name):
    task = json.loads((shared / "graphs/tasks.json").read_text())["tasks"][name]
    listed = shared / "graphs" / next(iter(task["label_files"].values()))
    entities = pd.read_csv(listed, sep="\t")[task["entity_column"]]
    lodfeat.build_store(
        file := shared / "graphs" / task["file"], tmp_path / "g.store", format="ttl"
    )
    graph, store = (
        lodfeat.load(file, format="ttl"),
        lodfeat.load(tmp_path / "g.store", batch_size=100),
    )
    for method in (BinaryVector, lodfeat.AutoFeatures):
        assert_same(method, graph, store, entities, exclude=task["label_predicates"], depth=3)
