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
    "PropDRM": "neural",
    "PropStar": "neural",
    "REGRESSORS": "registry",
    "TreeClassifier": "tree",
    "TreeRegressor": "tree",
    "learner_from_data": "saving",
    "learner_to_data": "saving",
    "make_learner": "registry",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
