"""A net's datasets as Plotly figures."""

import numpy as np
import plotly.graph_objects as go

from lodfeat.errors import LodfeatError
from lodfeat.output.reports.comparison import Comparison
from lodfeat.output.reports.figures import Branch, bars, categories, figure, literal, outline
from lodfeat.output.reports.pages import COLOURS, GREY
from lodfeat.output.reports.term_charts import colour_bar
from lodfeat.sefnet.net import SeFNet

MOST_NUMBERED = 24  # In a larger matrix, the cells are too small for their numbers.
BLUES = ["#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b"]


def doss_chart(compared: Comparison) -> go.Figure:
    values, names = compared.doss.to_numpy(np.float32, copy=True), categories(compared.doss, 24)
    np.fill_diagonal(values, np.nan)  # A dataset matches itself, which would only use up the scale.
    numbered = len(names) <= MOST_NUMBERED
    cells = go.Heatmap(
        z=values,
        x=names,
        y=names,
        zmin=0,
        zmax=1 if numbered else float(np.nanquantile(values, 0.998)) or 1,
        colorscale=BLUES,
        colorbar=colour_bar(),
        texttemplate="%{z:.2f}" if numbered else None,
        hoverongaps=False,
        hovertemplate="The columns of <b>%{y}</b><br>"
        "are matched in <b>%{x}</b><br>at %{z:.2f}<extra></extra>",
    )
    axis = {"type": "category", "showgrid": False, "ticks": "", "tickfont": {"size": 11}}
    return figure(
        [cells],
        height=min(240 + 32 * len(names), 900),
        xaxis=axis | {"title": "… are matched in", "side": "top"},
        yaxis=axis | {"title": "The columns of …", "autorange": "reversed"},
    )


def coverage_chart(net: SeFNet) -> go.Figure:
    rows = Comparison(net).datasets
    series = {
        "reviewed or exact": [row.reviewed + row.exact for row in rows],
        "automatic": [row.automatic for row in rows],
        "no term": [row.columns - row.annotated for row in rows],
    }
    chart = bars([row.name for row in rows], series, "columns")
    for trace, fill in zip(chart.data, (COLOURS[0], COLOURS[4], GREY), strict=True):
        trace.marker.color = fill
    return chart


def matches_chart(net: SeFNet, *pair: str) -> go.Figure:
    matches = net.matches(*_two(pair)).sort_values("similarity", ascending=False, kind="stable")
    names = matches["column"] + " → " + matches["match"].fillna("nothing related")
    title = (
        f"similarity of each column of {literal(pair[0])} to its best match in {literal(pair[1])}"
    )
    return bars(names, {"similarity": matches["similarity"]}, title)


def tree_chart(net: SeFNet, *pair: str) -> go.Figure:
    """A solid line leads to a direct child, and a dotted one skips terms."""
    graph, branches = net.tree(*_two(pair)), list[Branch]()

    def add(term: str, parent: int | None, direct: bool) -> None:
        columns, row = graph.nodes[term]["columns"], len(branches)
        names = ", ".join(name for names in columns.values() for name in names)
        text = graph.nodes[term]["label"] + (f": {names}" if names else "")
        group = (
            "in both"
            if len(columns) > 1
            else next((f"in {name}" for name in columns), "common ancestor")
        )
        branches.append(Branch(text, parent, group, dashed=not direct))
        for child, edge in graph[term].items():
            add(child, row, edge["direct"])

    for root in (term for term, parents in graph.in_degree if not parents):
        add(root, None, True)
    groups = dict(zip([f"in {pair[0]}", f"in {pair[1]}", "in both"], COLOURS, strict=False))
    return outline(branches, groups | {"common ancestor": "white"})


def _two(pair: tuple[str, ...]) -> tuple[str, str]:
    if len(pair) != 2:
        raise LodfeatError(
            'This chart is of two datasets. Name them: chart(net, "tree", "a", "b").'
        )
    return pair
