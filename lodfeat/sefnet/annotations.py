"""Annotations, and the files that hold them: for review, as published, and SSSOM."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, listing
from lodfeat.files import PathLike, format_suffix, write_csv
from lodfeat.sefnet import sssom
from lodfeat.sefnet.columns import Values, as_text, text_rows

if TYPE_CHECKING:
    from lodfeat.sefnet.ontology import Ontology
    from lodfeat.sefnet.similarity_table import SimilarityTable

    Terms = Ontology | SimilarityTable

# A person chose it; a feature's own IRI says so; the annotator chose it; the annotator abstained.
STATUSES = REVIEWED, EXACT, AUTOMATIC, UNSURE = "reviewed", "exact", "automatic", "unsure"
TICKS = {"ok", "yes", "y", "x", "true", "checked", "✓"}  # What people type for "reviewed".
NO_TERM = {"none", "null", "na", "n/a", "nan", "-", "sssom:notermfound"}
LARGEST_FILE = 20_000_000
COLUMN_HEADERS, TERM_HEADERS = ("column", "columnname"), ("term", "termid", "iri")


@dataclass(frozen=True)
class Annotation:
    column: str
    term: str | None
    status: str = REVIEWED
    score: float | None = None
    reason: str | None = None
    candidates: str | None = None
    description: str | None = None
    values: Values | None = None


def as_frame(annotations: list[Annotation], terms: "Terms") -> pd.DataFrame:
    frame = pd.DataFrame(map(vars, annotations), columns=[*Annotation.__dataclass_fields__])
    frame.insert(2, "label", [each.term and terms.label(each.term) for each in annotations])
    return frame.astype({"score": float})


def holds_annotations(source: Any) -> bool:
    """Whether a file or DataFrame lists columns and their terms, and is not a table of data."""
    if isinstance(source, str | os.PathLike):
        if not Path(source).is_file():
            return False
        if sssom.is_sssom(source):
            return True
        if Path(source).stat().st_size > LARGEST_FILE:  # Spare a large table a second reading.
            return False
    elif not isinstance(source, pd.DataFrame | pl.DataFrame):
        return False
    return _has_headers(text_rows(source, most=0)[0])


def read_annotations(source: Any, terms: "Terms", *, reviewed: bool = False) -> list[Annotation]:
    """From a dict, a file, a DataFrame or a fitted transformer; perhaps only what was reviewed."""
    if hasattr(source, "get_feature_names_out"):
        return _of_features(source, terms)
    place = f"{source}: " if isinstance(source, str | os.PathLike) else ""
    if isinstance(source, Mapping | pd.Series):
        found = [Annotation(str(column), as_text(term)) for column, term in source.items()]
    elif place and sssom.is_sssom(source):
        found = [Annotation(*row) for row in sssom.read_sssom(source)]
    else:
        found = _of_rows(*text_rows(source), place)
    by_column: dict[str, Annotation] = {}
    for each in found:
        if reviewed and each.status != REVIEWED:
            continue
        try:
            term = None if (each.term or "-").lower() in NO_TERM else terms.resolve(each.term)
        except LodfeatError as error:
            raise LodfeatError(f'{place}column "{each.column}": {error}') from error
        if by_column.setdefault(each.column, dataclasses.replace(each, term=term)).term != term:
            raise LodfeatError(f'{place}column "{each.column}" has two terms. Keep one.')
    return list(by_column.values())


def write_annotations(annotations: list[Annotation], ontology: "Ontology", path: PathLike) -> None:
    """Write SSSOM to a `.tsv`, and the sheet for review to a `.csv`."""
    frame = as_frame(annotations, ontology)
    if format_suffix(path) == ".tsv":
        sssom.write_sssom(frame, ontology, path)
        return
    # The last column lets the next run see that a term was changed, with no mark needed.
    frame["automatic_term"] = frame["term"].where(frame["status"] != REVIEWED)
    frame["score"] = frame["score"].round(3)
    write_csv(pl.from_pandas(frame.astype("string")), path)


def features_of(transformer: Any) -> Any:
    if not hasattr(transformer, "features_"):
        raise LodfeatError("Give one of lodfeat's transformers, after calling its fit().")
    return transformer.features_


def _has_headers(headers: list[str]) -> bool:
    return all(set(wanted) & set(headers) for wanted in (COLUMN_HEADERS, TERM_HEADERS))


def _of_rows(headers: list[str], rows: list[dict[str, str | None]], place: str) -> list[Annotation]:
    if not _has_headers(headers):
        raise LodfeatError(
            f'{place}annotations need the headers "column" and "term"; got {listing(headers)}.'
        )
    name, choice = (
        next(h for h in each if h in headers) for each in (COLUMN_HEADERS, TERM_HEADERS)
    )
    annotations = []
    for row in rows:
        if (column := row[name]) is None:
            continue
        term, status = row[choice], (row.get("status") or REVIEWED).lower()
        changed = term != row.get("automaticterm", term) or (term and status == UNSURE)
        if changed or status == REVIEWED or status in TICKS:
            annotations.append(Annotation(column, term, description=row.get("description")))
        elif status in STATUSES:
            score = (row.get("score") or "").replace(",", ".")
            annotations.append(
                Annotation(
                    column,
                    term,
                    status,
                    float(score) if score.replace(".", "", 1).isdecimal() else None,
                    row.get("reason"),
                    row.get("candidates"),
                    row.get("description"),
                )
            )
        else:
            raise LodfeatError(
                f'{place}column "{column}" has the status "{status}". Write "reviewed" to keep its '
                "term, or change or clear the term."
            )
    return annotations


def _of_features(transformer: Any, terms: "Terms") -> list[Annotation]:
    """Give each feature the most telling of its own IRIs that is a term."""
    annotations = []
    for feature in features_of(transformer):
        if term := next(filter(None, map(terms.find, feature.iris)), None):
            annotations.append(Annotation(feature.name, term, EXACT, 1.0, "an IRI of the feature"))
        else:
            reason = "no IRI of the feature is in the ontology"
            annotations.append(Annotation(feature.name, None, EXACT, None, reason))
    return annotations
