"""The input formats of other learners: Weka's ARFF, and LibSVM's."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from lodfeat.errors import LodfeatError
from lodfeat.files import writing
from lodfeat.graph.literals import number_text

MOST_NUMERIC_CLASSES = 20  # Whole numbers that take more values are an amount, not classes.
BATCH_ENTRIES = 1_000_000
_ARFF_ESCAPES = {
    "\\": "\\\\",
    "'": "\\'",
    '"': '\\"',
    "%": "\\%",
    "\n": "\\n",
    "\r": "\\r",
    "\t": "\\t",
}


def write_arff(
    path: Path,
    rows: pl.DataFrame,
    others: list[pl.Series],
    batches: Iterable[tuple[slice, list[pl.Series]]],
    label: list[pl.Series],
    classes: Sequence[str],
) -> None:
    """The label comes last. Each row's entity is in a comment, as most learners refuse strings."""
    others, label = list(map(_arff_column, others)), [_arff_label(one, classes) for one in label]
    entity = pl.concat_str(pl.all().cast(pl.String), separator=" ", ignore_nulls=True)
    comments = rows.select("% " + entity.str.replace_all(r"[\r\n]", " ") + "\n").to_series()
    with writing(path) as scratch, scratch.open("wb") as stream:
        for span, made in batches:
            before, after = ([column[span] for column in group] for group in (others, label))
            lines, cells = _arff_cells(path.stem, [*before, *map(_arff_column, made), *after])
            if cells:
                cells[0] = (comments[span] + cells[0].cast(pl.String).fill_null("?")).alias("0")
            if not span.start:
                stream.write("\n".join([*lines, "", "@data", ""]).encode())
            pl.DataFrame(cells).write_csv(
                stream, include_header=False, quote_style="never", null_value="?"
            )


def _arff_cells(relation: str, columns: list[pl.Series]) -> tuple[list[str], list[pl.Series]]:
    """The lines that declare some columns, and their cells."""
    names = _arff_quoted(pl.Series([relation, *(column.name for column in columns)]))
    lines = [f"@relation {names[0]}", ""]
    cells: list[pl.Series] = []
    for name, column in zip(names[1:], columns, strict=True):
        declared = "numeric"
        if isinstance(column.dtype, pl.Enum):
            values = _arff_quoted(column.dtype.categories)
            declared, column = f"{{{','.join(values)}}}", values.gather(column.to_physical())
        lines.append(f"@attribute {name} {declared}")
        cells.append(column.alias(str(len(cells))))
    return lines, cells


def _arff_quoted(texts: pl.Series) -> pl.Series:
    return "'" + texts.str.replace_many(_ARFF_ESCAPES) + "'"


def _arff_column(column: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    if column.dtype.is_numeric() or isinstance(column.dtype, pl.Enum):
        return column
    text = _class_text(column)
    return text.cast(pl.Enum(_classes(text, known)))


def _arff_label(labels: pl.Series, known: Sequence[str]) -> pl.Series:
    if labels.dtype.is_numeric():
        values = (
            pl.Series(known, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
            if known
            else labels
        )
        if not (values % 1 == 0).all() or values.n_unique() > MOST_NUMERIC_CLASSES:
            return labels
        known = values.drop_nulls().unique().sort().cast(pl.Int64).cast(pl.String).to_list()
        labels = pl.select(number_text(pl.lit(labels))).to_series().alias(labels.name)
    return _arff_column(labels, known)


def _class_text(labels: pl.Series) -> pl.Series:
    """Labels as Python would print them, which is how the fitted ones were saved."""
    text = labels.cast(pl.String)
    return text.str.to_titlecase() if labels.dtype == pl.Boolean else text


def _classes(labels: pl.Series, known: Sequence[str]) -> list[str]:
    """The fitted classes and then any new ones, so that two files number them alike."""
    return list(dict.fromkeys([*known, *labels.drop_nulls().unique().sort()]))


def write_svm(
    stream: IO[bytes],
    batches: Iterable[tuple[slice, csr_matrix]],
    labels: pl.Series,
    classes: Sequence[str],
) -> None:
    """Columns count from 1. A class is written as its place among the classes, from 0."""
    if labels.has_nulls():
        raise LodfeatError(
            "Some entities have no label, which LibSVM's format cannot say. Write .npz."
        )
    if not labels.dtype.is_numeric():
        labels = _class_text(labels)
        labels = labels.cast(pl.Enum(_classes(labels, classes))).to_physical()
    for span, matrix in batches:
        _write_svm_rows(stream, matrix, labels[span])


def _write_svm_rows(stream: IO[bytes], matrix: csr_matrix, labels: pl.Series) -> None:
    # Each distinct piece of text is made once, and the lines are gathered from those.
    heads = "\n" + pl.select(number_text(pl.lit(labels))).to_series()
    heads[0] = heads[0][1:]
    indexes = " " + pl.int_range(1, matrix.shape[1] + 1, eager=True).cast(pl.String) + ":"
    is_binary = bool((matrix.data == 1).all())
    pieces = pl.concat([indexes + "1" if is_binary else indexes, heads], rechunk=True)
    stops = np.searchsorted(matrix.indptr, np.arange(BATCH_ENTRIES, matrix.nnz, BATCH_ENTRIES))
    for rows in np.split(np.arange(matrix.shape[0]), stops):
        batch = matrix[rows]
        starts = batch.indptr[:-1]
        text = pieces.gather(np.insert(batch.indices, starts, matrix.shape[1] + rows))
        if not is_binary:
            values = pl.select(number_text(pl.lit(batch.data))).to_series().extend_constant("", 1)
            text += values.gather(np.insert(np.arange(batch.nnz), starts, batch.nnz))
        text.to_frame("text").write_csv(
            stream, include_header=False, quote_style="never", line_terminator=""
        )
    stream.write(b"\n")
