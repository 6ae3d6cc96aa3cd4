"""The labels of a task: whether they are classes, and which column of a table holds them."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning, check_choice, did_you_mean, listing
from lodfeat.graph.entities import entity_columns
from lodfeat.graph.rows import Column

TASKS = ("classification", "regression")
MOST_CLASSES = 20  # Numbers with more different values than this are amounts.
MADE_AMOUNTS = ("count(", "sum(")
LABEL_NAMES = ("label", "target", "class", "outcome", "y")


@dataclass(frozen=True, eq=False)
class Labelled:
    """The entities that have a label. For numbers to predict, `classes` is None."""

    graph: Any
    entities: pd.DataFrame
    labels: pd.Series
    classes: pd.Index | None
    horizon: str | None  # how far past its cutoff a made label looks

    @classmethod
    def of(cls, graph: Any, entities: Any, labels: Any, task: str | None) -> Self:
        if labels is None:
            raise LodfeatError("There are no labels to learn. Name them (--label).")
        names, cutoffs = entity_columns(entities)
        frame = pl.DataFrame({"entity": names} | ({} if cutoffs is None else {"cutoff": cutoffs}))
        if np.ndim(labels) != 1:
            raise LodfeatError("labels must be one value for each entity: a list or a Series.")
        horizon = getattr(labels, "attrs", {}).get("horizon")
        labels = pd.Series(np.asarray(labels), name=getattr(labels, "name", None)).infer_objects()
        if len(labels) != len(frame):
            raise LodfeatError(f"There are {len(frame):,} entities but {len(labels):,} labels.")
        if not (known := labels.notna().to_numpy()).all():
            message = (
                f"{(~known).sum():,} of {len(labels):,} entities have no label, and are left out."
            )
            warnings.warn(message, LodfeatWarning, stacklevel=3)
        labels = labels[known].reset_index(drop=True).infer_objects()
        if labels.nunique() < 2:
            found = f"is {labels[0]} for every entity" if len(labels) else "is missing throughout"
            raise LodfeatError(f"The label {found}, so there is nothing to learn. Check it.")
        is_number = labels.dtype.kind in "iuf"
        if is_number and np.isinf(labels).any():
            raise LodfeatError("A label is infinite. Correct it, or leave its entity out.")
        if is_number and (labels % 1 == 0).all() and labels.abs().max() < 2**53:
            labels = labels.astype(int)
        few = labels.nunique() <= (MOST_CLASSES if labels.dtype.kind == "i" else 2)
        few &= not str(labels.name).lower().startswith(MADE_AMOUNTS)
        check_choice("task", task := task or TASKS[is_number and not few], TASKS)
        if task == "regression" and not is_number:
            raise LodfeatError(f"Regression needs numbers, and a label is {labels[0]!r}.")
        classes = pd.factorize(labels, sort=True)[1] if task == "classification" else None
        if classes is not None and len(classes) > max(MOST_CLASSES, len(labels) / 2):
            raise LodfeatError(
                f"The label has {len(classes):,} different values among {len(labels):,} entities, "
                "which is too many for classes. Check that it is not a name or an identifier."
            )
        return cls(graph, frame.filter(known).to_pandas(), labels, classes, horizon)

    @property
    def task(self) -> str:
        return TASKS[self.classes is None]

    def coded(self, labels: Any) -> np.ndarray:
        """Classes by their places, and numbers as they are."""
        return (
            np.asarray(labels, float) if self.classes is None else self.classes.get_indexer(labels)
        )

    def positive(self, label: Any) -> int | None:
        """Of two classes, the place of the one stated, or else of the last."""
        texts = [] if self.classes is None else list(map(str, self.classes))
        if label is None:
            return 1 if len(texts) == 2 else None
        if len(texts) != 2:
            raise LodfeatError("positive is for a label of two classes. Leave it out.")
        if str(label) not in texts:
            hint = did_you_mean(str(label), texts)
            raise LodfeatError(f'positive names "{label}", which is not a class. {hint}')
        return texts.index(str(label))


def is_one_table(graph: Any) -> bool:
    """Whether a graph is a table that is linked to nothing, not even to itself."""
    rows = getattr(graph, "rows", None)
    return bool(rows and len(rows.tables) == 1 and not rows.database.foreign_keys)


def find_label(graph: Any) -> str:
    """The label of a single table: the column named like one, or a last one of a few classes."""
    if not is_one_table(graph):
        raise LodfeatError("Say what to predict with --label.")
    table = graph.rows.tables[0]
    names = [n for n in table.rows.columns if Column(table.name, n) not in graph.rows.key_columns]
    found = [name for name in names if name.strip().lower() in LABEL_NAMES]
    if names and not found:
        last = table.rows[names[-1]].drop_nulls()
        most = min(MOST_CLASSES, len(last) // 2) if last.dtype == pl.String else 2
        found = [last.name] if 2 <= last.n_unique() <= most else []
    if len(found) != 1:
        choices = listing(found or names, 20)
        raise LodfeatError(f"No column is evidently the label. Name one with --label: {choices}.")
    message = f"Taking {found[0]} as the label. --label names another."
    warnings.warn(message, LodfeatWarning, stacklevel=2)
    return found[0]
