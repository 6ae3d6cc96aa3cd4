"""Table files, a workbook's sheets or data frames, as the tables of a database."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.files import format_suffix
from lodfeat.sources.catalog import Catalog, conformed
from lodfeat.sources.cells import sheet_cells
from lodfeat.sources.columns import iso_dates, type_columns
from lodfeat.sources.spelling import Origin
from lodfeat.sources.tables import (
    PARQUET_SUFFIXES,
    TABLE_SUFFIXES,
    WORKBOOK_SUFFIXES,
    read_table,
)


def table_files(folder: Path) -> list[Path]:
    """A folder's table files. Beside files of any other kind, a .txt file is taken for a note."""
    files = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$"))]
    if all(format_suffix(path) == ".txt" for path in files):
        return files
    return [path for path in files if format_suffix(path) in set(TABLE_SUFFIXES) - {".txt"}]


def open_files(paths: Iterable[Path]) -> Catalog:
    """A table for each file, named by its stem, and for each sheet of a workbook with several."""
    files: dict[str, Path] = {}
    sheets: dict[str, tuple[pl.DataFrame, Origin]] = {}
    paths = list(paths)
    for path in paths:
        suffix = format_suffix(path)
        stem = path.name[: path.name.lower().rindex(suffix)]
        found = sheet_cells(path, header=True) if suffix in WORKBOOK_SUFFIXES else {}
        if len(found) == 1 and len(paths) > 1:
            found = dict.fromkeys([stem], *found.values())
        for name in found or [stem]:
            if name in files:
                raise LodfeatError(f'{files[name]} and {path} both hold "{name}". Remove one.')
            files[name] = path
        sheets |= found

    def read(table: str, types: Mapping[str, str]) -> pl.DataFrame:
        if table in sheets:
            return type_columns(*sheets[table], types)
        rows = read_table(files[table], types=types)
        if format_suffix(files[table]) not in PARQUET_SUFFIXES:
            return rows
        origin = Origin(str(files[table]))
        texts = rows.select(pl.col(pl.String).exclude(list(types)))
        return rows.with_columns(iso_dates(column, origin) for column in texts)

    return Catalog("duckdb", list(files), read, declares_keys=False)


def open_frames(frames: Mapping[str, Any]) -> Catalog:
    """A table for each pandas, Polars or Arrow frame."""

    def read(table: str, types: Mapping[str, str]) -> pl.DataFrame:
        frame = frames[table]
        if hasattr(frame, "reset_index"):
            frame = _from_pandas(frame, table)
        elif isinstance(frame, pl.LazyFrame):
            frame = frame.collect()
        elif not hasattr(frame, "__arrow_c_stream__"):
            raise LodfeatError(f'"{table}" is a {type(frame).__name__}. Pass a DataFrame.')
        return conformed(pl.DataFrame(frame), table, {}, types)

    return Catalog("duckdb", list(frames), read, declares_keys=False)


def _from_pandas(frame: Any, table: str) -> pl.DataFrame:
    """A named index is a column, and a column of mixed objects is text."""
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    frame = frame.rename(columns=str)
    if not frame.columns.is_unique:
        raise LodfeatError(f'Table "{table}" has two columns of one name. Rename them.')
    columns = []
    for name, column in frame.items():
        try:
            columns.append(pl.Series(name, column))
        except TypeError, ValueError, OverflowError, pl.exceptions.PolarsError:
            columns.append(pl.Series(name, column.astype("string")))
    return pl.DataFrame(columns)
