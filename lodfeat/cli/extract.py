import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

import lodfeat
from lodfeat.cli.feature_options import FeatureOptions
from lodfeat.cli.options import (
    EntityOptions,
    KeepColumns,
    Output,
    Query,
    Report,
    SourceOptions,
    Text,
    text,
)
from lodfeat.files import check_folder, writing


def extract(
    source: SourceOptions,
    output: Output,
    entities: EntityOptions,
    options: FeatureOptions,
    keep_columns: KeepColumns = False,
    query: Query = None,
    save: Annotated[
        Path | None, text("Save the fitted features, for `lodfeat apply`.", "FILE")
    ] = None,
    sql: Annotated[
        Path | None, text("Write SQL that computes the table in the database.", "FILE")
    ] = None,
    dialect: Annotated[Text, text("For --sql: sqlite, postgresql, mysql or duckdb.")] = None,
    report: Report = None,
) -> None:
    """Find the features of some entities, and write their table.

    \b
    lodfeat extract kg.ttl --entities train.tsv --label group -o train.csv --save features.json
    lodfeat extract shop.sqlite --table customers --label churned -o customers.parquet
    lodfeat extract kg.store --entities films.csv --method binary-vector --n-jobs 4 -o films.npz
    """
    from lodfeat.output.tables import layout_for, write_table
    from lodfeat.output.text import summary

    start = time.perf_counter()
    layout = layout_for(output)
    extras = [path for path in (save, sql, report) if path]
    for path in extras:
        check_folder(path)
    graph = source.load(options.walk.memory, **entities.tables(options.depth()))
    task = entities.read(graph, keep_columns, query)
    features = options.make(task.graph, layout=layout)
    table = features.fit_transform_batches(task.entities, task.labels)
    with ExitStack() as pending:  # These appear only if the table is written too.
        if save:
            features.save(pending.enter_context(writing(save)))
        if sql:
            pending.enter_context(writing(sql)).write_text(
                features.to_sql(dialect), encoding="utf-8"
            )
        if report:
            lodfeat.report(features, pending.enter_context(writing(report)), table=table.whole)
        files = write_table(output, table, features, task.entities, task.labels, task.kept)
    typer.echo(summary(features, len(task.entities), files + extras, time.perf_counter() - start))
