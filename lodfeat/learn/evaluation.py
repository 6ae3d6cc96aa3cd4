"""Methods × learners × data sets, scored on entities that nothing was fitted on."""

import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lodfeat.errors import LodfeatError, LodfeatWarning
from lodfeat.features.base import Propositionalizer
from lodfeat.features.job import names_of
from lodfeat.features.leaks import Leak, without_leaks
from lodfeat.features.methods import DEFAULT_METHOD, make_transformer, method_of
from lodfeat.features.sharing import sharing_walks
from lodfeat.graph.entities import Entities, entity_columns, resolve_entities
from lodfeat.graph.graph import Graph
from lodfeat.learn.base import Learner, Split, plain_label
from lodfeat.learn.labels import Labelled, is_one_table
from lodfeat.learn.metrics import HeldOut, summarize
from lodfeat.learn.registry import LEARNERS, REGRESSORS, make_learner
from lodfeat.learn.rules import RuleSet
from lodfeat.learn.splits import make_splits
from lodfeat.learn.tree import Node
from lodfeat.progress import task as progress

# A table's own columns: each is one nominal or numeric feature.
OWN_COLUMNS: dict[str, Any] = {"method": "binary-vector", "depth": 0, "layout": "nominal"}


def evaluate(
    data: Any,
    methods: Any = None,
    learners: Any = None,
    *,
    split: Any = None,
    folds: int = 10,
    horizon: str | None = None,
    task: str | None = None,
    positive: Any = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """A row of scores for each data set, method and learner.

    Features and learners are fitted inside each fold, and the folds share one walk.
    `attrs["folds"]` has each fold's scores, and `attrs["leaks"]` what restates a label.

    Args:
        data: `(graph, entities, labels)`, as `graph.target` returns them, or a dict of those.
        methods: Names or transformers, in a list or a dict. By default as for `train`.
        learners: Names or scikit-learn estimators, in a list or a dict, or "all".
        split: "k-fold", "leave-one-out", "time", a scikit-learn splitter, or a list of (train,
            test) row numbers. By default "time" if there are several cutoffs, and else "k-fold".
        horizon: How long after its cutoff a label is known. A split by time leaves that gap.
        task: "classification" or "regression", where the labels leave it in doubt.
        positive: Of two classes, the one that precision and recall are of. By default the last.
    """
    rows, each, leaks = [], [], []
    for name, dataset in (data if isinstance(data, Mapping) else {None: data}).items():
        if not isinstance(dataset, tuple | list) or len(dataset) != 3:
            raise LodfeatError("data must be (graph, entities, labels), or a dict of such.")
        graph, entities, labels = dataset
        labelled = Labelled.of(graph, entities, labels, task)
        name = str(name or labelled.labels.name or "data")
        labelled.positive(positive)
        kind, splits = splits_of(labelled, split, folds, horizon, random_state)
        names = LEARNERS if labelled.task == "classification" else REGRESSORS
        candidates = {
            key: learner_for(learner, labelled, random_state)
            for key, learner in _named(names if learners == "all" else learners, labelled).items()
        }
        transformers = {
            key: transformer_for(method, labelled.graph)
            for key, method in _named(methods, None).items()
        }
        with _noting_once(), sharing_walks(labelled.graph, labelled.entities):
            for method, features in transformers.items():
                method = _method_name(features) if methods is None else method
                job = features._job(labelled.entities, labelled.labels)
                job.check_time_columns()
                found = without_leaks(job, features.keep_leaks)[1]
                leaks += [{"dataset": name, **vars(leak)} for leak in found]
                scored = cross_validate(labelled, features, found, candidates, splits, positive)
                for learner, (summary, by_fold) in scored.items():
                    key = {"dataset": name, "method": method, "learner": learner}
                    rows.append(key | summary | {"split": kind})
                    each += by_fold.reset_index(names="fold").assign(**key).to_dict("records")
    scores = pd.DataFrame(rows)
    scores.attrs = {
        "folds": each,
        "leaks": pd.DataFrame(leaks).drop_duplicates().to_dict("records"),
    }
    return scores


def cross_validate(
    data: Labelled,
    features: Propositionalizer,
    leaks: list[Leak],
    learners: Mapping[str, Any],
    splits: list[Split],
    positive: Any,
) -> dict[str, tuple[dict[str, Any], pd.DataFrame]]:
    """For each learner, its scores overall and fold by fold.

    `leaks` were found among all the entities. A fold may be too small to be sure of one, and
    would then score by it, so they are excluded beforehand.
    """
    excluded = names_of("exclude", features.exclude) or ()
    excluded += tuple(leak.predicate for leak in leaks if leak.left_out)
    features = clone(features).set_params(exclude=excluded)
    truth = data.coded(data.labels)
    # Taking out a row can tip the majority against it, and the guess would then always be wrong.
    tests_all = data.classes is not None and sum(len(test) for _, test in splits) >= len(truth)
    held: dict[str, list[HeldOut]] = {name: [] for name in learners}
    costs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in learners}
    with progress("Cross-validating", len(splits)) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", LodfeatWarning)  # The folds would only repeat the notes.
        for train, test in splits:
            start = time.perf_counter()
            entities, labels = data.entities.iloc[train], data.labels.iloc[train]
            fitted = features.fit_transform(entities, labels)
            unseen = features.transform(data.entities.iloc[test])
            walking = time.perf_counter() - start
            known = truth if tests_all else truth[train]
            guess = np.full(
                len(test), known.mean() if data.classes is None else np.bincount(known).argmax()
            )
            for name, unfitted in learners.items():
                start = time.perf_counter()
                learner = fit_learner(clone(unfitted), features, fitted, entities, labels)
                predicted, chances = _predictions(
                    data, learner, for_learner(learner, features, unseen)
                )
                held[name].append(HeldOut(truth[test], predicted, guess, chances))
                seconds = walking + time.perf_counter() - start
                costs[name].append((fitted.shape[1], model_size(learner), seconds))
            advance(advance=1)
    results, scored = {}, data.positive(positive)
    for name in learners:
        summary, by_fold = summarize(held[name], scored)
        width, size, seconds = np.mean(costs[name], axis=0)
        about: dict[str, Any] = {"features": width, "size": size, "seconds": seconds * len(splits)}
        if scored is not None and data.classes is not None:
            about["positive"] = plain_label(data.classes[scored])
        results[name] = summary | about | {"folds": len(splits)}, by_fold
    return results


def splits_of(
    data: Labelled, split: Any, folds: int, horizon: str | None, random_state: int
) -> tuple[str, list[Split]]:
    if isinstance(data.graph, Graph):
        rows = resolve_entities(data.graph, data.entities, "empty")
        # Entities that the graph lacks are not all the same one.
        apart = len(data.graph.nodes) + pd.factorize(data.entities["entity"])[0]
        rows = Entities(np.where(rows.nodes < 0, apart, rows.nodes), rows.cutoffs)
    else:
        rows = Entities(pd.factorize(entity_columns(data.entities)[0].to_pandas())[0])
    classes = None if data.classes is None else data.coded(data.labels)
    return make_splits(rows, classes, split, folds, horizon or data.horizon, random_state)


def transformer_for(method: Any, graph: Any, **options: Any) -> Propositionalizer:
    """An unfitted transformer on `graph`, from a name, from another, or by default."""
    if isinstance(method, Propositionalizer):
        return clone(method).set_params(graph=graph, **options)
    if method is None and is_one_table(graph):
        return make_transformer(graph=graph, **OWN_COLUMNS | options)
    if method is not None and not isinstance(method, str):
        raise LodfeatError(f"A method is a name or one of lodfeat's transformers; got {method!r}.")
    return make_transformer(method or DEFAULT_METHOD, graph, **options)


def transformers_for(methods: list[str | None], graph: Any, **options: Any) -> list[Any]:
    """A transformer for each name, with those of the options that it has. One must have each."""
    known = [transformer_for(method, graph).get_params(deep=False) for method in methods]
    unknown = options.keys() - set().union(*known)
    return [
        transformer_for(
            method, graph, **{n: v for n, v in options.items() if n in own or n in unknown}
        )
        for method, own in zip(methods, known, strict=True)
    ]


def learner_for(learner: Any, data: Labelled, random_state: int, **options: Any) -> Any:
    """An unfitted learner, from a name, from another, or by default."""
    if hasattr(learner, "fit"):
        return clone(learner).set_params(**options)
    return make_learner(
        learner or default_learner(data), data.task, random_state=random_state, **options
    )


def default_learner(data: Labelled) -> str:
    return "tree" if data.classes is None else "rules"


def fit_learner(
    learner: Any, features: Propositionalizer, table: Any, entities: pd.DataFrame, labels: pd.Series
) -> Any:
    table = for_learner(learner, features, table)
    if isinstance(learner, Learner):
        names = list(features.get_feature_names_out()) or None
        return learner.fit(table, labels, names, groups=entities["entity"])
    return learner.fit(table, labels)


def for_learner(learner: Any, features: Propositionalizer, table: Any) -> Any:
    """The table, with clusters as symbols for lodfeat's learners: their numbers are no amounts."""
    if not table.shape[1]:  # With nothing to go by, it learns the usual label.
        return np.zeros((table.shape[0], 1))
    if isinstance(learner, Learner) and method_of(features) == "dara":
        return pd.DataFrame(np.asarray(table)).astype("Int64").astype("string")
    return table


def model_size(learner: Any) -> float:
    """The conditions of rules or of a tree, or else how many numbers the model holds."""
    model = getattr(learner, "model_", None)
    if isinstance(model, RuleSet):
        return model.n_conditions
    if isinstance(model, Node):
        return model.n_leaves - 1
    return _numbers_in(model.predictor) if model and isinstance(learner, Learner) else np.nan


def _numbers_in(part: Any) -> int:
    if is_dataclass(part):
        part = tuple(getattr(part, field.name) for field in fields(part))
    return sum(map(_numbers_in, part)) if isinstance(part, tuple) else getattr(part, "size", 0)


def _predictions(data: Labelled, learner: Any, table: Any) -> tuple[np.ndarray, np.ndarray]:
    """The coded predictions, and a score for each of the task's classes."""
    predicted = data.coded(learner.predict(table))
    if data.classes is None:
        return predicted, predicted
    chances = np.zeros((len(predicted), len(data.classes)))
    if hasattr(learner, "predict_proba"):
        chances[:, data.coded(learner.classes_)] = learner.predict_proba(table)
    elif hasattr(learner, "decision_function"):
        margins = learner.decision_function(table)
        chances[:, data.coded(learner.classes_)] = (
            np.c_[-margins, margins] if margins.ndim == 1 else margins
        )
    else:
        chances[np.arange(len(predicted)), predicted] = 1
    return predicted, chances


def _named(candidates: Any, data: Labelled | None) -> dict[str, Any]:
    """Learners or methods by the names that the scores show."""
    if isinstance(candidates, Mapping):
        return dict(candidates)
    named: dict[str, Any] = {}
    for candidate in candidates if isinstance(candidates, list | tuple) else [candidates]:
        if isinstance(candidate, Propositionalizer):
            name = _method_name(candidate)
        elif candidate is None:
            name = default_learner(data) if data else DEFAULT_METHOD
        else:
            name = candidate if isinstance(candidate, str) else type(candidate).__name__
        named[f"{name} #{len(named) + 1}" if name in named else name] = candidate
    if not named:
        raise LodfeatError("There is nothing to evaluate. Give at least one method and learner.")
    return named


def _method_name(features: Propositionalizer) -> str:
    found = features.get_params(deep=False) | {"method": method_of(features)}
    return "own columns" if OWN_COLUMNS.items() <= found.items() else found["method"]


@contextmanager
def _noting_once() -> Iterator[None]:
    """Give each warning of the block once, however many methods raise it."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LodfeatWarning)
            yield
    finally:
        for warning in {str(each.message): each for each in caught}.values():
            warnings.warn(warning.message, stacklevel=4)
