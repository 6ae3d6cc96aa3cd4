"""Which rows each fold of an evaluation trains on, and which it is tested on."""

import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from sklearn import model_selection

from lodfeat.errors import LodfeatError, check_choice, counted
from lodfeat.graph.entities import Entities
from lodfeat.graph.times import duration, moments, seconds
from lodfeat.learn.base import Split, check_number

SPLITS = ("k-fold", "leave-one-out", "time")


def make_splits(
    rows: Entities,
    classes: np.ndarray | None,
    split: Any,
    folds: int,
    horizon: str | None,
    random_state: int,
) -> tuple[str, list[Split]]:
    """The name of a way to split, and its (train, test) rows. `classes` are codes, if any."""
    check_number("folds", folds, 2)
    if split is None:
        split = "time" if rows.cutoffs is not None and np.ptp(rows.cutoffs) else "k-fold"
    if not isinstance(split, str):
        return "given", _given(rows, classes, split)
    check_choice("split", split, SPLITS)
    if split == "time":
        return split, _by_time(rows, folds, horizon)
    if rows.distinct < 2:
        raise LodfeatError("There is one entity, so none is left to test on. Give more.")
    if split == "leave-one-out":
        return split, list(
            model_selection.LeaveOneGroupOut().split(rows.nodes, None, rows.identities)
        )
    return split, _k_fold(rows, classes, min(folds, rows.distinct), random_state)


def _k_fold(rows: Entities, classes: np.ndarray | None, folds: int, seed: int) -> list[Split]:
    """Stratified where the classes are large enough. An entity's rows stay in one fold."""
    stratified = classes is not None and np.bincount(classes).max() >= folds
    grouped = rows.distinct < len(rows)
    name = "Stratified" * int(stratified) + "Group" * grouped + "KFold"
    splitter = getattr(model_selection, name)(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # A rare class just misses some folds.
        splits = splitter.split(rows.nodes, classes, rows.identities if grouped else None)
        return [(train, test) for train, test in splits if len(test)]


def _by_time(rows: Entities, folds: int, horizon: str | None) -> list[Split]:
    """The later half of the rows in periods, each predicted from the labels known at its start."""
    if (cutoffs := rows.cutoffs) is None:
        raise LodfeatError("A split by time needs cutoffs. Give some (--cutoff, --cutoff-every).")
    known = cutoffs
    if horizon is not None:
        known = seconds(pl.Series(moments(cutoffs)).dt.offset_by(duration(horizon))).to_numpy()
    starts = np.unique(np.quantile(cutoffs, 0.5 + np.arange(folds) / (2 * folds), method="higher"))
    splits = [
        (
            np.flatnonzero((cutoffs < start) & (known <= start)),
            np.flatnonzero((cutoffs >= start) & (cutoffs < stop)),
        )
        for start, stop in pairwise([*starts, np.inf])
    ]
    if not (splits := [(train, test) for train, test in splits if len(train)]):
        raise LodfeatError(
            f"With {counted(len(np.unique(cutoffs)), 'cutoff')}, no label is known before a later "
            "one. Give more cutoffs, or use --split k-fold."
        )
    return splits


def _given(rows: Entities, classes: np.ndarray | None, split: Any) -> list[Split]:
    """From a scikit-learn splitter, or from pairs of row numbers."""
    if hasattr(split, "split"):
        groups = rows.identities if "Group" in type(split).__name__ else None
        split = split.split(rows.nodes, classes, groups)
    try:
        splits = [tuple(np.arange(len(rows))[np.asarray(part)] for part in pair) for pair in split]
        pairs = [(train, test) for train, test in splits]
    except (TypeError, ValueError, IndexError) as error:
        raise LodfeatError(
            f"split must be one of {', '.join(SPLITS)}, a scikit-learn splitter, or a list of "
            f"(train, test) row numbers ({error})."
        ) from error
    if not pairs or not all(len(train) and len(test) for train, test in pairs):
        raise LodfeatError("Every split needs rows to train on and rows to test on.")
    for train, test in pairs:
        repeats = np.isin(rows.nodes[test], rows.nodes[train]) & (rows.nodes[test] >= 0)
        if rows.cutoffs is not None:  # An entity may be tested later than all the training rows.
            repeats &= rows.cutoffs[test] <= rows.cutoffs[train].max()
        if repeats.any():
            raise LodfeatError(
                f"The split trains on the entities of {counted(int(repeats.sum()), 'test row')}, "
                "which would flatter the score. Keep each entity's rows on one side."
            )
    return pairs
