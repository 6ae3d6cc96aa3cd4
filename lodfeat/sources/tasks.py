"""A task as the command line states it: entities from a file, a class or a table, and labels."""

from dataclasses import dataclass, field, replace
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
from lodfeat.graph.source import Source
from lodfeat.graph.targets import labels_of, one_spelling, table_view, target
from lodfeat.graph.times import moments, read_cutoffs
from lodfeat.sources.entity_files import EntityFile
from lodfeat.sources.selects import predicates_to, read_query, select_rows


@dataclass(frozen=True, eq=False)
class Task:
    graph: Any  # a view without the label
    entities: pd.DataFrame  # entity, and perhaps cutoff
    labels: pd.Series | None = None
    kept: pl.DataFrame = field(default_factory=pl.DataFrame)  # other columns of the entities' file


def read_task(
    graph: Any,
    *,
    entities: PathLike | None = None,
    entity_column: str | None = None,
    entities_query: PathLike | None = None,
    type: str | None = None,
    table: str | None = None,
    label: str | None = None,
    cutoff: str | None = None,
    cutoff_every: str | None = None,
    horizon: str | None = None,
    keep_columns: bool = False,
) -> Task:
    """The entities in a file or a query, the instances of a `type`, or the rows of a `table`.

    `label` and `cutoff` name a column of the file if it has one, and else are as for
    `Graph.target`. With `keep_columns`, the file's other columns come along.
    """
    if entities_query is not None and (entities or type or graph.rows):
        raise LodfeatError("--entities-query is for RDF, in place of --entities and --type.")
    if graph.rows:
        of = table or type or graph.table or _only_table(graph)
    elif table is not None:
        raise LodfeatError(
            "--table names a table of a database. For a class of a graph, use --type."
        )
    elif (entities is None and entities_query is None) == (type is None):
        raise LodfeatError(
            "Say which entities: either --entities FILE, or --type CLASS, or --entities-query FILE."
        )
    else:
        of = str(type)
    in_time = {"cutoff_every": cutoff_every, "horizon": horizon}
    if entities is None and entities_query is None:
        if cutoff is None and cutoff_every is None and graph.cutoff is not None:
            cutoff = (
                graph.cutoff
                if isinstance(graph.cutoff, str)
                else moments(pl.Series([graph.cutoff]).to_numpy())[0]
            )
        return Task(*graph.target(of, label, cutoff=cutoff, **in_time))

    view = graph if not graph.rows or graph.table else table_view(graph, of)
    if entities_query is not None:
        file = EntityFile.select(entities_query, view)
        label = label or file.column("label")
    else:
        file = EntityFile.read(str(entities), view)
    label_column, cutoff_column = (
        file.column(label),
        file.column(cutoff or "cutoff") if graph.rows else None,
    )
    names, used = file.entities(entity_column, others=[label_column, cutoff_column])
    frame = pd.DataFrame({"entity": names.to_pandas()})
    if cutoff_column:
        frame["cutoff"] = moments(read_cutoffs(file.typed([cutoff_column]).to_series())).to_pandas()
        cutoff = None
    if isinstance(view, Source) and (cutoff_every or horizon):
        raise LodfeatError("Cutoffs need a database with time columns.")
    if cutoff_every or horizon or (label and is_forecast(view, label)):
        return Task(*target(view, of, label, cutoff=cutoff, among=frame, **in_time))
    if cutoff is not None:
        if not graph.rows:
            raise LodfeatError("Cutoffs need a database with time columns.")
        view = table_view(view, of, cutoff)

    labels = None
    if label_column:
        labels = one_spelling(file.typed([label_column]).to_series())
        view = _without_namesakes(view, label_column)
        if entities_query is not None:
            stating = predicates_to(label_column, read_query(entities_query), view.prefixes)
            view = view.without(stating)
    elif label is not None:
        try:
            view, labels = _labels(view, names, label)
        except LodfeatError as error:
            columns = ", ".join(file.cells.columns)
            raise LodfeatError(
                f"{error} Nor is it a column of {file.path}, which has: {columns}."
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


def _labels(graph: Any, names: pl.Series, label: str) -> tuple[Any, pl.Series]:
    """A view without a predicate or a column, and the named entities' values of it."""
    if not isinstance(graph, Source):
        return labels_of(graph, find_entities(graph, names), label)
    view, labels = _labels(graph.labelled(graph.entity_terms(names), label), names, label)
    return graph.hiding(view.hidden), labels


def _without_namesakes(graph: Any, label: str) -> Any:
    """A view without what has the name of a file's label column. That is the label too."""
    if isinstance(graph, Source):
        return graph.hiding(set(graph.namesakes(label)) - {terms.TYPE, terms.LABEL})
    name = f"{graph.table}.{label}" if graph.rows else label
    found = (graph.predicates[place] for place in match_predicates(graph, name, check=False))
    return graph.without(iri for iri in found if iri not in (terms.TYPE, terms.LABEL))


def with_query(task: Task, path: PathLike) -> Task:
    """The task with the columns that the SELECT in a file gives each entity."""
    more = select_rows(task.graph, read_query(path), task.entities)
    if shared := [name for name in more.columns if name in task.kept.columns]:
        raise LodfeatError(f'{path} and the entities both have a column "{shared[0]}". Rename one.')
    return replace(task, kept=pl.DataFrame([*task.kept, *more]))
