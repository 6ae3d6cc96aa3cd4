"""A database's schema for people: its description, its diagram, and a file to correct it in."""

import json
import re
from collections.abc import Iterator, Sequence

import polars as pl

from lodfeat.errors import counted
from lodfeat.graph.direct_mapping import parent_rows
from lodfeat.graph.schema import Database, ForeignKey, Table
from lodfeat.sources.corrections import VERSION

TYPE_NAMES = {
    pl.Int64: "integer",
    pl.Float64: "number",
    pl.Boolean: "boolean",
    pl.String: "text",
    pl.Binary: "binary",
    pl.Date: "date",
    pl.Datetime: "datetime",
}


def describe_schema(database: Database) -> str:
    """Each table with its columns and keys, and then a diagram of the foreign keys."""
    tables, keys = database.tables.values(), database.foreign_keys
    rows = sum(table.rows.height for table in tables)
    sizes = [counted(len(tables), "table"), counted(rows, "row"), counted(len(keys), "foreign key")]
    parts = [", ".join(sizes), *(_described(database, table) for table in tables)]
    if keys:
        parts.append("Under each table stand those that refer to it:")
        parts.append("\n".join(_diagram(database)))
    if any(key.inferred for key in keys) or any(table.key_inferred for table in tables):
        parts.append("Inferred keys come from names and values. A schema file can correct them.")
    # Names come from the data, so they must not steer the terminal.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", "\n\n".join(parts))


def schema_file(database: Database) -> str:
    """TOML that states the schema as it was read, to be edited and passed as `schema`."""
    lines = [
        f"version = {VERSION}",
        "infer_keys = false  # so a key is gone once its line is; for a declared key use not_keys",
        "",
        '[time_columns]  # the column that says when a row became known, or "timeless"',
    ]
    for name, table in database.tables.items():
        dates = [column.name for column in table.rows if column.dtype.is_temporal()]
        if name in database.time_columns:
            lines.append(f"{_key(name)} = {_value(database.time_columns[name] or 'timeless')}")
        elif dates:
            lines.append(f"# {_key(name)} = " + "  # or ".join(map(_value, dates)))
    for name, table in database.tables.items():
        lines += ["", f"[tables.{_key(name)}]", f"primary_key = {_value(table.primary_key)}"]
        references = [
            f"  {{ columns = {_value(key.columns)}, parent = {_value(key.parent)}, "
            f"parent_columns = {_value(key.parent_columns)} }},{'  # inferred' * key.inferred}"
            for key in database.foreign_keys
            if key.table == name
        ]
        if references:
            lines += ["foreign_keys = [", *references, "]"]
        if table.identifiers:
            lines.append(f"identifiers = {_value(table.identifiers)}")
        # Comments, since a stated type is binding: a later file may hold 2.5 where this has 2.
        lines += [
            f"# types.{_key(column.name)} = {_value(TYPE_NAMES[type(column.dtype)])}"
            for column in table.rows
            if column.dtype != pl.Binary
        ]
    return "\n".join(lines) + "\n"


def _value(value: str | Sequence[str]) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _described(database: Database, table: Table) -> str:
    notes: dict[str, list[str]] = {name: [] for name in table.rows.columns}
    for name in table.primary_key:
        notes[name].append("primary key" + " (inferred)" * table.key_inferred)
    for name in table.identifiers:
        notes[name].append("identifier")
    for key in database.foreign_keys:
        if key.table == table.name:
            for name, referred in zip(key.columns, key.parent_columns, strict=True):
                notes[name].append(f"→ {key.parent}.{referred}" + " (inferred)" * key.inferred)
            if dangling := _dangling(database, key):
                notes[key.columns[0]].append(f"{dangling:,} dangling")
    if time_column := database.time_columns.get(table.name):
        notes[time_column].append("time column")
    width = max(map(len, notes), default=0)
    heading = f"{table.name}: {counted(table.rows.height, 'row')}"
    lines = [heading + ", no primary key" * (not table.primary_key)]
    for column in table.rows:
        if column.has_nulls():
            notes[column.name].append(f"{column.null_count():,} null")
        kind, note = TYPE_NAMES[type(column.dtype)], ", ".join(notes[column.name])
        lines.append(f"  {column.name:{width}}  {kind:8}  {note}".rstrip())
    return "\n".join(lines)


def _dangling(database: Database, key: ForeignKey) -> int:
    given = database.tables[key.table].rows[list(key.columns)].drop_nulls().height
    return given - int((parent_rows(database, key) >= 0).sum())


def _diagram(database: Database) -> Iterator[str]:
    """A forest with a line per key. Each table is unfolded once, where it is nearest a root."""
    children: dict[str, list[ForeignKey]] = {name: [] for name in database.tables}
    for key in database.foreign_keys:
        children[key.parent].append(key)
    referring = {key.table for key in database.foreign_keys if key.table != key.parent}
    unfolded_at: dict[str, ForeignKey | None] = {}

    def branches(table: str, indent: str) -> Iterator[str]:
        for key in children[table]:
            last, unfold = key is children[table][-1], unfolded_at[key.table] is key
            more = " …" if children[key.table] and not unfold and key.table != table else ""
            yield f"{indent}{'└' if last else '├'}─< {key.table} ({', '.join(key.columns)}){more}"
            if unfold:
                yield from branches(key.table, indent + ("    " if last else "│   "))

    for root in sorted(children, key=lambda name: (name in referring, -len(children[name]))):
        if root not in unfolded_at:
            unfolded_at[root], queue = None, [root]
            for key in (key for table in queue for key in children[table]):
                if key.table not in unfolded_at:
                    unfolded_at[key.table] = key
                    queue.append(key.table)
            yield root
            yield from branches(root, "")
