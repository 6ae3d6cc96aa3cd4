"""`train`, and models as files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import BernoulliNB

import lodfeat
from lodfeat import LodfeatError
from lodfeat.learn import LEARNERS, REGRESSORS, evaluate, load_model, train

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
NEW = [":Puttanesca", ":OnionSoup", ":Dal", ":Gyudon"]

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")


@pytest.fixture(scope="module")
def graph():
    return lodfeat.load(lodfeat.example_path("kitchen.ttl"))


@pytest.fixture(scope="module")
def kitchen(graph):
    return graph.target("Dish", "diet")


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, "classification") for name in LEARNERS] + [(name, "regression") for name in REGRESSORS],
)
def test_a_saved_model_predicts_and_explains_the_same(name, task, graph, kitchen, tmp_path):
    view, dishes, diets = kitchen
    labels = diets if task == "classification" else (diets == "omnivore") * 2.5
    model = train(view, dishes, labels, learner=name, task=task, folds=0)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json", graph)
    expected = model.predict(NEW, explain=True)
    pd.testing.assert_frame_equal(loaded.predict(NEW, explain=True), expected)
    assert repr(loaded) == repr(model)
    assert loaded.features.left_out() == ["diet"]
    if task == "classification":
        np.testing.assert_allclose(expected[["p(omnivore)", "p(vegetarian)"]].sum(axis=1), 1, 1e-6)


def test_version_1_still_opens(graph):
    """Each of the other learners is in learners-v1.json."""
    model = load_model(FIXTURES / "model-v1.json", graph)
    found = model.predict(NEW)
    assert list(found["prediction"]) == ["omnivore", "vegetarian", "vegetarian", "omnivore"]
    assert list(found["p(omnivore)"]) == pytest.approx([0.883, 0.062, 0.062, 0.928], abs=1e-3)
    assert (model.label, model.rows, model.scores["accuracy"]) == ("diet", 32, 1)


def test_its_score_is_that_of_evaluate(kitchen):
    scores = train(*kitchen, "wordification", "tree", folds=3).scores
    row = evaluate(kitchen, "wordification", "tree", folds=3).iloc[0]
    for name in ("accuracy", "accuracy_std", "roc_auc", "baseline", "features", "size", "split"):
        assert scores[name] == row[name]


def test_a_new_cutoff_moves_the_features(tmp_path):
    times = {"orders": "order_date", "customers": "signup_date"}
    shop = lodfeat.load(ROOT / "examples/data/shop", time_columns=times)
    view, rows, labels = shop.target("customers", "count(orders)", cutoff_every="90d")
    model = train(view, rows, labels, learner="linear", folds=0)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json", lodfeat.load(ROOT / "examples/data/shop"))
    both = pd.DataFrame({"entity": 1, "cutoff": pd.to_datetime(["2024-01-05", "2024-07-05"])})
    expected = model.learner.predict(model.features.transform(both))
    assert expected[0] != expected[1]
    np.testing.assert_allclose(loaded.predict(both)["prediction"], expected)
    assert loaded.predict([1], cutoff="2024-07-05")["prediction"][0] == pytest.approx(expected[1])
    with pytest.raises(LodfeatError, match="each entity needs one"):
        loaded.predict([1])


def test_classes_that_are_iris_print_by_name_and_are_predicted_whole(kitchen):
    view, dishes, diets = kitchen
    model = train(view, dishes, "http://example.org/diets/" + diets, folds=0)
    row = model.predict([":Dal"], explain=True).iloc[0]
    assert row["prediction"] == "http://example.org/diets/vegetarian"
    assert row["explanation"].startswith('"vegetarian"')
    assert "http" not in repr(model)


def test_another_librarys_learner_predicts_but_is_not_saved(kitchen, tmp_path):
    model = train(*kitchen, "binary-vector", BernoulliNB(), folds=0)
    assert len(model.predict(NEW)) == 4
    with pytest.raises(LodfeatError, match="BernoulliNB cannot be saved"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_newer_or_lacks_any_part_is_refused(graph, tmp_path):
    saved = json.loads((FIXTURES / "model-v1.json").read_text())
    other = json.loads((FIXTURES / "learners-v1.json").read_text())["rules"]["learner"]
    changed = [saved | {"version": 2}, saved | {"learner": other}, saved | {"features": []}]
    changed += [{k: v for k, v in saved.items() if k != lacking} for lacking in saved]
    for document in changed:
        (tmp_path / "model.json").write_text(json.dumps(document))
        with pytest.raises(LodfeatError):
            load_model(tmp_path / "model.json", graph)


def test_an_effect_is_what_a_prediction_loses_with_the_usual_value():
    a, b = np.random.default_rng(0).random((2, 101)).round(3)
    graph, rows, _ = lodfeat.load({"rows": pd.DataFrame({"a": a, "b": b})}).target("rows")
    model = train(graph, rows, 10 * a + b, learner="linear", folds=0)
    lines = model.predict(rows[:1], explain=True)["explanation"][0].splitlines()
    effects = {line.split()[2]: float(line.split()[0]) for line in lines[1:]}
    expected = {"a": 10 * (a[0] - np.median(a)), "b": b[0] - np.median(b)}
    assert effects == pytest.approx(expected, rel=0.06)
    assert f"(the value is {a[0]})" in "".join(lines)
