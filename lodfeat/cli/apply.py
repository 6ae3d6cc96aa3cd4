import time
from pathlib import Path
from typing import Annotated

import typer

from lodfeat.cli.options import (
    EntityOptions,
    KeepColumns,
    Memory,
    OnMissing,
    Output,
    Query,
    SourceOptions,
)


def apply(
    saved: Annotated[Path, typer.Argument(help="What `extract --save` wrote.", metavar="FEATURES")],
    source: SourceOptions,
    output: Output,
    entities: EntityOptions,
    keep_columns: KeepColumns = False,
    query: Query = None,
    on_missing: OnMissing = None,
    memory: Memory = None,
) -> None:
    """Compute saved features for other entities, in the same columns.

    \b
    lodfeat apply features.json kg.ttl --entities test.tsv -o test.csv
    """
    from lodfeat.features.saving import load_features, needed_tables
    from lodfeat.output.tables import layout_for, write_table
    from lodfeat.output.text import summary

    start = time.perf_counter()
    layout_for(output)
    narrow = source.is_database() and not (entities.cutoff_every or entities.horizon)
    features = load_features(saved, source.load(memory, **needed_tables(saved) if narrow else {}))
    task = entities.read(features.graph, keep_columns, query)
    features.set_params(
        graph=task.graph, memory=memory, on_missing=on_missing or features.on_missing
    )
    table = features.transform_batches(task.entities)
    files = write_table(output, table, features, task.entities, task.labels, task.kept)
    typer.echo(summary(features, len(task.entities), files, time.perf_counter() - start))
