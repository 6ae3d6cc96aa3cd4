import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from lodfeat import learn
from lodfeat.learn import auto

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.errors.LodfeatWarning")


@parametrize_with_checks(
    [
        learn.FoldClassifier(),
        learn.FoldClassifier("auto", variant="fold-se"),
        learn.TreeClassifier(max_leaves=4),
        learn.TreeRegressor(max_leaves=4),
        learn.LinearClassifier(),
        learn.LinearRegressor(),
        learn.EnsembleClassifier("adaboost", n_estimators=5),
        learn.EnsembleRegressor("extra-trees", n_estimators=5),
        learn.PropDRM(),
        learn.PropStar(),
        learn.AutoClassifier(),
        learn.AutoRegressor(),
    ]
)
def test_scikit_learn_contract(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or else one check is skipped.
    few_trees = {"extra-trees": {"n_estimators": 2}, "gradient-boosting": {"n_estimators": 2}}
    monkeypatch.setattr(auto, "_ensembles", lambda *_: few_trees)  # The checks fit many times.
    check(estimator)
