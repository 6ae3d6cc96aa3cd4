"""Default rules with exceptions: what they predict, how they read, and why they apply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lodfeat.display import Shown
from lodfeat.errors import counted
from lodfeat.learn import prolog
from lodfeat.learn.base import Label
from lodfeat.learn.conditions import Condition, Justification, coverage, quoted, without_implied
from lodfeat.learn.table import Table


@dataclass(frozen=True)
class Rule:
    """It covers a row if all its conditions hold and none of its exceptions covers the row.

    `counts` has, for each class, the training rows that it covers and no earlier rule does. For
    an exception, those are the rows that it takes away from its rule. An exception has no `label`.
    """

    conditions: tuple[Condition, ...]
    exceptions: tuple[Rule, ...] = ()
    label: Label | None = None
    counts: tuple[int, ...] = ()

    def meets_conditions(self, table: Table, rows: np.ndarray) -> np.ndarray:
        for condition in self.conditions:
            rows = rows[condition.holds(table, rows)]
        return rows

    def covered(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` that it covers."""
        return share_out(self.exceptions, table, self.meets_conditions(table, rows))[-1]

    def nested(self) -> Iterator[Rule]:
        """Its exceptions at every depth, innermost first, and then itself."""
        for exception in self.exceptions:
            yield from exception.nested()
        yield self

    def justify(self, table: Table, row: int, name: str) -> Justification:
        """Everything that makes it cover the row, or else one thing that stops it."""
        checks = [condition.justify(table, row) for condition in without_implied(self.conditions)]
        if failed := [check for check in checks if not check.holds]:
            return Justification(False, f"{name} does not apply", (failed[0],))
        exceptions = [
            exception.justify(table, row, f"exception {number}")
            for number, exception in enumerate(self.exceptions, 1)
        ]
        if applying := [exception for exception in exceptions if exception.holds]:
            return Justification(False, f"{name} is overruled", (*checks, applying[0]))
        return Justification(True, f"{name} applies", (*checks, *exceptions))

    def __str__(self) -> str:
        return " and ".join(map(str, without_implied(self.conditions)))


@dataclass(frozen=True, repr=False)
class RuleSet(Shown, Sequence[Rule]):
    """Rules in order: the first that covers a row gives its class, and `default` is for the rest.

    `probabilities` has a row for each rule and a last one for the default, and a column for each
    of `classes`.
    """

    rules: tuple[Rule, ...]
    default: Label
    default_counts: tuple[int, ...]
    classes: tuple[Label, ...]
    probabilities: np.ndarray
    ratio: float

    def __post_init__(self) -> None:
        labels = [*(rule.label for rule in self.rules), self.default]
        if [self.classes[best] for best in self.probabilities.argmax(axis=1)] != labels:
            raise ValueError("the rules and their probabilities disagree")

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> Rule:  # type: ignore[override]
        return self.rules[index]

    def nested(self) -> list[Rule]:
        """Rules and exceptions at every depth."""
        return [inner for rule in self.rules for inner in rule.nested()]

    @property
    def n_conditions(self) -> int:
        """The number of conditions at every depth, as learned."""
        return sum(len(rule.conditions) for rule in self.nested())

    def predict(self, table: Table) -> np.ndarray:
        deciding = np.empty(len(table), dtype=int)
        for number, rows in enumerate(share_out(self.rules, table, np.arange(len(table)))):
            deciding[rows] = number
        return self.probabilities[deciding]

    def justify(self, table: Table, row: int) -> Justification:
        reasons: list[Justification] = []
        for number, rule in enumerate(self.rules, 1):
            reason = rule.justify(table, row, f"rule {number} ({self._verdict(rule)})")
            if reason.holds:
                # That earlier rules fail matters only if one of them gives another class.
                rivals = any(earlier.label != rule.label for earlier in self.rules[:number])
                statement = f"{self._verdict(rule)}, by rule {number}"
                return Justification(True, statement, (reason, *(reasons if rivals else ())))
            reasons.append(reason)
        return Justification(True, f"{quoted(self.default)}, as no rule applies", tuple(reasons))

    def to_prolog(self) -> str:
        """A program that defines `label(Row, Class)` from `row/1` and `value/3` facts."""
        return prolog.program(self, negation="\\+")

    def to_asp(self) -> str:
        """The same program with `not` as its negation, for s(CASP)."""
        return prolog.program(self, negation="not")

    def _verdict(self, rule: Rule) -> str:
        return quoted(self.default if rule.label is None else rule.label)

    def _lines(self) -> Iterator[str]:
        for number, rule in enumerate(self.rules, 1):
            counts = coverage(rule.counts, self.classes.index(rule.label))
            yield f"{number}. {self._verdict(rule)} if {rule}  {counts}"
            yield from _exception_lines(rule, " " * (len(str(number)) + 4))
        counts = coverage(self.default_counts, self.classes.index(self.default))
        yield f"{'Otherwise' if self.rules else 'Always'} {quoted(self.default)}  {counts}"

    def __repr__(self) -> str:
        return "\n".join(self._lines())


def share_out(rules: Sequence[Rule], table: Table, rows: np.ndarray) -> list[np.ndarray]:
    """For each rule, the rows that it is the first to cover; and last, those that none covers."""
    shares = []
    for rule in rules:
        shares.append(rule.covered(table, rows))
        rows = without(rows, shares[-1])
    return [*shares, rows]


def with_counts(
    rules: Sequence[Rule], table: Table, rows: np.ndarray, y: np.ndarray, n_classes: int
) -> tuple[Rule, ...]:
    """The same rules, each knowing how many of `rows` it decides, at every depth."""
    done = []
    for rule in rules:
        reached = rule.meets_conditions(table, rows)
        exceptions = with_counts(rule.exceptions, table, reached, y, n_classes)
        covered = rule.covered(table, reached)
        counts = tuple(np.bincount(y[covered], minlength=n_classes).tolist())
        done.append(replace(rule, exceptions=exceptions, counts=counts))
        rows = without(rows, covered)
    return tuple(done)


def without(rows: np.ndarray, some: np.ndarray) -> np.ndarray:
    """`rows` less `some` of them. Both are ascending."""
    return np.delete(rows, np.searchsorted(rows, some))


def _exception_lines(rule: Rule, indent: str) -> Iterator[str]:
    for exception in rule.exceptions:
        yield f"{indent}unless {exception}  [{counted(sum(exception.counts), 'row')}]"
        yield from _exception_lines(exception, indent + "  ")
