"""`lodfeat annotate`: tie the columns of a table to the terms of an ontology."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lodfeat.errors import counted

if TYPE_CHECKING:
    from lodfeat.sefnet import Annotator


@dataclass
class AnnotatorOptions:
    ontology: Annotated[
        list[Path] | None,
        Option(
            help="An OBO, OWL, SKOS or RDFS file, or a SNOMED CT release; may be repeated. "
            "By default, lodfeat's small, model-written starter ontology."
        ),
    ] = None
    embeddings: Annotated[
        bool, Option("--embeddings", help="Match by meaning too. Downloads a 90 MB model once.")
    ] = False
    model: Annotated[Path | None, Option(help="A folder with a copy of that model.")] = None
    min_score: Annotated[float, Option(help="Leave a term that scores less for review.")] = 0.8

    def are_given(self) -> bool:
        return replace(self, ontology=self.ontology or None) != AnnotatorOptions()

    def annotator(self) -> "Annotator":
        from lodfeat.sefnet import Annotator

        return Annotator(**vars(self))


def annotate(
    settings: AnnotatorOptions,
    table: Annotated[
        Path | None,
        Argument(help="A CSV, Excel or Parquet file. With none, the dictionary's columns."),
    ] = None,
    dictionary: Annotated[
        Path | None, Option(help='A table with the headers "column" and "description".')
    ] = None,
    annotations: Annotated[
        Path | None, Option(help="Terms to take as they are: a CSV, or an SSSOM .tsv.")
    ] = None,
    context: Annotated[str | None, Option(help='What a row is, such as "Film".')] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A .csv to review in a spreadsheet, or an SSSOM .tsv. Your changes are kept.",
        ),
    ] = None,
) -> None:
    """Find the ontology term that each column of a table stands for.

    Try: lodfeat annotate clinic.csv --dictionary clinic.dictionary.csv -o clinic.terms.csv
    """
    annotator = settings.annotator()
    found = annotator.annotate(
        table, dictionary=dictionary, annotations=annotations, context=context, output=output
    )
    rows = [("column", "status", "term")]
    for row in found.fillna({"term": "", "candidates": ""}).itertuples():
        if row.term:
            shown = f"{row.label} ({annotator.ontology.curie(row.term)})"
        else:
            shown = row.candidates and f"perhaps {row.candidates.split('; ')[0]}"
        rows.append((" ".join(row.column.split()), row.status, shown))
    width = max(len(column) for column, *_ in rows)
    for column, status, shown in rows:
        typer.echo(f"{column:{width}}  {status:9}  {shown}".rstrip())
    typer.echo(
        f"{found['term'].count()} of {counted(len(found), 'column')} tied to a term of "
        f"{annotator.ontology.name}; {(found['status'] == 'unsure').sum()} to review"
        + (f" in {output}." if output else ". Add -o terms.csv for a sheet to review."),
        err=True,
    )
