"""A net's terms in named groups, as a heatmap and as a map."""

from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
from scipy.spatial import KDTree

from lodfeat.errors import counted, listing
from lodfeat.output.reports.comparison import Comparison, clustered, is_wordy
from lodfeat.output.reports.figures import INK, categories, figure, literal, wrapped
from lodfeat.output.reports.pages import COLOURS, GREY
from lodfeat.sefnet import structure

MOST_MAPPED, MOST_HEATED = 5000, 400
CROWDED = 500  # A map of this many terms has no room between its groups.
ROW = 14  # The pixels that a term's name needs.
TYPICAL = 0.8  # The share of a group that must lie under a term, for that to be its whole name.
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
_NO_AXIS = {"showgrid": False, "showticklabels": False, "ticks": ""}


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
        clusters = compared.net.clusters(method="linkage", terms=self.ids)
        self.similarity = compared.net.similarity(self.ids).to_numpy()
        self.groups: list[Group] = []
        for number, rows in clusters[clusters["cluster"] >= 0].groupby("cluster"):
            members = rows.index.to_numpy()
            name = self._name(compared, members, rows["concept"].iloc[0])
            if any(group.name == name for group in self.groups):
                name = f"{name} ({number + 1})"
            symbol = list(SYMBOLS)[number % len(SYMBOLS)]
            self.groups.append(Group(name, members, COLOURS[number % len(COLOURS)], symbol))
        alone = np.flatnonzero(clusters["cluster"] < 0)
        self.rest = [Group("in no group", alone, GREY, "circle")] if len(alone) else []

    def _name(self, compared: Comparison, members: np.ndarray, concept: str) -> str:
        ontology = compared.net.ontology
        if ontology is None:
            return "like " + " and ".join(
                sorted(self.labels[members], key=is_wordy, reverse=True)[:2]
            )
        above = ontology.hierarchy.ancestors(ontology.numbers(self.ids[term] for term in members))
        under = above[:, ontology.numbers([concept])].mean()
        return ontology.label(concept) + " and others" * bool(under < TYPICAL)

    def heatmap(self) -> go.Figure:
        """Each term against each other, a group at a time, on a logarithmic scale."""
        blocks = [group.members[group.members < MOST_HEATED] for group in self.groups + self.rest]
        order = np.concatenate([b[clustered(self.similarity[np.ix_(b, b)])] for b in blocks])
        values = self.similarity[np.ix_(order, order)].astype(np.float32)
        logs = np.log10(np.where(values > 0, values, np.nan))
        lowest = min(np.quantile(np.log10(values[values > 0]), 0.02), -1) if values.any() else -1
        names = categories(self.labels[order], 44)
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
            if len(block) > max(1, len(order) / 50):
                start = stop - len(block)
                corners = {"x0": start, "x1": stop, "y0": start, "y1": stop}
                frames.append({"type": "rect", "line": {"color": INK, "width": 1}, **corners})
                side = (
                    {"x": stop, "xanchor": "left"}
                    if start + stop < len(order)
                    else {"x": start, "xanchor": "right"}
                )
                labels.append(_label(group.name, y=(start + stop) / 2, **side))
        axis = {"type": "category", "showgrid": False, "ticks": "", "tickfont": {"size": 10}}
        return figure(
            [cells],
            height=int(np.clip(100 + ROW * len(order), 340, 1000 if len(order) <= 64 else 820)),
            shapes=frames,
            annotations=labels,
            xaxis=axis | _NO_AXIS | {"range": [-0.5, len(order) - 0.5]},
            yaxis=axis | {"range": [len(order) - 0.5, -0.5]},
        )

    def map(self, projection: str = "tsne", tidied: bool = False) -> go.Figure:
        """A point for each term, near those like it, and larger the more datasets have it.

        It takes more labels if it is to be `tidied` by a script that hides those that overlap.
        """
        places = _spread(structure.project(self.similarity, projection))
        uses = self.common["datasets"].to_numpy()
        least = np.clip(150 / len(places) ** 0.5, 3.5, 10)
        sizes = (least * (1 + np.sqrt((uses - 1) / max(uses.max() - 1, 4)))).round(1)
        most_groups, most_terms = (25, 80) if tidied else (10, 20)
        labels = [
            _label(group.name, bordercolor=group.colour, **_label_place(places, group.members))
            for group in self.groups[:most_groups]
        ]
        if len(places) <= most_terms:
            look = {"showarrow": False, "font": {"size": 10}, "yanchor": "top"}
            labels += [
                {"text": wrapped(name, 20, 3), "x": x, "y": y, "yshift": -size / 2, **look}
                for name, (x, y), size in zip(self.labels, places, sizes, strict=True)
            ]
        return figure(
            [self._points(group, places, sizes) for group in self.rest + self.groups],
            height=420 if len(places) <= 20 else 640,
            annotations=labels,
            hovermode="closest",
            legend={"itemsizing": "constant"},
            xaxis=_NO_AXIS | {"range": [-0.08, 1.08]},
            yaxis=_NO_AXIS | {"range": [-0.08, 1.08]},
        )

    def _points(self, group: Group, places: np.ndarray, sizes: np.ndarray) -> go.Scatter:
        rows = self.common.iloc[group.members].itertuples()
        uses = (
            f"In {counted(row.datasets, 'dataset')}, as {listing(row.names, 4)}" for row in rows
        )
        return go.Scatter(
            x=places[group.members, 0],
            y=places[group.members, 1],
            customdata=group.members.tolist(),
            name=literal(group.name, 40),
            mode="markers",
            marker={
                "color": group.colour,
                "symbol": group.symbol,
                "size": sizes[group.members].tolist(),
                "opacity": 0.9,
                "line": {"width": 0},
            },
            hoverinfo="text",
            hovertext=[
                f"<b>{wrapped(name)}</b><br>{wrapped(use)}<br>Group: {wrapped(group.name)}"
                for name, use in zip(self.labels[group.members], uses, strict=True)
            ],
        )


def _spread(places: np.ndarray) -> np.ndarray:
    """The places in the unit square, with those that would hide each other nudged apart."""

    def fitted(places: np.ndarray) -> np.ndarray:
        return (places - places.min(axis=0) + 1e-9) / (np.ptp(places, axis=0) + 2e-9)

    gap = 0.56 / len(places) ** 0.5
    places = fitted(places) + np.random.default_rng(0).normal(0, gap / 100, places.shape)
    for _ in range(60):
        a, b = KDTree(places).query_pairs(gap, output_type="ndarray").T
        between = places[a] - places[b]
        push = between * (gap / np.linalg.norm(between, axis=1, keepdims=True) - 1) / 4
        np.add.at(places, a, push)
        np.add.at(places, b, -push)
    return fitted(places)


def _label_place(places: np.ndarray, members: np.ndarray) -> dict[str, object]:
    """Above a group, whatever its strays; or on its middle, where above it is another group."""
    own = places[members]
    away = np.linalg.norm(own - np.median(own, axis=0), axis=1)
    if len(places) >= CROWDED:
        return dict(zip("xy", own[away.argmin()], strict=True))
    core = own[away <= 2 * np.median(away)]
    return {"x": np.median(core[:, 0]), "y": core[:, 1].max(), "yanchor": "bottom", "yshift": 10}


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
    return {"text": f"<b>{wrapped(name, 26, 3)}</b>", **look, **place}
