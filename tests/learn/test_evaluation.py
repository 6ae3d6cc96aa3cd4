"""Splits, scores and `evaluate`, against scikit-learn and SciPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import lodfeat
from lodfeat import BinaryVector, LodfeatError, LodfeatWarning
from lodfeat.learn import evaluate, find_label, make_learner, significance
from lodfeat.learn.base import inner_splits
from lodfeat.learn.evaluation import splits_of
from lodfeat.learn.labels import Labelled

SHOP = Path(__file__).parents[2] / "examples/data/shop"
TIMES = {"orders": "order_date", "customers": "signup_date"}


def tagged(seed=0, rows=90, tags=8, each=3):
    """Items with random tags, and a noisy number that follows the tags."""
    rng = np.random.default_rng(seed)
    drawn = rng.integers(tags, size=(rows, each))
    tables = {
        "items": pd.DataFrame({"id": range(rows)}),
        "tags": pd.DataFrame(
            {"item_id": np.arange(rows).repeat(each), "tag": [f"t{t}" for t in drawn.flat]}
        ),
    }
    graph, items, _ = lodfeat.load(tables).target("items")
    return graph, items, pd.Series(drawn.mean(axis=1) + rng.normal(size=rows), name="score")


def classed(classes=2, **options):
    graph, items, numbers = tagged(**options)
    return graph, items, pd.qcut(numbers, classes, labels=False)


@pytest.fixture(scope="module")
def forecast():
    graph = lodfeat.load(SHOP, time_columns=TIMES)
    return graph.target("customers", "none(orders)", cutoff_every="60d")


def splits(data, split=None, horizon=None):
    return splits_of(Labelled.of(*data, None), split, 4, horizon, 0)


@pytest.mark.parametrize(
    ("classes", "learner", "names"),
    [
        (2, LogisticRegression(), ["precision", "recall", "f1", "roc_auc", "average_precision"]),
        (2, LinearSVC(), ["precision", "recall", "f1", "roc_auc", "average_precision"]),
        (3, LogisticRegression(), ["precision_macro", "recall_macro", "f1_macro", "roc_auc_ovr"]),
    ],
)
def test_scores_of_classes_are_scikit_learns(classes, learner, names):
    graph, items, labels = data = classed(classes)
    pipeline = make_pipeline(BinaryVector(graph), learner)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_validate(pipeline, items, labels, cv=folds, scoring=["accuracy", *names])
    row = evaluate(data, "binary-vector", learner, folds=3).iloc[0]
    ours = ["accuracy", "precision", "recall", "f1", "roc_auc", "pr_auc"]
    for own, name in zip(ours, ["accuracy", *names], strict=False):
        assert row[own] == pytest.approx(expected[f"test_{name}"].mean())
        assert row[f"{own}_std"] == pytest.approx(expected[f"test_{name}"].std(ddof=1))
    assert row["baseline"] == pytest.approx(1 / classes)


def test_scores_of_numbers_are_scikit_learns():
    graph, items, labels = data = tagged()
    expected = cross_validate(
        make_pipeline(BinaryVector(graph), Ridge()),
        *(items, labels),
        cv=KFold(3, shuffle=True, random_state=0),
        scoring=["r2", "neg_root_mean_squared_error"],
    )
    row = evaluate(data, "binary-vector", Ridge(), folds=3).iloc[0]
    assert row["r2"] == pytest.approx(expected["test_r2"].mean())
    assert row["rmse"] == pytest.approx(-expected["test_neg_root_mean_squared_error"].mean())
    assert row["baseline"] == pytest.approx(labels.std(), rel=0.05)


def test_leave_one_out_pools_its_predictions():
    graph, items, labels = data = classed(rows=14)
    pipeline = make_pipeline(BinaryVector(graph), LogisticRegression())
    chances = cross_val_predict(pipeline, items, labels, cv=LeaveOneOut(), method="predict_proba")
    row = evaluate(data, "binary-vector", pipeline[1], split="leave-one-out", positive=0).iloc[0]
    assert row["accuracy"] == pytest.approx(np.mean(chances.argmax(axis=1) == labels))
    assert row["f1"] == pytest.approx(metrics.f1_score(labels == 0, chances[:, 0] > 0.5))
    assert row["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels == 0, chances[:, 0]))
    assert (row["folds"], row["baseline"]) == (14, 0.5)


@pytest.mark.parametrize("datasets", [1, 3])
def test_anova_and_friedman_are_scipys(datasets):
    data = {f"set {seed}": classed(seed=seed) for seed in range(datasets)}
    learners = {"weak": LogisticRegression(alpha=1000), "svm": LinearSVC(), "rules": "rules"}
    scores = evaluate(data, "binary-vector", learners, folds=3)
    assert len(scores) == 3 * datasets
    observed = scores if datasets > 1 else pd.DataFrame(scores.attrs["folds"])
    samples = [observed["f1"][observed["learner"] == name] for name in learners]
    expected = [tuple(test(*samples)) for test in (stats.f_oneway, stats.friedmanchisquare)]
    np.testing.assert_allclose(significance(scores, "f1")[["statistic", "p_value"]], expected)


class Spy(ClassifierMixin, BaseEstimator):
    tables = None

    def fit(self, X, y):
        Spy.tables.append(X)
        return self

    def predict(self, X):
        return np.zeros(X.shape[0], int)


@pytest.mark.parametrize("method", ["auto", "wordification", "aggregates", "dara"])
def test_nothing_of_the_test_rows_reaches_a_fit(method, monkeypatch):
    monkeypatch.setattr(Spy, "tables", [])
    for seed in (1, 2):  # Only the last 20 items' labels and rows differ.
        rng = np.random.default_rng(0), np.random.default_rng(seed)
        cells = np.append(rng[0].integers(9, size=120), rng[1].integers(99, size=60))
        labels = np.append(rng[0].integers(2, size=40), rng[1].integers(2, size=20))
        parts = {"item_id": np.arange(60).repeat(3), "mass": cells / 7, "kind": cells.astype(str)}
        tables = {"items": pd.DataFrame({"id": range(60)}), "parts": pd.DataFrame(parts)}
        graph, items, _ = lodfeat.load(tables).target("items")
        evaluate((graph, items, labels), method, Spy(), split=[(range(40), range(40, 60))])
    first, second = (t.toarray() if hasattr(t, "toarray") else t for t in Spy.tables)
    assert first.size
    np.testing.assert_allclose(first, second)


def test_shuffled_labels_fall_to_chance_where_choosing_features_first_would_not():
    graph, items, _ = tagged(rows=120, tags=400, each=30)
    labels = np.random.default_rng(0).permutation(120) % 2
    features = lodfeat.AutoFeatures(graph, max_features=30)
    learner = make_learner("linear")
    assert evaluate((graph, items, labels), features, learner, folds=4)["accuracy"][0] < 0.6
    chosen_on_all = features.fit_transform(items, labels)
    assert cross_validate(learner, chosen_on_all, labels, cv=4)["test_score"].mean() > 0.75


def test_a_leak_that_a_fold_is_too_small_to_be_sure_of_does_not_score():
    labels = np.arange(30) % 2
    noise = np.random.default_rng(0).random(30)
    graph = lodfeat.load({"rows": pd.DataFrame({"copy": labels, "noise": noise, "y": labels})})
    with pytest.warns(LodfeatWarning, match="copy gives the label") as notes:
        scores = evaluate(graph.target("rows", "y"), None, ["rules", "tree"], folds=2)
    assert len(notes) == 1
    assert scores["accuracy"].max() < 0.75
    assert [leak["name"] for leak in scores.attrs["leaks"]] == ["copy"]


@pytest.mark.parametrize("split", ["k-fold", "leave-one-out"])
def test_an_entitys_rows_stay_in_one_fold(forecast, split):
    entities, pairs = forecast[1]["entity"], splits(forecast, split)[1]
    assert entities.duplicated().any()
    assert all(set(entities[train]).isdisjoint(entities[test]) for train, test in pairs)
    assert sorted(row for _, test in pairs for row in test) == list(entities.index)


def test_an_entity_spelled_in_two_ways_is_one():
    graph, dishes, diets = lodfeat.load(lodfeat.example_path("kitchen.ttl")).target("Dish", "diet")
    twice = [*dishes["entity"], *dishes["entity"].str.replace(r".*[/#]", ":", regex=True)]
    for _, test in splits((graph, twice, [*diets, *diets]))[1]:
        assert set(np.bincount(test % len(dishes))) <= {0, 2}


def test_inner_folds_keep_an_entitys_rows_together_too():
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(5)
    X, y = rng.random((60, 5))[groups], rng.integers(2, size=60)[groups]
    for train, test in inner_splits(y, 0, groups=groups):
        assert set(groups[train]).isdisjoint(groups[test])
    memorized = make_learner("tree").fit(X, y).tree_
    assert make_learner("tree").fit(X, y, groups=groups).tree_.n_leaves < memorized.n_leaves / 2


@pytest.mark.parametrize("horizon", ["60d", "150d"])
def test_many_cutoffs_are_split_by_time_and_train_on_labels_known_by_then(forecast, horizon):
    kind, pairs = splits(forecast, horizon=horizon)
    cutoffs = forecast[1]["cutoff"]
    assert kind == "time" and len(pairs) > 1
    for train, test in pairs:
        known = cutoffs + pd.Timedelta(int(horizon[:-1]), "D") <= cutoffs[test].min()
        assert list(train) == list(np.flatnonzero(known))
    tested = np.concatenate([test for _, test in pairs])
    assert sorted(tested) == list(np.flatnonzero(cutoffs >= cutoffs[tested].min()))


def test_labels_may_bring_their_horizon(forecast):
    labels = forecast[2].copy()
    labels.attrs["horizon"] = "150d"
    own, stated = splits((*forecast[:2], labels))[1], splits(forecast, horizon="150d")[1]
    assert [len(train) for train, _ in own] == [len(train) for train, _ in stated]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (pd.Series([0.0, 1.0, 2.0] * 30), "classification"),
        (pd.Series([0.99, 1.99] * 45), "classification"),
        (pd.Series([0.5, 1.5, 2.5] * 30), "regression"),
        (pd.Series(range(90)), "regression"),
        (pd.Series([0, 1, 2] * 30, name="count(orders)"), "regression"),
    ],
)
def test_the_labels_tell_the_task(labels, task):
    assert Labelled.of(*tagged()[:2], labels, None).task == task


def test_entities_with_no_label_are_left_out_and_counted():
    with pytest.warns(LodfeatWarning, match="30 of 90 entities have no label"):
        data = Labelled.of(*tagged()[:2], ["a", "b", None] * 30, None)
    assert list(data.entities["entity"][:3]) == [0, 1, 3]


def test_a_single_tables_label_is_taken_only_if_it_is_evident():
    def label(**columns):
        return find_label(lodfeat.load({"rows": pd.DataFrame(columns)}))

    sizes, answers = [1.5, 2.5, 3.5, 4.5], ["yes", "no"] * 2
    with pytest.warns(LodfeatWarning, match="Taking"):
        assert label(Target=sizes, late=answers) == "Target"
    with pytest.warns(LodfeatWarning, match="Taking"):
        assert label(size=sizes, late=answers) == "late"
    with pytest.raises(LodfeatError, match="--label: late, size"):
        label(late=answers, size=sizes)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a"] * 90, {}, "nothing to learn"),
        ([0, 1], {}, "90 entities but 2 labels"),
        (np.eye(90), {}, "one value for each entity"),
        ([0.5, np.inf] * 45, {}, "infinite"),
        ([f"n{n}" for n in range(90)], {}, "too many for classes"),
        (["a", "b"] * 45, {"task": "regression"}, "Regression needs numbers"),
        (["a", "b"] * 45, {"positive": "c"}, "not a class"),
        (["a", "b"] * 45, {"folds": 1}, "at least 2"),
        (["a", "b"] * 45, {"split": "time"}, "needs cutoffs"),
        (["a", "b"] * 45, {"split": 3}, "split must be"),
        (["a", "b"] * 45, {"split": [([0, 1], [99])]}, "split must be"),
        (["a", "b"] * 45, {"split": [([0, 1], [1, 2])]}, "flatter"),
        (["a", "b"] * 45, {"learners": []}, "nothing to evaluate"),
        (["a", "b"] * 45, {"learners": [3]}, "no learner"),
        (["a", "b"] * 45, {"methods": [3]}, "A method is a name"),
    ],
)
def test_refusals(labels, options, message):
    with pytest.raises(LodfeatError, match=message):
        evaluate((*tagged()[:2], labels), **options)
