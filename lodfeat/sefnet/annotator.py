"""Finding the ontology term that each column of a table stands for."""

import dataclasses
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from lodfeat.errors import LodfeatError, LodfeatWarning, check_choice, listing
from lodfeat.files import PathLike
from lodfeat.sefnet.annotations import (
    AUTOMATIC,
    UNSURE,
    Annotation,
    as_frame,
    holds_annotations,
    read_annotations,
    write_annotations,
)
from lodfeat.sefnet.columns import Column, by_column, read_columns
from lodfeat.sefnet.embeddings import Embedder
from lodfeat.sefnet.ontology import Ontology
from lodfeat.sefnet.ranking import Ranker

if TYPE_CHECKING:
    from lodfeat.sefnet.annotations import Terms

MIN_SCORE = 0.8


class Annotator:
    """Ranks an ontology's terms for columns, by their names, descriptions and values.

    With no `ontology`, it uses the starter one. `embeddings` blends in the meaning of names, by a
    model that is downloaded once, or read from the folder `model`. A term that scores less than
    `min_score` is never taken unasked.

    >>> Annotator().annotate(["sysBP", "vm5"])[["column", "label", "status"]]
      column                    label     status
    0  sysBP  systolic blood pressure  automatic
    1    vm5                      NaN     unsure
    """

    def __init__(
        self,
        ontology: Any = None,
        *,
        embeddings: bool = False,
        model: PathLike | None = None,
        min_score: float = MIN_SCORE,
    ) -> None:
        if not 0 <= min_score <= 1:
            raise LodfeatError(f"min_score must be from 0 to 1; got {min_score!r}.")
        self.ontology = Ontology.starter() if ontology is None else Ontology.load(ontology)
        self.embeddings, self.model, self.min_score = embeddings or bool(model), model, min_score

    def suggest(
        self, table: Any, top_k: int = 5, *, dictionary: Any = None, context: str | None = None
    ) -> pd.DataFrame:
        """The best terms for each column: column, rank, term, label, score, reason.

        `table` is a list of names, a DataFrame or a file. `dictionary` describes the columns: a
        dict, or a table with `column` and `description`. `context` says what a row is ("Film").
        """
        check_top_k(top_k)
        columns = read_columns(table, dictionary)
        iris, labels, reason = self.ontology.iris, self.ontology.labels, self._ranker.reason
        rows = [
            (column.name, rank, iris[each.term], labels[each.term], each.score, reason(each))
            for column, found in zip(
                columns, self._ranker.rank(columns, context, top_k), strict=True
            )
            for rank, each in enumerate(found[:top_k], 1)
        ]
        return pd.DataFrame(rows, columns=["column", "rank", "term", "label", "score", "reason"])

    def annotate(
        self,
        table: Any = None,
        *,
        dictionary: Any = None,
        annotations: Any = None,
        context: str | None = None,
        output: PathLike | None = None,
    ) -> pd.DataFrame:
        """A row for each column, with its term, or none where the annotator is unsure.

        `annotations` are taken as they are. `output` is a `.csv` to review in a spreadsheet, or an
        SSSOM `.tsv`; if it exists, the choices that a person made in it are kept.
        """
        reviewed = {}
        if output is not None:
            check_choice("The suffix of output", Path(output).suffix.lower(), (".csv", ".tsv"))
            if Path(output).exists():
                if not holds_annotations(output):
                    raise LodfeatError(f"{output} holds no annotations. Choose another output.")
                kept = read_annotations(output, self.ontology, reviewed=True)
                reviewed = {each.column: each for each in kept}
        found = gather(
            self.ontology, lambda new: self.choose(new, context), table, dictionary, annotations
        )
        for number, each in enumerate(found):
            if choice := reviewed.pop(each.column, None):
                said = each.description or choice.description
                found[number] = dataclasses.replace(choice, description=said, values=each.values)
        if reviewed:
            warnings.warn(
                f"{output} keeps the reviewed terms of columns that the table lacks: "
                f"{listing(reviewed)}. Delete those rows if the columns are gone.",
                LodfeatWarning,
                stacklevel=2,
            )
        if output is not None:
            write_annotations([*found, *reviewed.values()], self.ontology, output)
        return as_frame(found, self.ontology)

    def choose(self, columns: list[Column], context: str | None = None) -> list[Annotation]:
        """Take each column's best term, or abstain."""
        annotations, worth_showing = [], self.min_score / 2
        for column, found in zip(columns, self._ranker.rank(columns, context, 5), strict=True):
            doubt = self._ranker.doubt(column, found, self.min_score)
            iris = [
                self.ontology.iris[each.term] for each in found[:5] if each.score >= worth_showing
            ]
            shown = (f"{self.ontology.label(iri)} ({self.ontology.curie(iri)})" for iri in iris)
            annotations.append(
                Annotation(
                    column.name,
                    None if doubt else iris[0],
                    UNSURE if doubt else AUTOMATIC,
                    found[0].score if found else None,
                    doubt or self._ranker.reason(found[0]),
                    "; ".join(shown) or None,
                )
            )
        return annotations

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.ontology, Embedder(self.model) if self.embeddings else None)


def gather(
    terms: "Terms",
    choose: Callable[[list[Column]], list[Annotation]],
    table: Any,
    dictionary: Any,
    annotations: Any,
) -> list[Annotation]:
    """An annotation for each column: the given one, or else what `choose` makes of it."""
    if annotations is None and (
        hasattr(table, "get_feature_names_out") or holds_annotations(table)
    ):
        table, annotations = None, table
    if table is None and dictionary is None and annotations is None:
        raise LodfeatError("Give a table, a data dictionary or annotations.")
    given = [] if annotations is None else read_annotations(annotations, terms)
    if table is None and dictionary is None:
        return given
    if table is None and given:
        table = [each.column for each in given]
    columns = read_columns(table, dictionary)
    decided = {each.column: each for each in given if each.status != UNSURE}
    known = by_column(decided, [column.name for column in columns], "annotations")
    if new := [column for column in columns if column.name not in known]:
        known |= {each.column: each for each in choose(new)}
    return [
        dataclasses.replace(
            known[column.name],
            column=column.name,
            description=column.description or known[column.name].description,
            values=column.values,
        )
        for column in columns
    ]


def check_top_k(top_k: int) -> None:
    if not hasattr(top_k, "__index__") or top_k < 1:
        raise LodfeatError(f"top_k must be a whole number from 1 up; got {top_k!r}.")
