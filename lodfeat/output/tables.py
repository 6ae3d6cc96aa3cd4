"""Feature tables as files, in the format that the suffix names."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_matrix, issparse, save_npz

from lodfeat.errors import LodfeatError
from lodfeat.features.batches import Batches
from lodfeat.features.matrices import check_dense
from lodfeat.features.naming import made_unique
from lodfeat.files import PathLike, check_folder, write_by_suffix, write_csv, writing
from lodfeat.memory import budget
from lodfeat.output.batch_files import write_delimited, write_npz, write_parquet
from lodfeat.output.learner_formats import write_arff, write_svm

DENSE = (".csv", ".tsv", ".parquet", ".arff")
DOCUMENTS = ".txt"
SPARSE = (".npz", ".svm", DOCUMENTS)

type Writer = Callable[[IO[bytes]], None]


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
    `table` may be `Batches`, which are written one by one.
    """
    path, is_dense = Path(path), layout_for(path) == "nominal"
    suffix, names, classes = path.suffix.lower(), features.features_.names, features.label_values_
    given = (
        entities if isinstance(entities, pd.DataFrame) else pd.DataFrame({"entity": list(entities)})
    )
    keys = [_whole_days(column) for column in pl.from_pandas(given)]
    others = [] if kept is None else kept.get_columns()
    label = [] if labels is None else [_label(labels)]
    if suffix == DOCUMENTS:
        if not hasattr(features, "documents"):
            raise LodfeatError(f"{path} would hold documents, which only wordification makes.")
        write: Writer = partial(_write_documents, features, given)
        return _write_apart(path, write, names, keys + others + label)
    batches = Batches.of(table)
    if not is_dense:
        matrices = (_matrix(each, path) for each in batches)
        if suffix == ".svm":
            heads = label[0] if label else pl.zeros(len(given), pl.Int8, eager=True)
            write = partial(write_svm, batches=_spanned(matrices), labels=heads, classes=classes)
        elif batches.whole is None:
            write = partial(write_npz, matrices=matrices, folder=path.parent)
        else:
            write = partial(save_npz, matrix=next(matrices), compressed=False)
        return _write_apart(path, write, names, keys + others + label)

    keys, label, others = _named_apart(keys, label, others)
    beside = pl.Series([column.name for column in keys + label + others])
    names = made_unique(pl.concat([beside, names]))[len(beside) :]
    made = ((span, _dense_columns(each, features, names)) for span, each in _spanned(batches))
    frames = (
        pl.DataFrame([*(c[span] for c in keys + others), *own, *(c[span] for c in label)])
        for span, own in made
    )
    if suffix == ".arff":
        write_arff(path, pl.DataFrame(keys), others, made, label, classes)
    elif suffix != ".parquet":
        write_delimited(path, frames, "\t" if suffix == ".tsv" else ",")
    elif batches.whole is None:
        write_parquet(path, frames)
    else:
        write_by_suffix(next(frames), path)
    return [path]


def _spanned(tables: Iterable[Any]) -> Iterator[tuple[slice, Any]]:
    """Each table with the rows that it holds."""
    start = 0
    for table in tables:
        yield slice(start, start := start + table.shape[0]), table


def _dense_columns(table: Any, features: Any, names: pl.Series) -> list[pl.Series]:
    check_dense(table.shape[0], len(names), 3 if len(names) > 1000 else 16, budget(features.memory))
    made = _columns(table)
    if not isinstance(table, pd.DataFrame):  # Clusters are numbered, but they are no amounts.
        for place, categories in getattr(features.columns_, "categories", {}).items():
            made[place] = made[place].cast(pl.Int64).cast(pl.String).cast(pl.Enum(categories))
    return list(map(pl.Series.alias, made, names, strict=True))


def _write_documents(features: Any, entities: pd.DataFrame, stream: IO[bytes]) -> None:
    size = getattr(features.graph, "batch_size", None) or max(len(entities), 1)
    for start in range(0, len(entities), size):
        _write_lines(pl.Series(features.documents(entities[start : start + size])), stream)


def _write_apart(path: Path, write: Writer, names: pl.Series, rows: list[pl.Series]) -> list[Path]:
    names_path, rows_path = path.with_suffix(".names.txt"), path.with_suffix(".rows.csv")
    with (
        writing(path) as scratch,
        writing(names_path) as names_scratch,
        writing(rows_path) as rows_scratch,
    ):
        with scratch.open("w+b") as stream, names_scratch.open("wb") as names_stream:
            write(stream)
            _write_lines(names, names_stream)
        write_csv(pl.DataFrame(_named_apart(rows)[0]), rows_scratch)
    return [path, names_path, rows_path]


def _write_lines(lines: pl.Series, stream: IO[bytes]) -> None:
    frame = lines.str.replace_many({"\n": " ", "\r": " "}).to_frame("line")
    frame.write_csv(stream, include_header=False, quote_style="never")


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
    return pl.Series(series).alias(str(series.name or "label"))


def _whole_days(column: pl.Series) -> pl.Series:
    """Cutoffs at midnight are written as dates."""
    if column.dtype == pl.Datetime and (column.dt.truncate("1d") == column).all():
        return column.dt.date()
    return column


def _named_apart(*groups: list[pl.Series]) -> list[list[pl.Series]]:
    """The columns, with a number after the name of any that an earlier one has too."""
    names = iter(made_unique(pl.Series([column.name for group in groups for column in group])))
    return [[column.alias(next(names)) for column in group] for group in groups]
