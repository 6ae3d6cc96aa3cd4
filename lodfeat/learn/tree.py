"""scikit-learn's decision tree, pruned, and restated in the table's own names and values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from lodfeat.errors import counted
from lodfeat.learn.base import (
    Classifier,
    Label,
    Learner,
    Regressor,
    are_classes,
    as_outputs,
    check_number,
    inner_splits,
    seed_from,
)
from lodfeat.learn.conditions import Condition, Justification, coverage, quoted
from lodfeat.learn.encoding import Encoder, for_trees
from lodfeat.learn.table import Table

PRUNINGS = 8  # How many strengths of pruning are tried.


@dataclass(frozen=True, repr=False)
class Node:
    """A tree or a part of one. A leaf has no `condition`, and neither `yes` nor `no`.

    `counts` has the training rows that reach it for each class, or their one total for a numeric
    label. `label` is what it predicts, and `outputs` has the classes' probabilities or that number.
    """

    label: Label
    counts: tuple[int, ...]
    outputs: tuple[float, ...]
    condition: Condition | None = None
    yes: "Node | None" = None
    no: "Node | None" = None

    def branches(self) -> list[tuple[Condition, "Node"]]:
        """Each child, with the condition that leads to it."""
        if not (self.condition and self.yes and self.no):
            return []
        return [(self.condition, self.yes), (self.condition.opposite(), self.no)]

    def nodes(self) -> Iterator["Node"]:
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
        while branches := node.branches():
            checks = [(test.justify(table, row), child) for test, child in branches]
            step, node = next((check, child) for check, child in checks if check.holds)
            steps.append(step)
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
            return self._node(outputs, outputs[0] * 0), np.zeros(len(table.columns.names))
        grown = self._pruned(X, y)
        tree, columns = grown.tree_, X.tocsc()

        def restate(at: int, rows: np.ndarray, prior: np.ndarray) -> Node:
            node = self._node(outputs[rows], prior)
            if tree.children_left[at] < 0:
                return node
            feature = tree.feature[at]
            low = columns[:, [feature]].toarray()[rows, 0].astype(float) <= tree.threshold[at]
            condition = _condition(encoder, table, feature, rows[low])
            holds = condition.holds(table, rows)
            children = [tree.children_right[at], tree.children_left[at]]
            yes, no = children[::-1] if condition.operator == "<=" else children
            return Node(
                node.label,
                node.counts,
                node.outputs,
                condition,
                restate(yes, rows[holds], np.array(node.outputs)),
                restate(no, rows[~holds], np.array(node.outputs)),
            )

        root = restate(0, rows, outputs.mean(axis=0))
        return root, encoder.importances(grown.feature_importances_.clip(0), table)

    def _pruned(self, X: Any, y: np.ndarray) -> Any:
        """Cost-complexity pruning (Breiman et al., 1984), its strength cross-validated."""
        seed = seed_from(self.random_state)
        tree = (
            DecisionTreeClassifier(criterion="entropy")
            if are_classes(y)
            else DecisionTreeRegressor()
        ).set_params(max_depth=self.max_depth, max_leaf_nodes=self.max_leaves, random_state=seed)
        everything = for_trees(X)
        steps = np.unique(tree.cost_complexity_pruning_path(everything, y).ccp_alphas.clip(0))
        between = np.append(np.sqrt(steps[:-1] * steps[1:]), 2 * steps[-1])[::-1]
        alphas = between[np.unique(np.geomspace(1, len(between), PRUNINGS).round().astype(int)) - 1]
        errors, outputs = np.zeros(len(alphas)), as_outputs(y)
        for train, test in inner_splits(y, seed):
            rows, held_out = for_trees(X[train]), for_trees(X[test])
            for number, alpha in enumerate(alphas):
                fitted = clone(tree).set_params(ccp_alpha=alpha).fit(rows, y[train])
                predicted = fitted.tree_.value[fitted.apply(held_out), 0]
                errors[number] += np.square(predicted - outputs[test]).sum()
        return tree.set_params(ccp_alpha=alphas[errors.argmin() if errors.any() else -1]).fit(
            everything, y
        )

    def _node(self, outputs: np.ndarray, prior: np.ndarray) -> Node:
        """A leaf for the rows with these `outputs`, whose parent predicts `prior`."""
        raise NotImplementedError


class TreeClassifier(Classifier, _TreeLearner):
    """A decision tree, split by entropy and pruned by inner cross-validation. See `tree_`."""

    def _node(self, outputs: np.ndarray, prior: np.ndarray) -> Node:
        counts = outputs.sum(axis=0)
        shares = (counts + prior) / (counts + prior).sum()  # A small leaf leans on its parent.
        label = self._labels[shares.argmax()]
        return Node(label, tuple(counts.astype(int).tolist()), tuple(shares.tolist()))


class TreeRegressor(Regressor, _TreeLearner):
    """A regression tree, pruned by inner cross-validation. See `tree_`."""

    def _node(self, outputs: np.ndarray, prior: np.ndarray) -> Node:
        mean = float(outputs.mean())
        return Node(mean, (len(outputs),), (mean,))


def _condition(encoder: Encoder, table: Table, feature: int, low: np.ndarray) -> Condition:
    """The test that parts the `low` rows from the others, at a value that one of them has."""
    if feature >= len(encoder.numeric):
        return encoder.indicators[feature - len(encoder.numeric)]
    column, centre = int(encoder.numeric[feature]), encoder.centres[feature]
    threshold = float(np.nan_to_num(table.column(column)[low], nan=centre).max())
    # A gap fails either comparison, so it is the side without the centre that gets the test.
    above = centre <= threshold or not np.isnan(table.column(column)).any()
    return Condition.on(table, column, ">" if above else "<=", threshold)
