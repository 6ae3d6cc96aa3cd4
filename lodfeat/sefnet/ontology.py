"""An ontology: its terms, their names, and the is-a hierarchy among them."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning, counted, listing
from lodfeat.resources import ontology_path
from lodfeat.sefnet.facts import NAMES, OBO, PREFIXES, Facts, local_name
from lodfeat.sefnet.hierarchy import Hierarchy
from lodfeat.sefnet.identifiers import Identifiers
from lodfeat.sefnet.measures import Comparison, Measure
from lodfeat.sefnet.readers import read_facts

if TYPE_CHECKING:
    import networkx

    from lodfeat.sefnet.lexicon import Lexicon


@dataclass(frozen=True)
class Term:
    iri: str
    label: str
    synonyms: tuple[str, ...]
    definition: str | None
    parents: tuple[str, ...]


class Ontology(Mapping[str, Term]):
    """A mapping from IRI to `Term`, without the obsolete terms. Make one with `Ontology.load`.

    Wherever a term is asked for, it may be an IRI, `HP:0000118`, `HP_0000118`, a SNOMED CT id,
    an alternative or replaced id, or a label that only one term has.

    >>> ontology = Ontology.starter()
    >>> [ontology.label(term) for term in ontology.ancestors("age")]
    ['age', 'demographic trait', 'personal attribute']
    """

    # An ontology is large, and equal only to itself.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, facts: Facts, name: str = "ontology") -> None:
        self.name = name
        self.prefixes = PREFIXES | facts.prefixes
        self._ids = Identifiers(facts, self.prefixes)
        self.iris = self._ids.iris
        if not self.iris:
            raise LodfeatError(f"{name} holds no class, property or concept. Is it an ontology?")
        self._facts = self._ids.numbered(facts.rows, "term")
        edges = self._ids.numbered(self.stated("parent").rename({"term": "child"}), "value")
        children, parents = edges["child"].to_numpy(), edges["value"].to_numpy()
        self.hierarchy = Hierarchy(len(self), children, parents)

    @classmethod
    def load(cls, source: Any) -> Ontology:
        """Read an ontology, opening no connection: what it imports is reported, not fetched.

        `source` is a file (OBO, OBO Graphs JSON, OWL/XML, or OWL, RDFS or SKOS in any RDF syntax),
        a SNOMED CT RF2 folder or zip, a list of those, a `Graph`, an owlready2 or rdflib object,
        or a networkx graph whose edges lead from child to parent.
        """
        if isinstance(source, Ontology):
            return source
        facts = read_facts(source)
        parts = source if isinstance(source, list | tuple) else [source]
        files = [Path(part).name for part in parts if isinstance(part, str | os.PathLike)]
        name = " + ".join(files) or "the ontology"
        if imports := facts["import"]["value"].to_list():
            warnings.warn(
                f"{name} imports {listing(imports)}; imports are never downloaded. To include "
                "one, give its file together with this one.",
                LodfeatWarning,
                stacklevel=2,
            )
        return cls(facts, name)

    @classmethod
    @cache
    def starter(cls) -> Ontology:
        """lodfeat's own small, model-written ontology of everyday columns."""
        return cls(read_facts(ontology_path("starter.obo")), "the model-written starter ontology")

    def __len__(self) -> int:
        return len(self.iris)

    def __iter__(self) -> Iterator[str]:
        return iter(self.iris)

    def __contains__(self, term: object) -> bool:
        return self.find(term) is not None

    def __repr__(self) -> str:
        return f"<Ontology: {self.name}, {counted(len(self), 'term')}>"

    def __getitem__(self, term: str) -> Term:
        number = self._number(term)
        start, stop = self._by_term["term"].search_sorted(pl.Series([number, number + 1]))
        facts = self._by_term[start:stop].select("field", "value").rows()
        label = self.labels[number]
        names = dict.fromkeys(text for field, text in facts if field in NAMES and text != label)
        definition = next((text for field, text in facts if field == "definition"), None)
        parents = tuple(self.iris[parent] for parent in self.hierarchy.up[[number]].indices)
        return Term(self.iris[number], label, tuple(names), definition, parents)

    def get(self, term: str, default: Any = None) -> Any:
        return default if self.find(term) is None else self[term]

    def find(self, term: object) -> str | None:
        """The IRI of a term however it is spelled, or None."""
        number = self._find(term)
        return None if number is None else self.iris[number]

    def resolve(self, term: object) -> str:
        """The IRI of a term however it is spelled. An unknown term is an error."""
        return self.iris[self._number(term)]

    def label(self, term: str) -> str:
        return self.labels[self._number(term)]

    def curie(self, term: str) -> str:
        """A term's short spelling, such as `HP:0000118`, or else its IRI."""
        iri = self.resolve(term)
        short = [
            f"{prefix}:{iri.removeprefix(base)}"
            for prefix, base in self.prefixes.items()
            if prefix and iri.startswith(base)
        ]
        if obo := re.fullmatch(re.escape(OBO) + r"([A-Za-z]+)_(\w+)", iri):
            short.append(f"{obo[1]}:{obo[2]}")
        return min((curie for curie in short if self.find(curie) == iri), key=len, default=iri)

    def ancestors(self, term: str, *, with_self: bool = True) -> list[str]:
        """The terms above `term`, the most specific first."""
        number = self._number(term)
        above = self.hierarchy.ancestors(np.array([number])).indices
        return self._specific_first(above if with_self else above[above != number])

    def descendants(self, term: str, *, with_self: bool = True) -> list[str]:
        number = self._number(term)
        below = self.hierarchy.descendants(np.array([number])).indices
        return [self.iris[other] for other in below if with_self or other != number]

    @property
    def roots(self) -> list[str]:
        return [self.iris[root] for root in np.flatnonzero(np.diff(self.hierarchy.up.indptr) == 0)]

    def search(self, text: str, top_k: int = 10) -> pd.DataFrame:
        """The terms whose label or synonyms are nearest to `text`: term, label, score, reason."""
        from lodfeat.sefnet.annotator import Annotator

        found = Annotator(self).suggest([text], top_k=top_k)
        return found.drop(columns=["column", "rank"])

    def similarity(
        self,
        terms_a: Iterable[str] | str,
        terms_b: Iterable[str] | str | None = None,
        *,
        measure: str = "tversky",
        alpha: float | None = None,
        beta: float | None = None,
    ) -> pd.DataFrame:
        """A row for each of `terms_a` and a column for each of `terms_b`, named as they were given.

        `measure` is "tversky" (alpha=7.9, beta=3.7), "paper", "jaccard", "dice", "wu-palmer",
        "resnik" or "lin". The first two are not symmetric.
        """
        rows = as_list(terms_a)
        columns = rows if terms_b is None else as_list(terms_b)
        compare = self.comparison(rows, columns, Measure(measure, alpha, beta))
        return pd.DataFrame(compare(np.arange(len(columns))), rows, columns, copy=False)

    def comparison(self, rows: list[str], columns: list[str], measure: Measure) -> Comparison:
        return Comparison(self.hierarchy, measure, self.numbers(rows), self.numbers(columns))

    def explain(self, a: str, b: str) -> pd.DataFrame:
        """The ancestors of two terms, specific first: term, label, and `of` "both", "a" or "b"."""
        above_a, above_b = self.ancestors(a), self.ancestors(b)
        shared = set(above_a) & set(above_b)
        rows = [(term, "both") for term in above_a if term in shared]
        rows += [(term, "a") for term in above_a if term not in shared]
        rows += [(term, "b") for term in above_b if term not in shared]
        labelled = [(term, self.label(term), of) for term, of in rows]
        return pd.DataFrame(labelled, columns=["term", "label", "of"])

    def common_ancestors(self, terms_a: list[str], terms_b: list[str]) -> list[str | None]:
        """For each pair of terms, the most specific ancestor that they share, if any."""
        a, b = (self.hierarchy.ancestors(self.numbers(terms)) for terms in (terms_a, terms_b))
        shared = a.multiply(b).multiply(self.hierarchy.depths).tocsr()
        deepest = zip(shared.argmax(axis=1), np.diff(shared.indptr), strict=True)
        return [self.iris[number] if count else None for number, count in deepest]

    def to_networkx(self) -> "networkx.DiGraph":
        """A node for each term, with its `label`, and edges from child to parent."""
        import networkx

        graph = networkx.DiGraph()
        nodes = zip(self.iris, self.labels, strict=True)
        graph.add_nodes_from((iri, {"label": label}) for iri, label in nodes)
        edges = zip(*self.hierarchy.up.nonzero(), strict=True)
        graph.add_edges_from((self.iris[child], self.iris[parent]) for child, parent in edges)
        return graph

    def numbers(self, terms: Iterable[str]) -> np.ndarray:
        """The positions of terms in `iris`, `labels` and `hierarchy`."""
        return np.array([self._number(term) for term in terms], dtype=np.int64)

    def stated(self, *fields: str) -> pl.DataFrame:
        """The facts of some fields, each term as its number."""
        return self._facts.filter(pl.col("field").is_in(fields))

    @cached_property
    def labels(self) -> list[str]:
        names = self.stated("label", "translation").sort("field", maintain_order=True)
        first = names.unique("term", keep="first")
        labels = pl.DataFrame({"iri": self.iris}).select(local_name(pl.col("iri"))).to_series()
        return labels.scatter(first["term"], first["value"]).to_list()

    @cached_property
    def lexicon(self) -> "Lexicon":
        from lodfeat.sefnet.lexicon import Lexicon

        return Lexicon(self)

    @cached_property
    def _by_term(self) -> pl.DataFrame:
        return self._facts.sort("term", "field", maintain_order=True)

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, label in enumerate(self.labels):
            numbers.setdefault(label.casefold(), []).append(number)
        return numbers

    def _specific_first(self, numbers: np.ndarray) -> list[str]:
        order = np.lexsort((numbers, -self.hierarchy.depths[numbers]))
        return [self.iris[number] for number in numbers[order]]

    def _find(self, term: object) -> int | None:
        text = str(term).strip()
        if (number := self._ids.find(text)) is not None:
            return number
        labelled = self._by_label.get(text.casefold(), [])
        return labelled[0] if len(labelled) == 1 else None

    def _number(self, term: object) -> int:
        if (number := self._find(term)) is not None:
            return number
        text = str(term).strip()
        problem = f'There is no term "{text}" in {self.name}.'
        if (near := self._ids.successors(text)) is not None:
            problem = f'The term "{text}" is obsolete in {self.name}, with no single replacement.'
        elif re.search(r"\d{3}|://", text):
            near = self._ids.nearest(text)
        else:
            near = self.search(text, top_k=3)["term"].tolist()
        hints = " or ".join(f"{self.curie(iri)} ({self.label(iri)})" for iri in near)
        advice = f"Did you mean {hints}?" if hints else "Look for one with Ontology.search()."
        raise LodfeatError(f"{problem} {advice}")


def as_list(items: Iterable[str] | str) -> list[str]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
