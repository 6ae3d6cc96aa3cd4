"""PropDRM and PropStar (Lavrač, Škrlj and Robnik-Šikonja, 2020), on NumPy and SciPy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, log_softmax
from sklearn.utils.validation import check_is_fitted

from lodfeat.errors import LodfeatError
from lodfeat.learn.base import Classifier, as_outputs, check_number
from lodfeat.learn.encoding import deviations_of
from lodfeat.learn.numeric import NumericLearner
from lodfeat.learn.predictors import Embedding, Network, elu, lengths, unit

SHARPNESS = 4.0  # Cosines are multiplied by this before the softmax.
type Arrays = Sequence[np.ndarray]


class _Trained(Classifier, NumericLearner):
    epochs: int | None
    batch_size: int | None
    learning_rate: float
    _least_steps: int

    def _check_options(self) -> None:
        check_number("learning_rate", self.learning_rate, 1e-9, 10.0)
        for option in ("epochs", "batch_size"):
            if getattr(self, option) is not None:
                check_number(option, getattr(self, option), 1)

    def _batches(self, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """By default 10 passes, but no fewer than `_least_steps` nor many more than 5,000."""
        steps = -(-size // (self.batch_size or min(max(32, size // 250), 1024)))
        for _ in range(self.epochs or max(min(10, 5000 // steps), -(-self._least_steps // steps))):
            yield from np.array_split(rng.permutation(size), steps)

    def _train(
        self,
        weights: Arrays,
        X: sparse.csr_array,
        gradients_of: Callable[[Arrays, sparse.csr_array, np.ndarray], Arrays],
        rng: np.random.Generator,
    ) -> None:
        """Adam (Kingma and Ba, 2015), in place.

        The first of `weights` has a row for each column of `X`. A step touches only the rows of
        the columns in its batch, so its cost does not grow with the width of the matrix.
        """
        means = [np.zeros_like(weight) for weight in weights]
        squares = [np.zeros_like(weight) for weight in weights]
        for step, rows in enumerate(self._batches(X.shape[0], rng), 1):
            batch = X[rows]
            present = np.flatnonzero(np.bincount(batch.indices, minlength=1))
            gradients = gradients_of([weights[0][present], *weights[1:]], batch[:, present], rows)
            rate = self.learning_rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            for k, gradient in enumerate(gradients):
                part = slice(None) if k else present
                means[k][part] = mean = 0.9 * means[k][part] + 0.1 * gradient
                squares[k][part] = square = 0.999 * squares[k][part] + 0.001 * gradient**2
                weights[k][part] -= rate * mean / (np.sqrt(square) + 1e-8)


class PropDRM(_Trained):
    """A deep relational machine: sparse input, dropout, ELU, and a sigmoid for each class.

    It is trained by Adam on cross-entropy, with an L2 `penalty` on the first layer. By default
    `epochs` and `batch_size` follow the number of rows.
    """

    _least_steps = 300

    def __init__(
        self,
        hidden_units: int = 16,
        *,
        dropout: float = 0.1,
        penalty: float = 0.1,
        learning_rate: float = 0.01,
        epochs: int | None = None,
        batch_size: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.dropout = dropout
        self.penalty = penalty
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.random_state = random_state

    def _check_options(self) -> None:
        super()._check_options()
        check_number("hidden_units", self.hidden_units, 1)
        check_number("dropout", self.dropout, 0.0, 0.99)
        check_number("penalty", self.penalty, 0.0)

    def _fit_encoded(
        self, X: sparse.csr_array, y: np.ndarray, seed: int
    ) -> tuple[Network, np.ndarray]:
        rng, units = np.random.default_rng(seed), self.hidden_units
        truth = as_outputs(y).astype(np.float32)
        prior = truth.mean(axis=0)
        scale = 1 / np.sqrt(np.square(X.data).sum() / len(y))  # Rows of length 1, on average.
        weights = [
            _noise(rng, (X.shape[1], units), 0.1),
            np.zeros(units, dtype=np.float32),
            _noise(rng, (units, len(prior)), units**-0.5),
            np.log(prior / (1 - prior)),
        ]

        def gradients(weights: Arrays, batch: sparse.csr_array, rows: np.ndarray) -> Arrays:
            kept = (rng.random((len(rows), units)) >= self.dropout) / np.float32(1 - self.dropout)
            return network_loss(weights, batch, truth[rows], kept, self.penalty / len(y))[1]

        self._train(weights, X * scale, gradients, rng)
        network = Network(weights[0] * scale, *weights[1:])
        return network, np.linalg.norm(network.hidden @ network.output, axis=1) * deviations_of(X)


class PropStar(_Trained):
    """Features and labels as points in one space. A row gets the label nearest to its bag.

    A bag is the sum of its features' embeddings over √(their number), and nearness is the cosine.
    Each step draws a bag to its label and away from `negatives` others, sampled at random. By
    default `epochs` and `batch_size` follow the number of rows.
    """

    _least_steps = 100

    def __init__(
        self,
        dimensions: int = 100,
        *,
        negatives: int = 5,
        learning_rate: float = 0.002,
        epochs: int | None = None,
        batch_size: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.dimensions = dimensions
        self.negatives = negatives
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.random_state = random_state

    def embed(self, X: Any) -> np.ndarray:
        """Each row's bag, as a point among the labels."""
        return self._space.bags(self.model_.encoder.transform(self._read(X)))

    @property
    def label_embeddings_(self) -> pd.DataFrame:
        return pd.DataFrame(self._space.labels, self.classes_)

    @property
    def feature_embeddings_(self) -> pd.DataFrame:
        return pd.DataFrame(self._space.features, self.model_.encoder.names(self.columns_.names))

    def nearest_features(self, n: int = 10) -> pd.DataFrame:
        """The `n` features nearest to each label, with their cosines."""
        features = self.feature_embeddings_
        cosines = unit(features.to_numpy()) @ unit(self._space.labels).T
        nearest = [
            (label, features.index[feature], float(column[feature]))
            for label, column in zip(self.classes_, cosines.T, strict=True)
            for feature in np.argsort(-column, kind="stable")[:n]
        ]
        return pd.DataFrame(nearest, columns=["label", "feature", "cosine"])

    @property
    def _space(self) -> Embedding:
        check_is_fitted(self)
        if not isinstance(self.model_.predictor, Embedding):
            raise LodfeatError("Nothing was embedded: the labels or the rows were all the same.")
        return self.model_.predictor

    def _check_options(self) -> None:
        super()._check_options()
        check_number("dimensions", self.dimensions, 2)
        check_number("negatives", self.negatives, 1)

    def _fit_encoded(
        self, X: sparse.csr_array, y: np.ndarray, seed: int
    ) -> tuple[Embedding, np.ndarray]:
        rng, classes = np.random.default_rng(seed), y.max() + 1
        weights = [
            _noise(rng, (X.shape[1], self.dimensions), 0.002),
            _noise(rng, (self.dimensions,), 0.5),
            _noise(rng, (classes, self.dimensions), 0.1),
        ]

        def gradients(weights: Arrays, batch: sparse.csr_array, rows: np.ndarray) -> Arrays:
            others = rng.random((len(rows), classes - 1)).argsort(axis=1)[:, : self.negatives] + 1
            sampled = np.column_stack([y[rows], (y[rows, None] + others) % classes])
            return embedding_loss(weights, batch, sampled)[1]

        self._train(weights, X, gradients, rng)
        space = Embedding(weights[0], weights[1], weights[2], SHARPNESS)
        pull = (space.features @ unit(space.labels).T).std(axis=1)
        return space, pull * deviations_of(X)


def network_loss(
    weights: Arrays, X: sparse.csr_array, truth: np.ndarray, kept: np.ndarray, penalty: float
) -> tuple[float, Arrays]:
    """The cross-entropy of sigmoid(W₁·ELU(Drop(W₀·x + b₀)) + b₁), and its gradients."""
    hidden, hidden_bias, output, output_bias = weights
    active = elu((X @ hidden + hidden_bias) * kept)
    scores = active @ output + output_bias
    loss = (np.logaddexp(0, scores) - truth * scores).sum() / len(truth)
    d_scores = (expit(scores) - truth) / len(truth)
    d_hidden = d_scores @ output.T * (np.minimum(active, 0) + 1) * kept
    return loss + penalty / 2 * np.vdot(hidden, hidden), [
        X.T @ d_hidden + penalty * hidden,
        d_hidden.sum(axis=0),
        active.T @ d_scores,
        d_scores.sum(axis=0),
    ]


def embedding_loss(
    weights: Arrays, X: sparse.csr_array, sampled: np.ndarray
) -> tuple[float, Arrays]:
    """StarSpace's softmax loss (Wu et al., 2018) and its gradients.

    Each row of `sampled` has the true label and then other ones. A cosine does not depend on a
    bag's length, so its division by √(items) is left out.
    """
    features, shared, labels = weights
    bags = X @ features + shared
    unit_bags, unit_labels = unit(bags), unit(labels)
    cosines = unit_bags @ unit_labels.T
    chances = log_softmax(SHARPNESS * np.take_along_axis(cosines, sampled, axis=1), axis=1)
    errors = np.exp(chances)
    errors[:, 0] -= 1
    d_cosines = np.zeros_like(cosines)
    np.put_along_axis(d_cosines, sampled, SHARPNESS * errors / len(sampled), axis=1)
    along = d_cosines * cosines
    d_bags = (d_cosines @ unit_labels - along.sum(axis=1)[:, None] * unit_bags) / lengths(bags)
    d_labels = (d_cosines.T @ unit_bags - along.sum(axis=0)[:, None] * unit_labels) / lengths(
        labels
    )
    return -chances[:, 0].mean(), [X.T @ d_bags, d_bags.sum(axis=0), d_labels]


def _noise(rng: np.random.Generator, shape: tuple[int, ...], size: float) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32) * size
