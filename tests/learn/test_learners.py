"""What holds for every learner of the registry, and what is particular to the numeric ones."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdflib import URIRef
from scipy import sparse

from lodfeat import LodfeatError
from lodfeat.learn import LEARNERS, REGRESSORS, make_learner
from lodfeat.learn.auto import blend_weights
from lodfeat.learn.base import inner_splits
from lodfeat.learn.ensembles import METHODS, fit_trees
from tests.learn.data import mixed

pytestmark = pytest.mark.filterwarnings("error", "ignore::lodfeat.errors.LodfeatWarning")


@pytest.mark.parametrize("name", LEARNERS)
def test_classifies_a_mixed_table(name):
    (X, score), (new, new_score) = mixed(300), mixed(200, seed=1)
    model = make_learner(name).fit(X, score >= 2)
    assert model.score(new, new_score >= 2) > 0.95
    assert set(model.top_features(2).index) == {"town", "age"}
    shuffled = new.assign(note="more").iloc[:, ::-1]
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(new))
    assert model.predict_proba(new.assign(town="Jena", empty=1)).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", REGRESSORS)
def test_regresses_on_a_mixed_table(name):
    (X, score), (new, new_score) = mixed(300), mixed(200, seed=1)
    assert make_learner(name, "regression").fit(X, 1e6 + score).score(new, 1e6 + new_score) > 0.9


@pytest.mark.parametrize("name", LEARNERS)
def test_a_sparse_matrix_with_gaps_and_tiny_classes_gives_what_its_dense_form_gives(name):
    X = np.random.default_rng(0).choice([0, 0, 0, 1, 40, np.nan], (20, 60))
    y = [URIRef(f"http://example.org/{k}") for k in [0] * 9 + [1] * 8 + [2, 2, 3]]
    matrix = sparse.csr_matrix(X)
    model = make_learner(name).fit(matrix, y, feature_names=[f"p = {k}" for k in range(60)])
    np.testing.assert_array_equal(matrix.toarray(), X)
    assert list(model.classes_) == sorted(map(str, set(y)))
    expected = make_learner(name).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(matrix), expected)


@pytest.mark.parametrize("name", LEARNERS)
def test_almost_nothing_to_learn_from(name):
    assert make_learner(name).fit([[1], [2]], ["a", "a"]).predict([[3]]) == ["a"]
    assert make_learner(name).fit(np.ones((3, 2)), ["a", "b", "b"]).predict([[1, 1]]) == ["b"]
    assert make_learner(name).fit([[0], [1]], ["a", "b"]).predict_proba([[0]]).shape == (1, 2)


@pytest.mark.parametrize("labels", [(False, True), (0.99, 1.99), (-7, 3), (1, "other")])
def test_labels_come_back_as_they_were(labels):
    y = pd.Series(labels * 3, dtype=object)
    predicted = make_learner("rules").fit([[0], [1]] * 3, y).predict([[0], [1]]).tolist()
    assert [(label, type(label)) for label in predicted] == [(k, type(k)) for k in labels]


def test_a_column_is_read_as_it_was_in_training_whatever_its_type_now():
    X = pd.DataFrame({"code": ["1", "2", "x", "1"] * 3, "size": [1, 1, 1, 9] * 3})
    model = make_learner("rules").fit(X, [1, 0, 0, 0] * 3)
    new = {"code": [1.0, 1.0, 2.0], "size": ["1", "9", "?"]}
    assert list(model.predict(pd.DataFrame(new))) == [1, 0, 0]
    assert list(model.predict(pl.DataFrame(new))) == [1, 0, 0]


def test_a_repeated_name_is_numbered():
    model = make_learner("rules").fit([[0, 0], [0, 1]], [0, 1], feature_names=["p", "p"])
    assert list(model.top_features().index) == ["p #2"]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: make_learner("rule"), 'Did you mean "rules"'),
        (lambda: make_learner("rules", "regression"), "classes, not numbers"),
        (lambda: make_learner("rules", ration=1), 'Did you mean "ratio"'),
        (lambda: make_learner("propdrm", epochs=0.5).fit([[0]], [1]), "whole number"),
        (lambda: make_learner("tree").fit([[0], [1]], ["a", None]), "first in row 2"),
        (lambda: make_learner("tree").fit([[0], [1]], ["a"]), "2 rows and y has 1 label"),
        (lambda: make_learner("tree").fit([[0, np.inf]], ["a"]), '"x1" holds an infinite'),
        (lambda: make_learner("tree").fit(sparse.csr_array([[0, np.inf]]), [1]), '"x1" holds'),
        (lambda: make_learner("tree").fit([[0]], [1], feature_names=["a", "b"]), "2 names"),
        (lambda: make_learner("tree").fit(np.eye(30), np.arange(30) / 7), "Use a regressor"),
        (lambda: make_learner("tree", "regression").fit([[0]], ["a"]), "Use a classifier"),
        (lambda: make_learner("tree").fit(*mixed(9)).predict(mixed(9)[0][["age"]]), '"town"'),
    ],
)
def test_refusals(job, message):
    with pytest.raises(LodfeatError, match=message):
        job()


def test_listing_the_learners_imports_nothing_heavy():
    code = "import sys; from lodfeat.learn import LEARNERS; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_plain_trees_predict_what_scikit_learn_does(method, classes):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 80, 4)).astype(np.float32)
    y = (X[:, 0] * 2 + X[:, 1]).astype(float)
    y = y.astype(int) % classes if classes else y
    options = {"n_estimators": 12, "random_state": 0}
    original = METHODS[method][not classes](**options).fit(X, y)
    trees, _ = fit_trees(method, sparse.csr_array(X), y, **options)
    expected = original.predict_proba(new) if classes else original.predict(new)[:, None]
    np.testing.assert_allclose(trees.predict(sparse.csr_array(new)), expected, atol=1e-12)


def test_a_tree_is_pruned_and_reads_in_the_tables_own_terms():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 80, 600), "noise": rng.random(600)})
    model = make_learner("tree").fit(X, (X["age"] > 40) ^ (rng.random(600) < 0.1))
    assert str(model.tree_.condition) == "age > 40"
    assert model.tree_.n_leaves == 2
    assert sum(model.tree_.yes.counts) == (X["age"] > 40).sum()
    assert str(model.explain([[30, 0]])[0]).endswith("no: age > 40 (the value is 30)")


@pytest.mark.parametrize("like", [lambda x: x > 80, lambda x: x < 20, lambda x: x > 20])
def test_a_tree_sends_gaps_where_it_learned_to(like):
    x = np.append(np.arange(100.0), [np.nan] * 30)
    for gaps in (True, False):
        y = np.where(np.isnan(x), gaps, like(x))
        assert make_learner("tree").fit(x[:, None], y).score(x[:, None], y) == 1


@pytest.mark.parametrize("name", ["tree", "random-forest"])
def test_trees_find_the_telling_column_among_more_than_they_are_given(name):
    y = np.arange(60) % 2
    noise = sparse.random_array((60, 12_000), density=0.03, rng=np.random.default_rng(0))
    X = sparse.hstack([noise, sparse.csr_array(y[:, None])])
    model = make_learner(name).fit(X, y)
    assert model.top_features(1).index[0] == "x12000"
    assert model.score(X, y) == 1


def test_the_linear_regressor_extrapolates_a_line():
    X = np.random.default_rng(0).lognormal(size=(200, 2))
    model = make_learner("linear", "regression").fit(X, X @ [3, -2] + 5)
    assert model.predict([[100, 10]]) == pytest.approx(285, rel=0.01)


def test_the_blend_favours_the_learner_that_suits_the_data():
    X = np.random.default_rng(0).normal(size=(400, 6))
    assert make_learner("auto").fit(X, X.sum(axis=1) > 0).weights_["linear"] > 0.7
    assert make_learner("auto").fit(X, X[:, 0] * X[:, 1] > 0).weights_.get("linear", 0) < 0.1


def test_few_rows_keep_the_blend_even_and_many_do_not():
    errors = np.random.default_rng(0).normal(size=(2, 5000, 1)) * [[[1]], [[2]]]
    assert blend_weights(errors[:, :10])[0] < 0.75
    assert blend_weights(errors) == pytest.approx([0.8, 0.2], abs=0.02)  # Inverse variances.


@given(st.lists(st.integers(0, 4), min_size=1))
def test_inner_splits_train_on_every_class_and_test_each_other_row_once(labels):
    y = np.unique(labels, return_inverse=True)[1]
    splits = inner_splits(y, seed=0)
    for train, test in splits:
        assert set(y[train]) == set(y)
        assert sorted([*train, *test]) == list(range(len(y)))
    tested = sorted(row for _, test in splits for row in test)
    assert tested == np.flatnonzero(np.bincount(y)[y] > 1).tolist()


@pytest.mark.parametrize("name", ["rules", "tree"])
def test_a_notebook_shows_the_conditions_once_there_are_any(name):
    learner, ages = make_learner(name), pd.DataFrame({"age": range(40)})
    assert type(learner).__name__ in learner._repr_mimebundle_()["text/html"]
    learner.fit(ages, ages["age"] > 9)
    assert "age &gt; 9" in learner._repr_mimebundle_()["text/html"]
