from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import lodfeat
from lodfeat.cli.feature_options import MethodOptions, WalkOptions, depth_of, given
from lodfeat.cli.learning_options import ScoringOptions, read_labelled
from lodfeat.cli.options import EntityOptions, Report, SourceOptions, Text, text
from lodfeat.errors import LodfeatError
from lodfeat.features.methods import METHODS
from lodfeat.files import check_folder, writing
from lodfeat.learn.registry import LEARNERS


@dataclass
class LearnerOptions:
    ratio: Annotated[
        float | None,
        text("rules: wrong rows per right one left to exceptions. [default: the best]", "0..1"),
    ] = None
    variant: Annotated[Text, text("rules: fold-se gives far fewer.", "fold-r++|fold-se")] = None
    tail: Annotated[
        float | None,
        text("rules: stop at one that covers less than this share. [default: the best]", "0..1"),
    ] = None
    class_weight: Annotated[Text, text("rules: let every class weigh the same.", "balanced")] = None
    max_depth: Annotated[int | None, text("tree: the most tests on a way down.", "N")] = None


def learn(
    source: SourceOptions,
    entities: EntityOptions,
    scoring: ScoringOptions,
    learner_options: LearnerOptions,
    walk: WalkOptions,
    particular: MethodOptions,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Save the model, for `lodfeat predict`.", metavar="FILE"
        ),
    ] = None,
    method: Annotated[
        Text, text(f"One of: {', '.join(METHODS)}. [default: auto, or one table's own columns]")
    ] = None,
    learner: Annotated[
        Text, text(f"One of: {', '.join(LEARNERS)}. [default: rules, or tree for numbers]")
    ] = None,
    prolog: Annotated[Path | None, text("Write the rules as a Prolog program.", "FILE")] = None,
    report: Report = None,
) -> None:
    """Learn a readable model, and score it on entities that it has not seen.

    \b
    lodfeat learn kg.ttl --entities train.tsv --label group -o model.json
    lodfeat learn shop.sqlite --table customers --label churned --learner auto
    lodfeat learn table.csv
    """
    from lodfeat.learn.evaluation import transformer_for
    from lodfeat.learn.model import train
    from lodfeat.output.scores import model_summary

    for path in filter(None, (output, prolog, report)):
        check_folder(path)
    if prolog and learner not in (None, "rules"):
        raise LodfeatError("--prolog writes rules, so it needs --learner rules.")
    data, _ = read_labelled(source, entities, depth_of(method, walk))
    model = train(
        *data,
        transformer_for(method, data[0], **given(walk) | given(particular)),
        learner or ("rules" if prolog else None),
        horizon=entities.horizon or entities.cutoff_every,
        learner_options=given(learner_options),
        **given(scoring),
    )
    if output:
        model.save(output)
    if prolog:
        with writing(prolog) as scratch:
            scratch.write_text(model.learner.rules_.to_prolog(), encoding="utf-8")
    if report:
        lodfeat.report(model, report)
    typer.echo(model_summary(model))
