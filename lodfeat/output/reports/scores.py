"""The report on `evaluate`: each method and learner against the baseline."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lodfeat.errors import LodfeatError
from lodfeat.learn.metrics import OF_CLASSES, OF_NUMBERS, significance
from lodfeat.output.reports.figures import ROW, categories, figure
from lodfeat.output.reports.pages import COLOURS
from lodfeat.output.scores import HEADINGS, number_text, score_text, split_text

KIND = "scores"
MOST_FOLDS = 50  # More dots than this, as with leave-one-out, show nothing.
KEYS = "dataset", "method", "learner"


@dataclass(frozen=True)
class Scored:
    """One row of scores, in words. `folds` has its main score in each fold."""

    row: dict[str, Any]
    folds: list[float] = field(default_factory=list)

    @property
    def metrics(self) -> tuple[str, ...]:
        return OF_CLASSES if pd.notna(self.row.get("accuracy")) else OF_NUMBERS

    @property
    def value(self) -> float:
        return self.row[self.metrics[0]]

    @property
    def gain(self) -> float:
        """How much better than the baseline it is. For an error, lower is better."""
        return (self.value - self.row["baseline"]) * (1 if self.metrics == OF_CLASSES else -1)

    @property
    def beats_baseline(self) -> bool:
        return self.gain > 1e-9

    @property
    def guess(self) -> str:
        return "the commonest class" if self.metrics == OF_CLASSES else "the mean"

    @property
    def split(self) -> str:
        return split_text(self.row)

    def heading(self, metric: str | None = None) -> str:
        return HEADINGS.get(metric or self.metrics[0], metric or self.metrics[0])

    def text(self, metric: str | None = None) -> str:
        return number_text(self.row[metric] if metric else self.value)

    def with_spread(self) -> str:
        return score_text(self.row, self.metrics[0])


def page(scores: pd.DataFrame) -> dict[str, Any]:
    datasets = [
        {
            "name": name,
            "rows": rows,
            "ticks": _ticks(rows),
            "ties": sum(np.isclose(each.value, rows[0].value, atol=0) for each in rows),
        }
        for name, rows in _by_dataset(scores).items()
    ]
    return {
        "datasets": datasets,
        "tests": significance(scores).dropna().to_dict("records"),
        "leaks": scores.attrs["leaks"],
    }


brief = page


def _by_dataset(scores: pd.DataFrame) -> dict[str, list[Scored]]:
    """Each data set's rows, the best first."""
    if scores.empty or not {"folds", "leaks"} <= scores.attrs.keys() or not {*KEYS} <= {*scores}:
        raise LodfeatError("Of DataFrames, only the scores that evaluate returns can be drawn.")
    folds = pd.DataFrame(scores.attrs["folds"]).groupby(list(KEYS))
    datasets: dict[str, list[Scored]] = {}
    for row in scores.to_dict("records"):
        own = folds.get_group(tuple(row[key] for key in KEYS))[Scored(row).metrics[0]].dropna()
        shown = (
            own.tolist() if 1 < len(own) <= MOST_FOLDS and row["split"] != "leave-one-out" else []
        )
        datasets.setdefault(row["dataset"], []).append(Scored(row, shown))
    return {name: sorted(rows, key=lambda each: -each.gain) for name, rows in datasets.items()}


def _ticks(rows: list[Scored]) -> list[float]:
    """A few round numbers that take in all that is plotted."""
    values = [v for each in rows for v in (each.value, each.row["baseline"], *each.folds)]
    low, high = min(values), max(values)
    span = high - low or abs(high) / 10 or 1
    steps = 10 ** np.floor(np.log10(span / 4)) * np.array([1, 2, 5, 10])
    step = steps[steps >= span / 4][0]
    first, last = np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9)
    return (np.arange(first - (first == last), last + 1) * step).tolist()


def _scores_chart(scores: pd.DataFrame, dataset: str | None = None) -> go.Figure:
    datasets = _by_dataset(scores)
    if dataset not in datasets and (dataset or len(datasets) > 1):
        raise LodfeatError(
            f'Name one of the data sets, as in chart(scores, "scores", "{next(iter(datasets))}").'
        )
    rows = datasets[dataset or next(iter(datasets))]
    names = categories(f"{each.row['method']} + {each.row['learner']}" for each in rows)
    folds = [(value, name) for each, name in zip(rows, names, strict=True) for value in each.folds]
    marks = {
        "mean": ([each.value for each in rows], names, {"color": COLOURS[0], "size": 13}),
        "one fold": (
            [v for v, _ in folds],
            [n for _, n in folds],
            {"color": COLOURS[0], "opacity": 0.35},
        ),
        "baseline": (
            [each.row["baseline"] for each in rows],
            names,
            {"symbol": "line-ns-open", "color": COLOURS[5], "size": 16},
        ),
    }
    return figure(
        [
            go.Scatter(x=x, y=y, name=name, mode="markers", marker=look)
            for name, (x, y, look) in marks.items()
        ],
        height=140 + ROW * len(rows),
        xaxis={"title": rows[0].heading()},
        yaxis={"type": "category", "autorange": "reversed"},
    )


CHARTS = {"scores": _scores_chart}
