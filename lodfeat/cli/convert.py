from pathlib import Path
from typing import Annotated

import typer

from lodfeat.cli.feature_options import WalkOptions, given
from lodfeat.cli.options import EntityOptions, SourceOptions
from lodfeat.errors import LodfeatError, counted


def convert(
    source: SourceOptions,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .nt or .ttl file, perhaps compressed.", metavar="FILE"
        ),
    ],
    entities: EntityOptions,
    walk: WalkOptions,
) -> None:
    """Write a source as RDF. A database becomes its W3C Direct Mapping.

    Of an endpoint, it writes the neighbourhood of some entities.

    \b
    lodfeat convert shop.sqlite -o shop.ttl
    lodfeat convert dbpedia --entities cities.csv --depth 2 -o snapshot.nt.gz
    """
    from lodfeat.features.snapshots import snapshot
    from lodfeat.graph.source import Source
    from lodfeat.output.triples import check_triples_path, write_triples

    check_triples_path(output)
    graph = source.load()
    if isinstance(graph, Source):
        graph = snapshot(graph, entities.read(graph).entities, **given(walk))
    elif given(entities) or given(walk):
        raise LodfeatError("A file or a database is converted whole. Entities are for an endpoint.")
    typer.echo(f"Wrote {counted(write_triples(graph, output), 'triple')} to {output}.")
