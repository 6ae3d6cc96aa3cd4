"""One fit: the graph, the entities and the steps that may be taken, all checked."""

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lodfeat.errors import LodfeatError
from lodfeat.features.aggregating import Aggregator
from lodfeat.features.feature import Context
from lodfeat.features.paths import GrowingPaths, symbol_count
from lodfeat.features.walk import Walk
from lodfeat.graph.arrays import Array
from lodfeat.graph.entities import Entities, view_cutoffs
from lodfeat.graph.graph import Graph
from lodfeat.graph.names import match_predicates
from lodfeat.graph.rows import Column
from lodfeat.graph.schema import ForeignKey, Table
from lodfeat.graph.times import require_time_columns

if TYPE_CHECKING:
    from lodfeat.features.sharing import SharedWalks

DIRECTIONS = ("out", "in", "both")
SHARED_WALKS: ContextVar["SharedWalks | None"] = ContextVar("shared_walks", default=None)


@dataclass(frozen=True)
class Reach:
    """How far a transformer looks from its entities. An endpoint fetches just this much."""

    depth: int
    direction: str = "out"
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    siblings: bool | str = False
    min_support: int = 1
    then: str | None = None  # a predicate to follow forwards from every node reached
    hierarchy: tuple[str, ...] = ()  # predicates to follow from there, for as long as they lead on


@dataclass(frozen=True, eq=False)
class Job:
    graph: Graph  # without the label, and without what is excluded
    entities: Entities
    reach: Reach
    literals: str
    memory: int
    labels: Any = None

    def allowed_steps(self) -> Array:
        """For each step, whether it may be taken. A join has no direction, so both are."""
        graph, reach = self.graph, self.reach
        predicates = graph.visible.copy()
        if reach.include is not None:
            named = [p for name in reach.include for p in match_predicates(graph, name)]
            predicates &= np.isin(np.arange(len(predicates)), named) | self._joins_between(named)
        direction = "both" if graph.rows else reach.direction
        return np.stack(
            [predicates & (direction != "in"), predicates & (direction != "out")], 1
        ).ravel()

    def _joins_between(self, included: list[int]) -> Array:
        """In a database, the joins between the target and the tables of included columns."""
        if not self.graph.rows:
            return np.zeros(len(self.graph.predicates), bool)
        meanings = list(self.graph.rows.meanings.values())
        tables = {
            self.graph.table,
            *(meanings[p].table for p in included if isinstance(meanings[p], Column)),
        }
        return np.array(
            [isinstance(m, ForeignKey) and {m.table, m.parent} <= tables for m in meanings], bool
        )

    def walk(self, **options: Any) -> Walk:
        reach, paths = self.reach, GrowingPaths(symbol_count(self.graph))
        usual: dict[str, Any] = {"allowed": self.allowed_steps(), "literals": self.literals}
        usual |= {"siblings": reach.siblings, "min_support": reach.min_support}
        walk = Walk(self.graph, self.entities, paths, memory=self.memory, **usual | options)
        return shared.walk(walk) if (shared := SHARED_WALKS.get()) else walk

    def aggregator(self) -> Aggregator:
        aggregator = Aggregator(self.graph, self.entities, self.literals, self.memory)
        return shared.aggregator(aggregator) if (shared := SHARED_WALKS.get()) else aggregator

    def reachable_tables(self) -> list[Table]:
        """The tables that some path arrives in."""
        assert self.graph.rows
        allowed = self.allowed_steps()
        joins = [
            (2 * place + back, *((key.parent, key.table) if back else (key.table, key.parent)))
            for place, key in enumerate(self.graph.rows.meanings.values())
            for back in (0, 1)
            if isinstance(key, ForeignKey) and allowed[2 * place + back]
        ]
        arrivals, reached = {(self.graph.table, -2)}, set()
        for _ in range(self.reach.depth):
            arrivals = {
                (end, step)
                for table, last in arrivals
                for step, start, end in joins
                if start == table
                and (
                    step != last ^ 1
                    or self.reach.siblings in (True, "auto" if last % 2 == 0 else True)
                )
            }
            reached |= {table for table, _ in arrivals}
        return [table for table in self.graph.rows.tables if table.name in reached]

    def check_time_columns(self) -> None:
        if self.entities.cutoffs is not None:
            require_time_columns(self.reachable_tables(), self.graph.time_columns)

    def timeless_columns(self) -> list[str]:
        """With cutoffs, the columns in reach that are read as they are now, whatever the cutoff."""
        graph = self.graph
        if self.entities.cutoffs is None or not graph.rows:
            return []
        reachable = self.reachable_tables()
        tables = {
            graph.table,
            *(t.name for t in reachable if graph.time_columns.get(t.name) is None),
        }
        read = self.allowed_steps()[::2] & (graph.spelled.edges.sizes > 0)
        meanings = [
            meaning
            for meaning, is_read in zip(graph.rows.meanings.values(), read, strict=True)
            if is_read
        ]
        return [
            f"{m.table}.{m.name}"
            for m in meanings
            if isinstance(m, Column)
            and m.table in tables
            and m.name != graph.time_columns.get(m.table)
        ]

    def context(self) -> Context:
        graph, cutoffs = self.graph, self.entities.cutoffs
        if cutoffs is None:
            return Context(graph, self.literals)
        if (
            isinstance(graph.cutoff, str)
            and (view_cutoffs(graph, self.entities.nodes) == cutoffs).all()
        ):
            return Context(graph, self.literals, graph.cutoff)
        return Context(graph, self.literals, tuple(np.unique(cutoffs).tolist()))


def names_of(option: str, names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """An option that takes names, which may be a single one."""
    if names is None:
        return None
    if isinstance(names, str):
        return (str(names),)
    if not isinstance(names, Iterable) or not all(isinstance(name, str) for name in names):
        raise LodfeatError(f"{option} must be a list of names; got {names!r}.")
    return tuple(map(str, names))
