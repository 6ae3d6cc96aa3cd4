"""A net's terms in named groups, as a heatmap and as a map."""

from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from lodfeat.errors import counted, listing
from lodfeat.output.reports.comparison import Comparison, clustered
from lodfeat.output.reports.figures import INK, categories, figure, literal, wrapped
from lodfeat.output.reports.pages import COLOURS, GREY
from lodfeat.sefnet import structure

MOST_MAPPED, MOST_HEATED = 5000, 400
MOST_LABELLED = 60
SYMBOLS = {
    "circle": "●",
    "square": "■",
    "diamond": "◆",
    "triangle-up": "▲",
    "triangle-down": "▼",
    "star": "★",
}
TICKS = np.array([0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1])
# ColorBrewer's YlGnBu, which darkens steadily and so reads without colour.
SCALE = ["#ffffe5", "#edf8b1", "#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#225ea8", "#0c2c84"]
_NO_AXIS = {"showgrid": False, "showticklabels": False}


class Group(NamedTuple):
    name: str
    members: np.ndarray
    colour: str
    symbol: str


class Terms:
    """The terms that most datasets have, commonest first, and their groups, largest first."""

    def __init__(self, compared: Comparison) -> None:
        self.common = compared.net.common_terms(MOST_MAPPED)
        self.ids = self.common["term"].tolist()
        self.labels = np.array([compared.labels[term] for term in self.ids], object)
        clusters = compared.net.clusters(terms=self.ids)
        self.similarity = compared.net.similarity(self.ids).to_numpy()
        self.groups: list[Group] = []
        for number, rows in clusters[clusters["cluster"] >= 0].groupby("cluster"):
            members, name = rows.index.to_numpy(), rows["name"].iloc[0]
            if compared.net.ontology is None:
                name = f"around {compared.labels[name]}"
            if any(group.name == name for group in self.groups):
                name = f"{name}, such as {self.labels[members[0]]}"
            symbol = list(SYMBOLS)[number // len(COLOURS) % len(SYMBOLS)]
            self.groups.append(Group(name, members, COLOURS[number % len(COLOURS)], symbol))
        alone = np.flatnonzero(clusters["cluster"] < 0)
        self.rest = [Group("in no group", alone, GREY, "circle")] if len(alone) else []

    def heatmap(self) -> go.Figure:
        """Each term against each other, a group at a time, on a logarithmic scale."""
        blocks = [group.members[group.members < MOST_HEATED] for group in self.groups + self.rest]
        order = np.concatenate([b[clustered(self.similarity[np.ix_(b, b)])] for b in blocks])
        values = self.similarity[np.ix_(order, order)].astype(np.float32)
        logs = np.log10(np.where(values > 0, values, np.nan))
        lowest = min(np.quantile(np.log10(values[values > 0]), 0.02), -1) if values.any() else -1
        names = categories(self.labels[order], 36)
        cells = go.Heatmap(
            z=logs,
            customdata=values,
            x=names,
            y=names,
            zmin=lowest,
            zmax=0,
            colorscale=SCALE,
            colorbar=colour_bar(
                tickvals=np.log10(TICKS).tolist(), ticktext=[f"{t:g}" for t in TICKS]
            ),
            hoverongaps=False,
            hovertemplate="%{y}<br>to %{x}<br><b>%{customdata:.2~g}</b><extra></extra>",
        )
        frames, labels, stops = [], [], np.cumsum([len(block) for block in blocks]) - 0.5
        for group, block, stop in zip(self.groups, blocks, stops, strict=False):
            if len(block) > 1:
                start = stop - len(block)
                corners = {"x0": start, "x1": stop, "y0": start, "y1": stop}
                frames.append({"type": "rect", "line": {"color": INK, "width": 1}, **corners})
                side = (
                    {"x": stop, "xanchor": "left"}
                    if start + stop < len(order)
                    else {"x": start, "xanchor": "right"}
                )
                labels.append(_label(group.name, y=(start + stop) / 2, **side))
        axis = {"type": "category", "showgrid": False, "tickfont": {"size": 11}}
        return figure(
            [cells],
            height=int(np.clip(100 + 22 * len(order), 280, 760)),
            shapes=frames,
            annotations=labels,
            xaxis=axis | _NO_AXIS | {"range": [-0.5, len(order) - 0.5]},
            yaxis=axis | {"range": [len(order) - 0.5, -0.5]},
        )

    def map(self, projection: str = "tsne") -> go.Figure:
        """A point for each term, near those like it, and larger the more datasets have it."""
        x, y = structure.project(self.similarity, projection).T
        uses, columns = self.common["datasets"].to_numpy(), self.common["names"].tolist()
        least = np.clip(150 / len(x) ** 0.5, 4, 10)
        sizes = least * (1 + 1.2 * np.sqrt((uses - 1) / max(uses.max() - 1, 4)))
        points = [
            go.Scatter(
                x=x[group.members],
                y=y[group.members],
                customdata=group.members.tolist(),
                name=literal(group.name, 40),
                mode="markers",
                marker={
                    "color": group.colour,
                    "symbol": group.symbol,
                    "size": sizes[group.members].round(1).tolist(),
                    "opacity": 0.85,
                    "line": {"color": "white", "width": 0.5},
                },
                hoverinfo="text",
                hovertext=[
                    f"<b>{wrapped(self.labels[term])}</b><br>{wrapped(group.name)}<br>"
                    + wrapped(
                        f"In {counted(uses[term], 'dataset')}, as {listing(columns[term], 4)}"
                    )
                    for term in group.members
                ],
            )
            for group in self.rest + self.groups
        ]
        labels = []
        for group in self.groups:
            centre = {
                "x": float(np.median(x[group.members])),
                "y": float(np.quantile(y[group.members], 0.9, method="higher")),
            }
            labels.append(_label(group.name, yanchor="bottom", yshift=8, **centre))
        for term in range(len(x) if len(x) <= MOST_LABELLED else 0):
            place = {
                "x": float(x[term]),
                "y": float(y[term]),
                "yanchor": "top",
                "yshift": -sizes[term] / 2,
            }
            labels.append(
                {
                    "text": literal(self.labels[term], 28),
                    "showarrow": False,
                    "font": {"size": 10},
                    **place,
                }
            )
        return figure(
            points,
            height=420 if len(x) <= 30 else 620,
            annotations=labels,
            hovermode="closest",
            xaxis=_NO_AXIS,
            yaxis=_NO_AXIS,
        )


def colour_bar(**ticks: object) -> dict[str, object]:
    """A small key under a heatmap, which leaves a narrow window its width."""
    place = {
        "orientation": "h",
        "y": 0,
        "yanchor": "top",
        "x": 1,
        "xanchor": "right",
    }
    size = {"thickness": 10, "len": 300, "lenmode": "pixels", "outlinewidth": 0, "tickangle": 0}
    return place | size | ticks


def _label(name: str, **place: object) -> dict[str, object]:
    look = {"showarrow": False, "bgcolor": "rgba(255,255,255,0.85)", "font": {"size": 11}}
    return {"text": f"<b>{literal(name, 34)}</b>", **look, **place}
