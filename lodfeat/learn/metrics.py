"""Scores of held-out predictions, and tests of whether the candidates differ."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

from lodfeat.errors import LodfeatError, check_choice

OF_CLASSES = ("accuracy", "precision", "recall", "f1", "roc_auc", "pr_auc")
OF_NUMBERS = ("rmse", "r2")


@dataclass(frozen=True)
class HeldOut:
    """Test rows: their labels, the predictions, and the guess that knows only the training labels.

    Classes are codes, and then `chances` has a column for each.
    """

    truth: np.ndarray
    predicted: np.ndarray
    guess: np.ndarray
    chances: np.ndarray

    def scores(self, positive: int | None) -> dict[str, float]:
        """Of two classes, `positive` is scored; of more, each in turn, and those are averaged."""
        truth, predicted = self.truth, self.predicted
        if truth.dtype.kind == "f":
            error, baseline = (np.mean((truth - some) ** 2) for some in (predicted, self.guess))
            r2 = 1 - error / truth.var() if truth.var() else np.nan
            return {"rmse": error**0.5, "r2": r2, "baseline": baseline**0.5}
        scored = np.union1d(truth, predicted) if positive is None else [positive]
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth, predicted, labels=scored, average="macro", zero_division=0
        )
        ranked = [(truth == c, self.chances[:, c]) for c in scored if 0 < (truth == c).mean() < 1]
        roc, pr = (
            np.mean([area(*pair) for pair in ranked] or np.nan)
            for area in (metrics.roc_auc_score, metrics.average_precision_score)
        )
        found = np.mean(truth == predicted), precision, recall, f1, roc, pr
        baseline = float(np.mean(truth == self.guess))
        return dict(zip(OF_CLASSES, map(float, found), strict=True)) | {"baseline": baseline}


def summarize(folds: list[HeldOut], positive: int | None) -> tuple[dict[str, float], pd.DataFrame]:
    """Each score with its standard deviation over the folds, and the scores of each fold.

    A score is the mean over the folds. But where a fold lacks a class, as with leave-one-out,
    all but the accuracy mean little there, so they are taken of all predictions together.
    """
    each = pd.DataFrame([fold.scores(positive) for fold in folds])
    pooled = HeldOut(*map(np.concatenate, zip(*(vars(f).values() for f in folds), strict=True)))
    means, spreads = each.mean(), each.std()
    if pooled.truth.dtype.kind == "f":
        lacking = each.columns if each["r2"].isna().any() else []
    else:
        whole = all(np.isin(pooled.truth, fold.truth).all() for fold in folds)
        lacking = [] if whole else list(OF_CLASSES[1:])
    means[lacking], spreads[lacking] = pd.Series(pooled.scores(positive))[lacking], np.nan
    if len(pooled.truth) == len(folds):  # The spread of ones and zeros says nothing more.
        spreads[:] = np.nan
    summary: dict[str, float] = {}
    for name in each.columns.drop("baseline"):
        summary |= {name: means[name], f"{name}_std": spreads[name]}
    return summary | {"baseline": means["baseline"]}, each


def significance(scores: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
    """Whether the methods and learners that `evaluate` compared differ by more than chance.

    One-way ANOVA takes the observations as independent, and Friedman's test (which needs three
    candidates) ranks the candidates within each. An observation is a data set or, if there is only
    one, a fold. Folds share training rows, so their p-values are too small (Demšar, 2006).
    """
    if "folds" not in scores.attrs:
        raise LodfeatError("significance takes the DataFrame that evaluate returned.")
    keys = ["dataset", "method", "learner"]
    folds = pd.DataFrame(scores.attrs["folds"]).merge(scores[keys])
    metric = metric or ("accuracy" if "accuracy" in scores else "rmse")
    check_choice("metric", metric, [name for name in OF_CLASSES + OF_NUMBERS if name in scores])
    if scores["dataset"].nunique() > 1:
        table = scores.pivot_table(metric, "dataset", keys[1:])
    else:
        table = folds.pivot_table(metric, "fold", keys[1:])
    samples = table.dropna().to_numpy().T
    tests: dict[str, Any] = {"ANOVA": stats.f_oneway, "Friedman": stats.friedmanchisquare}
    possible = list(tests)[: max(len(samples) - 1, 0) * (samples.shape[1] > 1)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Scores that are all alike give NaN, which says as much.
        rows = [(name, metric, *map(float, tests[name](*samples))) for name in possible]
    return pd.DataFrame(rows, columns=["test", "metric", "statistic", "p_value"])
