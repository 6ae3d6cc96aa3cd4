"""Rules as a logic program, and rows as its facts."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from lodfeat.learn.conditions import Condition, without_implied
from lodfeat.learn.table import Table, spell

if TYPE_CHECKING:
    from lodfeat.learn.rules import Rule, RuleSet


def program(rules: "RuleSet", negation: str) -> str:
    """The clauses of `label/2`, then those that they call. Exceptions are `ab1`, `ab2`, …."""
    exceptions: list[str] = []
    helpers: dict[str, str] = {}

    def goal(condition: Condition, variable: str) -> str:
        cell = f"value(X,{atom(condition.name)},"
        if condition.value is None:  # A missing value has no fact.
            return f"{cell}_)" if condition.negated else f"{negation} {cell}_)"
        if isinstance(condition.value, str):
            return f"{f'{negation} ' * condition.negated}{cell}{atom(condition.value)})"
        if condition.negated:
            positive = goal(condition.opposite(), "V1")
            return f"{negation} {helpers.setdefault(positive, f'test{len(helpers) + 1}')}(X)"
        comparison = f"{variable} {condition.operator.replace('<=', '=<')} {term(condition.value)}"
        return f"{cell}{variable}), number({variable}), {comparison}"

    def body(rule: "Rule") -> list[str]:
        conditions = without_implied(rule.conditions)
        goals = [goal(condition, f"V{number}") for number, condition in enumerate(conditions, 1)]
        for exception in rule.exceptions:
            inner = body(exception)
            head = f"ab{len(exceptions) + 1}(X)"
            exceptions.append(_clause(head, inner))
            goals.append(f"{negation} {head}")
        return goals

    heads = [f"label(X,{atom(rule.label)})" for rule in rules]
    default = f"label(X,{atom(rules.default)})"
    if len(set(heads)) == 1 and default not in heads:  # With one class, order does not matter.
        clauses = [_clause(heads[0], body(rule)) for rule in rules]
        clauses.append(_clause(default, [f"{negation} {heads[0]}"]))
    else:
        names = [f"rule_{number}(X)" for number in range(1, len(rules) + 1)]
        failed = [f"{negation} {name}" for name in names]
        clauses = [_clause(head, [names[k], *failed[:k]]) for k, head in enumerate(heads)]
        clauses.append(_clause(default, failed))
        clauses += [_clause(name, body(rule)) for name, rule in zip(names, rules, strict=True)]
    clauses += exceptions + [_clause(f"{name}(X)", [test]) for test, name in helpers.items()]
    return _text([":- dynamic row/1, value/3.", *clauses] if negation != "not" else clauses)


def facts(table: Table, columns: Iterable[int]) -> str:
    """`row(N)` for each row, from 0, and `value(N, Column, Value)` for its cells in `columns`."""
    lines = [f"row({row})." for row in range(len(table))]
    for column in columns:
        name = atom(table.columns.names[column])
        for row in range(len(table)):
            if (cell := table.cell(row, column)) is not None:
                lines.append(f"value({row},{name},{term(cell)}).")
    return _text(lines)


def atom(text: object) -> str:
    r"""Any text as a quoted atom. All but printable ASCII is escaped, to load in any locale.

    >>> print(atom("it's\n"))
    'it\'s\xa\'
    """
    escaped = re.sub(r"['\\]", r"\\\g<0>", str(text))
    return "'" + re.sub(r"[^ -~]", lambda match: f"\\x{ord(match[0]):x}\\", escaped) + "'"


def term(value: float | str) -> str:
    """A symbol or a number. In standard Prolog, an exponent needs a decimal point before it."""
    return atom(value) if isinstance(value, str) else re.sub(r"^(-?\d+)e", r"\1.0e", spell(value))


def _clause(head: str, goals: list[str]) -> str:
    return f"{head} :- {', '.join(['row(X)', *goals])}."


def _text(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"
