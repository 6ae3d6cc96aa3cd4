"""The reports of extract, learn and evaluate, in Chromium."""

import re

import numpy as np
import pandas as pd
import pytest

import lodfeat
from lodfeat.features.methods import METHODS
from lodfeat.learn.evaluation import evaluate
from lodfeat.learn.model import load_model, train
from lodfeat.output.reports import features as features_page
from tests.reports.conftest import MARKUP

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")
KITCHEN = [lodfeat.example_path("kitchen.ttl"), "--type", "Dish", "--label", "diet"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "page.html"


@pytest.mark.parametrize("layout", ["binary", "nominal"])
def test_features(loans, visit, path, layout):
    features = lodfeat.BinaryVector(loans[0], layout=layout)
    lodfeat.report(features, path, features.fit_transform(*loans[1:]))
    page = visit(path, 380)
    assert page.inner_text("h1").startswith(f"{len(features.features_)} features from 3 paths")
    assert re.search("letter gives .* left out as a leak", page.inner_text("#left-out"))
    page.locator("#paths a", has_text=MARKUP).click()
    names = features.describe().query("path == @MARKUP")["name"]
    assert sorted(page.locator("#features summary").all_text_contents()) == sorted(names)
    first = page.locator("#features summary").first
    first.click()
    assert page.inner_text("#features pre") == features.features_[first.text_content()].to_sql()
    if layout == "nominal":
        page.fill("#features input", "years")
        assert page.locator("#features .meter").all_text_contents() == ["90", "30"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_has_a_page(cli, tmp_path, path, method):
    table = tmp_path / "table.csv"
    assert cli("extract", *KITCHEN, "--method", method, "-o", table, "--report", path).code == 0
    assert path.read_text().count("<pre>") == pd.read_csv(table).shape[1] - 2


def test_many_features_make_a_small_page(path, monkeypatch):
    monkeypatch.setattr(features_page, "MOST_FEATURES", 20)
    cells = {"many": np.arange(4000) // 2, "few": np.arange(4000) % 2}
    frame = pd.DataFrame(cells).map("v{}".format)
    graph, rows, _ = lodfeat.load({"t": frame}).target("t")
    lodfeat.report(lodfeat.BinaryVector(graph).fit(rows), path)
    page = path.read_text()
    assert "holds 20 of the 2,002" in page and page.count("<pre>") == 20
    assert "few = v0" in page and "few = v1" in page and len(page) < 60_000
    monkeypatch.setattr(features_page, "MOST_PATHS", 1)
    lodfeat.report(lodfeat.BinaryVector(graph).fit(rows), path)
    assert "1 of the 2 paths" in path.read_text() and "few = " not in path.read_text()


def test_rules(model, loans, visit, path, tmp_path):
    model.save(tmp_path / "model.json")
    for each in (load_model(tmp_path / "model.json", loans[0]), model):
        lodfeat.report(each, path)
        page = visit(path, 380)
        rules = model.learner.rules_
        drawn = page.locator(".rules > li > .node .meter").all_text_contents()
        counts = [sum(rule.counts) for rule in rules] + [sum(rules.default_counts)]
        assert [int(text.split()[0]) for text in drawn] == counts and sum(counts) == 120
        assert page.locator(".rules li").count() == len(rules.nested()) + 1
        assert MARKUP in page.inner_text("#model") and "<b>bad" in page.inner_text("#model")
        assert f"gives {model.scores['baseline']:.3f}" in page.inner_text("header")
    assert "left out as a leak" in page.inner_text("#left-out")


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_trees(loans, visit, path, task):
    graph, rows, labels = loans
    labels = labels if task == "classification" else pd.Series(np.arange(120) % 10 * 1.5)
    model = train(graph, rows, labels, learner="tree", folds=2, task=task)
    lodfeat.report(model, path)
    leaves = visit(path, 380).locator("#model li:not(:has(ul)) .meter").all_text_contents()
    assert len(leaves) == model.learner.tree_.n_leaves > 2
    assert sum(int(text.split()[0]) for text in leaves) == 120


def test_a_model_with_no_rules_shows_its_features(cli, visit, path):
    done = cli("learn", *KITCHEN, "--learner", "linear", "--folds", 0, "--report", path)
    page = visit(path)
    assert done.code == 0 and "not scored" in page.inner_text("header")
    assert page.text_content("#features summary") in done.out
    assert "SELECT" in page.text_content("#features pre")


def test_scores(loans, visit, path):
    scores = evaluate({MARKUP: loans}, learners=["linear", "tree"], folds=3)
    lodfeat.report(scores, path)
    page, best = visit(path, 380), scores.loc[scores["accuracy"].idxmax()]
    assert f"{best['learner']} predicts {MARKUP}" in page.inner_text("h1")
    assert "left out as a leak" in page.inner_text("#left-out")
    left = "row => parseFloat(row.style.left)"
    ticks = [float(text) for text in page.locator(".axis span").all_text_contents()]
    for mark, value in {"mean": best["accuracy"], "baseline": best["baseline"]}.items():
        share = page.locator(f".plot .{mark}").first.evaluate(left) / 100
        assert ticks[0] + share * (ticks[-1] - ticks[0]) == pytest.approx(value, abs=1e-3)


def test_scores_of_both_tasks_and_of_nothing_learned(loans, visit, path):
    graph, rows, _ = loans
    noise = pd.Series(np.random.default_rng(0).normal(size=120))
    lodfeat.report(
        evaluate({"a": loans, "b": (graph, rows, noise)}, learners="tree", folds=2), path
    )
    classes, numbers = visit(path).locator(".answer").all_inner_texts()
    assert "accuracy" in classes and "no better" not in classes
    assert "RMSE" in numbers and "no better" in numbers


def test_evaluate_writes_one(cli, path):
    assert cli("evaluate", *KITCHEN, "--folds", 2, "--report", path).code == 0
    assert "predicts <b>diet</b>" in path.read_text()


def test_refusals(loans, model, path):
    for subject, table, message in [
        ("text", None, "Cannot draw a str"),
        (pd.DataFrame({"a": [1]}), None, "scores that evaluate returns"),
        (lodfeat.BinaryVector(loans[0]), None, "fit"),
        (model.features, np.zeros((2, 99)), "what the transformer returned"),
        (model, np.zeros((2, 2)), "goes with a transformer"),
        (model.learner, None, "whole model"),
        (loans[0], None, "no report"),
    ]:
        with pytest.raises(lodfeat.LodfeatError, match=message):
            lodfeat.report(subject, path, table)
    assert not path.exists()
