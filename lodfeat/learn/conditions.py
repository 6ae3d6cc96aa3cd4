"""A test of one cell, which rules and trees are made of, and the justification of a verdict."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from typing import Literal, Self

import numpy as np

from lodfeat.errors import counted
from lodfeat.learn.base import Label
from lodfeat.learn.table import Table, spell

Operator = Literal["<=", ">", "not <=", "not >", "=", "!="]
Wording = Literal["plain", "date", "days", "flag", "flag with gaps"]

OPPOSITE: dict[Operator, Operator] = {
    "<=": "not <=", "not <=": "<=", ">": "not >", "not >": ">", "=": "!=", "!=": "=",
}  # fmt: skip
QUANTITY = re.compile(r"(count|distinct|sum|mean|median|min|max|std)\(.*\)")
DAYS = re.compile(r"days\(.*\)|(min|max)\(days\(.*\)\)")  # features that count from 1970


@dataclass(frozen=True)
class Condition:
    """A comparison with a number, which fails on any other cell, or with a symbol.

    `value` None is the missing value. `!=`, `not <=` and `not >` hold wherever `=`, `<=` and `>`
    fail. A column of zeros and ones is worded as the statement that its name makes.

    >>> print(Condition(0, "worksAt = P1", "<=", 0.0, "flag"))
    not (worksAt = P1)
    """

    column: int
    name: str
    operator: Operator
    value: float | str | None
    wording: Wording = "plain"

    def __post_init__(self) -> None:
        if self.column < 0 or isinstance(self.value, float) == (self.operator in ("=", "!=")):
            raise ValueError(f"{self!r} is not a condition")

    @classmethod
    def on(cls, table: Table, column: int, operator: Operator, value: float | str | None) -> Self:
        """A condition, worded to suit what the column holds."""
        name, cells = table.columns.names[column], table.column(column)
        wording: Wording = "plain"
        if table.columns.kinds[column] == "date":
            wording = "date"
        elif DAYS.fullmatch(name):
            wording = "days"
        elif value == 0 and not QUANTITY.fullmatch(name):
            gaps = np.isnan(cells)
            if (gaps | (cells == 0) | (cells == 1)).all():
                wording = "flag with gaps" if gaps.any() else "flag"
        elif isinstance(value, float) and value % 1 and float(f"{value:.6g}") != value:
            value = _rounded_up(value, below=cells[cells > value].min(initial=np.inf))
        return cls(column, name, operator, value, wording)

    def holds(self, table: Table, rows: np.ndarray) -> np.ndarray:
        if isinstance(self.value, float):
            compare = np.less_equal if self.operator.endswith("<=") else np.greater
            met = compare(table.column(self.column)[rows], self.value)
        else:
            met = table.equals(self.column, self.value, rows)
        return ~met if self.negated else met

    @property
    def negated(self) -> bool:
        return self.operator in ("!=", "not <=", "not >")

    def opposite(self) -> Condition:
        return replace(self, operator=OPPOSITE[self.operator])

    def justify(self, table: Table, row: int) -> Justification:
        cell = table.cell(row, self.column)
        verdict = bool(self.holds(table, np.array([row]))[0])
        return Justification(verdict, f"{self} (the value is {self.show(cell)})", (), self, cell)

    def show(self, value: float | str | None) -> str:
        """A value of this column, as people write it."""
        if not isinstance(value, float):
            return "missing" if value is None else quoted(value)
        if self.wording in ("date", "days") and abs(value) < (
            1e7 if self.wording == "days" else 1e12
        ):
            # A fraction of a day is exact to about a millisecond.
            micros = round(value * 864e5) * 1000 if self.wording == "days" else round(value * 1e6)
            moment = str(np.datetime64(micros, "us"))
            return moment.removesuffix(".000000").removesuffix("T00:00:00").replace("T", " ")
        return spell(value)

    def __str__(self) -> str:
        name = self.name if self.name.isprintable() else repr(self.name)
        if self.wording == "days":
            name = re.sub(r"days\((.*?)\)(\)?)$", r"\1\2", name, count=1)
        if not isinstance(self.value, float):
            return f"{name} is {'not ' * self.negated}{self.show(self.value)}"
        if self.wording.startswith("flag"):
            if self.operator == "<=" and self.wording == "flag with gaps":
                return f"{name} is false"
            if self.operator == "not <=" and self.wording == "flag with gaps":
                return f"{name} is not false"
            return name if self.operator in (">", "not <=") else f"not ({name})"
        if re.search(" [=<>] ", name) and not name.endswith(")"):
            name = f"({name})"
        comparison = f"{name} {self.operator.removeprefix('not ')} {self.show(self.value)}"
        return f"not ({comparison})" if self.negated else comparison


@dataclass(frozen=True)
class Justification:
    """A statement about one row, its verdict and the reasons. A leaf has a condition and a cell."""

    holds: bool
    statement: str
    reasons: tuple[Justification, ...] = ()
    condition: Condition | None = None
    value: float | str | None = None

    def lines(self) -> Iterator[str]:
        yield self.statement
        for reason in self.reasons:
            first, *rest = reason.lines()
            yield f"  {('yes: ' if reason.holds else 'no: ') if reason.condition else ''}{first}"
            yield from (f"  {line}" for line in rest)

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _rounded_up(threshold: float, below: float) -> float:
    """A threshold of few digits that parts the training rows in the same way.

    >>> _rounded_up(2 / 3, below=0.7), _rounded_up(2 / 3, below=0.6667)
    (0.667, 0.66667)
    """
    shorter = (Context(digits, ROUND_CEILING).create_decimal(threshold) for digits in range(3, 16))
    return next((float(number) for number in shorter if float(number) < below), threshold)


def without_implied(conditions: Sequence[Condition]) -> list[Condition]:
    """The same conjunction, less each condition that another one implies."""

    def implies(one: Condition, other: Condition) -> bool:
        if one.column != other.column or one.value == other.value:
            return False
        if isinstance(one.value, float) and isinstance(other.value, float):
            upper = one.operator in ("<=", "not >")
            return one.operator == other.operator and (one.value < other.value) == upper
        return not one.negated and other.operator == "!="

    return [other for other in conditions if not any(implies(one, other) for one in conditions)]


def quoted(label: Label) -> str:
    """Text in quotes, on one line; numbers and booleans as they are."""
    if not isinstance(label, str):
        return str(label)
    return f'"{label}"' if label.isprintable() and '"' not in label else repr(label)


def coverage(counts: Sequence[int], right: int) -> str:
    """Say how many training rows are covered, and how many of them have class number `right`."""
    rows = sum(counts)
    share = f", {counts[right]:,} right" if rows else ""
    return f"[{counted(rows, 'row')}{share}]"
