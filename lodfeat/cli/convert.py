from pathlib import Path
from typing import Annotated

import typer

from lodfeat.cli.options import SourceOptions
from lodfeat.errors import counted


def convert(
    source: SourceOptions,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .nt or .ttl file, perhaps compressed.", metavar="FILE"
        ),
    ],
) -> None:
    """Write a source as RDF. A database becomes its W3C Direct Mapping.

    \b
    lodfeat convert shop.sqlite -o shop.ttl
    """
    from lodfeat.output.triples import check_triples_path, write_triples

    check_triples_path(output)
    typer.echo(f"Wrote {counted(write_triples(source.load(), output), 'triple')} to {output}.")
