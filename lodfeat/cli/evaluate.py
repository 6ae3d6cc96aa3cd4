from pathlib import Path
from typing import Annotated

import typer

import lodfeat
from lodfeat.cli.feature_options import MethodOptions, WalkOptions, depth_of, given
from lodfeat.cli.learning_options import ScoringOptions, read_labelled
from lodfeat.cli.options import EntityOptions, Report, SourceOptions, Text, text
from lodfeat.errors import LodfeatError
from lodfeat.features.methods import METHODS
from lodfeat.files import check_folder
from lodfeat.learn.registry import LEARNERS


def evaluate(
    source: SourceOptions,
    entities: EntityOptions,
    scoring: ScoringOptions,
    walk: WalkOptions,
    particular: MethodOptions,
    methods: Annotated[Text, text(f"all, or some of: {', '.join(METHODS)}.", "NAME,…")] = None,
    learners: Annotated[Text, text(f"all, or some of: {', '.join(LEARNERS)}.", "NAME,…")] = None,
    test: Annotated[
        Path | None, text("Train on --entities, and test on this file's.", "FILE")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .tsv or .parquet file.", metavar="FILE"),
    ] = None,
    report: Report = None,
) -> None:
    """Compare methods and learners on entities that they have not seen.

    \b
    lodfeat evaluate db.sqlite --table drugs --label active --methods auto,dara --learners all
    lodfeat evaluate kg.ttl --entities train.tsv --test test.tsv --label group
    """
    from lodfeat.learn import evaluation
    from lodfeat.learn.metrics import significance
    from lodfeat.output.scores import check_table_path, scores_table, write_frame

    if output:
        check_table_path(output)
    if report:
        check_folder(report)
    if test and scoring.split:
        raise LodfeatError("--test gives the split, so leave out --split.")
    names = _listed(",".join(METHODS) if methods == "all" else methods)
    data, split = read_labelled(source, entities, max(depth_of(name, walk) for name in names), test)
    scores = evaluation.evaluate(
        data,
        evaluation.transformers_for(names, data[0], **given(walk) | given(particular)),
        learners if learners == "all" else _listed(learners),
        horizon=entities.horizon or entities.cutoff_every,
        **{"split": split} | given(scoring),
    )
    if output:
        write_frame(output, scores)
    if report:
        lodfeat.report(scores, report)
    typer.echo(scores_table(scores, significance(scores)))


def _listed(names: str | None) -> list[str | None]:
    return [name.strip() for name in (names or "").split(",") if name.strip()] or [None]
