"""The one reader of table files: separated values, Parquet and workbooks."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from lodfeat.errors import LodfeatError, did_you_mean, listing
from lodfeat.files import PathLike, format_suffix, reading
from lodfeat.sources.cells import sheet_cells, text_cells
from lodfeat.sources.columns import as_text, as_type, plain_type, type_columns
from lodfeat.sources.spelling import Origin

__all__ = ["TABLE_SUFFIXES", "WORKBOOK_SUFFIXES", "read_table", "type_columns"]

PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)


def read_table(
    path: PathLike,
    *,
    text: bool = False,
    header: bool = True,
    sheet: str | None = None,
    types: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Read a table file. A file that is neither Parquet nor a workbook is taken as text.

    With `text`, every column is String; `type_columns` can type it later. Without `header`, the
    first row is data and the columns are column_1, column_2, … (Parquet always has names).
    `types` states some columns' types or date formats, as a schema file does.
    """
    suffix = format_suffix(path)
    if suffix in PARQUET_SUFFIXES:
        frame = _stated_types(_parquet(path), Origin(str(path)), types or {})
        return pl.DataFrame(list(map(as_text, frame))) if text else frame
    if suffix in WORKBOOK_SUFFIXES:
        sheets = sheet_cells(path, header)
        if sheet is not None and sheet not in sheets:
            raise LodfeatError(f'{path} has no sheet "{sheet}". {did_you_mean(sheet, sheets)}')
        if sheet is None:  # beside a table, a sheet with one column is a note
            sheets = {name: each for name, each in sheets.items() if each[0].width > 1} or sheets
        if sheet is None and len(sheets) > 1:
            raise LodfeatError(
                f"{path} has several sheets ({listing(sheets)}), where one table is needed. "
                "Save that sheet as a file of its own."
            )
        frame, origin = sheets[sheet or next(iter(sheets))]
    else:
        frame, origin = text_cells(path, header)
    return frame if text else type_columns(frame, origin, types)


def _stated_types(frame: pl.DataFrame, origin: Origin, types: Mapping[str, str]) -> pl.DataFrame:
    """A frame that has types already, in lodfeat's own types or in those that `types` states."""
    origin.check_names(frame.columns)
    plain = map(plain_type, frame)
    return pl.DataFrame(
        [as_type(each, types[each.name], origin) if each.name in types else each for each in plain]
    )


def _parquet(path: PathLike) -> pl.DataFrame:
    source: Path | bytes = Path(path)  # Spark writes a table as a folder of parts
    if not Path(path).is_dir():
        with reading(path) as stream:
            source = stream.read()
    try:
        return pl.read_parquet(source).drop("__index_level_0__", strict=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise LodfeatError(f"{path} is damaged or is not Parquet. Save it again.") from error
