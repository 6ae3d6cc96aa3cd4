"""The base of the learners that work on an encoded matrix."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from threadpoolctl import ThreadpoolController

from lodfeat.learn.base import Learner, as_outputs, seed_from
from lodfeat.learn.encoding import Encoder
from lodfeat.learn.predictors import Encoded, Linear, Predictor
from lodfeat.learn.table import Table

THREADS = ThreadpoolController()
# On small data, scikit-learn's checks cost more than its fits, and the encoder has made them.
UNCHECKED = {"assume_finite": True, "skip_parameter_validation": True}


class NumericLearner(Learner):
    model_: Encoded
    random_state: Any

    def _learn(self, table: Table, y: np.ndarray) -> tuple[Encoded, np.ndarray]:
        self._check_options()
        seed = seed_from(self.random_state)
        encoder = self._encoder(table, y, seed)
        X = encoder.transform(table)
        predictor: Predictor
        if X.shape[1] and np.ptp(y):
            # The products are small or sparse: BLAS's threads would mostly wait for each other.
            with THREADS.limit(limits=1, user_api="blas"), config_context(**UNCHECKED):
                predictor, importances = self._fit_encoded(X, y, seed)
        else:  # Nothing varies, so every row gets the mean.
            mean = as_outputs(y).mean(axis=0)
            predictor = Linear(np.zeros((X.shape[1], len(mean))), mean, "identity")
            importances = np.zeros(X.shape[1])
        return Encoded(encoder, predictor), encoder.importances(importances, table)

    def _check_options(self) -> None:
        pass

    def _encoder(self, table: Table, y: np.ndarray, seed: int) -> Encoder:
        return Encoder.fit(table)

    def _fit_encoded(
        self, X: sparse.csr_array, y: np.ndarray, seed: int
    ) -> tuple[Predictor, np.ndarray]:
        """The predictor, and how much each of the matrix's columns matters to it."""
        raise NotImplementedError
