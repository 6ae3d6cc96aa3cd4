"""The options that `learn` and `evaluate` share: how to score, and on what."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lodfeat.cli.feature_options import Number
from lodfeat.cli.options import EntityOptions, SourceOptions, Text, text
from lodfeat.errors import LodfeatError


@dataclass
class ScoringOptions:
    split: Annotated[
        Text,
        text(
            "By default time if there are several cutoffs, else k-fold.",
            "k-fold|leave-one-out|time",
        ),
    ] = None
    folds: Annotated[
        Number, text("How many folds. [default: 5 for learn, 10 for evaluate]", "N")
    ] = None
    task: Annotated[
        Text, text("Where the labels leave it in doubt.", "classification|regression")
    ] = None
    positive: Annotated[
        Text, text("Of two classes, the one to describe and to score.", "CLASS")
    ] = None
    random_state: Annotated[int, Option(help="Seeds folds and learners.", metavar="N", min=0)] = 0


def read_labelled(
    source: SourceOptions, entities: EntityOptions, depth: int, test: Path | None = None
) -> tuple[tuple[Any, Any, Any], Any]:
    """The graph, entities and labels and, with a `test` file, the split between the two files."""
    import pandas as pd

    from lodfeat.learn.labels import find_label

    if test and not entities.entities:
        raise LodfeatError("--test goes with --entities, the file to train on.")
    graph = source.load(**entities.tables(depth))
    if entities.label is None and entities.entities_query is None:
        entities = replace(entities, label=find_label(graph))
    if not (entities.label or "").rstrip().endswith(")") and entities.cutoff_every is None:
        entities = replace(entities, horizon=None)  # It only says when a stated label is known.
    task = entities.read(graph)
    if not test:
        return (task.graph, task.entities, task.labels), None
    new = replace(entities, entities=test).read(graph)
    rows, labels = pd.concat([task.entities, new.entities]), pd.concat([task.labels, new.labels])
    first = len(task.entities)
    return (task.graph, rows, labels), [(range(first), range(first, len(rows)))]
