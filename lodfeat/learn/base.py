"""What all learners share: reading rows and labels, predicting, and inner cross-validation."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from lodfeat.errors import LodfeatError, counted
from lodfeat.learn.table import Table, new_table, training_table

Label = bool | int | float | str
type Split = tuple[np.ndarray, np.ndarray]

HELD_OUT = 10_000  # Enough rows to tell settings apart, so larger data is split only once.


class Learner(BaseEstimator):
    """A fitted learner is its `columns_`, `model_` and `feature_importances_`: all plain data.

    `model_.predict(table)` gives a column for each class, or one column of predicted numbers.
    """

    model_: Any
    feature_importances_: np.ndarray

    def fit(
        self, X: Any, y: Any, feature_names: Sequence[str] | None = None, groups: Any = None
    ) -> Self:
        """Learn from a DataFrame, an array or a sparse matrix. NaN is a missing value.

        `groups` has each row's entity, so that inner cross-validation keeps its rows together.
        """
        if y is None:
            raise LodfeatError("fit requires y to be passed, but the target y is None.")
        table = training_table(X, feature_names)
        y = column_or_1d(y, warn=True)
        if len(y) != len(table):
            raise LodfeatError(
                f"X has {counted(len(table), 'row')} and y has {counted(len(y), 'label')}. "
                "Give one label for each row."
            )
        if len(unlabelled := np.flatnonzero(pd.isna(y) | (y == np.inf if y.dtype == float else 0))):
            raise LodfeatError(
                f"The label is missing (NaN) or infinite in {counted(len(unlabelled), 'row')}, "
                f"first in row {unlabelled[0] + 1}. Leave those rows out."
            )
        if groups is not None:
            if np.shape(groups) != y.shape:
                raise LodfeatError("groups must have one value for each row.")
            groups = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
        self._groups = groups
        self.model_, importances = self._learn(table, self._targets(y))
        del self._groups
        self.feature_importances_ = importances / (importances.sum() or 1)
        self.columns_ = table.columns
        return self

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.columns_.named:
            raise AttributeError("The learner was fitted without feature names.")
        return np.array(self.columns_.names, dtype=object)

    def top_features(self, n: int = 10) -> pd.Series:
        """The `n` features that matter most, by name, with their shares of the importance."""
        check_is_fitted(self)
        shares = pd.Series(self.feature_importances_, self.columns_.names, name="importance")
        return shares[shares > 0].nlargest(n)

    def _targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _learn(self, table: Table, y: np.ndarray) -> tuple[Any, np.ndarray]:
        """The model, and how much each column matters to it."""
        raise NotImplementedError

    def _splits(self, y: np.ndarray, seed: int, folds: int = 5) -> list[Split]:
        return inner_splits(y, seed, folds, self._groups)

    def _read(self, X: Any) -> Table:
        check_is_fitted(self)
        return new_table(X, self.columns_, type(self).__name__)

    def _outputs(self, X: Any) -> np.ndarray:
        table = self._read(X)
        return self.model_.predict(table)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, Learner):
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, for each row."""
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def _targets(self, y: np.ndarray) -> np.ndarray:
        codes, classes = pd.factorize(pd.Series(y).infer_objects(), sort=True)
        classes = np.asarray(classes)
        fractions = classes.dtype.kind == "f" and (classes % 1).any()
        if fractions and len(classes) > max(2, min(20, len(y) // 2)):
            raise LodfeatError(
                f"Unknown label type: continuous, with {len(classes):,} different numbers. "
                "Use a regressor, or cut the label into classes."
            )
        self.classes_ = classes
        return codes

    @property
    def _labels(self) -> tuple[Label, ...]:
        return tuple(map(plain_label, self.classes_))


class Regressor(RegressorMixin, Learner):
    def predict(self, X: Any) -> np.ndarray:
        """The predicted number for each row."""
        return self._outputs(X)[:, 0]

    def _targets(self, y: np.ndarray) -> np.ndarray:
        try:
            return y.astype(float)
        except (TypeError, ValueError) as error:
            raise LodfeatError(f"The labels are not numbers ({error}). Use a classifier.") from None


def plain_label(label: Any) -> Label:
    """A label as one of JSON's types."""
    if isinstance(label, np.number | np.bool_):
        return label.item()
    return label if isinstance(label, bool | int | float) else str(label)


def are_classes(y: np.ndarray) -> bool:
    """Inside a learner, classes are coded as integers from 0, and a numeric label is floats."""
    return y.dtype.kind == "i"


def as_outputs(y: np.ndarray) -> np.ndarray:
    """What a perfect model would predict."""
    return (y[:, None] == np.arange(y.max() + 1)).astype(float) if are_classes(y) else y[:, None]


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def inner_splits(
    y: np.ndarray, seed: int, folds: int = 5, groups: np.ndarray | None = None
) -> list[Split]:
    """Stratified (train, test) rows. Every class is in every training part, even one of one row.

    Rows with the same code in `groups` stay together. There are no splits if no row can be spared.
    """
    groups = np.arange(len(y)) if groups is None else groups
    means = np.bincount(groups, y) / np.bincount(groups)
    shuffled = np.random.default_rng(seed).permutation(len(means))
    turns = np.argsort(shuffled[np.argsort(means[shuffled], kind="stable")])[groups]
    once = len(y) > 2 * HELD_OUT
    parts = max(folds, len(y) // HELD_OUT) if once else folds
    tests = [turns % parts == fold for fold in range(1 if once else folds)]
    if are_classes(y):
        tests = [test & np.isin(y, y[~test]) for test in tests]
    return [(np.flatnonzero(~t), np.flatnonzero(t)) for t in tests if t.any() and not t.all()]


def check_number(option: str, value: Any, low: float, high: float = np.inf) -> None:
    """Refuse an option outside its range. If `low` is an int, it must be a whole number."""
    whole = isinstance(low, int)
    if not isinstance(value, Integral if whole else Real) or not low <= float(value) <= high:
        allowed = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise LodfeatError(f"{option} must be a {'whole ' * whole}number {allowed}; got {value!r}.")
