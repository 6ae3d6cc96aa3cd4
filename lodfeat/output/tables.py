"""Feature tables as files, in the format that the suffix names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_matrix, issparse, save_npz

from lodfeat.errors import LodfeatError
from lodfeat.features.matrices import check_dense
from lodfeat.features.naming import made_unique
from lodfeat.files import PathLike, check_folder, write_csv, writing
from lodfeat.memory import budget
from lodfeat.output.learner_formats import write_arff, write_svm

DENSE = (".csv", ".tsv", ".parquet", ".arff")
SPARSE = (".npz", ".svm")


def layout_for(path: PathLike) -> str:
    """The layout that suits a file. A file that could not be written is refused."""
    suffix = Path(path).suffix.lower()
    if suffix not in DENSE + SPARSE:
        raise LodfeatError(
            f"Cannot tell the format of {path}. End it in one of: {', '.join(DENSE + SPARSE)}."
        )
    check_folder(path)
    return "nominal" if suffix in DENSE else "binary"


def write_table(
    path: PathLike,
    table: Any,
    features: Any,
    entities: Any,
    labels: Any = None,
    kept: pl.DataFrame | None = None,
) -> list[Path]:
    """Write what the transformer `features` made of `entities`, and return the files written.

    A dense format has the entities, the `kept` columns, the features and the labels side by
    side. Beside a sparse one go `<stem>.names.txt`, and the other columns as `<stem>.rows.csv`.
    """
    path, dense = Path(path), layout_for(path) == "nominal"
    suffix, names = path.suffix.lower(), features.features_.names
    given = (
        entities if isinstance(entities, pd.DataFrame) else pd.DataFrame({"entity": list(entities)})
    )
    rows = [_whole_days(column) for column in pl.from_pandas(given)]
    others = list(kept) if kept is not None else []
    label = [] if labels is None else [_label(labels)]
    if not dense:
        return _write_sparse(
            path,
            _matrix(table, path),
            names,
            _frame(rows + others + label),
            label,
            features.label_values_,
        )

    check_dense(*table.shape, 2 if table.shape[1] > 1000 else 8, budget(features.memory))
    # A feature gives way where its name is that of another column.
    headers = made_unique(
        pl.concat([pl.Series([column.name for column in rows + label + others]), names])
    )
    first = len(rows + label + others)
    columns = [
        column.alias(name)
        for column, name in zip(rows + label + others + _columns(table), headers, strict=True)
    ]
    rows, label, others = (
        columns[: len(rows)],
        columns[len(rows) : len(rows + label)],
        columns[len(rows + label) : first],
    )
    if suffix == ".arff":
        write_arff(
            path, pl.DataFrame(rows), others + columns[first:], label, features.label_values_
        )
    elif suffix == ".parquet":
        with writing(path) as scratch:
            pl.DataFrame(rows + others + columns[first:] + label).write_parquet(
                scratch, statistics=False
            )
    else:
        write_csv(
            pl.DataFrame(rows + others + columns[first:] + label),
            path,
            "\t" if suffix == ".tsv" else ",",
        )
    return [path]


def _write_sparse(
    path: Path,
    matrix: csr_matrix,
    names: pl.Series,
    rows: pl.DataFrame,
    label: list[pl.Series],
    classes: Sequence[str],
) -> list[Path]:
    names_path, rows_path = path.with_suffix(".names.txt"), path.with_suffix(".rows.csv")
    with (
        writing(path) as scratch,
        writing(names_path) as names_scratch,
        writing(rows_path) as rows_scratch,
    ):
        with scratch.open("wb") as stream:
            if path.suffix.lower() == ".npz":
                save_npz(stream, matrix, compressed=False)
            else:
                write_svm(stream, matrix, label[0] if label else None, classes)
        lines = names.str.replace_many({"\n": " ", "\r": " "}).to_frame("name")
        lines.write_csv(names_scratch, include_header=False, quote_style="never")
        write_csv(rows, rows_scratch)
    return [path, names_path, rows_path]


def _matrix(table: Any, path: Path) -> csr_matrix:
    if (
        isinstance(table, pd.DataFrame)
        and len(table.select_dtypes("number").columns) < table.shape[1]
    ):
        raise LodfeatError(
            f"{path} can hold only numbers, and these features have nominal columns. "
            "Write .csv, .parquet or .arff, or fit the features with --layout binary."
        )
    return csr_matrix(table if issparse(table) else np.asarray(table, float))


def _columns(table: Any) -> list[pl.Series]:
    """The columns of a matrix or a DataFrame, with missing values as nulls."""
    if not isinstance(table, pd.DataFrame):
        if issparse(table):
            is_binary = table.dtype == np.float32
            table = (table.astype(np.int8) if is_binary else table).toarray(order="F")
        return [pl.Series(column, nan_to_null=True) for column in np.asfortranarray(table).T]
    columns: dict[int, pl.Series] = {}
    kinds = np.array([dtype.name for dtype in table.dtypes])
    for kind in set(kinds):
        places = np.flatnonzero(kinds == kind)
        part = table.iloc[:, places]
        made = (
            map(_enum, (column.array for _, column in part.items()))
            if kind == "category"
            else _columns(part.to_numpy())
        )
        columns.update(zip(places, made, strict=True))
    return [columns[place] for place in range(len(kinds))]


def _enum(values: pd.Categorical) -> pl.Series:
    """A nominal column that remembers its categories, which ARFF declares."""
    categories = values.categories.tolist()
    return pl.Series([*categories, None], dtype=pl.Enum(categories)).gather(
        values.codes.astype(np.int64)
    )


def _label(labels: Any) -> pl.Series:
    series = pd.Series(labels)
    return pl.from_pandas(series).alias(str(series.name or "label"))


def _whole_days(column: pl.Series) -> pl.Series:
    """Cutoffs at midnight are written as dates."""
    if column.dtype == pl.Datetime and (column.dt.truncate("1d") == column).all():
        return column.dt.date()
    return column


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    names = made_unique(pl.Series([column.name for column in columns]))
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
