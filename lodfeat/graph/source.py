"""A source too large to load. Given nodes, a direction and predicates, it returns their edges."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning, counted
from lodfeat.graph import terms
from lodfeat.graph.arrays import bounds_of
from lodfeat.graph.builder import build_graph, encode
from lodfeat.graph.edges import Edges
from lodfeat.graph.graph import TRIPLE, Graph
from lodfeat.graph.names import LABEL_PREDICATES, match_iris
from lodfeat.graph.prefixes import expand
from lodfeat.graph.sparql import is_safe_iri

NAMING = frozenset({*LABEL_PREDICATES, "*/name", "*#name", "*/title", "*#title"})
_PLACEHOLDER = "~"  # Not an IRI, since those start with a letter.


@dataclass(frozen=True)
class Selection:
    """Which edges of a node are wanted. A predicate may start or end with `*`.

    Attributes:
        inverse: The edges that lead to the node, and not those that leave it.
        include: Only these predicates, if given.
        language: Only texts in this language, in English or in none, if given.
    """

    inverse: bool = False
    include: frozenset[str] | None = None
    exclude: frozenset[str] = frozenset()
    language: str | None = None

    @classmethod
    def of(cls, predicates: Iterable[str], inverse: bool = False) -> Self:
        return cls(inverse, frozenset(predicates))

    def covers(self, other: Selection) -> bool:
        """Whether every edge that `other` selects is sure to be among these."""
        if self.inverse != other.inverse or self.language not in (None, other.language):
            return False
        if other.include is not None and not any("*" in name for name in other.include):
            wanted = pl.Series(list(other.include), dtype=pl.String)
            return bool(self.keeps(wanted.filter(other.keeps(wanted))).all())
        has_all = self.include is None or (
            other.include is not None and other.include <= self.include
        )
        return has_all and self.exclude <= other.exclude

    def keeps(self, predicates: pl.Series) -> pl.Series:
        kept = ~is_among(predicates, self.exclude)
        return kept if self.include is None else kept & is_among(predicates, self.include)

    def apply(self, edges: pl.DataFrame) -> pl.DataFrame:
        """The selected ones among some triples."""
        edges = edges.filter(self.keeps(edges["predicate"].str.strip_chars("<>")))
        if self.language is None:
            return edges
        tag, wish = terms.language(pl.col("object")), self.language.lower()
        return edges.filter(
            tag.is_null() | tag.is_in([wish, "mul", "en"]) | tag.str.starts_with(wish + "-")
        )


def is_among(iris: pl.Series, names: frozenset[str]) -> pl.Series:
    found = iris.is_in(list(names))
    for name in names:
        if name.endswith("*"):
            found |= iris.str.starts_with(name[:-1])
        elif name.startswith("*"):
            found |= iris.str.ends_with(name[1:])
    return found


class Gathering(Protocol):
    """Triples that grow, request by request. Blank nodes keep their identity within one."""

    def add(self, nodes: pl.Series, selection: Selection) -> None:
        """Fetch all the selected edges of these terms, or raise."""

    def triples(self) -> pl.DataFrame:
        """The subject, predicate and object terms of everything added."""


class Source(ABC):
    """Stands in for a `Graph`: a transformer fetches from it what it is going to walk."""

    prefixes: Mapping[str, str]
    hidden: frozenset[str] = frozenset()  # predicates that this view is without
    typing = terms.TYPE  # the predicate that gives a node its classes
    naming = NAMING  # the predicates that name opaque IRIs
    all_languages = True  # or else only texts in the transformer's language are features
    names_blanks = False  # whether a blank node can be asked about by its label
    batch_size: int | None = None  # If set, entities go through so many at a time,
    n_jobs: int = 1  # in so many processes,
    scheduler: Any = None  # or on this cluster.
    size: int | None = None  # how many triples, if that is known
    rows = table = cutoff = None  # as in a Graph that is no database

    @abstractmethod
    def gathering(self) -> Gathering: ...

    @abstractmethod
    def present(self, nodes: pl.Series) -> pl.Series:
        """Those of these terms that are the subject or the object of some triple."""

    @abstractmethod
    def has_predicate(self, iri: str) -> bool: ...

    @abstractmethod
    def has_class(self, iri: str) -> bool: ...

    @abstractmethod
    def all_predicates(self) -> list[str]:
        """Asked only for a name that is no full IRI, or is mistyped. So is `all_classes`."""

    @abstractmethod
    def all_classes(self) -> list[str]: ...

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def entity_terms(self, names: pl.Series) -> pl.Series:
        """The distinct terms of the entities that a user lists."""
        return self.terms_of(names.drop_nulls()).unique(maintain_order=True)

    def terms_of(self, names: pl.Series) -> pl.Series:
        """The term that each name stands for."""
        names = names.cast(pl.String).fill_null("")
        rest = (~names.str.contains(r"^[^\s<:]+://.*\S$")).arg_true()
        expanded = [expand(name, self.prefixes) for name in names.gather(rest)]
        iris = names.clone().scatter(rest, pl.Series(expanded, dtype=pl.String))
        is_blank = iris.str.starts_with("_:") & self.names_blanks
        return iris.zip_with(is_blank, "<" + iris + ">")

    def limited(self, memory: int) -> Self:
        """A view that refuses to gather more than fits in so many bytes, if it can tell."""
        return self

    def witnesses(self) -> pl.DataFrame:
        """Triples far from all entities, that show which predicates lead to nodes or literals."""
        return pl.DataFrame(schema=TRIPLE)

    def edges(self, nodes: pl.Series, selection: Selection) -> pl.DataFrame:
        """The selected triples of some named nodes."""
        gathering = self.gathering()
        gathering.add(nodes, selection)
        return gathering.triples()

    def match_predicates(self, name: str, check: bool = True) -> list[str]:
        """The predicates that a name means, as in a file. With `check`, a typo is an error."""
        name = name.strip().removeprefix("^")
        iri = expand(name, self.prefixes)
        if _is_full(iri) and self.has_predicate(iri):
            return [iri]
        if _is_full(iri) and not check:
            return []
        known = self.all_predicates()
        found = [known[p] for p in match_iris(name, known, self.prefixes, "predicate", check)]
        # A whole namespace is quicker to ask for than its thousands of predicates.
        return [iri, *found[:100]] if iri.endswith("*") and _is_full(iri[:-1]) else found

    def namesakes(self, name: str) -> list[str]:
        """The predicates that a name may mean, also where they are too many to list."""
        try:
            return self.match_predicates(name, check=False)
        except LodfeatError:
            return [f"*/{name}", f"*#{name}"]

    def match_classes(self, name: str) -> list[str]:
        iri = expand(name, self.prefixes)
        if _is_full(iri) and self.has_class(iri):
            return [iri]
        known = self.all_classes()
        return [known[place] for place in match_iris(name, known, self.prefixes, "class")]

    def without(self, names: Iterable[str]) -> Self:
        """A view that lacks some predicates."""
        return self.hiding(iri for name in names for iri in self.match_predicates(name))

    def hiding(self, iris: Iterable[str]) -> Self:
        """`without`, for full IRIs that need no check."""
        view = copy.copy(self)
        view.hidden = self.hidden | frozenset(iris)
        return view

    def target(
        self, of: str, label: str | None = None, **options: Any
    ) -> tuple[Self, pd.DataFrame, pd.Series | None]:
        """A task: a view without the label, the instances of the class `of`, and their labels."""
        classes = "<" + pl.Series(self.match_classes(of)) + ">"
        members = self.edges(classes, Selection.of([self.typing], inverse=True))
        is_named = members["subject"].str.starts_with("<") | self.names_blanks
        if blank := int((~is_named).sum()):
            message = f"{counted(blank, 'instance')} of {of} have no IRI, and are left out."
            warnings.warn(message, LodfeatWarning, stacklevel=2)
        predicates = [] if label is None else self.match_predicates(label)
        triples = [
            members.filter(is_named).with_columns(predicate=pl.lit(f"<{terms.TYPE}>")),
            self.edges(members["subject"].filter(is_named), Selection.of(predicates)),
        ]
        small = self.assemble(pl.concat(triples), predicates)
        view, entities, labels = small.target(of, label, **options)
        return self.hiding(view.hidden), entities, labels

    def labelled(self, nodes: pl.Series, label: str) -> Graph:
        """A graph of just these nodes and their values of a predicate."""
        predicates = self.match_predicates(label)
        return self.assemble(self.edges(nodes, Selection.of(predicates)), predicates, nodes)

    def assemble(
        self,
        triples: pl.DataFrame | None = None,
        predicates: Iterable[str] = (),
        nodes: pl.Series | None = None,
    ) -> Graph:
        """A graph of fetched triples. It also knows these predicates and terms, edges or none."""
        parts = [pl.DataFrame(schema=TRIPLE) if triples is None else triples]
        if nodes is not None:
            owners = nodes.set(nodes.str.starts_with('"'), f"_:{_PLACEHOLDER}")
            marks = {"subject": owners, "predicate": f"<{_PLACEHOLDER}>", "object": nodes}
            parts.append(pl.DataFrame(marks, schema=TRIPLE))
        graph = build_graph([encode(part) for part in parts if part.height], self.prefixes)
        known = {*graph.predicates, *predicates, *self.hidden} - {_PLACEHOLDER}
        iris = sorted((iri for iri in known if "*" not in iri[:1] + iri[-1:]), key="{}>".format)
        named = pl.Series(iris, dtype=pl.String)
        return replace(
            graph,
            predicates=iris,
            links=_renumbered(graph.links, graph, iris),
            spelled=replace(graph.spelled, edges=_renumbered(graph.spelled.edges, graph, iris)),
            hidden=frozenset(named.filter(is_among(named, self.hidden))),
        )


def _renumbered(edges: Edges, graph: Graph, predicates: Sequence[str]) -> Edges:
    """The edges under a longer list of predicates in the same order, less the placeholder's."""
    places = np.array([graph.predicate_numbers.get(iri, -1) for iri in predicates], int)
    kept = edges.predicates != graph.predicate_numbers.get(_PLACEHOLDER, -1)
    sizes = np.append(edges.sizes, 0)[places]
    return Edges(bounds_of(sizes), edges.subjects[kept], edges.objects[kept])


def _is_full(iri: str) -> bool:
    """Whether a name is an IRI, and neither a local name nor one with an unknown prefix."""
    return is_safe_iri(iri) and not iri.endswith("*")
