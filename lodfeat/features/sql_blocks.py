"""One SELECT that aggregates, for each entity, all the features of one chain of joins."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lodfeat.features.branches import first_many
from lodfeat.features.dialects import Dialect
from lodfeat.features.feature import BLANK, Context, Feature, Interval, Path, Step, Test
from lodfeat.graph import terms
from lodfeat.graph.literals import DAY
from lodfeat.graph.rows import KEY_SEPARATOR, Column, Rows
from lodfeat.graph.schema import ForeignKey, Table
from lodfeat.graph.times import duration_seconds, moments

ENTITIES = (
    "lodfeat_entities"  # the target's rows, and lodfeat_entity, lodfeat_cutoff, lodfeat_moment
)
_PLAIN = {"count": "COUNT", "sum": "SUM", "mean": "AVG", "value": "AVG", "min": "MIN", "max": "MAX"}


@dataclass(frozen=True)
class Alias:
    """A table in a query, and the expressions for its cells."""

    name: str
    table: Table
    dialect: Dialect

    def cell(self, column: str) -> str:
        return f"{self.name}.{self.dialect.identifier(column)}"

    def moment(self, column: str) -> str:
        is_day = self.table.rows.schema[column] == pl.Date
        return (self.dialect.day if is_day else self.dialect.moment).format(self.cell(column))

    def value(self, column: str) -> str:
        """A number, a date's seconds, or else text."""
        dtype, dialect, cell = self.table.rows.schema[column], self.dialect, self.cell(column)
        if dtype.is_temporal():
            return dialect.seconds.format(self.moment(column))
        if dtype == pl.Boolean:
            return f"CASE WHEN {cell} THEN 'true' WHEN NOT {cell} THEN 'false' END"
        return (
            dialect.fraction
            if dtype.is_float()
            else dialect.whole
            if dtype.is_integer()
            else dialect.text
        ).format(cell)

    def key(self) -> str:
        """What names a row, as `Rows.keys` has it."""
        key = self.table.primary_key
        if len(key) == 1:
            return self.cell(key[0])
        plain = "CAST({0} AS CHAR)" if self.dialect.name == "mysql" else "CAST({0} AS TEXT)"
        parts = [
            part
            for column in key
            for part in (f"'{KEY_SEPARATOR}'", plain.format(self.cell(column)))
        ]
        return self.dialect.concatenated(parts[1:]) if key else "ROW_NUMBER() OVER ()"


@dataclass(eq=False)
class Block:
    """Features whose walks take the `joins` and, if they are nested, then the `inner` joins."""

    context: Context
    dialect: Dialect
    joins: Path
    inner: Path = ()
    features: list[Feature] = field(default_factory=list)

    def __post_init__(self) -> None:
        graph = self.context.graph
        assert graph.rows and graph.table
        self.rows: Rows = graph.rows
        self.keys = "entity, cutoff" if self.context.cutoffs is not None else "entity"
        self.aliases = [Alias("t0", self.rows.table(graph.table), self.dialect)]
        self.conditions: list[list[tuple[str, str]]] = []
        for step in self.joins + self.inner:
            key = self.rows.meanings[step.predicate]
            assert isinstance(key, ForeignKey)
            table = self.rows.table(key.table if step.inverse else key.parent)
            self.aliases.append(Alias(f"t{len(self.aliases)}", table, self.dialect))
            near, far = (
                (key.parent_columns, key.columns)
                if step.inverse
                else (key.columns, key.parent_columns)
            )
            self.conditions.append(
                [
                    (self.aliases[-2].cell(a), self.aliases[-1].cell(b))
                    for a, b in zip(near, far, strict=True)
                ]
            )

    def sql(self) -> str:
        """The keys, and a column `f<n>` for each feature."""
        cells: dict[str, str] = {}
        windows: dict[str, str] = {}
        totals: list[str] = []
        for feature in self.features:
            cell = cells.setdefault(self._cell(feature), f"x{len(cells)}")
            totals.append(f"{self._total(feature, cell, windows)} AS f{len(totals)}")
        walks = self._nested_walks(cells) if self.inner else self._walks(cells)
        if windows:
            walks = select(["walks.*", *_named(windows)], f"{enclosed(walks)} AS walks")
        return select([self.keys, *totals], f"{enclosed(walks)} AS walks\nGROUP BY {self.keys}")

    def _walks(self, cells: dict[str, str]) -> str:
        """A row for each walk: its keys, its cutoff `c` and time `t` in seconds, and the cells."""
        columns = ["t0.lodfeat_entity AS entity"]
        if self.context.cutoffs is not None:
            columns += [
                "t0.lodfeat_cutoff AS cutoff",
                f"{self.dialect.seconds.format('t0.lodfeat_moment')} AS c",
            ]
        times = [
            time
            for alias in self.aliases[first_many(self.joins) + 1 : len(self.joins) + 1]
            if (time := self._time(alias))
        ]
        if times:
            known = " AND ".join(f"{time} IS NOT NULL" for time in times)
            latest = (
                f"CASE WHEN {known} THEN {self.dialect.greatest}({', '.join(times)}) END"
                if times[1:]
                else times[0]
            )
            columns.append(f"{self.dialect.seconds.format(latest)} AS t")
        joins = [self._join("JOIN", place, "t0.lodfeat_moment") for place in range(len(self.joins))]
        return select(columns + _named(cells), "\n".join([f"{ENTITIES} AS t0", *joins]))

    def _nested_walks(self, cells: dict[str, str]) -> str:
        """A row for each walk along `joins`, with the cells aggregated over the `inner` joins."""
        first = len(self.joins)
        carried = {near: f"k{place}" for place, (near, _) in enumerate(self.conditions[first])}
        outer = (
            carried
            | {"ROW_NUMBER() OVER ()": "walk"}
            | ({"t0.lodfeat_moment": "moment"} if self.context.cutoffs is not None else {})
        )
        joins = [
            self._join("LEFT JOIN", first + place, "w.moment", carried)
            for place in range(len(self.inner))
        ]
        keys = ", ".join(f"w.{key}" for key in self.keys.split(", "))
        return select(
            [keys, *_named(cells)],
            "\n".join([f"{enclosed(self._walks(outer))} AS w", *joins, f"GROUP BY w.walk, {keys}"]),
        )

    def _join(
        self, kind: str, place: int, cutoff: str, carried: dict[str, str] | None = None
    ) -> str:
        alias, carried = self.aliases[place + 1], carried or {}
        tests = [
            f"{far} = {f'w.{carried[near]}' if near in carried else near}"
            for near, far in self.conditions[place]
        ]
        if self.context.cutoffs is not None and (time := self._time(alias)):
            tests.append(f"{time} < {cutoff}")
        table = self.dialect.identifier(alias.table.name)
        return f"{kind} {table} AS {alias.name} ON {' AND '.join(tests)}"

    def _time(self, alias: Alias) -> str | None:
        column = self.context.graph.time_columns.get(alias.table.name)
        return alias.moment(column) if column else None

    def _cell(self, feature: Feature) -> str:
        """What a walk gives to a feature; NULL if it does not count."""
        if feature.of:
            counted = (
                self.conditions[-1][0][1]
                if feature.of.function == "count"
                else self._cell(feature.of)
            )
            return f"{_PLAIN[feature.of.function]}({counted})"
        row, column = self.aliases[-1], self._column(feature.path[-1]) if feature.path else None
        tests = [self._test(row, self._column(Step(c.predicate)), c.test) for c in feature.where]
        tests += [
            self._is_row(alias, step.node)
            for alias, step in zip(self.aliases[1:], feature.path, strict=False)
            if step.node and step.node != BLANK
        ]
        if feature.test:
            tests.append(self._test(row, column, feature.test))
        if feature.function == "share":
            held = row.value(column) if column else 1
            return f"CASE WHEN {tests[0]} THEN 1e0 WHEN {held} IS NOT NULL THEN 0e0 END"
        if feature.test or not (column or feature.function in ("value", "distinct")):
            value = "1"
        elif column is None:
            value = self.dialect.text.format(row.key())
        elif feature.part in ("days", "age"):
            value = f"{row.value(column)} / {DAY}"
        elif feature.part in (None, "number"):
            value = (
                row.value(column)
                if feature.part or not row.table.rows.schema[column].is_integer()
                else self.dialect.text.format(row.cell(column))
            )
        else:
            value = self.dialect.whole.format(
                getattr(self.dialect, feature.part).format(row.moment(column))
            )
        return f"CASE WHEN {' AND '.join(tests)} THEN {value} END" if tests else value

    def _column(self, step: Step) -> str | None:
        meaning = self.rows.meanings[step.predicate]
        return meaning.name if isinstance(meaning, Column) else None

    def _test(self, row: Alias, column: str | None, test: Test) -> str:
        if isinstance(test, Interval):
            assert column
            return " AND ".join(
                f"{row.value(column)} {sign} {double(bound)}" for sign, bound in test.bounds
            )
        if column is None:
            return self._is_row(row, test.term)
        value = (
            row.value(column)
            if row.table.rows.schema[column] == pl.Boolean
            else self.dialect.text.format(row.cell(column))
        )
        return (
            f"{value} = {self.dialect.string(pl.select(terms.lexical(pl.lit(test.term))).item())}"
        )

    def _is_row(self, alias: Alias, term: str) -> str:
        (node,) = self.rows.find(pl.Series([term]))
        if node < 0:
            return "1 = 0"
        tests = []
        for column in alias.table.primary_key:
            value = alias.table.rows[column][int(node) - self.rows.first[alias.table.name]]
            if alias.table.rows.schema[column].is_temporal():
                tests.append(
                    f"{alias.moment(column)} = "
                    f"{self.dialect.day.format(self.dialect.string(str(value)))}"
                )
            else:
                tests.append(
                    f"{alias.cell(column)} = "
                    f"{self.dialect.string(value) if isinstance(value, str) else value}"
                )
        return " AND ".join(tests)

    def _total(self, feature: Feature, x: str, windows: dict[str, str]) -> str:
        """The aggregate of a cell, which may ask for window functions over the entity's walks."""

        def over(function: str, more: str = "") -> str:
            return windows.setdefault(
                f"{function} OVER (PARTITION BY {self.keys}{more})", f"w{len(windows)}"
            )

        function = feature.function
        t = f"CASE WHEN {x} IS NOT NULL THEN t END"
        if feature.window:
            x = f"CASE WHEN t >= c - {duration_seconds(feature.window)} THEN {x} END"
        if feature.part == "age":
            return f"MAX(c) / {DAY} - AVG({x})"
        match function:
            case "value" if not feature.part:
                return self.dialect.joined.format(
                    f"CASE WHEN {over('ROW_NUMBER()', f', {x}')} = 1 THEN {x} END"
                )
            case "exists":
                return f"CASE WHEN COUNT({x}) > 0 THEN 1 ELSE 0 END"
            case "distinct":
                return f"COUNT(DISTINCT {x})"
            case "share" | "mean":
                return f"AVG({self.dialect.whole.format(x)})"
            case "std":
                mean = over(f"AVG({self.dialect.whole.format(x)})")
                return f"SQRT(SUM(({x} - {mean}) * ({x} - {mean})) / NULLIF(COUNT({x}) - 1, 0))"
            case "median":
                place, count = (
                    over("ROW_NUMBER()", f" ORDER BY {x} IS NULL, {x}"),
                    over(f"COUNT({x})"),
                )
                return f"AVG(CASE WHEN 2 * {place} BETWEEN {count} AND {count} + 2 THEN {x} END)"
            case "first" | "last":
                end = "MIN" if function == "first" else "MAX"
                return f"{end}(CASE WHEN t = {over(f'{end}({t})')} THEN {x} END)"
            case "days_since_first" | "days_since_last":
                return f"(MAX(c) - {'MIN' if function.endswith('first') else 'MAX'}(t)) / {DAY}"
            case "trend":
                days = f"({t} - {over(f'AVG({t})')}) / {DAY}"
                shifted = f"({x} - {over(f'AVG(CASE WHEN t IS NOT NULL THEN {x} END)')})"
                slope = f"SUM({days} * {shifted}) / SUM({days} * {days})"
                return f"CASE WHEN MIN({t}) < MAX({t}) THEN {slope} END"
        return f"{_PLAIN[function]}({x})"


def entities_sql(context: Context, dialect: Dialect) -> str:
    """The target's rows, each with its name and, for each of its cutoffs, that cutoff."""
    graph, cutoffs = context.graph, context.cutoffs
    assert graph.rows and graph.table
    row = Alias("t", graph.rows.table(graph.table), dialect)
    rows = select(
        [f"{row.key()} AS lodfeat_entity", "t.*"], f"{dialect.identifier(row.table.name)} AS t"
    )
    if cutoffs is None:
        return rows
    source = f"{enclosed(rows)} AS t"
    if isinstance(cutoffs, str):
        cutoff, moment = row.cell(cutoffs), row.moment(cutoffs)
    else:
        texts = moments(np.array(cutoffs)).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        listed = ", ".join(f"('{text}')" for text in texts)
        moment = dialect.day.format("c.cutoff")
        cutoff = "c.cutoff" if dialect.name == "sqlite" else moment
        values = f"WITH cutoffs (cutoff) AS (VALUES {listed}) SELECT cutoff FROM cutoffs"
        source += f"\nCROSS JOIN ({values}) AS c"
    return select([f"{cutoff} AS lodfeat_cutoff", f"{moment} AS lodfeat_moment", "t.*"], source)


def select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def enclosed(query: str) -> str:
    return f"(\n{query}\n)"  # not indented, as a line break may be part of a user's text


def double(number: float) -> str:
    text = repr(float(number))
    return text if "e" in text else f"{text}e0"


def _named(expressions: dict[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for expression, name in expressions.items()]
