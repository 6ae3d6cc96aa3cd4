from pathlib import Path
from typing import Annotated, Any

import typer

from lodfeat.cli.feature_options import WalkOptions, given
from lodfeat.cli.options import EntityOptions, SourceOptions, text
from lodfeat.errors import LodfeatError, counted
from lodfeat.files import writing

LOOK = {"depth": 4, "memory": "2GB"}  # A first look should be quick.


def inspect(
    source: SourceOptions,
    entities: EntityOptions,
    walk: WalkOptions,
    top: Annotated[int, typer.Option(help="How many classes and predicates to list.", min=1)] = 25,
    write_schema: Annotated[
        Path | None, text("Write a database's schema file, to correct.", "FILE")
    ] = None,
) -> None:
    """Show what a source holds, and how many features each depth would give.

    \b
    lodfeat inspect kg.ttl --type Person --direction both
    lodfeat inspect exports/ --write-schema schema.toml
    lodfeat inspect dbpedia --entities cities.csv --depth 3
    """
    from lodfeat.features.inspection import classes, predicates
    from lodfeat.graph.source import Source
    from lodfeat.output.schema import describe_schema, schema_file
    from lodfeat.sources.store.store import Store

    graph = source.load(walk.memory)
    if isinstance(graph, Store) and not write_schema:
        kinds, used = graph.census()
        typer.echo(counted(graph.size, "triple"))
        _show_tables([kinds, used], top)
        if entities.are_given():
            _show_cost(entities.read(graph), given(walk))
        else:
            typer.echo("\nAdd --entities or --type to see how many triples each depth reads.")
        return
    if isinstance(graph, Source) and not write_schema:
        _show_cost(entities.read(graph), given(walk))
        return
    whose = "entities"
    if graph.rows:
        typer.echo(describe_schema(graph.rows.database))
        if write_schema:
            with writing(write_schema) as scratch:
                scratch.write_text(schema_file(graph.rows.database), encoding="utf-8")
    elif write_schema:
        raise LodfeatError("--write-schema is for a database, and this source is RDF.")
    else:
        kinds = classes(graph, walk.language or "en")
        typer.echo(f"{counted(len(graph), 'triple')}, {counted(len(graph.nodes), 'node')}")
        _show_tables([kinds.drop("iri"), predicates(graph, walk.language or "en")], top)
        if kinds.height and not entities.are_given():
            entities.type, whose = (
                kinds["iri"][0],
                f"instances of {kinds['class'][0]}, the largest class",
            )
    if entities.are_given():
        _show_growth(entities.read(graph), whose, LOOK | given(walk))
    else:
        typer.echo(
            f"\nAdd {'--table' if graph.rows else '--entities'} to see how many features "
            "each depth gives."
        )


def _show_tables(tables: list[Any], top: int) -> None:
    from lodfeat.output.text import text_table

    for table in tables:
        if table.height:
            typer.echo("\n" + text_table(table.columns, table.rows(), top))


def _show_cost(task: Any, options: dict[str, Any]) -> None:
    from lodfeat.features.snapshots import SAMPLE, estimate
    from lodfeat.output.text import text_table

    rows, stop = [], ""
    cost = getattr(task.graph, "cost", None)  # A store has no requests to wait for.
    try:
        for depth, nodes, triples in estimate(task.graph, task.entities, **options):
            rows.append((depth, nodes, triples, *(cost(nodes, triples) if cost else ())))
    except LodfeatError as error:
        if not rows:
            raise
        stop = f"\nIt stops there. {error}"
    whose = counted(len(task.entities), "entity", "entities")
    heads = ("depth", "nodes", "triples", "requests", "seconds")[: None if cost else 3]
    typer.echo("\n" * (cost is None), nl=False)
    typer.echo(f"What each depth adds for {whose}, estimated from {SAMPLE} nodes a level:")
    typer.echo(text_table(heads, rows) + stop)


def _show_growth(task: Any, whose: str, options: dict[str, Any]) -> None:
    from lodfeat.features.inspection import GROWTH, growth
    from lodfeat.features.path_transformers import BinaryVector
    from lodfeat.features.walk import OverBudget
    from lodfeat.output.text import text_table

    features = BinaryVector(task.graph, **options)
    rows, stop = [], ""
    try:
        for row in growth(features, task.entities):
            rows.append(row)
    except OverBudget as error:
        stop = f"\nIt stops there. {error}"
    typer.echo(
        f"\nBinary-vector features of {len(task.entities):,} {whose}, "
        f"with min support {features.min_support}:"
    )
    typer.echo(text_table(GROWTH, rows) + stop)
