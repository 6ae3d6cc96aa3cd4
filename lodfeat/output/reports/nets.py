"""The report on how alike datasets are."""

import json
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from lodfeat.errors import LodfeatError, check_choice
from lodfeat.output.reports import net_charts, term_charts
from lodfeat.output.reports.comparison import Comparison
from lodfeat.output.reports.net_data import net_data
from lodfeat.output.reports.term_charts import Terms
from lodfeat.sefnet.net import SeFNet, Summary
from lodfeat.sefnet.structure import PROJECTIONS

KIND = "net"
MOST_DATASETS = 1000
MOST_MATCHES = 10_000_000  # datasets × terms
COMMON_TERMS = 100


def page(net: SeFNet, h: Summary = "mean", projection: str = "tsne") -> dict[str, Any]:
    check_choice("projection", projection, PROJECTIONS)
    used = len({each.term for rows in net.datasets.values() for each in rows if each.term})
    if len(net) > MOST_DATASETS or len(net) * used > MOST_MATCHES:
        raise LodfeatError(
            f"A page holds up to {MOST_DATASETS:,} datasets and {MOST_MATCHES:,} pairs of a "
            f"dataset and a term; this net has {len(net):,} datasets and {used:,} terms. Compare "
            "fewer, or write only the matrix (-o doss.csv)."
        )
    compared = Comparison(net, h)
    terms = Terms(compared)
    figures = {
        "heatmap": terms.heatmap(),
        "map": terms.map(projection, tidied=True).update_layout(showlegend=False),
    }
    if len(net) > net_charts.MOST_NUMBERED:
        figures["matrix"] = net_charts.doss_chart(compared)
    return {
        "compared": compared,
        "terms": terms,
        "common": terms.common.head(COMMON_TERMS).to_dict("records"),
        "heated": min(used, term_charts.MOST_HEATED),
        "symbols": term_charts.SYMBOLS,
        "summary": h if isinstance(h, str) else "chosen summary",
        "projection": {"tsne": "t-SNE", "umap": "UMAP"}[projection],
        "figures": {name: json.loads(figure.to_json()) for name, figure in figures.items()},
        "data": net_data(compared, terms.ids),
        "plotly": Markup(get_plotlyjs()),
    }


def brief(net: SeFNet) -> dict[str, Any]:
    return {
        "net": net,
        "compared": Comparison(net) if len(net) else None,
        "most": net_charts.MOST_NUMBERED,
    }


def _doss_chart(net: SeFNet, h: Summary = "mean") -> go.Figure:
    return net_charts.doss_chart(Comparison(net, h))


def _map_chart(net: SeFNet, projection: str = "tsne") -> go.Figure:
    return Terms(Comparison(net)).map(projection)


CHARTS = {
    "doss": _doss_chart,
    "terms": lambda net: Terms(Comparison(net)).heatmap(),
    "map": _map_chart,
    "coverage": net_charts.coverage_chart,
    "matches": net_charts.matches_chart,
    "tree": net_charts.tree_chart,
}
