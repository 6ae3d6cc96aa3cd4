import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from lodfeat import learn
from lodfeat.learn import auto, base, linear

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
        learn.PropDRM(epochs=3, learning_rate=0.1),
        learn.PropStar(8, epochs=3, learning_rate=0.1),
        learn.AutoClassifier(),
        learn.AutoRegressor(),
    ]
)
def test_scikit_learn_contract(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or else one check is skipped.
    # The checks fit thousands of times, and ask nothing of the size of a search.
    monkeypatch.setattr(auto, "_options", lambda *_, **__: {"n_estimators": 2})
    monkeypatch.setattr(linear, "PENALTIES", linear.PENALTIES[3:5])
    monkeypatch.setattr(
        base.Learner, "_splits", lambda _, y, *__, **___: base.inner_splits(y, 0)[:1]
    )
    check(estimator)
