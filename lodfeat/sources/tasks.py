"""A task as the command line states it: entities from a file, a class or a table, and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.files import PathLike
from lodfeat.graph import terms
from lodfeat.graph.entities import find_entities
from lodfeat.graph.forecasts import is_forecast
from lodfeat.graph.graph import Graph
from lodfeat.graph.names import match_predicates
from lodfeat.graph.targets import labels_of, table_view, target
from lodfeat.graph.times import moments, read_cutoffs
from lodfeat.sources.entity_files import EntityFile


@dataclass(frozen=True, eq=False)
class Task:
    graph: Any  # a view without the label
    entities: pd.DataFrame  # entity, and perhaps cutoff
    labels: pd.Series | None = None
    kept: pl.DataFrame = field(default_factory=pl.DataFrame)  # other columns of the entities' file


def read_task(
    graph: Graph,
    *,
    entities: PathLike | None = None,
    entity_column: str | None = None,
    type: str | None = None,
    table: str | None = None,
    label: str | None = None,
    cutoff: str | None = None,
    cutoff_every: str | None = None,
    horizon: str | None = None,
    keep_columns: bool = False,
) -> Task:
    """The entities in a file, or the instances of a `type`, or the rows of a `table`.

    `label` and `cutoff` name a column of the file if it has one, and else are as for
    `Graph.target`. With `keep_columns`, the file's other columns come along.
    """
    if graph.rows:
        of = table or type or graph.table or _only_table(graph)
    elif table is not None:
        raise LodfeatError(
            "--table names a table of a database. For a class of a graph, use --type."
        )
    elif (entities is None) == (type is None):
        raise LodfeatError("Say which entities: either --entities FILE, or --type CLASS.")
    else:
        of = str(type)
    in_time = {"cutoff_every": cutoff_every, "horizon": horizon}
    if entities is None:
        if cutoff is None and cutoff_every is None and graph.cutoff is not None:
            cutoff = (
                graph.cutoff
                if isinstance(graph.cutoff, str)
                else moments(pl.Series([graph.cutoff]).to_numpy())[0]
            )
        return Task(*target(graph, of, label, cutoff=cutoff, **in_time))

    view = graph if not graph.rows or graph.table else table_view(graph, of)
    file = EntityFile.read(entities, view)
    label_column, cutoff_column = (
        file.column(label),
        file.column(cutoff or "cutoff") if graph.rows else None,
    )
    names, used = file.entities(entity_column, others=[label_column, cutoff_column])
    frame = pd.DataFrame({"entity": names.to_pandas()})
    if cutoff_column:
        frame["cutoff"] = moments(read_cutoffs(file.typed([cutoff_column]).to_series())).to_pandas()
        cutoff = None
    if cutoff_every or horizon or (label and is_forecast(view, label)):
        return Task(*target(view, of, label, cutoff=cutoff, among=frame, **in_time))
    if cutoff is not None:
        if not graph.rows:
            raise LodfeatError("Cutoffs need a database with time columns.")
        view = table_view(view, of, cutoff)

    labels = None
    if label_column:
        labels = file.typed([label_column]).to_series()
        view = view.without(_namesakes(view, label_column))
    elif label is not None:
        try:
            view, labels = labels_of(view, find_entities(view, names), label)
        except LodfeatError as error:
            columns = ", ".join(file.cells.columns)
            raise LodfeatError(
                f"{error} Nor is it a column of {entities}, which has: {columns}."
            ) from error
    others = [
        name for name in file.cells.columns if name not in (*used, label_column, cutoff_column)
    ]
    kept = file.typed(others) if keep_columns else pl.DataFrame()
    return Task(view, frame, None if labels is None else labels.to_pandas(), kept)


def _only_table(graph: Graph) -> str:
    assert graph.rows
    names = [table.name for table in graph.rows.tables]
    if len(names) != 1:
        raise LodfeatError(f"Say whose features you want with --table, one of: {', '.join(names)}.")
    return names[0]


def _namesakes(graph: Graph, label: str) -> Sequence[str]:
    """What the graph has under the name of a file's label column. It is the label too."""
    name = f"{graph.table}.{label}" if graph.rows else label
    found = (graph.predicates[place] for place in match_predicates(graph, name, check=False))
    return [iri for iri in found if iri not in (terms.TYPE, terms.LABEL)]
