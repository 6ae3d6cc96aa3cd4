from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lodfeat.cli.options import EntityOptions, Memory, OnMissing, SourceOptions
from lodfeat.errors import counted
from lodfeat.files import format_suffix


def predict(
    saved: Annotated[Path, typer.Argument(help="What `learn -o` wrote.", metavar="MODEL")],
    source: SourceOptions,
    entities: EntityOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv or .parquet file.", metavar="FILE"),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why, for each entity.")] = False,
    on_missing: OnMissing = None,
    memory: Memory = None,
) -> None:
    """Predict with a saved model, with the probability of each class.

    \b
    lodfeat predict model.json kg.ttl --entities new.tsv --explain
    lodfeat predict model.json shop.sqlite --cutoff 2025-01-01 -o churn.csv
    """
    from lodfeat.learn.model import load_model, model_tables
    from lodfeat.output.scores import check_table_path, predictions_text, write_frame
    from lodfeat.sources.entity_files import EntityFile
    from lodfeat.sources.tables import TABLE_SUFFIXES

    if output:
        check_table_path(output)
    tables = model_tables(saved)
    if (
        entities.cutoff_every
        or entities.horizon
        or format_suffix(source.source[0]) in TABLE_SUFFIXES
    ):
        del tables["tables"]  # A made label may lie further, and a file of new rows has any name.
    model = load_model(saved, source.load(**tables))
    features = model.features
    if entities.entities and entities.label is None:
        # A file that has the label gets it shown as `actual`, and not taken for its entities.
        known = EntityFile.read(entities.entities, features.graph).column(model.label)
        entities = replace(entities, label=known)
    task = entities.read(features.graph)
    features.set_params(
        graph=task.graph, memory=memory, on_missing=on_missing or features.on_missing
    )
    predictions = model.predict(task.entities, explain=explain)
    if task.labels is not None:
        predictions.insert(task.entities.shape[1], "actual", task.labels.to_numpy())
    if output:
        write_frame(output, predictions)
        typer.echo(f"Wrote {counted(len(predictions), 'prediction')} to {output}.")
    else:
        typer.echo(predictions_text(predictions))
