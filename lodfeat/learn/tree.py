"""scikit-learn's decision tree, pruned, and restated in the table's own names and values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from lodfeat.display import Shown
from lodfeat.errors import counted
from lodfeat.learn.base import (
    Classifier,
    Label,
    Learner,
    Regressor,
    are_classes,
    as_outputs,
    check_number,
    seed_from,
)
from lodfeat.learn.conditions import Condition, Justification, coverage, quoted
from lodfeat.learn.encoding import Encoder, for_trees, tree_columns
from lodfeat.learn.ensembles import impurity_removed
from lodfeat.learn.table import Table

PRICES = np.geomspace(1, 1e-6, 61)  # What a split must gain, as a share of the root's impurity.


@dataclass(frozen=True, repr=False)
class Node(Shown):
    """A tree or a part of one. A leaf has no `condition`, and neither `yes` nor `no`.

    `counts` has the training rows that reach it for each class, or their one total for a numeric
    label. `label` is what it predicts, and `outputs` has the classes' probabilities or that number.
    """

    label: Label
    counts: tuple[int, ...]
    outputs: tuple[float, ...]
    condition: Condition | None = None
    yes: Node | None = None
    no: Node | None = None

    def branches(self) -> list[tuple[Condition, Node]]:
        """Each child, with the condition that leads to it."""
        if not (self.condition and self.yes and self.no):
            return []
        return [(self.condition, self.yes), (self.condition.opposite(), self.no)]

    def nodes(self) -> Iterator[Node]:
        yield self
        for _, child in self.branches():
            yield from child.nodes()

    @property
    def n_leaves(self) -> int:
        return sum(not node.branches() for node in self.nodes())

    def predict(self, table: Table) -> np.ndarray:
        outputs = np.empty((len(table), len(self.outputs)))
        pending = [(self, np.arange(len(table)))]
        while pending:
            node, rows = pending.pop()
            outputs[rows] = node.outputs
            pending += [(child, rows[test.holds(table, rows)]) for test, child in node.branches()]
        return outputs

    def justify(self, table: Table, row: int) -> Justification:
        node, steps = self, []
        while node.condition and node.yes and node.no:
            steps.append(node.condition.justify(table, row))
            node = node.yes if steps[-1].holds else node.no
        return Justification(True, node.summary(), tuple(steps))

    def summary(self) -> str:
        """What it predicts, and for how many training rows."""
        if len(self.counts) == 1 and isinstance(self.label, float):
            return f"{self.label:.6g}  [{counted(self.counts[0], 'row')}]"
        return f"{quoted(self.label)}  {coverage(self.counts, int(np.argmax(self.outputs)))}"

    def _lines(self) -> Iterator[str]:
        for (condition, child), word in zip(self.branches(), ("if {}", "else"), strict=False):
            if child.branches():
                yield f"{word.format(condition)}:"
                yield from (f"  {line}" for line in child._lines())
            else:
                yield f"{word.format(condition)}: {child.summary()}"

    def __repr__(self) -> str:
        return "\n".join(self._lines()) or f"Always {self.summary()}"


class _TreeLearner(Learner):
    model_: Node

    def __init__(self, *, max_depth: int = 20, max_leaves: int = 128, random_state: Any = 0):
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.random_state = random_state

    @property
    def tree_(self) -> Node:
        """Exactly what `predict` applies. It prints in English."""
        check_is_fitted(self)
        return self.model_

    def explain(self, X: Any) -> list[Justification]:
        """For each row, its way down the tree."""
        table = self._read(X)
        return [self.model_.justify(table, row) for row in range(len(table))]

    def _learn(self, table: Table, y: np.ndarray) -> tuple[Node, np.ndarray]:
        check_number("max_depth", self.max_depth, 1, 100)
        check_number("max_leaves", self.max_leaves, 2)
        encoder = Encoder.fit(table)
        X = encoder.transform(table)
        outputs, rows = as_outputs(y), np.arange(len(y))
        if not X.shape[1]:
            return self._node(outputs, outputs.mean(axis=0)), np.zeros(len(table.columns.names))
        tree, kept, stays = self._grow(X, y)
        columns, gains, importances = X.tocsc(), impurity_removed(tree), np.zeros(X.shape[1])

        def restate(at: int, rows: np.ndarray, prior: np.ndarray) -> Node:
            node = self._node(outputs[rows], prior)
            if not stays[at]:
                return node
            feature = kept[tree.feature[at]]
            importances[feature] += gains[at]
            low = columns[:, [feature]].toarray()[rows, 0].astype(float) <= tree.threshold[at]
            condition = _condition(encoder, table, feature, rows[low])
            holds = condition.holds(table, rows)
            children = [tree.children_right[at], tree.children_left[at]]
            yes, no = children[::-1] if condition.operator == "<=" else children
            return replace(
                node,
                condition=condition,
                yes=restate(yes, rows[holds], np.array(node.outputs)),
                no=restate(no, rows[~holds], np.array(node.outputs)),
            )

        root = restate(0, rows, outputs.mean(axis=0))
        return root, encoder.importances(importances, table)

    def _grow(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
        """A full tree, its columns, and which splits stay after cross-validated pruning."""
        seed = seed_from(self.random_state)
        grower = (
            DecisionTreeClassifier(criterion="entropy")
            if are_classes(y)
            else DecisionTreeRegressor()
        ).set_params(max_depth=self.max_depth, max_leaf_nodes=self.max_leaves, random_state=seed)
        outputs = as_outputs(y)
        errors = np.zeros(len(PRICES))
        for train, test in self._splits(y, seed):
            kept = tree_columns(X[train], outputs[train])
            tree = grower.fit(for_trees(X[train][:, kept]), y[train]).tree_
            rows, nodes = grower.decision_path(for_trees(X[test][:, kept])).nonzero()
            misses = np.square(tree.value[nodes, 0] - outputs[test[rows]]).sum(axis=1)
            errors += _prune(tree, np.bincount(nodes, misses, tree.node_count))[1]
        kept = tree_columns(X, outputs)
        tree = grower.fit(for_trees(X[:, kept]), y).tree_
        stays, _ = _prune(tree, np.zeros(tree.node_count))
        # Neighbouring prices tie. The middle of the best is the least likely to be a fluke.
        best = np.flatnonzero(errors <= errors.min())
        return tree, kept, stays[:, best[len(best) // 2]]

    def _node(self, outputs: np.ndarray, prior: np.ndarray) -> Node:
        """A leaf for the rows with these `outputs`, whose parent predicts `prior`."""
        raise NotImplementedError


class TreeClassifier(Shown, Classifier, _TreeLearner):
    """A decision tree, split by entropy and pruned by inner cross-validation. See `tree_`."""

    def _node(self, outputs: np.ndarray, prior: np.ndarray) -> Node:
        counts = outputs.sum(axis=0)
        shares = (counts + prior) / (counts + prior).sum()  # A small leaf leans on its parent.
        label = self._labels[shares.argmax()]
        return Node(label, tuple(counts.astype(int).tolist()), tuple(shares.tolist()))


class TreeRegressor(Shown, Regressor, _TreeLearner):
    """A regression tree, pruned by inner cross-validation. See `tree_`."""

    def _node(self, outputs: np.ndarray, prior: np.ndarray) -> Node:
        mean = float(outputs.mean())
        return Node(mean, (len(outputs),), (mean,))


def _prune(tree: Any, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cost-complexity pruning (Breiman et al., 1984), at all `PRICES` at once.

    Gives nodes × prices, true where a split stays, and each pruned tree's sum of `errors` over
    its leaves.
    """
    prices = PRICES * tree.impurity[0] * tree.weighted_n_node_samples[0]
    worth = impurity_removed(tree)[:, None] - prices
    below = np.repeat(errors[:, None], len(PRICES), axis=1)
    for node in np.flatnonzero(tree.children_left >= 0)[::-1]:
        children = [tree.children_left[node], tree.children_right[node]]
        worth[node] += worth[children].clip(0).sum(axis=0)
        below[node] = np.where(worth[node] > 0, below[children].sum(axis=0), errors[node])
    return (worth > 0) & (tree.children_left >= 0)[:, None], below[0]


def _condition(encoder: Encoder, table: Table, feature: int, low: np.ndarray) -> Condition:
    """The test that parts the `low` rows from the others, at a value that one of them has."""
    if feature >= len(encoder.numeric):
        return encoder.indicators[feature - len(encoder.numeric)]
    column, centre = int(encoder.numeric[feature]), encoder.centres[feature]
    threshold = float(np.nan_to_num(table.column(column)[low], nan=centre).max())
    # A gap fails either comparison, so it is the side without the centre that gets the test.
    above = centre <= threshold or not np.isnan(table.column(column)).any()
    return Condition.on(table, column, ">" if above else "<=", threshold)
