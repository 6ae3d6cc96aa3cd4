"""What all Plotly figures share: their look, their bars and their trees."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go
import polars as pl

from lodfeat.features.naming import made_unique
from lodfeat.output.reports.pages import GREY, colour

INK = "#1d2733"
ROW = 24  # The height of a bar or a branch, in pixels.
_AXIS = {"automargin": True, "zeroline": False, "gridcolor": "#e8ecf0", "title": {"standoff": 10}}
_LOOK = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 8, "r": 8, "t": 32, "b": 8},
    "hoverlabel": {
        "bgcolor": "white",
        "bordercolor": GREY,
        "font": {"color": INK},
        "align": "left",
    },
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


class Branch(NamedTuple):
    """A line of an indented tree. `parent` is the number of an earlier line."""

    text: str
    parent: int | None
    group: str
    dashed: bool = False


def figure(traces: Sequence[Any], **layout: Any) -> go.Figure:
    return go.Figure(traces, {"template": {"layout": _LOOK}, **layout})


def literal(text: object, most: int = 80) -> str:
    """Text that Plotly will not read as tags, as a template or as TeX, cut to `most` letters.

    >>> literal("<b>%{x}")
    '&lt;b&gt;&#37;{x}'
    """
    text = str(text)
    if len(text) > most:  # Names of one family often differ only at the end.
        text = f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def wrapped(text: str, width: int = 44, lines: int = 4) -> str:
    return "<br>".join(map(literal, textwrap.wrap(text, width, max_lines=lines, placeholder=" …")))


def categories(names: Iterable[object], most: int = 60) -> list[str]:
    """Names for an axis, where equal ones would be merged."""
    return made_unique(
        pl.Series([literal(name, most) for name in names], dtype=pl.String)
    ).to_list()


def bars(names: Iterable[object], series: Mapping[str, Iterable[float]], title: str) -> go.Figure:
    """A horizontal bar for each name, with a part for each series."""
    rows = categories(names)
    traces = [
        go.Bar(
            y=rows, x=list(values), name=literal(name), orientation="h", marker_color=colour(number)
        )
        for number, (name, values) in enumerate(series.items())
    ]
    return figure(
        traces,
        barmode="stack",
        height=110 + ROW * len(rows),
        xaxis={"title": title},
        yaxis={"type": "category", "autorange": "reversed", "dtick": 1},
    )


def outline(branches: Sequence[Branch], colours: Mapping[str, str]) -> go.Figure:
    """An indented tree, whose nodes are coloured by their group."""
    depths: list[int] = []
    for branch in branches:
        depths.append(0 if branch.parent is None else depths[branch.parent] + 1)
    traces = []
    for dashed in (False, True):
        x: list[int | None] = []
        y: list[int | None] = []
        for row, branch in enumerate(branches):
            if branch.parent is not None and branch.dashed == dashed:
                x += [depths[row] - 1, depths[row] - 1, depths[row], None]
                y += [branch.parent, row, row, None]
        line = {"color": "#6b7785", "width": 1, "dash": "dot" if dashed else "solid"}
        traces.append(go.Scatter(x=x, y=y, mode="lines", line=line, showlegend=False))
    for group, fill in colours.items():
        rows = [row for row, branch in enumerate(branches) if branch.group == group]
        traces.append(
            go.Scatter(
                x=[depths[row] for row in rows],
                y=rows,
                text=[" " + literal(branches[row].text, 120) for row in rows],
                name=literal(group),
                mode="markers+text",
                textposition="middle right",
                marker={"color": fill, "size": 11, "line": {"color": "#6b7785", "width": 1}},
            )
        )
    return figure(
        traces,
        height=70 + ROW * len(branches),
        hovermode=False,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={"visible": False, "range": [-0.5, max(depths) + 20]},
        yaxis={"visible": False, "range": [len(branches), -1]},
    )
