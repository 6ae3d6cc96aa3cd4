"""Features as SQL, so that they can be computed inside the database."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from lodfeat.errors import LodfeatError, check_choice
from lodfeat.features.dialects import ALIASES, DIALECTS, Dialect
from lodfeat.features.feature import Context, Feature, Path, Step
from lodfeat.features.sql_blocks import ENTITIES, Block, double, enclosed, entities_sql, select
from lodfeat.graph.schema import ForeignKey

# Under what PostgreSQL (1,664 columns) and MySQL (61 joins) take in one SELECT.
MOST_COLUMNS = 1500
MOST_BLOCKS = 40
BLOCK_FEATURES = 400


def feature_sql(feature: Feature, dialect: str | None = None) -> str:
    statement = _Statement.of(feature, dialect)
    statement.add(feature, "value")
    return statement.sql()


def table_sql(features: Iterable[Feature], dialect: str | None = None) -> str:
    """A SELECT with a column for each feature; several, if they are too many for one."""
    statements: list[_Statement] = []
    for number, feature in enumerate(features, 1):
        if not statements or statements[-1].is_full:
            statements.append(_Statement.of(feature, dialect))
        name, longest = feature.name, statements[-1].dialect.longest_name
        if len(name.encode()) > longest or name.lower() in statements[-1].taken:
            name = f"{name.encode()[: longest - 10].decode(errors='ignore')} #{number}"
        statements[-1].add(feature, name)
    if not statements:
        raise LodfeatError("There are no features to write SQL for.")
    return "".join(f"{statement.sql()};\n" for statement in statements)


@dataclass
class _Statement:
    context: Context
    dialect: Dialect
    blocks: list[Block] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    taken: set[str] = field(default_factory=lambda: {"entity", "cutoff"})
    _places: dict[Feature, str] = field(default_factory=dict)

    @classmethod
    def of(cls, feature: Feature, dialect: str | None) -> _Statement:
        context = feature.context
        assert context
        if not context.graph.rows:
            raise LodfeatError(
                "Only the features of a database have SQL. For RDF, use to_sparql()."
            )
        name = (dialect or context.graph.rows.database.dialect).lower()
        check_choice("dialect", ALIASES.get(name, name), DIALECTS)
        return cls(context, DIALECTS[ALIASES.get(name, name)])

    @property
    def is_full(self) -> bool:
        return len(self.columns) >= MOST_COLUMNS or len(self.blocks) >= MOST_BLOCKS

    def add(self, feature: Feature, name: str) -> None:
        if feature.function == "cluster":
            raise LodfeatError(f"{feature.name} comes from clustering, which SQL cannot do.")
        value = self._value(replace(feature, among=(), weight=None))
        if feature.weight is not None:
            value += f" * {double(feature.weight)}"
        if feature.among:
            whole = " + ".join(self._value(Feature(path, "count")) for path in feature.among)
            value = f"COALESCE({self.dialect.whole.format(value)} / NULLIF({whole}, 0), 0)"
        self.columns.append(f"{value} AS {self.dialect.identifier(name)}")
        self.taken.add(name.lower())

    def _value(self, feature: Feature) -> str:
        if feature not in self._places:
            joins = self._joins(feature.path), self._joins(feature.of.path if feature.of else ())
            fitting = (
                b
                for b in self.blocks
                if (b.joins, b.inner) == joins and len(b.features) < BLOCK_FEATURES
            )
            if (block := next(fitting, None)) is None:
                self.blocks.append(block := Block(self.context, self.dialect, *joins))
            self._places[feature] = f"b{self.blocks.index(block)}.f{len(block.features)}"
            block.features.append(feature)
        return (
            self._places[feature]
            if feature.can_be_missing
            else f"COALESCE({self._places[feature]}, 0)"
        )

    def _joins(self, path: Path) -> Path:
        assert self.context.graph.rows
        meanings = self.context.graph.rows.meanings
        return tuple(
            Step(s.predicate, s.inverse)
            for s in path
            if isinstance(meanings[s.predicate], ForeignKey)
        )

    def sql(self) -> str:
        keys = ["entity"] + ["cutoff"] * (self.context.cutoffs is not None)
        joins = [
            f"LEFT JOIN {enclosed(block.sql())} AS b{place} ON "
            + " AND ".join(f"b{place}.{key} = e.lodfeat_{key}" for key in keys)
            for place, block in enumerate(self.blocks)
        ]
        columns = [f"e.lodfeat_{key} AS {key}" for key in keys] + self.columns
        body = select(columns, "\n".join([f"{ENTITIES} AS e", *joins]))
        return f"WITH {ENTITIES} AS {enclosed(entities_sql(self.context, self.dialect))}\n{body}"
