"""Fitted numeric models as plain arrays, so that they are saved and loaded without any code.

Each predicts from an encoded matrix: a column for each class, or one column of numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from scipy.special import log_expit, softmax

from lodfeat.learn.encoding import Encoder
from lodfeat.learn.table import Table

WALKS = 2**15  # Pairs of a tree and a row in one block: few enough to stay in the cache.
CELLS = 2**22  # The most cells in a block of rows.


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    bias: np.ndarray
    link: Literal["softmax", "identity"]

    def __post_init__(self) -> None:
        _check_shapes(fc=self.weights, c=self.bias)

    def predict(self, X: sparse.csr_array) -> np.ndarray:
        scores = X @ self.weights + self.bias
        return softmax(scores, axis=1) if self.link == "softmax" else scores


@dataclass(frozen=True)
class Trees:
    """Trees whose nodes share one numbering. A leaf's `children` are -1.

    The `values` of the leaves reached are added to `bias` and go through the `link`. With the link
    "median", the result is instead their median, weighted by the trees' `votes`.
    """

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    votes: np.ndarray
    bias: np.ndarray
    link: Literal["softmax", "identity", "median"]

    def __post_init__(self) -> None:
        _check_shapes(nk=self.children, n=self.thresholds, nc=self.values, c=self.bias)
        _check_shapes(k=np.empty(2), nk=self.children, n=self.features)
        inner = np.flatnonzero((self.children >= 0).any(axis=1))
        below = self.children[inner]
        once = np.array_equal(np.sort(np.append(below, self.roots)), np.arange(len(self.features)))
        if not once or (below <= inner[:, None]).any() or self.votes.shape != self.roots.shape:
            raise ValueError("the nodes do not form trees")

    @classmethod
    def of(
        cls,
        trees: Sequence[Any],
        values: Sequence[np.ndarray],
        votes: np.ndarray,
        link: Literal["softmax", "identity", "median"],
    ) -> Self:
        """From the `tree_` of each of scikit-learn's trees, and its nodes' values."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        children = np.hstack([[tree.children_left, tree.children_right] for tree in trees]).T
        children = np.where(children < 0, -1, children + np.repeat(roots, sizes)[:, None])
        return cls(
            roots,
            children.astype(np.int32),
            np.concatenate([tree.feature for tree in trees], dtype=np.int32).clip(0),
            np.concatenate([tree.threshold for tree in trees]),
            np.vstack(values),
            votes,
            np.zeros(values[0].shape[1]),
            link,
        )

    def predict(self, X: sparse.csr_array) -> np.ndarray:
        scores = self.scores(X)
        return softmax(scores, axis=1) if self.link == "softmax" else scores

    def scores(self, X: sparse.csr_array) -> np.ndarray:
        used, places = np.unique(self.features, return_inverse=True)
        X = X[:, used]
        step = 1 + min(WALKS // len(self.roots), CELLS // len(used))
        blocks = (X[start : start + step].toarray() for start in range(0, X.shape[0], step))
        return np.vstack([self._combine(self._leaves(block, places)) for block in blocks])

    def _leaves(self, block: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Trees × rows. All go down together, a level at a time."""
        height, width = block.shape
        leaves = np.repeat(self.roots, height)
        starts = np.tile(np.arange(height) * width, len(self.roots))
        cells, children = block.ravel(), self.children.ravel()
        active, nodes = np.arange(len(leaves)), leaves
        while len(active):
            right = cells.take(starts + places.take(nodes)) > self.thresholds.take(nodes)
            nodes = children.take(2 * nodes + right)
            inner = np.flatnonzero(nodes >= 0)
            active, nodes, starts = active.take(inner), nodes.take(inner), starts.take(inner)
            leaves[active] = nodes
        return leaves.reshape(-1, height)

    def _combine(self, leaves: np.ndarray) -> np.ndarray:
        values = self.values.take(leaves, axis=0)
        if self.link != "median":
            return np.einsum("t,trc->rc", self.votes, values) + self.bias
        order = values[:, :, 0].argsort(axis=0)
        share = self.votes[order].cumsum(axis=0)
        rows = np.arange(leaves.shape[1])
        return values[order[(share >= share[-1] / 2).argmax(axis=0), rows], rows]


@dataclass(frozen=True)
class Network:
    """PropDRM's two layers. Its sigmoid outputs are scaled to add up to 1."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def __post_init__(self) -> None:
        _check_shapes(fh=self.hidden, h=self.hidden_bias, hc=self.output, c=self.output_bias)

    def predict(self, X: sparse.csr_array) -> np.ndarray:
        scores = elu(X @ self.hidden + self.hidden_bias) @ self.output + self.output_bias
        return softmax(log_expit(scores.astype(float)), axis=1)


@dataclass(frozen=True)
class Embedding:
    """PropStar's space. `shared` is an item that is in every bag, so that none is empty."""

    features: np.ndarray
    shared: np.ndarray
    labels: np.ndarray
    sharpness: float

    def __post_init__(self) -> None:
        _check_shapes(fd=self.features, d=self.shared, cd=self.labels)

    def bags(self, X: sparse.csr_array) -> np.ndarray:
        return (X @ self.features + self.shared) / np.sqrt(np.diff(X.indptr) + 1)[:, None]

    def predict(self, X: sparse.csr_array) -> np.ndarray:
        return softmax(self.sharpness * unit(self.bags(X)) @ unit(self.labels).T, axis=1)


@dataclass(frozen=True)
class Member:
    """One learner of a blend: its one model, or the mean of those of the inner folds."""

    name: str
    weight: float
    models: tuple[Linear | Trees, ...]

    def __post_init__(self) -> None:
        if not self.models:
            raise ValueError("a member of the blend has no model")


@dataclass(frozen=True)
class Blend:
    members: tuple[Member, ...]

    def predict(self, X: sparse.csr_array) -> np.ndarray:
        parts = [
            member.weight * np.mean([model.predict(X) for model in member.models], axis=0)
            for member in self.members
        ]
        return np.sum(parts, axis=0)


Predictor = Linear | Trees | Network | Embedding | Blend


@dataclass(frozen=True)
class Encoded:
    """A predictor behind its encoder."""

    encoder: Encoder
    predictor: Predictor

    def predict(self, table: Table) -> np.ndarray:
        return self.predictor.predict(self.encoder.transform(table))


def elu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.expm1(np.minimum(x, 0))


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / lengths(vectors)


def _check_shapes(**arrays: np.ndarray) -> None:
    """Each keyword has a letter for each axis of its array. Axes of one letter are equally long."""
    sizes: dict[str, int] = {}
    for axes, array in arrays.items():
        if array.shape != tuple(map(sizes.setdefault, axes, array.shape, strict=True)):
            raise ValueError("the arrays' shapes do not fit together")
