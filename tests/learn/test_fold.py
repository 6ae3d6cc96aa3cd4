import json
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import StratifiedKFold

from lodfeat import LodfeatError, LodfeatWarning
from lodfeat.learn import FoldClassifier
from lodfeat.learn.search import ConditionSearch
from lodfeat.learn.table import training_table
from tests.learn.data import rule_table

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.errors.LodfeatWarning")

BINARY = "acute adult breastw cars credit heart ionosphere kidney mushroom voting".split()  # noqa: SIM905


def cross_validate(shared, name, **options):
    """The mean accuracy, number of rules and number of conditions."""
    X, y, positive = rule_table(shared / "rules", name)
    figures = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = FoldClassifier(positive=positive, **options).fit(X.iloc[train], y[train])
        rules = model.rules_
        figures.append(
            (model.score(X.iloc[test], y[test]), len(rules.nested()), rules.n_conditions)
        )
    return np.mean(figures, axis=0).round(4).tolist()


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "rules/reference.json").read_text())


@pytest.mark.parametrize("name", BINARY)
def test_matches_the_reference_exactly(shared, reference, name):
    expected = reference["binary"][name]["sorted_ties"]
    figures = [expected["accuracy"], expected["nested_rules"], expected["nested_literals"]]
    assert cross_validate(shared, name) == figures


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("name", ["ecoli", "wine"])
def test_decision_lists_are_as_accurate_as_the_reference_and_no_longer(shared, reference, name):
    accuracy, rules, _ = cross_validate(shared, name)
    assert accuracy >= reference["multiclass"][name]["accuracy"]
    assert rules <= reference["multiclass"][name]["nested_rules"]


def test_fold_se_is_much_shorter_and_about_as_accurate(shared, reference):
    figures = [cross_validate(shared, name, variant="fold-se") for name in BINARY]
    accuracy, _, conditions = np.mean(figures, axis=0)
    assert accuracy > reference["binary_mean"]["accuracy"] - 0.005
    assert conditions < reference["binary_mean"]["literals"] / 2


def best_condition(rows, positive, gini=False):
    search = ConditionSearch(training_table(np.array(rows, object)), np.ones(len(rows)), gini)
    found = search.best(np.flatnonzero(positive), np.flatnonzero(~np.array(positive)), ())
    return found and (found[0].column, found[0].operator, found[0].value)


def test_the_worked_example():
    rows = [[cell] for cell in (1, 2, 2, 4, "?", 3, 5, 5, "?")]
    assert best_condition(rows, [True] * 5 + [False] * 4) == (0, "<=", 2)


def by_trying_all(rows, positive, gini):
    def h(a, b):
        return a and a * math.log(a / (a + b))

    best, p, n = (-math.inf, None), sum(positive), len(rows) - sum(positive)
    for column, cells in enumerate(zip(*rows, strict=True)):
        tests = []
        for t in sorted({cell for cell in cells if isinstance(cell, float)}):
            low = [isinstance(cell, float) and cell <= t for cell in cells]
            high = [isinstance(cell, float) and cell > t for cell in cells]
            tests += [("<=", t, low), (">", t, high)]
            if gini:
                tests += [("not <=", t, np.logical_not(low)), ("not >", t, np.logical_not(high))]
        for c in (symbol for symbol in ("B", "a", None) if symbol in cells):
            same = [cell == c for cell in cells]
            tests += [("=", c, same), ("!=", c, np.logical_not(same))]
        for operator, value, accepts in tests:
            tp = np.logical_and(accepts, positive).sum()
            fp = sum(accepts) - tp
            tn, fn = n - fp, p - tp
            score = h(tp, fp) + h(fp, tp) + h(tn, fn) + h(fn, tn)
            score = -math.sqrt(tp * fp) - math.sqrt(tn * fn) if gini else score
            if tp + tn >= fp + fn and score > best[0] + 1e-10:
                best = (score, (column, operator, value))
    return best[1]


CELLS = st.sampled_from([-1.5, 0.0, 0.0, 1.0, 2.0, "a", "B", None])


@given(
    st.lists(st.tuples(st.tuples(CELLS, CELLS, CELLS), st.booleans()), min_size=1), st.booleans()
)
def test_the_search_agrees_with_trying_every_condition(labelled, gini):
    rows, positive = zip(*labelled, strict=True)
    assert best_condition(rows, positive, gini) == by_trying_all(rows, positive, gini)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_sparse_and_dense_agree_and_counts_add_up(seed, classes):
    rng = np.random.default_rng(seed)
    X, y = rng.choice([0, 0, 0, 1, 2, -1, np.nan], (40, 5)), rng.integers(classes, size=40)
    model = FoldClassifier().fit(X, y)
    rules = model.rules_
    assert FoldClassifier().fit(sparse.csr_matrix(X), y).rules_.rules == rules.rules
    said = [*((rule.label, rule.counts) for rule in rules), (rules.default, rules.default_counts)]
    assert np.sum([counts for _, counts in said], axis=0).tolist() == np.bincount(y).tolist()
    assert sum(counts[label] for label, counts in said) == (model.predict(X) == y).sum()
    for label, why in zip(model.predict(X), model.explain(X), strict=True):
        assert why.statement.startswith(f"{label},")


def test_a_wide_matrix_stays_sparse():
    rng = np.random.default_rng(0)
    noise = sparse.random_array((2000, 100_000), density=0.0005, rng=rng) > 0
    y = rng.random(2000) < 0.6
    X = sparse.hstack([noise, sparse.csr_array(y[:, None])], format="csr")
    tracemalloc.start()
    model = FoldClassifier().fit(X, y, feature_names=[f"knows = P{k}" for k in range(100_001)])
    assert model.score(X, y) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # Dense, it would take 1.6 GB.
    assert str(model.rules_[0]) == "knows = P100000"


def test_rows_that_differ_only_in_class_do_not_draw_a_condition_from_every_column():
    X = np.zeros((5, 5000))
    X[4, 0] = 1
    assert FoldClassifier(positive=1).fit(X, [1, 1, 0, 0, 0]).rules_.n_conditions == 1


@pytest.mark.parametrize("positive", [None, True])
def test_a_rare_class_does_not_vanish(positive):
    X = np.random.default_rng(0).random((8000, 6))
    y = (X > 0.4).all(axis=1)
    predicted = FoldClassifier(positive=positive).fit(X[:4000], y[:4000]).predict(X[4000:])
    assert predicted[y[4000:]].mean() > 0.9
    assert (predicted == y[4000:]).mean() > 0.99


def test_class_weights_bring_back_a_class_that_is_never_predicted():
    X, y = [[0]] * 60 + [[1]] * 40, ["ok"] * 90 + ["bad"] * 10
    with pytest.warns(LodfeatWarning, match='"bad" for no training row'):
        assert FoldClassifier().fit(X, y).predict([[1]]) == ["ok"]
    for weights in ("balanced", {"bad": 5}):
        assert list(FoldClassifier(class_weight=weights).fit(X, y).predict([[0], [1]])) == [
            "ok",
            "bad",
        ]


def test_a_ratio_of_zero_means_no_exceptions(shared):
    X, y, _ = rule_table(shared / "rules", "heart")
    assert any(rule.exceptions for rule in FoldClassifier().fit(X, y).rules_)
    assert not any(rule.exceptions for rule in FoldClassifier(0).fit(X, y).rules_)


def test_the_searched_ratio_gives_the_rules_of_that_ratio(shared):
    X, y, _ = rule_table(shared / "rules", "cars")
    searched = FoldClassifier("auto").fit(X, y)
    assert searched.rules_.rules == FoldClassifier(searched.ratio_).fit(X, y).rules_.rules


@pytest.mark.parametrize(
    ("name", "cells", "text"),
    [
        ("worksAt = P1", [1, 1, 0, 0], "worksAt = P1"),
        ("worksAt = P1", [0, 0, 1, 1], "not (worksAt = P1)"),
        ("worksAt = P1", [2, 3, 1, 0], "(worksAt = P1) > 1"),
        ("count(cars)", [1, 1, 0, 0], "count(cars) > 0"),
        ("smokes", [False, False, True, None], "smokes is false"),
        ("age", [None, None, 3, 4], "age is missing"),
        ("town", ["Ulm", "Ulm", "Bonn", "Kiel"], 'town is "Ulm"'),
        ("town", ["Bonn", None, "Ulm", "Ulm"], 'town is not "Ulm"'),
        ("zip", pd.Categorical([7, 7, 8, 9]), 'zip is "7"'),
        ("x", [0.1, 0.1 + 0.2, 1, 2], "x <= 0.301"),
        ("born", pd.to_datetime(["1960-01-01", "1999-05-04", "2001-01-01", None]),
         "born <= 1999-05-04"),
    ],
)  # fmt: skip
def test_wording(name, cells, text):
    model = FoldClassifier(positive=1).fit(pd.DataFrame({name: cells}), [1, 1, 0, 0])
    assert [str(rule) for rule in model.rules_] == [text]


def test_justifications():
    animals = pd.DataFrame({"bird": [1, 1, 1, 1, 0, 0], "kg": [1, 2, 3, 90, 2, 1]})
    model = FoldClassifier(positive="flies").fit(animals, ["flies"] * 3 + ["walks"] * 3)
    sparrow, ostrich, cat = map(str, model.explain(animals.iloc[[0, 3, 4]]))
    assert sparrow.splitlines() == [
        '"flies", by rule 1',
        '  rule 1 ("flies") applies',
        "    yes: bird (the value is 1)",
        "    exception 1 does not apply",
        "      no: kg > 3 (the value is 1)",
    ]
    assert "is overruled" in ostrich
    assert ostrich.endswith("yes: kg > 3 (the value is 90)")
    assert cat.endswith("no: bird (the value is 0)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratio": 2}, "from 0 to 1; got 2"),
        ({"ratio": "best"}, "ratio"),
        ({"variant": "se"}, "fold-se"),
        ({"positive": "Yes"}, 'Did you mean "yes"'),
        ({"class_weight": {"yes": -1}}, "class_weight"),
        ({"class_weight": "even"}, "balanced"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(LodfeatError, match=message):
        FoldClassifier(**options).fit([[0], [1]], ["no", "yes"])


def test_a_searched_tail_drops_rules_for_noise_and_keeps_small_ones_that_hold():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 3))
    noisy = (X[:, 0] > 0.5) ^ (rng.random(1000) < 0.05)
    assert FoldClassifier(0.2, tail="auto").fit(X, noisy).rules_.n_conditions == 1
    towns = pd.DataFrame({"town": [f"t{n % 80}" for n in range(800)]})
    exact = np.arange(800) % 2
    assert FoldClassifier(tail=0.02).fit(towns, exact).score(towns, exact) < 0.7
    assert FoldClassifier(0.0, tail="auto").fit(towns, exact).score(towns, exact) == 1


def test_a_threshold_is_shortened_only_as_far_as_no_row_changes_side():
    x = np.random.default_rng(0).random(500)
    model = FoldClassifier(positive=True).fit(x[:, None], x > 1 / 3)
    assert model.score(x[:, None], x > 1 / 3) == 1
    assert len(str(model.rules_[0])) <= len("x0 > 0.33333")
