"""What a notebook shows of a graph: its classes and predicates, or its tables."""

from typing import Any, NoReturn

import plotly.graph_objects as go
import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.features.inspection import classes, predicates
from lodfeat.graph.graph import Graph
from lodfeat.graph.terms import TYPE
from lodfeat.output.reports.figures import bars

KIND = "graph"
MOST_BRIEF = 12


def page(graph: Graph) -> NoReturn:
    raise LodfeatError("A graph has no report. Fit a transformer on it, and report on that.")


def brief(graph: Graph) -> dict[str, Any]:
    tables = [table for table in _tables(graph) if table.height]
    return {"title": repr(graph).strip("<>"), "tables": tables, "most": MOST_BRIEF}


def _tables(graph: Graph) -> list[pl.DataFrame]:
    """Each has a name, a size and perhaps more, with the largest first."""
    if not graph.rows:
        kinds = [] if TYPE in graph.hidden else [classes(graph).drop("iri")]
        return [*kinds, predicates(graph).select("predicate", "triples", "subjects", "to")]
    database = graph.rows.database
    rows = [
        {
            "table": name,
            "rows": table.rows.height,
            "columns": table.rows.width,
            "primary key": ", ".join(table.primary_key),
            "refers to": ", ".join(
                dict.fromkeys(k.parent for k in database.foreign_keys if k.table == name)
            ),
        }
        for name, table in database.tables.items()
    ]
    return [pl.DataFrame(sorted(rows, key=lambda row: row["rows"], reverse=True))]


def _sizes_chart(graph: Graph, most: int = 30) -> go.Figure:
    names, sizes, *_ = _tables(graph)[-1].head(most)
    return bars(names, {sizes.name: sizes}, sizes.name)


CHARTS = {"sizes": _sizes_chart}
