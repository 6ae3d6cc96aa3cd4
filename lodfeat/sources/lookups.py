"""What linking asks of a graph or of an endpoint, answered alike by both."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning
from lodfeat.graph import sparql, terms
from lodfeat.graph.graph import Graph
from lodfeat.graph.names import match_iris, match_predicates
from lodfeat.graph.source import Selection
from lodfeat.resources import query
from lodfeat.sources.endpoint.complete import VALUES, Question
from lodfeat.sources.endpoint.endpoint import Endpoint
from lodfeat.sources.endpoint.presets import Preset


def unaccented(text: pl.Expr) -> pl.Expr:
    # Only these marks are accents: in Devanagari or kana, a mark makes another word.
    bare = text.str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "").str.normalize("NFC")
    return bare.str.replace_many([*"øłđıßæœ’ØŁĐ"], [*"oldi", "ss", "ae", "oe", *"'OLD"])


def lookup_for(source: Any) -> GraphLookup | EndpointLookup:
    if isinstance(source, Endpoint):
        return EndpointLookup(source, source.preset)
    if not isinstance(source, Graph) or source.rows:
        raise LodfeatError("Linking needs an endpoint or an RDF graph from lodfeat.load.")
    return GraphLookup(source, Preset())


@dataclass
class GraphLookup:
    graph: Graph
    preset: Preset

    def predicates(self, name: str) -> list[str]:
        return [self.graph.predicates[place] for place in match_predicates(self.graph, name)]

    def classes(self, name: str) -> list[str]:
        known = self._triples([terms.TYPE, self.preset.subclass])["object"].unique().sort()
        iris = known.str.strip_chars("<>").to_list()
        return [iris[place] for place in match_iris(name, iris, self.graph.prefixes, "class")]

    def present(self, nodes: pl.Series) -> pl.Series:
        return nodes.filter(self.graph.nodes.find(nodes) >= 0)

    def edges(self, nodes: pl.Series, selection: Selection) -> pl.DataFrame:
        side = pl.col("object" if selection.inverse else "subject")
        return selection.apply(
            self._triples(selection.include or ()).filter(side.is_in(nodes.implode()))
        )

    def holders(self, selection: Selection, texts: pl.Series, classes: list[str]) -> pl.DataFrame:
        """Triples among which are all whose object reads like one of `texts`."""
        return selection.apply(self._triples(selection.include or ()))

    def _triples(self, predicates: Iterable[str]) -> pl.DataFrame:
        others = frozenset(self.graph.predicates) - frozenset(predicates)
        return replace(self.graph, hidden=others).triples()


@dataclass
class EndpointLookup:
    endpoint: Endpoint
    preset: Preset

    def predicates(self, name: str) -> list[str]:
        return self.endpoint.match_predicates(name)

    def classes(self, name: str) -> list[str]:
        iri = self.endpoint.entity_terms(pl.Series([name]))
        has_subclass = self._any(self.preset.subclass, iri[0]) if sparql.is_nameable(iri[0]) else 0
        return [iri[0][1:-1]] if has_subclass else self.endpoint.match_classes(name)

    def present(self, nodes: pl.Series) -> pl.Series:
        return self.endpoint.present(nodes)

    def edges(self, nodes: pl.Series, selection: Selection) -> pl.DataFrame:
        return self.endpoint.edges(nodes, selection)

    def holders(self, selection: Selection, texts: pl.Series, classes: list[str]) -> pl.DataFrame:
        """No index ignores case and accents, so all values are read if they are few enough."""
        predicates = sorted(filter(sparql.is_safe_iri, selection.include or ()))
        if self.preset.url is None and (found := self._all(predicates, selection, "")) is not None:
            return found
        parts = [self._spelled(predicate, texts, selection.language) for predicate in predicates]
        typing = sparql.iri(self.preset.typing)
        members = [query("link_class", typing=typing, kind=sparql.iri(kind)) for kind in classes]
        scans = [self._all(predicates, selection, member) for member in members]
        if selection.language and (not scans or any(scan is None for scan in scans)):
            warnings.warn(
                f"{self.endpoint.url} has too many labels to read, so names were looked up in "
                "their usual letter cases, with their accents as they are or left out. A class "
                "(--type) with fewer instances than max_rows allows any spelling.",
                LodfeatWarning,
                stacklevel=4,
            )
        return pl.concat([*parts, *(scan for scan in scans if scan is not None)])

    def _any(self, predicate: str, end: str) -> bool:
        pattern = query("any_triple", predicate=sparql.iri(predicate), object=end)
        return not self.endpoint.asker.ask(Question(pattern, ("s",))).is_empty()

    def _all(self, predicates: list[str], selection: Selection, member: str) -> pl.DataFrame | None:
        asker, wish = self.endpoint.asker, sparql.string((selection.language or "").lower())
        test = query("language", term="?object", language=wish) if selection.language else "true"
        pattern = " UNION ".join(
            query("link_values", member=member, predicate=sparql.iri(predicate), test=test)
            for predicate in predicates
        )
        sized = query("link_size", pattern=pattern, limit=asker.max_rows + 1)
        size = asker.ask(Question(sized, ("size",)))["size"].str.extract(r"(\d+)").cast(pl.Int64)
        if size.sum() > asker.max_rows:
            return None
        rows = asker.ask(Question(pattern, ("subject", "object")), what="Reading labels")
        return rows.with_columns(predicate=pl.lit("")).select("subject", "predicate", "object")

    def _spelled(self, predicate: str, texts: pl.Series, language: str | None) -> pl.DataFrame:
        """The triples whose object is one of the usual spellings of some texts."""
        bare = pl.select(unaccented(pl.lit(texts))).to_series()
        literals = set()
        for text in {*texts, *bare}:
            for spelling in {text, text.lower(), text.upper(), text.title(), text.capitalize()}:
                plain = sparql.string(spelling)
                literals |= {plain, f"{plain}^^<{terms.XSD}string>"}
                if language:
                    literals |= {sparql.tagged(spelling, tag) for tag in (language, "en", "mul")}
                elif spelling.isdecimal():
                    literals.add(f"{plain}^^<{terms.XSD}integer>")
                elif sparql.is_nameable(f"<{spelling}>"):
                    literals.add(sparql.iri(spelling))
        pattern = query("link_spellings", values=VALUES, predicate=sparql.iri(predicate))
        question = Question(pattern, ("subject", "object"))
        rows = self.endpoint.asker.ask(question, sorted(literals), batches=4, what="Looking up")
        return rows.with_columns(predicate=pl.lit("")).select("subject", "predicate", "object")
