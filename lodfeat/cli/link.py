from pathlib import Path
from typing import Annotated, Any

import typer

from lodfeat.cli.endpoint_options import EndpointOptions
from lodfeat.cli.options import Text, Texts, text
from lodfeat.errors import LodfeatError, counted
from lodfeat.files import check_folder, write_by_suffix


def link(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet or Excel file.")],
    column: Annotated[str, text("Its column of names or ids.")],
    source: Annotated[
        list[str],
        typer.Option(
            "--endpoint", "--source", help="An endpoint, or an RDF file.", metavar="SOURCE"
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .tsv or .parquet file.", metavar="FILE")
    ],
    endpoint: EndpointOptions,
    type: Annotated[Text, text("Take only instances of this class.", "CLASS")] = None,
    property: Annotated[Text, text("Match this identifying predicate, not labels.")] = None,
    pattern: Annotated[Text, text("Make each IRI by putting the value for {}.", "IRI")] = None,
    context: Annotated[
        Texts, text("A column that tells candidates apart. Repeatable.", "COLUMN[=PREDICATE]")
    ] = None,
    language: Annotated[str, typer.Option(help="The language of the names.", metavar="TAG")] = "en",
) -> None:
    """Find the IRI of each row of a table. A row in doubt is marked, with its candidates.

    \b
    lodfeat link cities.csv --column name --type dbo:City --endpoint dbpedia -o linked.csv
    lodfeat link cities.csv --column name --context country --source places.ttl -o linked.csv
    """
    import polars as pl

    import lodfeat
    from lodfeat.sources.tables import read_table

    suffix = output.suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise LodfeatError(f"Cannot tell the format of {output}. End it in .csv, .tsv or .parquet.")
    check_folder(output)
    rows = read_table(table, text=suffix != ".parquet")  # As text, cells keep their spelling.
    how: dict[str, Any] = {
        "type": type,
        "property": property,
        "pattern": pattern,
        "language": language,
    }
    graph = lodfeat.load(source, **endpoint.given())
    linked = pl.from_pandas(lodfeat.link(graph, rows, column, context=context, **how))
    write_by_suffix(linked, output)
    kinds = ("linked", "ambiguous", "unmatched")
    counts = ", ".join(f"{(linked['link'] == kind).sum():,} {kind}" for kind in kinds)
    typer.echo(f"Wrote {counted(linked.height, 'row')} to {output}: {counts}.")
