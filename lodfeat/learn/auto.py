"""A blend of a few strong learners, weighted by how they do on rows that they have not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import nnls
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from lodfeat.learn.base import Classifier, Regressor, as_outputs
from lodfeat.learn.encoding import TREE_COLUMNS
from lodfeat.learn.ensembles import fit_trees
from lodfeat.learn.linear import LinearLearner, LinearPath, cross_validated, linear_importances
from lodfeat.learn.predictors import Blend, Linear, Member, Trees

ENSEMBLES = ("extra-trees", "gradient-boosting")
FOLDS = 3
CAUTION = 50.0  # The pull towards equal weights, in rows: few rows cannot outweigh it, many do.
LARGE = 1000  # Beyond so many rows, deeper trees pay, and a fold has enough of them.

DRAWN = 10_000  # On far more rows, boosting does best, so each extra tree makes do with so many.


class _Auto(LinearLearner):
    @property
    def weights_(self) -> pd.Series:
        """Each learner's share of the blend."""
        check_is_fitted(self)
        members = getattr(self.model_.predictor, "members", ())
        return pd.Series({member.name: member.weight for member in members}, name="weight")

    def _fit_encoded(
        self, X: sparse.csr_array, y: np.ndarray, seed: int
    ) -> tuple[Blend, np.ndarray]:
        """Few rows are all needed, so each learner is fitted again on them. With many, the models
        of the inner folds are kept and averaged."""
        splits = self._splits(y, seed, FOLDS)
        refit = len(y) <= LARGE or not splits
        trains = [train for train, _ in splits] + [np.arange(len(y))] * refit
        kept = slice(-1 if refit else 0, None)
        penalty, _, linear = cross_validated(X, y, splits)
        if refit:
            linear.append(LinearPath(X, y).at(penalty))
        models: dict[str, Sequence[Linear | Trees]] = {"linear": linear}
        importances = [linear_importances(linear[kept], X)]
        for method in ENSEMBLES:
            # A forest shares out its own trees among threads; boosting can only share out folds.
            threads = -1 if method == "gradient-boosting" and X.nnz > 50_000 else 1
            fits = Parallel(threads, prefer="threads")(
                delayed(fit_trees)(
                    method,
                    X[train],
                    y[train],
                    random_state=seed + fold,
                    **_options(method, len(y), X.shape[1], whole=len(train) == len(y)),
                )
                for fold, train in enumerate(trains)
            )
            models[method] = [trees for trees, _ in fits]
            importances.append(np.sum([shares for _, shares in fits[kept]], axis=0))

        weights = np.full(len(models), 1 / len(models))
        if splits:
            held_out = [
                np.vstack([folds[k].predict(X[test]) for k, (_, test) in enumerate(splits)])
                for folds in models.values()
            ]
            truth = as_outputs(y)[np.concatenate([test for _, test in splits])]
            weights = blend_weights(np.array(held_out) - truth)
        final = (tuple(fitted[kept]) for fitted in models.values())
        members = zip(models, weights.tolist(), final, strict=True)
        blend = Blend(tuple(Member(*member) for member in members if member[1] > 0))
        return blend, weights @ [shares / (shares.sum() or 1) for shares in importances]


class AutoClassifier(Classifier, _Auto):
    """Logistic regression, extra trees and gradient boosting, blended.

    `weights_` has the blend, and `top_features()` the features that matter, by name.
    """


class AutoRegressor(Regressor, _Auto):
    """Ridge regression, extra trees and gradient boosting, blended.

    `weights_` has the blend, and `top_features()` the features that matter, by name.
    """


def blend_weights(errors: np.ndarray) -> np.ndarray:
    """Stacking (Breiman, 1996), shrunk towards equal weights.

    `errors` is learners × rows × outputs. The weights are not negative and add up to 1. They
    minimize the blend's squared error, in units of the best learner's error on one row, plus
    `CAUTION` times their own squares.
    """
    learners, rows = errors.shape[:2]
    flat = errors.reshape(learners, -1)
    products = flat @ flat.T
    cost = products / max(products.diagonal().min() / rows, products.max() * 1e-12, 1e-300)
    factor = np.linalg.cholesky(cost + CAUTION * np.eye(learners))
    # The least w·Cw among weights that add up to 1 is a multiple of the least w·Cw - 2 Σw.
    weights, _ = nnls(factor.T, np.linalg.solve(factor, np.ones(learners)))
    return weights / weights.sum()


def _options(method: str, rows: int, width: int, whole: bool) -> dict[str, Any]:
    """The options of an ensemble, for an inner fold or for the `whole` of the rows."""
    width = min(width, TREE_COLUMNS)
    root = int(np.ceil(np.sqrt(width)))
    some = min(max(root, width // 3), 2 * root)
    large = rows > LARGE
    if method == "extra-trees":
        drawn = {"bootstrap": True, "max_samples": DRAWN} if rows > 2 * DRAWN else {}
        return {"n_estimators": 150 if whole else 60 if large else 30, "max_features": some} | drawn
    steps = 100 if large else 80 if whole else 40  # Smaller steps leave less to chance.
    return {
        "n_estimators": steps,
        "learning_rate": (10 if large else 6) / steps,
        "max_depth": 5 if large else 3,
        "min_samples_leaf": 10 if large else 2,
        "max_features": some,
        "subsample": 0.8 if rows > 50 else 1.0,
    }
