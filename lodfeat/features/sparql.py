"""A feature as a SPARQL query."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count, pairwise

import numpy as np
import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.features.feature import BLANK, Equals, Feature, Interval, Path, Step, Test
from lodfeat.graph import literals, terms
from lodfeat.graph.direct_mapping import table_iri
from lodfeat.graph.graph import Graph
from lodfeat.graph.prefixes import expand
from lodfeat.graph.sparql import iri, is_safe_iri, string
from lodfeat.resources import query

LARGEST_FLOAT = 3.4e38
NEWTON_ROUNDS = 5  # of four steps: enough for the deviation of a hundred million numbers
_AGGREGATES = {"sum": "SUM", "mean": "AVG", "value": "AVG", "min": "MIN", "max": "MAX"}


def to_sparql(feature: Feature, entities: Iterable[str] | None = None) -> str:
    context = feature.context
    assert context
    if context.cutoffs is not None:
        raise LodfeatError(f"{feature.name} depends on a cutoff, which its SQL has: use to_sql().")
    writer = _Writer(context.graph, context.literals == "auto")
    start = []
    if entities is not None:
        listed = " ".join(iri(expand(entity, context.graph.prefixes)) for entity in entities)
        start = [f"VALUES ?entity {{ {listed} }}"]
    return f"PREFIX xsd: <{terms.XSD}>\n{writer.select(feature, '?entity', '?value', start)}"


@dataclass
class _Walks:
    """Patterns whose solutions are a feature's walks, and the variables that tell them apart."""

    lines: list[str]
    variables: list[str]  # the entity first, and the end or its value last

    def distinct(self) -> list[str]:
        return ["{", _indented(_select(f"DISTINCT {' '.join(self.variables)}", self.lines)), "}"]


@dataclass
class _Writer:
    graph: Graph
    by_value: bool
    numbers: count = field(default_factory=lambda: count(1))

    def variable(self, stem: str) -> str:
        return f"?{stem}{next(self.numbers)}"

    def select(self, feature: Feature, entity: str, value: str, start: list[str]) -> str:
        function = feature.function
        if function not in ("exists", "count", "distinct", "share", "median", "std", *_AGGREGATES):
            raise LodfeatError(f"SPARQL has no way to compute {feature.name}.")
        walks = self.walks(feature, entity, start)
        end = walks.variables[-1]
        if function == "exists":
            return _select(f"DISTINCT {entity} (1 AS {value})", walks.lines)
        if function == "value" and not feature.part:
            return _select(
                f"DISTINCT {entity} ({end} AS {value})", [*walks.lines, f"FILTER(!isBlank({end}))"]
            )
        if function == "count":
            return self.count(feature, walks, value, start)
        if function == "share":
            every = self.walks(Feature(feature.path, "distinct"), entity, start)
            return self.ratio(walks, every.distinct(), value, zeros=True)
        unit = literals.DAY if feature.part == "days" else 1
        if function in ("median", "std"):
            return self.spread(function, walks, self.walks(feature, entity, start), value, unit)
        total = (
            f"COUNT(DISTINCT {end})"
            if function == "distinct"
            else f"{_AGGREGATES[function]}({end})"
        )
        total += f" / {unit}" * (unit != 1)
        return _select(f"{entity} ({total} AS {value})", walks.distinct(), entity)

    def spread(self, function: str, walks: _Walks, others: _Walks, value: str, unit: int) -> str:
        """The median or the standard deviation, for which each walk meets all the `others`."""
        entity, x = others.variables[0], others.variables[-1]
        parts = {"entity": entity, "value": value, "x": x, "y": walks.variables[-1]}
        parts["walks"] = "\n".join(walks.distinct())
        if function == "median":
            return query(
                "median", values="\n".join(_Walks(others.lines, [entity, x]).distinct()), **parts
            )
        variance = query("variance", others="\n".join(others.distinct()), unit=unit, **parts)
        return _root(variance, entity, f"{x}_variance", f"{x}_guess", value)

    def count(self, feature: Feature, walks: _Walks, value: str, start: list[str]) -> str:
        entity = walks.variables[0]
        if not feature.among:
            weight = "" if feature.weight is None else f" * {_double(feature.weight)}"
            return _select(f"{entity} (COUNT(*){weight} AS {value})", walks.distinct(), entity)
        alternatives: list[str] = []
        for path in feature.among:
            other = self.walks(Feature(path, hierarchy=feature.hierarchy), entity, start)
            if feature.test:
                other.lines.append(f"FILTER({self.is_value(path, other.variables[-1])})")
                other.variables[-1] = self.canonical(other)
            alternatives += ["UNION"] * bool(alternatives) + other.distinct()
        return self.ratio(walks, alternatives, value, zeros=False)

    def ratio(self, walks: _Walks, every: list[str], value: str, zeros: bool) -> str:
        """The share that some walks are of all those in `every`; with `zeros`, also if none."""
        entity, part, whole = walks.variables[0], self.variable("part"), self.variable("whole")
        wholes, parts = (
            _indented(_select(f"{entity} (COUNT(*) AS {name})", lines, entity))
            for name, lines in ((whole, every), (part, walks.distinct()))
        )
        share = f"xsd:double(COALESCE({part}, 0)) / {whole}"
        return _select(
            f"{entity} ({share} AS {value})",
            ["{", wholes, "}", "OPTIONAL " * zeros + "{", parts, "}"],
        )

    def walks(self, feature: Feature, entity: str, start: list[str]) -> _Walks:
        walks = self.follow(feature.path, entity, start)
        row, end = walks.variables[-2:] if feature.path else (entity, entity)
        if feature.hierarchy:
            ancestor = walks.variables[-1] = self.variable("class")
            walks.lines.append(f"{end} ({'|'.join(map(iri, feature.hierarchy))})* {ancestor} .")
            is_class = f"IF(isLiteral({end}), sameTerm({ancestor}, {end}), !isLiteral({ancestor}))"
            walks.lines.append(f"FILTER({is_class})")
            end = ancestor
        for condition in feature.where:
            other = self.variable("v")
            walks.lines += self.edge(row, Step(condition.predicate), other)
            self.test(walks.lines, other, condition.test)
        if feature.test:
            kept = self.test(walks.lines, end, feature.test)
            walks.variables[-1:] = [kept] if isinstance(feature.test, Interval) else []
        elif feature.of:
            walks.variables.append(self.nested(walks.lines, end, feature.of))
        elif feature.part:
            walks.variables[-1] = value = self.number(walks.lines, end, feature.part != "number")
            if feature.part not in ("number", "days"):
                walks.lines = [*walks.distinct(), query("date_parts", t=value)]  # See `_root`.
                walks.variables.append(f"{value}_in_{feature.part}")
        elif feature.function == "distinct":
            walks.variables[-1] = self.canonical(walks)
        return walks

    def follow(self, path: Path, entity: str, start: list[str]) -> _Walks:
        walks = _Walks(list(start), [entity])
        if not path:
            assert self.graph.rows and self.graph.table
            walks.lines.append(
                f"{entity} a {iri(table_iri(self.graph.rows.base, self.graph.table))} ."
            )
        for before, step in zip((None, *path), path, strict=False):
            here, there = walks.variables[-1], self.variable("n")
            walks.lines += self.edge(here, step, there)
            if step.inverse and not (before and before.inverse):
                walks.lines.append(f"FILTER(!isLiteral({here}))")  # A literal ends a path.
            if step.node == BLANK and not self.graph.rows:
                walks.lines.append(f"FILTER(isBlank({there}))")
            elif step.node not in (None, BLANK):
                self.test(walks.lines, there, Equals(str(step.node)))
            walks.variables.append(there)
        return walks

    def edge(self, here: str, step: Step, there: str) -> list[str]:
        subject, end = (there, here) if step.inverse else (here, there)
        if is_safe_iri(step.predicate):
            return [f"{subject} {iri(step.predicate)} {end} ."]
        predicate = self.variable("p")
        return [
            f"{subject} {predicate} {end} .",
            f"FILTER(STR({predicate}) = {string(step.predicate)})",
        ]

    def test(self, lines: list[str], end: str, test: Test) -> str:
        """Keep the ends that pass, and give the variable that holds their value."""
        if isinstance(test, Equals):
            lines.append(f"FILTER({self.equality(end, test.term)})")
            return end
        value = self.number(lines, end, test.dates)
        tests = (_comparison(end, value, sign, bound, test.dates) for sign, bound in test.bounds)
        lines += [f"FILTER({comparison})" for comparison in tests]
        return value

    def equality(self, end: str, term: str) -> str:
        if term.startswith("<"):
            name = term[1:-1]
            return (
                f"{end} = {iri(name)}"
                if is_safe_iri(name)
                else f"isIRI({end}) && STR({end}) = {string(name)}"
            )
        # By text and datatype, since parsers respell the typed literals of a query.
        spelled = pl.lit(term)
        text, language, datatype = pl.select(
            a=terms.lexical(spelled), b=terms.language(spelled), c=terms.datatype(spelled)
        ).row(0)
        texts = [text]
        if self.by_value and datatype == terms.XSD + "boolean" and text in ("true", "false"):
            texts.append("1" if text == "true" else "0")
        kind = (
            f"LCASE(LANG({end})) = {string(language)}"
            if language
            else f"STR(DATATYPE({end})) = {string(datatype or terms.XSD + 'string')}"
        )
        return f"isLiteral({end}) && STR({end}) IN ({', '.join(map(string, texts))}) && {kind}"

    def number(self, lines: list[str], end: str, dates: bool) -> str:
        """Keep the ends that are numbers or dates, and give the variable that holds the value."""
        value = self.variable("t" if dates else "x")
        if not dates:
            lines.append(
                query(
                    "number_value", term=end, value=value, pattern=string(literals.NUMBER_PATTERN)
                )
            )
            return value
        patterns = {
            "pattern": string(literals.DATE_PATTERN),
            "no_such_day": string(literals.NO_SUCH_DAY),
        }
        datatypes = ", ".join(f"xsd:{name}" for name in literals.DATE_TYPES)
        lines.append(query("date_value", term=end, value=value, datatypes=datatypes, **patterns))
        return value

    def canonical(self, walks: _Walks) -> str:
        """A variable that is the same for all spellings of a number or a truth value."""
        end = walks.variables[-1]
        if not self.by_value:
            return end
        value = self.variable("c")
        truth = (
            f'IF(STR({end}) IN ("1", "true"), true, IF(STR({end}) IN ("0", "false"), false, {end}))'
        )
        other = f"IF(DATATYPE({end}) = xsd:boolean, {truth}, {end})"
        typed = f"IF(isNumeric({end}), xsd:double(STR({end})), {other})"
        walks.lines.append(f"BIND(COALESCE({typed}, {end}) AS {value})")
        return value

    def nested(self, lines: list[str], node: str, feature: Feature) -> str:
        found, value = self.variable("y"), self.variable("x")
        inner = _indented(self.select(feature, node, found, []))
        if feature.can_be_missing:
            lines += ["{", inner, "}"]
            return found
        lines += ["OPTIONAL {", inner, "}", f"BIND(COALESCE({found}, 0) AS {value})"]
        return value

    def is_value(self, path: Path, end: str) -> str:
        return "false" if self.graph.rows and path[-1].inverse else f"!isBlank({end})"


def _root(guessed: str, entity: str, square: str, guess: str, value: str) -> str:
    """SPARQL has no square root, so Newton's method improves the `guess` of a query.

    Virtuoso pastes each BIND into the next, so a few at a time go in a subquery of their own.
    """
    for number in range(NEWTON_ROUNDS):
        guesses = [guess, *(f"{square}_{number}_{step}" for step in range(4))]
        steps = [f"BIND(({a} + {square} / {a}) / 2 AS {b})" for a, b in pairwise(guesses)]
        guess = guesses[-1]
        guessed = _select(f"DISTINCT {entity} {square} {guess}", ["{", guessed, "}", *steps])
    return _select(f"{entity} (IF({square} = 0, 0, {guess}) AS {value})", ["{", guessed, "}"])


def _select(projection: str, lines: list[str], group: str | None = None) -> str:
    body = _indented("\n".join(lines))
    return f"SELECT {projection} WHERE {{\n{body}\n}}" + (f" GROUP BY {group}" if group else "")


def _indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")  # textwrap would also break at a literal's U+2028


def _comparison(term: str, value: str, sign: str, bound: float, dates: bool) -> str:
    plain = f"{value} {sign} {_double(bound)}"
    if dates or not abs(bound) < LARGEST_FLOAT or float(np.float32(bound)) == bound:
        return plain
    # Virtuoso holds "0.1"^^xsd:float in 32 bits, and spells that as 0.1000000014901161.
    narrow = f"xsd:float({value}) {sign} xsd:float({_double(bound)})"
    return f"IF(DATATYPE({term}) = xsd:float, {narrow}, {plain})"


def _double(number: float) -> str:
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"
