"""The predicates and terms that some features mention, and their names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from lodfeat.graph import terms as spelling
from lodfeat.graph.arrays import Array, lookup_series
from lodfeat.graph.graph import Graph
from lodfeat.graph.names import abridged, readable_iris
from lodfeat.graph.rows import Column


@dataclass(eq=False)
class Vocabulary:
    """Names are made when first asked for, from the graph of the fit, and then saved."""

    predicates: list[str]
    terms: pl.Series
    language: str = "en"
    graph: Graph | None = None

    @classmethod
    def of(
        cls,
        graph: Graph,
        predicates: Iterable[str],
        terms: Iterable[str] = (),
        language: str = "en",
    ) -> Self:
        return cls(
            sorted(set(predicates)), pl.Series(sorted(set(terms)), dtype=pl.String), language, graph
        )

    @cached_property
    def step_names(self) -> pl.Series:
        """Two names for each predicate: forwards, and backwards."""
        assert self.graph
        if self.graph.rows:
            known = self.graph.rows.step_names
            names = [
                known.get((iri, back), "") for iri in self.predicates for back in (False, True)
            ]
        else:
            short = readable_iris(
                self.graph, pl.Series(self.predicates, dtype=pl.String), self.language
            )
            names = [mark + name for name in short for mark in ("", "^")]
        return pl.Series(names, dtype=pl.String)

    @cached_property
    def term_names(self) -> pl.Series:
        assert self.graph
        return name_terms(self.graph, self.terms, self.language)

    @cached_property
    def _step_names(self) -> dict[tuple[str, bool], str]:
        steps = ((iri, back) for iri in self.predicates for back in (False, True))
        return dict(zip(steps, self.step_names, strict=True))

    @cached_property
    def _term_names(self) -> dict[str, str]:
        return dict(zip(self.terms, self.term_names, strict=True))

    def step_name(self, predicate: str, inverse: bool = False) -> str:
        return self._step_names[predicate, inverse]

    def term_name(self, term: str) -> str:
        return self._term_names[term]

    def option_name(self, predicate: str) -> str:
        """What to call a predicate in `include` or `exclude`."""
        assert self.graph
        if not self.graph.rows:
            return predicate
        meaning = self.graph.rows.meanings[predicate]
        return (
            f"{meaning.table}.{meaning.name if isinstance(meaning, Column) else meaning.columns[0]}"
        )

    def numbers(self, graph: Graph) -> Array:
        """Each predicate's number in a graph, or -1 if it is not there or is hidden."""
        known = graph.predicate_numbers
        return np.array(
            [-1 if iri in graph.hidden else known.get(iri, -1) for iri in self.predicates], int
        )

    def ends(self, graph: Graph, literals: str) -> Array:
        """Each term's number among a graph's nodes and literals, or -1."""
        is_literal = self.terms.str.starts_with('"').to_numpy()
        codes = lookup_series(
            graph.attributes(literals).literals.texts, self.terms.filter(is_literal)
        )
        ends = np.empty(len(self.terms), np.int64)
        ends[is_literal] = np.where(codes < 0, -1, codes + len(graph.nodes))
        ends[~is_literal] = graph.nodes.find(self.terms.filter(~is_literal))
        return ends

    def document(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("predicates", "terms", "language", "step_names", "term_names")
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        predicates, terms, steps, names = (
            pl.Series(document[key], dtype=pl.String)
            for key in ("predicates", "terms", "step_names", "term_names")
        )
        lengths_agree = len(steps) == 2 * len(predicates) and len(names) == len(terms)
        if not lengths_agree or any(part.has_nulls() for part in (predicates, terms, steps, names)):
            raise ValueError("the names do not match the vocabulary")
        vocabulary = cls(predicates.to_list(), terms, str(document["language"]))
        vocabulary.step_names, vocabulary.term_names = steps, names
        return vocabulary


def spell_ends(graph: Graph, ends: Array, literals: str) -> pl.Series:
    """The terms of ascending ends that are nodes or texts."""
    nodes = int(np.searchsorted(ends, len(graph.nodes)))
    texts = graph.attributes(literals).literals.texts[ends[nodes:] - len(graph.nodes)]
    return pl.concat([graph.nodes.terms(ends[:nodes]), texts], rechunk=True) if nodes else texts


def name_terms(graph: Graph, terms: pl.Series, language: str, whole: bool = False) -> pl.Series:
    """A name for each term. A text is cut short unless `whole`; only those can collide."""
    term = pl.col("term")
    text = spelling.lexical(term)
    if not whole:
        text = abridged(text).replace("", '""')
    tag = spelling.language(term)
    text += pl.when(tag != language.lower()).then("@" + tag).otherwise(pl.lit(""))
    is_literal = terms.str.starts_with('"')
    names = terms.clone()
    if is_literal.any():
        names.scatter(
            is_literal.arg_true(),
            terms.filter(is_literal).to_frame("term").select(text).to_series(),
        )
    if not is_literal.all():
        iris = terms.filter(~is_literal).str.strip_prefix("<").str.strip_suffix(">")
        short = _row_names(graph, iris) if graph.rows else readable_iris(graph, iris, language)
        names.scatter((~is_literal).arg_true(), short)
    return names


def _row_names(graph: Graph, iris: pl.Series) -> pl.Series:
    """Rows go by their keys: the path before them tells the table."""
    assert graph.rows
    nodes = graph.nodes.find("<" + iris + ">")
    names = iris.clone()
    for table in graph.rows.tables:
        rows = nodes - graph.rows.first[table.name]
        if len(inside := np.flatnonzero((rows >= 0) & (rows < table.rows.height))):
            names.scatter(inside, graph.rows.keys(table).gather(rows[inside]).cast(pl.String))
    return names
