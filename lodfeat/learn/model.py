"""A model: fitted features, the learner on top of them, and how well they did together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.display import Shown
from lodfeat.errors import LodfeatError
from lodfeat.features.base import Propositionalizer
from lodfeat.features.saving import features_document, features_from_document
from lodfeat.features.sharing import sharing_walks
from lodfeat.files import PathLike, reading_saved, write_saved
from lodfeat.graph.entities import entity_columns
from lodfeat.graph.names import readable_iris
from lodfeat.graph.relational import from_database
from lodfeat.learn.base import Learner
from lodfeat.learn.conditions import Justification, quoted
from lodfeat.learn.effects import explain_by_effects
from lodfeat.learn.evaluation import (
    cross_validate,
    fit_learner,
    for_learner,
    learner_for,
    splits_of,
    transformer_for,
)
from lodfeat.learn.labels import Labelled, is_one_table
from lodfeat.learn.numeric import NumericLearner
from lodfeat.learn.saving import learner_from_data, learner_to_data

VERSION = 1
SHOWN_FEATURES = 10


@dataclass(eq=False, repr=False)
class Model(Shown):
    """What `train` returns and `load_model` reads. It prints as its rules.

    Attributes:
        features: The fitted transformer, with its `leaks_`, `left_out()` and `timeless_`.
        label: The name of what is predicted.
        rows: How many rows it was trained on.
        scores: The cross-validated scores, named as by `evaluate`; empty if there are none.
    """

    features: Propositionalizer
    learner: Any
    label: str
    rows: int
    scores: dict[str, Any]

    def predict(self, entities: Any, *, cutoff: Any = None, explain: bool = False) -> pd.DataFrame:
        """A row for each entity: the prediction, each class's probability and, if asked, why.

        `cutoff` is one time for all. Entities may also bring their own, in a `cutoff` column.
        """
        names, cutoffs = entity_columns(entities)
        rows = pd.DataFrame({"entity": names.to_pandas()})
        if cutoff is not None or cutoffs is not None:
            rows["cutoff"] = (
                str(cutoff) if cutoffs is None or cutoff is not None else cutoffs.to_pandas()
            )
        if rows.empty:
            raise LodfeatError("There is no entity to predict for. Give at least one.")
        table = for_learner(self.learner, self.features, self.features.transform(rows))
        rows["prediction"] = self.learner.predict(table)
        if hasattr(self.learner, "predict_proba"):
            chances = self.learner.predict_proba(table)
            rows[[f"p({label})" for label in self.learner.classes_]] = chances
        if explain:
            reasons = pd.Series(list(map(str, self._explain(table))))
            rows["explanation"] = self._with_class_names(reasons)
        return rows.set_axis(entities.index) if hasattr(entities, "iloc") else rows

    def _explain(self, table: Any) -> list[Justification]:
        if isinstance(self.learner, NumericLearner):
            return explain_by_effects(self.learner, table)
        if not hasattr(self.learner, "explain"):
            raise LodfeatError("Only lodfeat's own learners explain their predictions.")
        return self.learner.explain(table)

    def _with_class_names(self, texts: pd.Series) -> pd.Series:
        """Classes that are IRIs are shown by their names, as the values of features are."""
        classes = pl.Series(list(map(str, getattr(self.learner, "classes_", ()))), dtype=pl.String)
        if len(classes) and classes.str.contains(r"^\w+://\S+$").all():
            names = readable_iris(self.features.context_.graph, classes, self.features.language)
            for iri, name in zip(
                classes, names if names.is_unique().all() else classes, strict=True
            ):
                texts = texts.str.replace(quoted(iri), quoted(name), regex=False)
        return texts

    def save(self, path: PathLike) -> None:
        """Write it as versioned JSON, for `load_model`."""
        scores = {name: None if pd.isna(value) else value for name, value in self.scores.items()}
        document = {"label": self.label, "rows": self.rows, "scores": scores}
        parts = {
            "features": features_document(self.features),
            "learner": learner_to_data(self.learner),
        }
        write_saved(path, "model", VERSION, document | parts)

    def __repr__(self) -> str:
        for readable in ("rules_", "tree_"):
            if isinstance(self.learner, Learner) and hasattr(self.learner, readable):
                return self._with_class_names(pd.Series([str(getattr(self.learner, readable))]))[0]
        if not isinstance(self.learner, Learner):
            return repr(self.learner)
        top = self.learner.top_features(SHOWN_FEATURES)
        lines = (
            f"{share:6.1%}  {name if name.isprintable() else repr(name)}"
            for name, share in top.items()
        )
        return "\n".join(["The features that matter most:", *lines])


def train(
    graph: Any,
    entities: Any,
    labels: Any,
    method: Any = None,
    learner: Any = None,
    *,
    split: Any = None,
    folds: int = 5,
    horizon: str | None = None,
    task: str | None = None,
    positive: Any = None,
    random_state: int = 0,
    learner_options: Mapping[str, Any] | None = None,
) -> Model:
    """Fit features and a learner on all the entities, and score the two by cross-validation.

    Args:
        method: A name or a transformer. By default "auto", or a single table's own columns.
        learner: A name or an estimator. By default "rules", or "tree" for numbers.
        folds: 0 gives no score. The other options are as for `evaluate`.
        positive: Also the class that rules describe.

    >>> import lodfeat
    >>> kitchen = lodfeat.load(lodfeat.example_path("kitchen.ttl"))
    >>> model = train(*kitchen.target("Dish", "diet"))
    >>> model.predict([":Gratin"])["prediction"].tolist()
    ['vegetarian']
    """
    data = Labelled.of(graph, entities, labels, task)
    features = transformer_for(method, graph)
    learner = learner_for(learner, data, random_state, **learner_options or {})
    if (
        data.positive(positive) is not None
        and positive is not None
        and "positive" in learner.get_params()
    ):
        learner.set_params(positive=positive)
    kind, splits = splits_of(data, split, folds, horizon, random_state) if folds else ("", [])
    with sharing_walks(graph if splits else None, data.entities):
        table = features.fit_transform(data.entities, data.labels)
        if not table.shape[1]:
            raise LodfeatError(
                "There is no feature to learn from. Check the entities and what is excluded."
            )
        scores = {}
        if splits:
            scored = cross_validate(
                data, features, features.leaks_, {"": learner}, splits, positive
            )
            scores = scored[""][0] | {"split": kind}
    fit_learner(learner, features, table, data.entities, data.labels)
    return Model(features, learner, str(data.labels.name or "label"), len(data.labels), scores)


def load_model(path: PathLike, graph: Any) -> Model:
    """The model that `save` wrote, ready to predict for entities of `graph`. No code is run."""
    with reading_saved(path, "model", VERSION) as document:
        saved = document["features"]
        features = features_from_document(saved, _as_table(graph, saved["tables"], saved["base"]))
        learner = learner_from_data(document["learner"])
        if list(learner.columns_.names) != list(features.get_feature_names_out()):
            raise ValueError("the learner is for other features")
        scores = {name: np.nan if v is None else v for name, v in document["scores"].items()}
        return Model(features, learner, str(document["label"]), int(document["rows"]), scores)


def model_tables(path: PathLike) -> dict[str, Any]:
    """The options with which `load` reads just the tables that a saved model needs."""
    with reading_saved(path, "model", VERSION) as document:
        return {name: document["features"][name] for name in ("tables", "base")}


def _as_table(graph: Any, tables: list[str] | None, base: str | None) -> Any:
    """A single table goes by its file's name, so new rows take the name of the fitted ones."""
    if not (is_one_table(graph) and tables and len(tables) == 1):
        return graph
    (table,), (name,) = graph.rows.tables, tables
    if table.name == name:
        return graph
    renamed = replace(
        graph.rows.database, tables={name: replace(table, name=name)}, time_columns={}
    )
    return from_database(renamed, base)
