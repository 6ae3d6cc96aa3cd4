"""scikit-learn's ensembles of trees, on any table, and kept as plain arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble

from lodfeat.errors import LodfeatError, check_choice
from lodfeat.learn.base import Classifier, Regressor, are_classes, as_outputs, check_number
from lodfeat.learn.encoding import for_trees, tree_columns
from lodfeat.learn.numeric import NumericLearner
from lodfeat.learn.predictors import Trees

METHODS = {
    "adaboost": (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor),
    "random-forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "extra-trees": (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
    "gradient-boosting": (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
}
ROWS_PER_TREE = 50_000  # On more rows, each tree of a forest or of gradient boosting draws so many.
LEAVES = 5_000  # The most that a forest's tree can have, which bounds the size of the model.


class _Ensemble(NumericLearner):
    def __init__(
        self, method: str = "random-forest", *, n_estimators: int = 100, random_state: Any = 0
    ) -> None:
        self.method = method
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _check_options(self) -> None:
        check_choice("method", self.method, METHODS)
        check_number("n_estimators", self.n_estimators, 1)

    def _fit_encoded(
        self, X: sparse.csr_array, y: np.ndarray, seed: int
    ) -> tuple[Trees, np.ndarray]:
        return fit_trees(self.method, X, y, n_estimators=self.n_estimators, random_state=seed)


class EnsembleClassifier(Classifier, _Ensemble):
    """`method` is "adaboost", "random-forest", "extra-trees" or "gradient-boosting"."""


class EnsembleRegressor(Regressor, _Ensemble):
    """`method` is "adaboost", "random-forest", "extra-trees" or "gradient-boosting"."""


def fit_trees(
    method: str, X: sparse.csr_array, y: np.ndarray, **options: Any
) -> tuple[Trees, np.ndarray]:
    """Fit one of `METHODS`. Give its trees, and the importance of each column."""
    model = METHODS[method][not are_classes(y)](**options)
    if method == "gradient-boosting":
        model.set_params(subsample=min(model.subsample, ROWS_PER_TREE / len(y)))
    elif method != "adaboost":
        rows = model.max_samples or min(len(y), ROWS_PER_TREE)
        leaf = max(model.min_samples_leaf, -(-rows // LEAVES))
        model.set_params(min_samples_leaf=leaf, n_jobs=-1 if X.nnz > 50_000 else None)
        if rows < len(y):
            model.set_params(bootstrap=True, max_samples=rows)
    kept = tree_columns(X, as_outputs(y))
    try:
        model.fit(for_trees(X[:, kept]), y)
    except ValueError as error:  # AdaBoost gives up if its first tree is no better than chance.
        raise LodfeatError(f"{method} cannot learn this data ({error}) Try another.") from error
    trees = [estimator.tree_ for estimator in np.asarray(model.estimators_, dtype=object).flat]
    arrays = _as_arrays(method, model, trees, X[:1, kept])
    arrays = replace(arrays, features=kept[arrays.features].astype(np.int32))
    gains = np.concatenate([impurity_removed(tree) for tree in trees])
    return arrays, np.bincount(arrays.features, gains, X.shape[1])


def impurity_removed(tree: Any) -> np.ndarray:
    """By each node's split, summed over its rows. A leaf removes none."""
    impurity = tree.impurity * tree.weighted_n_node_samples
    removed = impurity - impurity[tree.children_left] - impurity[tree.children_right]
    return np.where(tree.children_left < 0, 0, removed.clip(0))


def _as_arrays(method: str, model: Any, trees: list[Any], a_row: sparse.csr_array) -> Trees:
    values = [tree.value[:, 0, :] for tree in trees]
    classes = len(getattr(model, "classes_", ()))
    if method == "adaboost":
        votes = model.estimator_weights_[: len(trees)]
        if not classes:
            return Trees.of(trees, values, votes, "median")
        # SAMME (Zhu, Zou, Rosset and Hastie, Multi-class AdaBoost, 2009)
        ballots = np.where(np.eye(classes), 1, -1 / (classes - 1)) / (classes - 1)
        values = [ballots[value.argmax(axis=1)] for value in values]
        return Trees.of(trees, values, votes / votes.sum(), "softmax")
    if method != "gradient-boosting":
        return Trees.of(trees, values, np.full(len(trees), 1 / len(trees)), "identity")
    # Each tree adds to one class's score. With two classes, the first one's score stays 0.
    outputs = np.eye(classes or 1)[classes == 2 :]
    values = [value * outputs[k % len(outputs)] for k, value in enumerate(values)]
    votes = np.full(len(trees), model.learning_rate)
    boosted = Trees.of(trees, values, votes, "softmax" if classes else "identity")
    scores = (model.decision_function if classes else model.predict)(a_row.toarray())
    return replace(boosted, bias=scores.ravel() @ outputs - boosted.scores(a_row)[0])
