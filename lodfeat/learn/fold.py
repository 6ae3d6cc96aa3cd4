"""FOLD: default rules with exceptions (Wang and Gupta, arXiv:2110.07843 and 2202.06913)."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lodfeat.display import Shown
from lodfeat.errors import LodfeatError, LodfeatWarning, check_choice, did_you_mean, listing
from lodfeat.learn import prolog
from lodfeat.learn.base import (
    Classifier,
    Label,
    check_number,
    plain_label,
    seed_from,
)
from lodfeat.learn.conditions import Condition, Justification, quoted
from lodfeat.learn.rules import Rule, RuleSet, share_out, with_counts, without
from lodfeat.learn.search import ConditionSearch
from lodfeat.learn.table import Table

RATIOS = (0.5, 0.2, 0.8, 0.05, 0.0)  # The first is the default, and wins a tie.
TAILS = (0.02, 0.005, 0.0)  # for classes of equal size; each gives more rules than the last
NEGLIGIBLE = 1e-4  # A class is ignored if it weighs less than this share of the heaviest row.


class FoldClassifier(Shown, Classifier):
    """Rules with exceptions: FOLD-R++ for two classes, and FOLD-RM's ordered list for more.

    Parameters
    ----------
    ratio : number from 0 to 1, or "auto"
        The wrong rows for each right one that a rule may leave to its exceptions. With 0 there
        are no exceptions. "auto" chooses by inner cross-validation, and `ratio_` has the choice.
    variant : "fold-r++" or "fold-se"
        FOLD-SE gives far fewer rules, at about the same accuracy.
    tail : number from 0 to 1, "auto", or None
        Learning stops at a rule that covers less than this share of the training rows.
        By default 0.005 for FOLD-SE, and otherwise 0. "auto" allows small rules only if inner
        cross-validation shows that they help.
    positive : a label, or None
        With two classes, the one that the rules describe. By default the larger, unless the
        smaller would then be mostly missed and is better described itself.
    class_weight : None, "balanced", or a weight for each label
    random_state : seed of the inner cross-validation. Learning itself is not random.

    >>> import pandas as pd
    >>> animals = pd.DataFrame({"bird": [1, 1, 1, 1, 0, 0], "kg": [1, 2, 3, 90, 2, 1]})
    >>> flies = ["yes", "yes", "yes", "no", "no", "no"]
    >>> FoldClassifier(positive="yes").fit(animals, flies).rules_
    1. "yes" if bird  [3 rows, 3 right]
         unless kg > 3  [1 row]
    Otherwise "no"  [3 rows, 3 right]
    """

    model_: RuleSet

    def __init__(
        self,
        ratio: float | str = 0.5,
        *,
        variant: str = "fold-r++",
        tail: float | str | None = None,
        positive: Any = None,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.ratio = ratio
        self.variant = variant
        self.tail = tail
        self.positive = positive
        self.class_weight = class_weight
        self.random_state = random_state

    @property
    def rules_(self) -> RuleSet:
        """Exactly what `predict` applies. It prints in English, and has `to_prolog()`."""
        check_is_fitted(self)
        return self.model_

    @property
    def ratio_(self) -> float:
        return self.rules_.ratio

    def explain(self, X: Any) -> list[Justification]:
        """For each row, why it gets its class."""
        table = self._read(X)
        return [self.model_.justify(table, row) for row in range(len(table))]

    def prolog_facts(self, X: Any) -> str:
        """The rows, numbered from 0, as the facts that `rules_.to_prolog()` asks about."""
        columns = {test.column for rule in self.rules_.nested() for test in rule.conditions}
        return prolog.facts(self._read(X), sorted(columns))

    def _learn(self, table: Table, y: np.ndarray) -> tuple[RuleSet, np.ndarray]:
        check_choice("variant", self.variant, ("fold-r++", "fold-se"))
        short = self.variant == "fold-se"
        tail = 0.005 * short if self.tail is None else self.tail
        if tail != "auto":
            check_number('tail, unless "auto",', tail, 0.0, 1.0)
        if self.ratio != "auto":
            check_number('ratio, unless "auto",', self.ratio, 0.0, 1.0)
        if self.positive is not None and len(self.classes_) > 2:
            raise LodfeatError(
                f"positive is for two classes, and there are {len(self.classes_)}. Leave it out."
            )
        positive = None if self.positive is None else self._code("positive", self.positive)
        class_weights = self._class_weights(y)
        search = ConditionSearch(table, class_weights[y], gini=short)

        def learn(rows: np.ndarray, ratio: float, tail: float) -> RuleSet:
            induction = Induction(search, y, self._labels, class_weights, ratio, tail * len(rows))
            return induction.rule_set(rows, positive)

        folds = 5 if search.cells.nnz < 50_000 else 3
        splits = self._splits(y, seed_from(self.random_state), folds)

        @cache
        def held_out_hits(ratio: float, tail: float) -> np.ndarray:
            hits = np.zeros(len(y))
            for train, test in splits:
                hits[test] = _hits(learn(train, ratio, tail), table, y, test)
            return hits * search.weights

        ratios = RATIOS if self.ratio == "auto" else [float(self.ratio)]
        tails = _tails(y) if tail == "auto" else [float(tail)]
        rules = learn(np.arange(len(y)), *_choose(ratios, tails, held_out_hits))
        predicted = {rule.label for rule in rules}
        predicted |= {rules.default} if any(rules.default_counts) else set()
        if never := [quoted(label) for label in rules.classes if label not in predicted]:
            warnings.warn(
                f"The rules predict {listing(never)} for no training row. "
                'If that matters, try class_weight="balanced" or a lower ratio.',
                LodfeatWarning,
                stacklevel=3,
            )
        importances = np.zeros(len(table.columns.names))
        for rule in rules.nested():
            for condition in rule.conditions:
                importances[condition.column] += sum(rule.counts) / len(rule.conditions)
        return rules, importances

    def _code(self, option: str, label: Any) -> int:
        """A class's number, from the label or from its text, as typed on a command line."""
        texts = [str(known) for known in self._labels]
        if plain_label(label) in self._labels:
            return self._labels.index(plain_label(label))
        if str(label) in texts:
            return texts.index(str(label))
        hint = did_you_mean(str(label), texts)
        raise LodfeatError(f'{option} names "{label}", which is not a class. {hint}')

    def _class_weights(self, y: np.ndarray) -> np.ndarray:
        weights = np.ones(len(self.classes_))
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_number(f'class_weight for "{label}"', weight, 1e-9, 1e9)
                weights[self._code("class_weight", label)] = weight
        elif self.class_weight is not None:
            check_choice("class_weight, unless a mapping,", self.class_weight, ["balanced"])
            weights /= np.bincount(y)
        # Multiples of a power of two add up exactly, so that ties stay ties.
        return np.ceil(weights / weights.max() * 2**24) / 2**24


def _tails(y: np.ndarray) -> list[float]:
    """Rules for a rare class are small, so the tails shrink with it. Under one row, all are 0."""
    scale = min(1.0, 2 * (1 - np.bincount(y).max() / len(y)))
    return list(dict.fromkeys(tail * scale * (tail * scale * len(y) > 1) for tail in TAILS))


def _choose(
    ratios: Sequence[float], tails: Sequence[float], hits: Callable[[float, float], np.ndarray]
) -> tuple[float, float]:
    """The best ratio at the first tail, and a later tail if it gains over a standard error."""
    ratio, tail = ratios[0], tails[0]
    if len(ratios) > 1:
        ratio = max(ratios, key=lambda ratio: hits(ratio, tail).sum())
    for smaller in tails[1:]:
        gains = hits(ratio, smaller) - hits(ratio, tail)
        if gains.sum() > np.linalg.norm(gains):
            tail = smaller
        elif gains.sum() < 0:  # Still smaller rules would only be slower to learn.
            break
    return ratio, tail


@dataclass
class Induction:
    """One run of the algorithm. Sets of rows are ascending arrays of row numbers."""

    search: ConditionSearch
    y: np.ndarray
    classes: tuple[Label, ...]
    class_weights: np.ndarray
    ratio: float
    tail: float

    def rule_set(self, rows: np.ndarray, positive: int | None) -> RuleSet:
        matters = np.bincount(self.y, self.search.weights) >= NEGLIGIBLE
        if len(self.classes) != 2 or not matters.all():
            return self._decision_list(rows, left=rows[matters[self.y[rows]]])
        if positive is not None:
            return self._describe(rows, positive)
        larger = self._majority(rows)
        rules = self._describe(rows, larger)
        if 2 * rules.default_counts[1 - larger] >= np.count_nonzero(self.y[rows] != larger):
            return rules
        # As a mere exception to the larger class, a rare one can vanish.
        table, weights = self.search.table, self.search.weights[rows]
        both = (rules, self._describe(rows, 1 - larger))
        return max(both, key=lambda rules: weights @ _hits(rules, table, self.y, rows))

    def _describe(self, rows: np.ndarray, positive: int) -> RuleSet:
        """FOLD-R++."""
        rules = self._cover(*self._part(rows, positive), used=(), top=True)
        return self._finish([(rule, positive) for rule in rules], 1 - positive, rows)

    def _decision_list(self, rows: np.ndarray, left: np.ndarray) -> RuleSet:
        """FOLD-RM: a rule for the largest class among the rows `left`, again and again."""
        rules: list[tuple[Rule, int]] = []
        while len(left) and np.ptp(self.y[left]):
            code = self._majority(left)
            first = all(code != earlier for _, earlier in rules)
            rule = self._next_rule(*self._part(left, code), used=(), first=first)
            if rule is None:
                break
            rules.append((rule, code))
            left = without(left, rule.covered(self.search.table, left))
        return self._finish(rules, self._majority(left if len(left) else rows), rows)

    def _cover(
        self, positive: np.ndarray, negative: np.ndarray, used: tuple[int, ...], top: bool = False
    ) -> tuple[Rule, ...]:
        rules: list[Rule] = []
        while len(positive) and (
            rule := self._next_rule(positive, negative, used, first=top and not rules)
        ):
            rules.append(rule)
            positive = without(positive, rule.covered(self.search.table, positive))
        return tuple(rules)

    def _next_rule(
        self, positive: np.ndarray, negative: np.ndarray, used: tuple[int, ...], first: bool
    ) -> Rule | None:
        """A rule that covers enough of `positive`. A class's `first` rule has a second chance."""
        table, enough = self.search.table, max(self.tail, 1)
        if len(positive) < enough:
            return None
        rule = self._grow(positive, negative, used, rare=False)
        if rule and len(rule.covered(table, positive)) >= enough:
            return rule
        if first and (rule := self._grow(positive, negative, used, rare=True)):
            right, wrong = rule.covered(table, positive), rule.covered(table, negative)
            if len(right) >= enough and self._weight(right) > self._weight(wrong):
                return rule
        return None

    def _grow(
        self, positive: np.ndarray, negative: np.ndarray, used: tuple[int, ...], rare: bool
    ) -> Rule | None:
        table = self.search.table
        body: list[Condition] = []
        stalled = False
        while found := self.search.best(positive, negative, used, rare=rare, must_split=stalled):
            condition, chosen = found
            before = len(positive) + len(negative)
            positive = positive[condition.holds(table, positive)]
            negative = negative[condition.holds(table, negative)]
            if not len(positive):
                return None
            # Rows that differ only in class would draw one idle condition from every column.
            stalled = len(positive) + len(negative) == before
            if not (stalled and body):
                body.append(condition)
            used += (chosen,)
            if self._weight(negative) <= self.ratio * self._weight(positive):
                return Rule(tuple(body), self._cover(negative, positive, used))
        return Rule(tuple(body)) if body else None

    def _finish(self, found: list[tuple[Rule, int]], default: int, rows: np.ndarray) -> RuleSet:
        """Label the rules, count their rows, and turn the counts into probabilities."""
        size = len(self.classes)
        labelled = [replace(rule, label=self.classes[code]) for rule, code in found]
        rules = with_counts(labelled, self.search.table, rows, self.y, size)
        totals = np.bincount(self.y[rows], minlength=size)
        counts = np.array([rule.counts for rule in rules], dtype=int).reshape(-1, size)
        left = totals - counts.sum(axis=0)
        # Two rows' worth of the prior keeps a rule of few rows from claiming certainty.
        shares = (np.vstack([counts, left]) + 2 * totals / len(rows)) * self.class_weights
        for share, code in zip(shares, [*(code for _, code in found), default], strict=True):
            share[code] = max(share[code], np.delete(share, code).max(initial=0) * 1.001)
        shares /= shares.sum(axis=1, keepdims=True)
        return RuleSet(
            rules, self.classes[default], tuple(left.tolist()), self.classes, shares, self.ratio
        )

    def _part(self, rows: np.ndarray, code: int) -> tuple[np.ndarray, np.ndarray]:
        return rows[self.y[rows] == code], rows[self.y[rows] != code]

    def _majority(self, rows: np.ndarray) -> int:
        return int(np.bincount(self.y[rows], self.search.weights[rows]).argmax())

    def _weight(self, rows: np.ndarray) -> float:
        return self.search.weights[rows].sum()


def _hits(rules: RuleSet, table: Table, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of `rows` the rules get right."""
    predicted = np.empty(len(y), dtype=int)
    for code, share in zip(
        rules.probabilities.argmax(axis=1), share_out(rules, table, rows), strict=True
    ):
        predicted[share] = code
    return predicted[rows] == y[rows]
