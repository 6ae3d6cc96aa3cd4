"""Fitted aggregates: a list of features."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from lodfeat.features.aggregating import Aggregator
from lodfeat.features.asks import Itinerary
from lodfeat.features.columns import Columns
from lodfeat.features.feature import Condition, Equals, Feature, Interval, Path, Step, Test
from lodfeat.features.matrices import check_dense
from lodfeat.features.measures import FUNCTIONS, PARTS
from lodfeat.features.naming import interval_names
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.graph.arrays import Array, checked, lookup
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph

_PART_NAMES = {"age": "days_since"}


@dataclass(eq=False)
class AggregateColumns(Columns):
    saved_as = "aggregates"

    vocabulary: Vocabulary
    features: list[Feature]
    support: Array
    literals: str

    @classmethod
    def of(
        cls, graph: Graph, features: list[Feature], support: Array, literals: str, language: str
    ) -> Self:
        parts = [part for feature in features for part in (feature, feature.of) if part]
        predicates = {step.predicate for part in parts for step in part.path}
        predicates |= {condition.predicate for part in parts for condition in part.where}
        terms = (test.term for test in _tests(features) if isinstance(test, Equals))
        return cls(Vocabulary.of(graph, predicates, terms, language), features, support, literals)

    def feature(self, column: int) -> Feature:
        return self.features[column]

    def take(self, columns: Array) -> Self:
        return replace(
            self,
            features=[self.features[column] for column in columns],
            support=self.support[columns],
        )

    def compute(self, graph: Graph, entities: Entities, memory: int) -> Array:
        check_dense(len(entities), len(self), 8, memory)
        return Aggregator(graph, entities, self.literals, memory).table(self.bind(graph)).T

    def _bind(self, graph: Graph) -> Itinerary:
        return Itinerary.of(self.features, graph, self.literals, self._ends(graph))

    def _ends(self, graph: Graph) -> dict[Test, int]:
        """The end that each test stands for, or -1."""
        ends: dict[Test, int] = dict(
            zip(
                map(Equals, self.vocabulary.terms),
                self.vocabulary.ends(graph, self.literals),
                strict=True,
            )
        )
        first, known = graph.attributes(self.literals).literals.span(dates=False)
        numbers = [test for test in _tests(self.features) if isinstance(test, Interval)]
        places = lookup(known, np.array([test.low for test in numbers]))
        return ends | dict(
            zip(numbers, np.where(places < 0, -1, len(graph.nodes) + first + places), strict=True)
        )

    def _names(self) -> pl.Series:
        tests = _tests(self.features)
        numbers = [test for test in tests if isinstance(test, Interval)]
        values = pl.Series([test.low for test in numbers], dtype=pl.Float64)
        shown: dict[Test, str] = dict(
            zip(numbers, interval_names(values, values, values.is_nan()), strict=True)
        )
        shown |= {
            test: f" = {self.vocabulary.term_name(test.term)}"
            for test in tests
            if isinstance(test, Equals)
        }
        return pl.Series([self._name(feature, shown) for feature in self.features], dtype=pl.String)

    def _name(self, feature: Feature, tests: dict[Test, str]) -> str:
        name = self._path_name(feature.path)
        if feature.of:
            name += "/" + self._name(feature.of, tests)
        if feature.test:
            name += tests[feature.test]
        if feature.part not in (None, "number"):
            name = f"{_PART_NAMES.get(feature.part, feature.part)}({name})"
        for condition in feature.where:
            name += (
                f" where {self.vocabulary.step_name(condition.predicate)}{tests[condition.test]}"
            )
        if feature.window:
            name += f" in last {feature.window}"
        is_direct = feature.function == "value" or (feature.function == "exists" and feature.test)
        return name if is_direct else f"{feature.function}({name})"

    def _path_name(self, path: Path) -> str:
        return "/".join(self.vocabulary.step_name(step.predicate, step.inverse) for step in path)

    def outline(self) -> tuple[pl.Series, pl.Series]:
        paths = [self._path_name(f.path + (f.of.path if f.of else ())) for f in self.features]
        kinds = [
            {"value": "number", "exists": "value"}.get(f.function, f.function)
            for f in self.features
        ]
        return pl.Series(paths, dtype=pl.String), pl.Series(kinds, dtype=pl.String)

    def document(self) -> dict[str, Any]:
        places = {iri: place for place, iri in enumerate(self.vocabulary.predicates)}

        def saved(value: Any) -> Any:
            if isinstance(value, Feature):
                parts = (
                    (field.name, getattr(value, field.name))
                    for field in fields(value)
                    if field.compare
                )
                return {name: saved(part) for name, part in parts if part}
            if isinstance(value, Step):
                return 2 * places[value.predicate] + value.inverse
            if isinstance(value, Condition):
                return [places[value.predicate], saved(value.test)]
            if isinstance(value, Equals | Interval):
                return value.term if isinstance(value, Equals) else value.low
            return list(map(saved, value)) if isinstance(value, tuple) else value

        features = list(map(saved, self.features))
        return {
            "vocabulary": self.vocabulary.document(),
            "literals": self.literals,
            "features": features,
            "support": self.support,
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        vocabulary = Vocabulary.from_document(document["vocabulary"])
        predicates = vocabulary.predicates

        def test(saved: str | float) -> Test:
            return Equals(saved) if isinstance(saved, str) else Interval(float(saved), float(saved))

        def feature(saved: dict[str, Any]) -> Feature:
            if (
                saved["function"] not in FUNCTIONS
                or saved.get("part") not in (None, "number", *PARTS)
                or not saved["path"]
            ):
                raise ValueError("a feature has no path, or its function is unknown")
            return Feature(
                tuple(Step(predicates[step // 2], bool(step % 2)) for step in saved["path"]),
                saved["function"],
                test(saved["test"]) if "test" in saved else None,
                tuple(
                    Condition(predicates[place], test(value))
                    for place, value in saved.get("where", ())
                ),
                feature(saved["of"]) if "of" in saved else None,
                saved.get("part"),
                saved.get("window"),
            )

        features = list(map(feature, document["features"]))
        columns = cls(
            vocabulary,
            features,
            checked(document["support"], 0, 2**62, len(features)),
            document["literals"],
        )
        _ = columns.names  # Every term must have its name.
        return columns


def _tests(features: list[Feature]) -> list[Test]:
    tests = (
        test for feature in features for test in (feature.test, *(c.test for c in feature.where))
    )
    return [test for test in dict.fromkeys(tests) if test]
