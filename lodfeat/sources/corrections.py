"""The schema file: a user's corrections to a database's keys, types and time columns."""

import json
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from lodfeat.errors import LodfeatError, did_you_mean
from lodfeat.files import PathLike, format_suffix, reading
from lodfeat.graph.schema import ForeignKey
from lodfeat.sources.columns import TYPES

VERSION = 1


@dataclass
class Corrections:
    """What a schema file states, by table. A key without parent columns means the primary key."""

    place: str = "The schema"
    infer_keys: bool | None = None  # by default, where no foreign key is declared
    primary_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    identifiers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    not_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    types: dict[str, dict[str, str]] = field(default_factory=dict)
    time_columns: dict[str, str | None] = field(default_factory=dict)

    def check_tables(self, tables: Collection[str]) -> None:
        for name in [*self.types, *self.time_columns, *(key.parent for key in self.foreign_keys)]:
            self._known(name, tables, "table")

    def check_columns(self, table: str, columns: Collection[str]) -> None:
        named: list[str | None] = [self.time_columns.get(table), *self.types.get(table, ())]
        for stated in (self.primary_keys, self.identifiers, self.not_keys):
            named += stated.get(table, ())
        for key in self.foreign_keys:
            named += key.columns * (key.table == table) + key.parent_columns * (key.parent == table)
        for name in filter(None, named):
            self._known(name, columns, f'column of "{table}" called')

    def _known(self, name: str, choices: Collection[str], noun: str) -> None:
        if name not in choices:
            raise LodfeatError(
                f'{self.place}: there is no {noun} "{name}". {did_you_mean(name, choices)}'
            )

    def _section(self, value: Any, where: str, settings: Collection[str] = ()) -> Mapping[str, Any]:
        if not isinstance(value, Mapping):
            raise LodfeatError(
                f"{self.place}: {where} must hold name = value pairs; got {value!r}."
            )
        for name in value if settings else ():
            self._known(name, settings, f"setting in {where} called")
        return value

    def _names(self, value: Any, where: str) -> tuple[str, ...]:
        names = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise LodfeatError(
                f"{self.place}: {where} must be a name or a list of names; got {value!r}."
            )
        return tuple(names)

    def _add_table(self, table: str, settings: Any) -> None:
        lists = {
            "primary_key": self.primary_keys,
            "identifiers": self.identifiers,
            "not_keys": self.not_keys,
        }
        settings = self._section(settings, f"tables.{table}", [*lists, "foreign_keys", "types"])
        for setting, stated in lists.items():
            if setting in settings:
                stated[table] = self._names(settings[setting], f"tables.{table}.{setting}")
        self.types[table] = dict(self._section(settings.get("types", {}), f"tables.{table}.types"))
        for kind in self.types[table].values():
            if not isinstance(kind, str) or "%" not in kind:
                self._known(str(kind), TYPES, "type")
        keys, where = settings.get("foreign_keys", []), f"tables.{table}.foreign_keys"
        for key in keys if isinstance(keys, list | tuple) else [keys]:
            key = self._section(key, where, ["columns", "parent", "parent_columns"])
            if not key.get("columns") or not isinstance(key.get("parent"), str):
                raise LodfeatError(f'{self.place}: each of {where} needs "columns" and "parent".')
            columns = self._names(key["columns"], where)
            referred = self._names(key.get("parent_columns", ()), where)
            self.foreign_keys.append(ForeignKey(table, columns, key["parent"], referred))


def read_corrections(schema: PathLike | Mapping[str, Any] | None) -> Corrections:
    """Read a TOML or JSON file, or take its content as a dict."""
    stated, document = Corrections(), schema or {}
    if not isinstance(document, Mapping):
        stated.place, parse = (
            str(document),
            json.loads if format_suffix(document) == ".json" else tomllib.loads,
        )
        with reading(document) as stream:
            data = stream.read()
        try:
            document = parse(data.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise LodfeatError(f"{stated.place} is not a schema file: {error}.") from error
    top = stated._section(document, "the file", ["version", "infer_keys", "tables", "time_columns"])
    if top.get("version", VERSION) not in range(1, VERSION + 1):
        raise LodfeatError(
            f"{stated.place} has version {top['version']!r}, and this lodfeat reads up to "
            f"{VERSION}. Upgrade lodfeat."
        )
    stated.infer_keys = top.get("infer_keys")
    if not isinstance(stated.infer_keys, bool | None):
        raise LodfeatError(f"{stated.place}: infer_keys must be true or false, without quotes.")
    for table, settings in stated._section(top.get("tables", {}), "tables").items():
        stated._add_table(table, settings)
    for table, column in stated._section(top.get("time_columns", {}), "time_columns").items():
        if column not in (None, False) and not isinstance(column, str):
            raise LodfeatError(
                f'{stated.place}: time_columns.{table} must be a column or "timeless".'
            )
        timeless = column is False or str(column).strip().lower() == "timeless"
        stated.time_columns[table] = None if timeless else column
    return stated
