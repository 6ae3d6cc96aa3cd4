"""Learners by name. Importing this costs nothing: a learner's module is loaded when it is made."""

from typing import TYPE_CHECKING, Any

from lodfeat import learn
from lodfeat.errors import LodfeatError, check_choice, did_you_mean

if TYPE_CHECKING:
    from lodfeat.learn.base import Learner

# For each name: the classifier, the regressor, and the options that the name stands for.
_REGISTRY: dict[str, tuple[str, str | None, dict[str, Any]]] = {
    "rules": ("FoldClassifier", None, {"ratio": "auto", "tail": "auto"}),
    "tree": ("TreeClassifier", "TreeRegressor", {}),
    "linear": ("LinearClassifier", "LinearRegressor", {}),
    **{
        method: ("EnsembleClassifier", "EnsembleRegressor", {"method": method})
        for method in ("adaboost", "random-forest", "extra-trees", "gradient-boosting")
    },
    "propdrm": ("PropDRM", None, {}),
    "propstar": ("PropStar", None, {}),
    "auto": ("AutoClassifier", "AutoRegressor", {}),
}
LEARNERS = tuple(_REGISTRY)
REGRESSORS = tuple(name for name, (_, regressor, _) in _REGISTRY.items() if regressor)


def make_learner(name: str, task: str = "classification", **options: Any) -> "Learner":
    """An unfitted learner: one of `LEARNERS`, or of `REGRESSORS` if `task` is "regression".

    >>> make_learner("rules", variant="fold-se")
    FoldClassifier(ratio='auto', tail='auto', variant='fold-se')
    """
    check_choice("task", task, ("classification", "regression"))
    if name not in _REGISTRY:
        raise LodfeatError(f'There is no learner "{name}". {did_you_mean(str(name), LEARNERS)}')
    classifier, regressor, settings = _REGISTRY[name]
    chosen = classifier if task == "classification" else regressor
    if chosen is None:
        raise LodfeatError(
            f'The learner "{name}" predicts classes, not numbers. '
            f"Choose one of: {', '.join(REGRESSORS)}."
        )
    learner = getattr(learn, chosen)(**settings)
    known = learner.get_params()
    for option in options:
        if option not in known:
            hint = did_you_mean(option, known)
            raise LodfeatError(f'The learner "{name}" has no option "{option}". {hint}')
    return learner.set_params(**options)


def learner_classes() -> list[str]:
    """The names of the classes that `make_learner` makes."""
    return sorted({name for *names, _ in _REGISTRY.values() for name in names if name})
