"""Logistic and ridge regression, with the penalty chosen by inner cross-validation."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from lodfeat.learn.base import Classifier, Regressor, Split, are_classes, as_outputs
from lodfeat.learn.encoding import Encoder, deviations_of
from lodfeat.learn.numeric import NumericLearner
from lodfeat.learn.predictors import Linear, Predictor
from lodfeat.learn.table import Table

# Strongest first, and in units of the total variance, so that they suit any number of columns.
PENALTIES = 10.0 ** np.array([1, 0.25, -0.5, -1.25, -2, -3, -4])

WIDE = 20_000  # On more columns, Newton's steps cost twice as much for the same held-out error.


class Choice(NamedTuple):
    """A penalty, its squared error on held-out rows, and its model for each split."""

    penalty: float
    error: float
    models: list[Linear]


class LinearLearner(NumericLearner):
    def __init__(self, *, random_state: Any = 0) -> None:
        self.random_state = random_state

    def _encoder(self, table: Table, y: np.ndarray, seed: int) -> Encoder:
        """A numeric label may follow a skewed column all the way out, so that is tried too."""
        tamed = Encoder.fit(table)
        if are_classes(y) or not len(tamed.numeric):
            return tamed
        splits = self._splits(y, seed)
        return min(
            (tamed, Encoder.fit(table, knee=1e12)),
            key=lambda encoder: cross_validated(encoder.transform(table), y, splits).error,
        )

    def _fit_encoded(
        self, X: sparse.csr_array, y: np.ndarray, seed: int
    ) -> tuple[Predictor, np.ndarray]:
        model = LinearPath(X, y).at(cross_validated(X, y, self._splits(y, seed)).penalty)
        return model, linear_importances([model], X)


class LinearClassifier(Classifier, LinearLearner):
    """Logistic regression on scaled columns, with an L2 penalty that it chooses itself."""


class LinearRegressor(Regressor, LinearLearner):
    """Ridge regression on scaled columns, with a penalty that it chooses itself."""


class LinearPath:
    """Fits the same rows at one penalty after another, each fit starting from the last."""

    def __init__(self, X: sparse.csr_array, y: np.ndarray) -> None:
        self.X, self.y, self.rotation = X.astype(float), y, None
        height, width = X.shape
        if X.nnz > 0.1 * height * width:
            self.X = self.X.toarray()
        self.design = self.X
        if height < 1500 and height**2 < self.X.size:  # of a sparse matrix, the cells stored
            # The weights lie in the span of the rows, which is the smaller space to search.
            gram = self.X @ self.X.T
            sizes, axes = np.linalg.eigh(gram.toarray() if sparse.issparse(gram) else gram)
            kept = sizes >= sizes[-1] * 1e-10
            sizes, axes = np.sqrt(np.maximum(sizes[kept], 1e-12)), axes[:, kept]
            self.design, self.rotation = axes * sizes, axes / sizes
        self.logistic = LogisticRegression(solver="newton-cg", warm_start=True, max_iter=30)
        if self.design.shape[1] > WIDE:
            self.logistic.set_params(solver="lbfgs", tol=1e-3)

    def at(self, penalty: float) -> Linear:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early only regularizes.
            if are_classes(self.y):
                fitted = self.logistic.set_params(alpha=penalty).fit(self.design, self.y)
            else:
                fitted = Ridge(alpha=penalty).fit(self.design, self.y)
        weights, bias = np.atleast_2d(fitted.coef_).T, np.atleast_1d(fitted.intercept_)
        if self.rotation is not None:
            weights = self.X.T @ (self.rotation @ weights)
        if not are_classes(self.y):
            return Linear(weights, bias, "identity")
        if len(bias) == 1:
            weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
        return Linear(weights, bias, "softmax")


def cross_validated(X: sparse.csr_array, y: np.ndarray, splits: Sequence[Split]) -> Choice:
    """The best of `PENALTIES`, or a middling one if there are no splits."""
    variance = float(np.square(deviations_of(X)).sum())
    paths = [LinearPath(X[train], y[train]) for train, _ in splits]
    held_out = [(X[test], as_outputs(y)[test]) for _, test in splits]
    best = Choice(0.1 * variance, np.inf, [])
    for penalty in PENALTIES * variance if splits else ():
        models = [path.at(penalty) for path in paths]
        error = sum(
            np.square(model.predict(rows) - truth).sum()
            for model, (rows, truth) in zip(models, held_out, strict=True)
        )
        if error < best.error:
            best = Choice(penalty, error, models)
        elif penalty < best.penalty / 5:  # Well past the best, and weak penalties are slow to fit.
            break
    return best


def linear_importances(models: Sequence[Linear], X: sparse.csr_array) -> np.ndarray:
    """How far each column moves the scores."""
    weights = np.mean([model.weights for model in models], axis=0)
    return np.linalg.norm(weights, axis=1) * deviations_of(X)
