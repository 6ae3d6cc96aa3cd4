"""Every transformer as a scikit-learn estimator, on RDF and on a database, and saved."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier

import lodfeat
from lodfeat import BinaryVector, LodfeatError
from lodfeat.features.methods import METHODS, make_transformer
from tests.graphs import dense

ROOT = Path(__file__).parents[2]
TIMES = {"orders": "order_date", "customers": "signup_date"}


@pytest.fixture(scope="module")
def shop():
    graph = lodfeat.load(ROOT / "examples/data/shop", time_columns=TIMES)
    return graph.target("customers", "churned", cutoff="2024-09-01")


@pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")
@pytest.mark.parametrize("source", ["kitchen", "shop"])
@pytest.mark.parametrize("method", METHODS)
def test_the_estimator_contract(method, source, request, tmp_path):
    graph, entities, labels = request.getfixturevalue(source)
    features = make_transformer(method, graph, on_missing="empty")
    with pytest.raises(NotFittedError):
        features.transform(entities)
    table = dense(features.fit_transform(entities, labels))
    names = list(features.get_feature_names_out())
    assert table.shape == (len(entities), len(set(names)))
    assert names == list(features.describe()["name"]) == [f.name for f in features.features_]
    assert names or (method, source) == ("qualified-relations", "kitchen")
    assert clone(features).graph is graph

    features.save(tmp_path / "features.json")
    loaded = lodfeat.load_features(tmp_path / "features.json", graph)
    assert loaded.features_ == features.features_
    for same in (
        features,
        loaded,
        pickle.loads(pickle.dumps(features)),
        clone(features).fit(entities, labels),
    ):
        np.testing.assert_allclose(dense(same.transform(entities[::-1])), table[::-1], atol=1e-9)
        assert list(same.get_feature_names_out()) == names
    np.testing.assert_allclose(dense(features.transform(entities[3:4])), table[3:4], atol=1e-9)
    assert features.transform(entities[:0]).shape == (0, len(names))
    assert features.transform(entities[:1].assign(entity="urn:nothing")).shape == (1, len(names))


def test_a_grid_search_finds_the_depth(kitchen):
    graph, dishes, diets = kitchen
    model = make_pipeline(BinaryVector(graph), DecisionTreeClassifier(random_state=0))
    search = GridSearchCV(model, {"binaryvector__depth": [1, 2]}, cv=4).fit(dishes, diets)
    assert search.best_params_ == {"binaryvector__depth": 2}


def test_set_output(kitchen):
    graph, dishes, _ = kitchen
    dishes = dishes.set_axis(range(100, 100 + len(dishes)))
    features = clone(BinaryVector(graph).set_output(transform="pandas"))
    table = features.fit_transform(dishes)
    assert table.index.equals(dishes.index)
    assert list(table.columns) == list(features.get_feature_names_out())
    assert isinstance(features.set_output(transform="polars").transform(dishes), pl.DataFrame)
    with sklearn.config_context(transform_output="pandas"):
        assert isinstance(BinaryVector(graph).fit_transform(list(dishes["entity"])), pd.DataFrame)
    union = make_union(lodfeat.Relations(graph), lodfeat.Types(graph)).set_output(
        transform="pandas"
    )
    assert union.fit_transform(dishes)["types__rdf:type = Dish"].all()
    columns = make_column_transformer((lodfeat.Types(graph), "entity"), remainder="passthrough")
    assert columns.fit_transform(dishes.assign(price=2)).shape == (len(dishes), 2)


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 0},
        {"depth": 1.5},
        {"direction": "up"},
        {"min_support": 0},
        {"memory": "lots"},
        {"layout": "x"},
        {"exclude": 3},
    ],
)
def test_a_bad_option_is_named(kitchen, options):
    with pytest.raises(LodfeatError, match=next(iter(options))):
        BinaryVector(kitchen[0], **options).fit(kitchen[1])


def test_saved_features_remember_the_label_and_do_not_need_it(turtle, tmp_path):
    labelled = ":a a :T ; :y 1 ; :p :x . :b a :T ; :y 0 ; :p :x ."
    graph, entities, _ = turtle(labelled).target("T", "y")
    BinaryVector(graph).fit(entities).save(tmp_path / "f.json")
    new = lodfeat.load_features(tmp_path / "f.json", turtle(":c :p :x, :z . :q :r :s ."))
    assert new.transform([":c"]).toarray().tolist() == [[1, 0]]
    refitted = lodfeat.load_features(tmp_path / "f.json", turtle(labelled)).set_params(
        min_support=1
    )
    assert list(refitted.fit(entities).get_feature_names_out()) == ["p = x", "rdf:type = T"]
    with pytest.raises(LodfeatError, match="none of the predicates"):
        lodfeat.load_features(tmp_path / "f.json", turtle(":q :r :s ."))


@pytest.mark.parametrize("method", ["binary-vector", "wordification", "aggregates", "dara"])
def test_features_saved_in_format_1_still_open(shop, method):
    graph, customers, _ = shop
    loaded = lodfeat.load_features(ROOT / f"tests/fixtures/features-v1-{method}.json", graph)
    expected = pd.read_csv(ROOT / "tests/fixtures/features-v1-values.csv")
    names = loaded.get_feature_names_out()
    np.testing.assert_allclose(dense(loaded.transform(customers[:5])), expected[names])


def test_damaged_files_get_a_clear_error(kitchen, tmp_path):
    graph, dishes, _ = kitchen
    path = tmp_path / "f.json"
    BinaryVector(graph).fit(dishes).save(path)
    text, saved = path.read_text(), json.loads(path.read_text())
    beyond = saved | {
        "columns": saved["columns"] | {"term": [10**6] * len(saved["columns"]["term"])}
    }
    for damaged, message in [
        (text[:300], "damaged"),
        ("[" * 100_000, "damaged"),
        ("{}", "not a features file"),
        (json.dumps(saved | {"version": 99}), "Upgrade"),
        (json.dumps(beyond), "damaged"),
    ]:
        path.write_text(damaged)
        with pytest.raises(LodfeatError, match=message):
            lodfeat.load_features(path, graph)
