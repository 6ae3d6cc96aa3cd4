"""The rows of a database as nodes, and its columns and foreign keys as predicates."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lodfeat.errors import LodfeatError, did_you_mean, listing
from lodfeat.graph import direct_mapping, terms
from lodfeat.graph.arrays import Array, bounds_of, lookup_series
from lodfeat.graph.schema import Database, ForeignKey, Table

BASE = "http://example.com/base/"
KEY_SEPARATOR = "|"


@dataclass(frozen=True)
class Column:
    table: str
    name: str


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows numbered table by table. No IRI is spelled until one is asked for."""

    database: Database
    base: str = BASE
    _indexes: dict[object, tuple[pl.Series, Array]] = field(default_factory=dict)

    @cached_property
    def tables(self) -> list[Table]:
        """The tables by name, those with no key last: their rows are blank nodes."""
        return sorted(self.database.tables.values(), key=lambda t: (not t.primary_key, t.name))

    @cached_property
    def bounds(self) -> Array:
        return bounds_of(np.array([table.rows.height for table in self.tables], int))

    @cached_property
    def first(self) -> dict[str, int]:
        """The node of each table's first row."""
        return {table.name: int(self.bounds[place]) for place, table in enumerate(self.tables)}

    @cached_property
    def named(self) -> int:
        return sum(table.rows.height for table in self.tables if table.primary_key)

    @cached_property
    def meanings(self) -> dict[str, Column | ForeignKey]:
        """What each predicate stands for, in the order of the predicates."""
        meanings: dict[str, Column | ForeignKey] = {
            direct_mapping.column_iri(self.base, table.name, name): Column(table.name, name)
            for table in self.tables
            for name in table.rows.columns
        }
        for key in sorted(self.database.foreign_keys, key=lambda key: key.parent):
            iri = direct_mapping.reference_iri(self.base, key)
            # One column may refer to two tables, and a column may be called "ref-…".
            meanings[iri if iri not in meanings else f"{iri}/{len(meanings)}"] = key
        return dict(sorted(meanings.items()))

    @cached_property
    def key_columns(self) -> set[Column]:
        """The columns whose values are never features."""
        keys = self.database.foreign_keys
        groups = [(t.name, t.primary_key + t.identifiers) for t in self.tables]
        groups += [(key.table, key.columns) for key in keys]
        groups += [(key.parent, key.parent_columns) for key in keys]
        return {Column(table, name) for table, names in groups for name in names}

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def __bool__(self) -> bool:
        return True

    def table(self, name: str) -> Table:
        tables = self.database.tables
        return tables[_spelled(name, list(tables), "The database has no table")]

    def is_unread(self, name: str) -> bool:
        """Whether a name means a table that was not needed, or a column of one."""
        unread = {table.lower() for table in self.database.unread}
        return not unread.isdisjoint([name.lower(), name.lower().rpartition(".")[0]])

    def column(self, table: Table, name: str) -> pl.Series:
        name = name if name in table.rows.columns else name.removeprefix(f"{table.name}.")
        return table.rows[_spelled(name, table.rows.columns, f'Table "{table.name}" has no column')]

    def table_of(self, node: int) -> Table:
        return self.tables[np.searchsorted(self.bounds, node, "right") - 1]

    def terms(self, nodes: Array) -> pl.Series:
        spelled = pl.Series(dtype=pl.String).extend_constant(None, len(nodes))
        owner = np.searchsorted(self.bounds, nodes, "right") - 1
        for place in np.unique(owner):
            some = np.flatnonzero(owner == place)
            iris = direct_mapping.row_iris(
                self.base, self.tables[place], nodes[some] - self.bounds[place]
            )
            spelled.scatter(some, pl.select(terms.bracketed(pl.lit(iris))).to_series())
        return spelled

    def find(self, terms: pl.Series) -> Array:
        nodes = np.full(len(terms), -1)
        for table in self.tables:
            inside = terms.str.starts_with(f"<{direct_mapping.table_iri(self.base, table.name)}/")
            if inside.any():
                rows = self.first[table.name] + np.arange(table.rows.height)
                found = self._find(table, "terms", lambda rows=rows: self.terms(rows), terms)
                nodes = np.maximum(nodes, found)
        return nodes

    def keys(self, table: Table) -> pl.Series:
        """What names each row: its key, a composite key's parts joined, or else its number."""
        if not table.primary_key:
            return pl.int_range(1, table.rows.height + 1, eager=True)
        if len(table.primary_key) == 1:
            return table.rows[table.primary_key[0]]
        parts = [pl.nth(table.rows.get_column_index(name)) for name in table.primary_key]
        spelled = [part.cast(pl.String).str.replace(r"\.0{6}$", "") for part in parts]
        return table.rows.select(pl.concat_str(spelled, separator=KEY_SEPARATOR)).to_series()

    def find_keys(self, table: Table, keys: pl.Series) -> Array:
        """The node of each key of a table, or -1."""
        return self._find(table, "keys", lambda: self.keys(table), keys)

    def _find(self, table: Table, by: str, spell: Any, wanted: pl.Series) -> Array:
        if (table.name, by) not in self._indexes:
            names = spell()
            order = names.arg_sort(nulls_last=True)[: names.count()]
            nodes = np.append(order.to_numpy().astype(int) + self.first[table.name], -1)
            self._indexes[table.name, by] = names.gather(order), nodes
        ordered, nodes = self._indexes[table.name, by]
        return nodes[lookup_series(ordered, _cast(wanted, ordered.dtype))]

    def match_predicates(self, name: str, check: bool) -> list[int]:
        """The predicates of `table.column`, of a whole table, or of a column that one table has.

        A column's predicates include the foreign keys that it is part of.
        """
        by_name: dict[str, list[int]] = {}
        owners: dict[str, set[str]] = {}
        for number, meaning in enumerate(self.meanings.values()):
            by_name.setdefault(meaning.table, []).append(number)
            if isinstance(meaning, ForeignKey):
                by_name.setdefault(meaning.parent, []).append(number)
            for column in meaning.columns if isinstance(meaning, ForeignKey) else [meaning.name]:
                by_name.setdefault(f"{meaning.table}.{column}", []).append(number)
                owners.setdefault(column.lower(), set()).add(f"{meaning.table}.{column}")
        lower = name.lower()
        names = (
            [name] if name in by_name else [known for known in by_name if known.lower() == lower]
        )
        if not names and name.endswith("*"):
            names = [
                known for known in by_name if "." in known and known.lower().startswith(lower[:-1])
            ]
        if not names:
            names = sorted(owners.get(lower, []))
            if check and len(names) > 1:
                raise LodfeatError(
                    f'Several tables have a column "{name}". Give one of: {listing(names)}.'
                )
        if check and not names and not self.is_unread(name):
            raise LodfeatError(
                f'The database has no table or column "{name}". {did_you_mean(name, by_name)}'
            )
        return sorted({number for known in names for number in by_name[known]})

    @cached_property
    def step_names(self) -> dict[tuple[str, bool], str]:
        """A name for each (predicate, inverse): the column, or the table that a join leads to."""
        names = {}
        pairs = Counter(frozenset((key.table, key.parent)) for key in self.database.foreign_keys)
        for iri, meaning in self.meanings.items():
            if isinstance(meaning, Column):
                names[iri, False] = meaning.name
                continue
            key, columns = meaning, "+".join(meaning.columns)
            alone = pairs[frozenset((key.table, key.parent))] == 1 and key.table != key.parent
            up = alone and not self._is_attribute(key.table, key.parent)
            down = alone and not self._is_attribute(key.parent, key.table)
            names[iri, False] = key.parent if up else columns
            names[iri, True] = key.table if down else f"{key.table}[{columns}]"
        return names

    def _is_attribute(self, table: str, name: str) -> bool:
        return (
            name in self.database.tables[table].rows.columns
            and Column(table, name) not in self.key_columns
        )

    def count_triples(self, hidden: frozenset[str]) -> int:
        if hidden:
            return sum(chunk.height for chunk in self.triples(hidden))
        return direct_mapping.count_triples(self.database)

    def triples(self, hidden: frozenset[str]) -> Iterator[pl.DataFrame]:
        gone = [f"<{iri}>" for iri in hidden]
        for chunk in direct_mapping.direct_triples(self.database, self.base):
            yield chunk.filter(~pl.col("predicate").is_in(gone)) if gone else chunk


def _spelled(name: str, known: list[str], missing: str) -> str:
    """The known name that `name` is, in any letter case."""
    matches = [name] if name in known else [k for k in known if k.lower() == name.strip().lower()]
    if len(matches) != 1:
        raise LodfeatError(f'{missing} "{name}". {did_you_mean(name, known)}')
    return matches[0]


def _cast(keys: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Keys as a key column's type; null where one does not fit."""
    if keys.dtype == dtype:
        return keys
    text = keys.cast(pl.String)
    if dtype.is_temporal():
        return text.str.to_datetime(strict=False, time_unit="us").cast(dtype)
    if dtype.is_numeric():  # A spreadsheet may have made 12 into 12.0.
        text = text.str.strip_chars().str.replace(r"\.0*$", "")
    return text.cast(dtype, strict=False)
