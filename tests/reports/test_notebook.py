"""Objects in a notebook, and charts alone."""

import numpy as np
import plotly.graph_objects as go
import pytest

import lodfeat
from lodfeat.learn import FoldClassifier, TreeClassifier
from lodfeat.learn.evaluation import evaluate
from lodfeat.output.notebook import to_html
from lodfeat.sefnet import SeFNet
from tests.reports.conftest import MARKUP


@pytest.fixture(scope="module")
def kitchen():
    return lodfeat.load(lodfeat.example_path("kitchen.ttl"))


@pytest.fixture(scope="module")
def tree(model, loans):
    return TreeClassifier().fit(model.features.transform(loans[1]), loans[2])


def test_objects_show_themselves(kitchen, loans, model, net, tree, visit, tmp_path):
    shown = [
        (kitchen, "Dish"),
        (loans[0], "loans"),
        (lodfeat.load(lodfeat.example_path("shop")), "order_lines"),
        (lodfeat.RelVals(kitchen, min_support=7), "min_support=7: not fitted"),
        (model.features, MARKUP),
        (model, "Always guessing"),
        (model.learner.rules_, MARKUP),
        (net, "clinic and heart_study are the closest"),
        (SeFNet(), "no dataset"),
    ]
    cells = [(each._repr_mimebundle_()["text/html"], words) for each, words in shown]
    learners = [
        (model.learner, "otherwise"),
        (tree, "all rows"),
        (tree.tree_, MARKUP),
        (FoldClassifier(), "yet"),
    ]
    cells += [(to_html(each), words) for each, words in learners]
    assert all("<script" not in html and len(html) < 40_000 for html, _ in cells)
    path = tmp_path / "notebook.html"
    path.write_text("<meta charset=utf-8><table id=own></table>" + "".join(h for h, _ in cells))
    page = visit(path)
    for text, (_, words) in zip(page.locator(".lodfeat").all_inner_texts(), cells, strict=True):
        assert words in text
    assert page.evaluate("getComputedStyle(own).borderCollapse") == "separate"


def test_charts_hold_the_numbers(kitchen, loans, model, net, tree):
    doss = lodfeat.chart(net, "doss").data[0]
    expected = net.doss().loc[list(doss.y), list(doss.x)].to_numpy(copy=True)
    np.fill_diagonal(expected, np.nan)
    np.testing.assert_allclose(doss.z, expected, rtol=1e-6)

    terms, label = lodfeat.chart(net, "terms").data[0], net.ontology.label
    similarity = (
        net.similarity().rename(index=label, columns=label).loc[list(terms.y), list(terms.x)]
    )
    np.testing.assert_allclose(np.nan_to_num(10**terms.z), similarity, rtol=1e-5)

    def total(subject, *arguments):
        return sum(sum(trace.x) for trace in lodfeat.chart(subject, *arguments).data)

    def points(subject, *arguments):
        traces = lodfeat.chart(subject, *arguments).data
        return sum(len(trace.x) for trace in traces if "markers" in trace.mode)

    pair = "clinic", "screening"
    assert total(net, "coverage") == len(net.annotations())
    assert total(net, "matches", *pair) == pytest.approx(net.matches(*pair)["similarity"].sum())
    assert points(net, "map") == len(similarity)
    assert points(net, "tree", *pair) == len(net.tree(*pair))
    assert total(model.features, "paths") == total(model.features, "support") == 3
    assert (total(model, "rules"), total(model, "importance")) == (120, pytest.approx(1))
    assert points(tree, "tree") == len(list(tree.tree_.nodes()))
    assert total(kitchen, "sizes") == len(kitchen)
    scores = evaluate(kitchen.target("Dish", "diet"), "types", "tree", folds=2)
    figure = lodfeat.chart(scores, "scores")
    assert isinstance(figure, go.Figure) and list(figure.data[0].x) == scores["accuracy"].tolist()


def test_a_chart_that_is_not_there(model, net):
    for subject, name, message in [
        (net, "pie", "doss, terms"),
        (net, "tree", "two datasets"),
        (model, "tree", "no tree"),
    ]:
        with pytest.raises(lodfeat.LodfeatError, match=message):
            lodfeat.chart(subject, name)
