"""Making keys, however they became known, fit the rows that they join."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning
from lodfeat.graph.schema import ForeignKey
from lodfeat.sources.corrections import Corrections

type Frames = dict[str, pl.DataFrame]


def usable_keys(
    frames: Frames,
    primary: Mapping[str, tuple[str, ...]],
    keys: Iterable[ForeignKey],
    stated: Corrections,
) -> list[ForeignKey]:
    """The keys between tables that were read, each of which leads to one row at most."""
    usable = set()
    for given in keys:
        if given.table not in frames or given.parent not in frames:
            continue
        key = replace(given, parent_columns=given.parent_columns or primary.get(given.parent, ()))
        parent, referred = frames[key.parent], list(key.parent_columns)
        fits = len(referred) == len(key.columns) and set(referred) <= set(parent.columns)
        is_primary = key.parent_columns == primary.get(key.parent)
        if fits and (is_primary or parent[referred].drop_nulls().is_unique().all()):
            usable.add(key)
            continue
        fault = (
            f"The foreign key {key.table}({', '.join(key.columns)}) does not refer to unique "
            f'columns of "{key.parent}"'
        )
        if given in stated.foreign_keys:
            raise LodfeatError(f"{stated.place}: {fault}. Give its parent_columns.")
        warnings.warn(f"{fault}, so it is not followed.", LodfeatWarning, stacklevel=3)
    return sorted(usable, key=lambda key: (key.table, key.columns, key.parent, key.parent_columns))


def match_types(frames: Frames, keys: Collection[ForeignKey]) -> None:
    """Give both ends of every key one type: the parent's if the values allow, and else text."""
    ends = [
        ((key.table, name), (key.parent, referred))
        for key in keys
        for name, referred in zip(key.columns, key.parent_columns, strict=True)
    ]
    groups: list[set[tuple[str, str]]] = []
    for pair in map(set, ends):
        groups = [group for group in groups if not group & pair] + [
            pair.union(*(group for group in groups if group & pair))
        ]
    for group in groups:
        columns = {end: _whole_numbers(frames[end[0]][end[1]]) for end in group}
        dtypes = {column.dtype for column in columns.values() if column.count()}
        dtypes = dtypes or {columns[min(group)].dtype}
        referred = {columns[parent].dtype for _, parent in ends if parent in group}
        if len(dtypes) == 1:
            (dtype,) = dtypes
        elif dtypes <= {pl.Int64, pl.Float64}:
            dtype = pl.Float64()
        elif all(each.is_temporal() for each in dtypes):
            dtype = pl.Datetime("us")
        elif referred == {pl.Int64} and all(
            column.cast(pl.Int64, strict=False).count() == column.count()
            for column in columns.values()
        ):
            dtype = pl.Int64()
        else:
            dtype = pl.String()
        for (table, name), column in columns.items():
            if frames[table].schema[name] != dtype:
                frames[table] = frames[table].with_columns(column.cast(dtype))


def match_letter_case(frames: Frames, keys: Iterable[ForeignKey]) -> None:
    """MySQL lets `ABC` refer to `abc`. Spell such a reference as its parent does."""
    for key in keys:
        for name, referred in zip(key.columns, key.parent_columns, strict=True):
            child, parent = frames[key.table][name], frames[key.parent][referred].drop_nulls()
            if key.inferred or child.dtype != pl.String:
                continue
            parent = parent.filter(parent.str.to_lowercase().is_first_distinct())
            respelled = child.str.to_lowercase().replace_strict(
                parent.str.to_lowercase(), parent, default=child
            )
            exact = child.is_in(frames[key.parent][referred].implode()).fill_null(True)
            frames[key.table] = frames[key.table].with_columns(child.zip_with(exact, respelled))


def _whole_numbers(column: pl.Series) -> pl.Series:
    """A key that was kept as 3.0 is 3."""
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() <= 2**53)).all():
        return column.cast(pl.Int64)
    return column


def in_key_order(
    name: str, frame: pl.DataFrame, key: tuple[str, ...], is_stated: bool
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Sort by the primary key, or give it up if it has gaps or repeats, as SQLite allows."""
    if not key:
        return frame, key
    first = frame[key[0]]
    if not first.has_nulls() and len(key) == 1 and (first[1:] > first[:-1]).all():
        return frame, key
    ordered = frame.sort(key)
    faulty = pl.any_horizontal(pl.col(key).is_null()) | pl.all_horizontal(
        pl.col(key) == pl.col(key).shift()
    )
    faults = ordered.select(key).filter(faulty)
    if faults.is_empty():
        return ordered, key
    fault = f'The primary key of "{name}" is missing or repeated, as in {faults.row(0, named=True)}'
    if is_stated:
        raise LodfeatError(f"{fault}. State another, or primary_key = [].")
    warnings.warn(f"{fault}, so the table has none.", LodfeatWarning, stacklevel=3)
    return frame, ()
