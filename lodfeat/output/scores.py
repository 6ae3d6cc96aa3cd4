"""Models, scores and predictions, for the terminal and as files."""

from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, counted, listing
from lodfeat.files import PathLike, check_folder, write_by_suffix
from lodfeat.output.text import printable, text_table

SUFFIXES = (".csv", ".tsv", ".parquet")
HEADINGS = {"f1": "F1", "roc_auc": "ROC AUC", "pr_auc": "PR AUC", "rmse": "RMSE", "r2": "R²"}


def model_summary(model: Any) -> str:
    """What `learn` prints: the rules, their score, and what they may not use."""
    features, scores = model.features, model.scores
    size = f"{counted(model.rows, 'row')} and {counted(len(features.features_), 'feature')}"
    lines = [f"{printable(model.label)}, learned from {size}:", "", str(model), ""]
    if scores:
        main, other = ("accuracy", "roc_auc") if "accuracy" in scores else ("rmse", "r2")
        guess = "the commonest class" if main == "accuracy" else "the mean"
        both = (f"{HEADINGS.get(name, name)} {score_text(scores, name)}" for name in (main, other))
        lines.append(f"On unseen rows ({split_text(scores)}): {', '.join(both)}.")
        baseline = number_text(scores["baseline"])
        lines.append(f"Always guessing {guess}: {HEADINGS.get(main, main)} {baseline}.")
    if left_out := features.left_out():
        lines.append(printable(f"Left out of every path: {listing(left_out, 12)}."))
    if features.timeless_:
        lines.append(
            "Taken as timeless, so exclude any that may have been overwritten after a cutoff: "
            f"{printable(listing(features.timeless_, 100))}."
        )
    return "\n".join(lines).rstrip()


def scores_table(scores: pd.DataFrame, tests: pd.DataFrame) -> str:
    """What `evaluate` prints for one data set."""
    main, *others = [name for name in scores if f"{name}_std" in scores]
    rows = scores.to_dict("records")
    cells = [
        [
            *(row["method"], row["learner"], score_text(row, main), number_text(row["baseline"])),
            *(number_text(row[name]) for name in others),
            *(round(row["features"]), round(row["size"], 0), f"{row['seconds']:.1f}"),
        ]
        for row in rows
    ]
    names = ["method", "learner", main, "baseline", *others, "features", "size", "seconds"]
    lines = [text_table([HEADINGS.get(name, name) for name in names], cells), ""]
    lines.append(f"Scored on unseen rows ({split_text(rows[0])}).")
    if "positive" in scores:
        lines[-1] += (
            f' Precision, recall, F1 and PR AUC are of "{printable(str(rows[0]["positive"]))}".'
        )
    lines += [
        f"{test.test} on the folds' {HEADINGS.get(main, main)}: "
        f"statistic {test.statistic:.3g}, p = {test.p_value:.2g}."
        for test in tests.dropna().itertuples()
    ]
    return "\n".join(lines)


def predictions_text(predictions: pd.DataFrame) -> str:
    """A table or, with explanations, a paragraph for each entity."""
    chances = predictions.filter(regex=r"^p\(")
    names = predictions["entity"].astype(str)
    if "cutoff" in predictions:
        names += " at " + predictions["cutoff"].astype(str)
    if "explanation" in predictions:
        sure = chances.max(axis=1).map(" (probability {:.2f})".format) if chances.shape[1] else ""
        return "\n\n".join(names.map(printable) + sure + ":\n" + predictions["explanation"])
    shown = predictions.assign(**dict(chances.map("{:.3f}".format).items()))
    if chances.empty and shown["prediction"].dtype.kind == "f":
        shown["prediction"] = shown["prediction"].map("{:.6g}".format)
    shown = shown.astype(str).map(printable, na_action="ignore").fillna("")
    shown = pd.concat([pd.DataFrame([map(printable, shown)], columns=shown.columns), shown])
    padded = [column.str.ljust(column.str.len().max()) for _, column in shown.items()]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def check_table_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise LodfeatError(f"Cannot tell the format of {path}. End it in: {', '.join(SUFFIXES)}.")
    check_folder(path)


def write_frame(path: PathLike, frame: pd.DataFrame) -> None:
    check_table_path(path)
    write_by_suffix(pl.from_pandas(frame), path)


def split_text(scores: dict[str, Any]) -> str:
    folds = scores["folds"]
    ways = {
        "k-fold": f"{folds}-fold cross-validation",
        "time": f"{counted(folds, 'later period')}, each predicted from the time before",
        "given": "the given split",
    }
    return ways.get(scores["split"], scores["split"])


def score_text(scores: dict[str, Any], name: str) -> str:
    spread = scores[f"{name}_std"]
    return number_text(scores[name]) + ("" if pd.isna(spread) else f" ± {number_text(spread)}")


def number_text(value: float) -> str:
    if pd.isna(value):
        return "n/a"
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1000 else f"{value:.4g}"
