"""Readable learners, and their evaluation. A name's module is imported when it is first used."""

import importlib
from typing import Any

_MODULES = {
    "AutoClassifier": "auto",
    "AutoRegressor": "auto",
    "EnsembleClassifier": "ensembles",
    "EnsembleRegressor": "ensembles",
    "FoldClassifier": "fold",
    "LEARNERS": "registry",
    "LinearClassifier": "linear",
    "LinearRegressor": "linear",
    "Model": "model",
    "PropDRM": "neural",
    "PropStar": "neural",
    "REGRESSORS": "registry",
    "TreeClassifier": "tree",
    "TreeRegressor": "tree",
    "evaluate": "evaluation",
    "find_label": "labels",
    "learner_from_data": "saving",
    "learner_to_data": "saving",
    "load_model": "model",
    "make_learner": "registry",
    "significance": "metrics",
    "train": "model",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
