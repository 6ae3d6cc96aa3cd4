"""A feature as a value. Its name, its queries and its saved form all derive from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lodfeat.graph.graph import Graph

BLANK = "_:"
COUNTS = ("exists", "count", "distinct")


class Step(NamedTuple):
    """A predicate, followed forwards or backwards, perhaps to one `node` only."""

    predicate: str
    inverse: bool = False
    node: str | None = None  # a term, or BLANK for any blank node


Path = tuple[Step, ...]


@dataclass(frozen=True)
class Equals:
    """The test for one IRI or one text, given as a term."""

    term: str


@dataclass(frozen=True)
class Interval:
    """The test `low <= x < high` on numbers or dates (in seconds), or `x = low` if they agree."""

    low: float
    high: float
    dates: bool = False

    @property
    def bounds(self) -> list[tuple[str, float]]:
        """The comparisons that make up the test, such as `(">=", 3)`."""
        both = [("=", self.low)] if self.low == self.high else [(">=", self.low), ("<", self.high)]
        return [(sign, bound) for sign, bound in both if abs(bound) != float("inf")]


Test = Equals | Interval


@dataclass(frozen=True)
class Condition:
    """A test on another predicate of the node that a path's last step leaves."""

    predicate: str
    test: Test


@dataclass(frozen=True)
class Context:
    """What a feature's queries need to know of its fit."""

    graph: "Graph"
    literals: str = "auto"
    cutoffs: str | tuple[float, ...] | None = None  # a column of the target table, or the times


@dataclass(frozen=True)
class Feature:
    """A function of the walks from an entity along a path.

    Attributes:
        function: "exists" (0 or 1), "count", "value", "cluster", or an aggregate such as "mean".
        test: Only walks whose end passes this count.
        where: Only walks whose last row meets these count.
        of: The function takes this feature of the nodes reached, and not their values.
        part: How an end is read as a number: "number", or a date's "days" since 1970, "age" in
            days at the cutoff, "year", "month", "weekday" or "hour".
        window: Only walks this recent at the cutoff count, as in "30d".
        hierarchy: An end also stands for all its ancestors by these predicates.
        among: The count is divided by the number of walks along these paths.
        weight: The count is multiplied by this, the inverse document frequency.
    """

    path: Path
    function: str = "exists"
    test: Test | None = None
    where: tuple[Condition, ...] = ()
    of: Feature | None = None
    part: str | None = None
    window: str | None = None
    hierarchy: tuple[str, ...] = ()
    among: tuple[Path, ...] = ()
    weight: float | None = None
    name: str = field(default="", compare=False)
    context: Context | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Feature {self.name or self.function}>"

    def __str__(self) -> str:
        return self.name

    @property
    def can_be_missing(self) -> bool:
        """Whether an entity that the query leaves out has a missing value, and not 0."""
        return self.function not in COUNTS

    @property
    def iris(self) -> tuple[str, ...]:
        """What the feature is about, most telling first: its value, then its predicates."""
        value = self.test.term if isinstance(self.test, Equals) else ""
        own = [value[1:-1]] if value.startswith("<") else []
        own += [step.predicate for step in reversed(self.path)]
        return (*(self.of.iris if self.of else ()), *own)

    def to_sparql(self, entities: Iterable[str] | None = None) -> str:
        """A query that returns `entity` and `value`, for these IRIs or for every node."""
        from lodfeat.features.sparql import to_sparql

        return to_sparql(self, entities)

    def to_sql(self, dialect: str | None = None) -> str:
        """A query that returns `entity`, `value` and, with cutoffs, `cutoff`.

        `dialect` is sqlite, postgresql, mysql or duckdb; by default the source's own.
        """
        from lodfeat.features.sql import feature_sql

        return feature_sql(self, dialect)
