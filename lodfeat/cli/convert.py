from typing import Annotated

import typer

import lodfeat
from lodfeat.cli.feature_options import WalkOptions, given
from lodfeat.cli.options import EntityOptions, SourceOptions
from lodfeat.errors import LodfeatError, counted


def convert(
    source: SourceOptions,
    output: Annotated[
        str,  # A Path would spoil a URL.
        typer.Option(
            "--output",
            "-o",
            help="A .nt or .ttl file, perhaps compressed; or a .store folder or URL.",
            metavar="FILE",
        ),
    ],
    entities: EntityOptions,
    walk: WalkOptions,
) -> None:
    """Write a source as RDF, or as a store. A database becomes its W3C Direct Mapping.

    Of an endpoint or a store, it writes the neighbourhood of some entities.

    \b
    lodfeat convert shop.sqlite -o shop.ttl
    lodfeat convert dumps/*.nt.bz2 -o dbpedia.store --memory 4GB
    lodfeat convert dbpedia --entities cities.csv --depth 2 -o snapshot.nt.gz
    """
    from lodfeat.features.snapshots import snapshot
    from lodfeat.graph.source import Source
    from lodfeat.output.triples import check_triples_path, write_triples
    from lodfeat.sources.store.folder import is_store

    if is_store(output):
        if given(entities) or given(walk).keys() - {"memory"}:
            raise LodfeatError("A store holds all of a source. Give the entities to `extract`.")
        store = lodfeat.build_store(source.source, output, memory=walk.memory, **source.given())
        typer.echo(f"Wrote {counted(store.size, 'triple')} to {store.folder}.")
        return
    check_triples_path(output)
    graph = source.load(walk.memory)
    if isinstance(graph, Source):
        graph = snapshot(graph, entities.read(graph).entities, **given(walk))
    elif given(entities) or given(walk).keys() - {"memory"}:
        raise LodfeatError("A file or a database is converted whole. Entities are for an endpoint.")
    typer.echo(f"Wrote {counted(write_triples(graph, output), 'triple')} to {output}.")
