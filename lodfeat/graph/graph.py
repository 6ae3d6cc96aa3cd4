"""The graph that every source becomes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from lodfeat.display import Shown
from lodfeat.errors import LodfeatError, counted
from lodfeat.graph import terms
from lodfeat.graph.arrays import Array
from lodfeat.graph.edges import Adjacency, Edges
from lodfeat.graph.literals import Attributes
from lodfeat.graph.names import match_predicates
from lodfeat.graph.nodes import Nodes
from lodfeat.graph.times import check_time_columns, row_times

if TYPE_CHECKING:
    import networkx
    import pandas as pd
    import rdflib

    from lodfeat.graph.rows import Rows

CHUNK = 500_000
TRIPLE = dict.fromkeys(("subject", "predicate", "object"), pl.String)


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Shown):
    """An immutable, integer-coded set of triples. `lodfeat.load` makes one."""

    nodes: Nodes
    predicates: list[str]
    links: Edges  # from node to node
    spelled: Attributes  # from node to literal
    prefixes: Mapping[str, str]
    rows: "Rows | None" = None  # the nodes again, if they are the rows of a database
    table: str | None = None  # the table whose keys name entities
    cutoff: str | float | None = None  # their cutoff column, or one time for all
    time_columns: Mapping[str, str | None] = field(default_factory=dict)  # None: timeless
    hidden: frozenset[str] = frozenset()  # predicates that this view is without
    _cache: dict[object, Any] = field(default_factory=dict)  # shared by all views

    def __len__(self) -> int:
        """The number of triples."""
        if self.rows:
            return self.rows.count_triples(self.hidden)
        return int((self.links.sizes + self.spelled.edges.sizes)[self.visible].sum())

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        if self.rows:
            tables = counted(len(self.rows.database.tables), "table")
            return f"<Graph of {tables}, {counted(len(self.nodes), 'row')}>"
        predicates = counted(int(self.visible.sum()), "predicate")
        nodes = counted(len(self.nodes), "node")
        return f"<Graph of {counted(len(self), 'triple')}, {nodes}, {predicates}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_cache": {}}

    @cached_property
    def predicate_numbers(self) -> dict[str, int]:
        return {iri: number for number, iri in enumerate(self.predicates)}

    @cached_property
    def visible(self) -> Array:
        """For each predicate, whether this view has it."""
        return np.array([iri not in self.hidden for iri in self.predicates], bool)

    def attributes(self, literals: str = "auto") -> Attributes:
        """The edges to literals, which are told apart by value ("auto") or spelling ("terms")."""
        if literals == "terms" or self.rows:
            return self.spelled
        if "by value" not in self._cache:
            self._cache["by value"] = self.spelled.by_value()
        return self._cache["by value"]

    def adjacency(self, inverse: bool, literals: str | None) -> Adjacency:
        """The edges by node: inverse ones if asked, and those to literals unless that is None."""
        key = inverse, literals
        if key not in self._cache:
            attributes = self.attributes(literals).edges if literals else None
            self._cache[key] = Adjacency.build(len(self.nodes), self.links, inverse, attributes)
        return self._cache[key]

    def without(self, names: Iterable[str]) -> Self:
        """A view that lacks some predicates, or some columns or tables of a database."""
        gone = {self.predicates[p] for name in names for p in match_predicates(self, name)}
        return replace(self, hidden=self.hidden | gone)

    def with_times(self, time_columns: Mapping[str, str | None]) -> Self:
        """A view in which these tables have these time columns, or are timeless (None)."""
        if not time_columns:
            return self
        if not self.rows:
            raise LodfeatError("Time columns belong to the tables of a database, and this is RDF.")
        stated = check_time_columns(self.rows, time_columns)
        return replace(self, time_columns={**self.time_columns, **stated})

    def times(self, time_columns: Mapping[str, str | None] | None = None) -> Array:
        """When each row came to be, in seconds, by this view's time columns or by others."""
        assert self.rows
        columns = time_columns or self.time_columns
        key = "times", frozenset(columns.items())
        if key not in self._cache:
            self._cache[key] = row_times(self.rows, columns)
        return self._cache[key]

    def timeline(self) -> tuple[Array, Array]:
        """The distinct `times` in order, from -inf, and each row's place among them."""
        key = "timeline", frozenset(self.time_columns.items())
        if key not in self._cache:
            instants = pl.Series(np.append(self.times(), -np.inf)).unique().sort().to_numpy()
            self._cache[key] = instants, np.searchsorted(instants, self.times())
        return self._cache[key]

    def target(
        self, of: str, label: str | None = None, **options: Any
    ) -> "tuple[Graph, pd.DataFrame, pd.Series | None]":
        """A task: a view without the label, the entities, and their labels.

        `of` and `label` are a table and a column, or a class and a predicate. The options are
        `cutoff`, a date column or one time for all; `cutoff_every` and `horizon`, such as "30d",
        which predict in time; and `among`, some of the table's rows.
        """
        from lodfeat.graph.targets import target

        return target(self, of, label, **options)

    def triple_chunks(self) -> Iterator[pl.DataFrame]:
        """The triples as frames of subject, predicate and object terms."""
        if self.rows:
            yield from self.rows.triples(self.hidden)
            return
        predicates = pl.Series([f"<{iri}>" for iri in self.predicates], dtype=pl.String)
        kinds = (
            (self.links, self.nodes.terms),
            (self.spelled.edges, self.spelled.literals.texts.gather),
        )
        for edges, spell in kinds:
            predicate = edges.predicates
            shown = np.flatnonzero(self.visible[predicate])
            for start in range(0, len(shown), CHUNK):
                some = shown[start : start + CHUNK]
                yield pl.DataFrame(
                    {
                        "subject": self.nodes.terms(edges.subjects[some]),
                        "predicate": predicates.gather(predicate[some]),
                        "object": spell(edges.objects[some]),
                    }
                )

    def triples(self) -> pl.DataFrame:
        """All triples in one frame of subject, predicate and object, spelled as in N-Triples."""
        return pl.concat([pl.DataFrame(schema=TRIPLE), *self.triple_chunks()])

    def iris(self, nodes: Array) -> pl.Series:
        """The IRI of each node, or its label if it is blank."""
        return pl.select(terms.bare(pl.lit(self.nodes.terms(nodes)))).to_series()

    def to_rdflib(self) -> "rdflib.Graph":
        """The same triples and prefixes as an rdflib graph."""
        from lodfeat.graph.export import to_rdflib

        return to_rdflib(self)

    def to_networkx(self) -> "networkx.MultiDiGraph":
        """Nodes by IRI, links as edges keyed by predicate, and literals as node attributes."""
        from lodfeat.graph.export import to_networkx

        return to_networkx(self)
