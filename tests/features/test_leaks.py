import warnings

import numpy as np
import pandas as pd
import pytest
import rdflib

import lodfeat
from lodfeat import BinaryVector, LodfeatWarning


def leaks(features, entities, labels):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LodfeatWarning)
        return {leak.name: leak.left_out for leak in features.fit(entities, labels).leaks_}


def table_task(rows, **columns):
    return lodfeat.load({"t": pd.DataFrame({"id": range(rows), **columns})}).target("t", "y")


def test_a_column_that_restates_the_label_is_left_out_and_named():
    random = np.random.default_rng(0)
    score, a, b = random.normal(size=(3, 200))
    y = (score > 0.3).astype(int)
    strong = np.where(np.arange(200) < 4, 1 - y, y)
    graph, rows, labels = table_task(
        200,
        y=y,
        score=score,
        word=np.array(["no", "yes"])[y],
        strong=strong,
        a=a,
        b=b,
        name=[f"n{n}" for n in range(200)],
    )
    features = BinaryVector(graph)
    with pytest.warns(LodfeatWarning, match="gives the label of 200 of 200"):
        features.fit(rows, labels)
    assert set(features.describe()["path"]) == {"a", "b", "strong"}
    assert features.left_out() == ["t.score", "t.word", "t.y"]
    assert (
        "word = yes"
        in features.set_params(keep_leaks=True).fit(rows, labels).get_feature_names_out()
    )


def test_a_rule_of_several_conditions_is_no_leak():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    graph, rows, labels = table_task(300, y=(a > 0) & (b > 0), a=a, b=b)
    assert leaks(BinaryVector(graph), rows, labels) == {}


def test_too_few_entities_to_tell_are_only_reported():
    graph, rows, labels = table_task(14, y=[0, 1] * 7, copy=["a", "b"] * 7)
    assert leaks(BinaryVector(graph), rows, labels) == {"copy": False}


def test_an_amount_restated_in_another_unit_is_a_leak():
    price = np.random.default_rng(0).random(50)
    graph, rows, labels = table_task(50, y=price, cents=100 * price, size=price + price[::-1])
    assert leaks(BinaryVector(graph), rows, labels) == {"cents": True}


def test_a_copy_in_a_related_table_is_found():
    y = np.arange(80) % 2
    tables = {
        "users": pd.DataFrame({"id": range(80), "y": y}),
        "accounts": pd.DataFrame({"user_id": range(80), "closed": y == 1}),
    }
    graph, users, labels = lodfeat.load(tables).target("users", "y")
    assert leaks(BinaryVector(graph), users, labels) == {"accounts/closed": True}


def test_the_known_leaks_of_real_data(shared):
    for name, file, entity, label, expected in [
        (
            "aifb",
            "aifb.n3.gz",
            "person",
            "label_affiliation",
            {"affiliation": True, "^member": False},
        ),
        ("mutag", "mutag.nt.gz", "bond", "label_mutagenic", {"isMutagenic": True}),
    ]:
        graph = lodfeat.load(shared / "graphs" / name / file)
        train = pd.read_csv(shared / "graphs" / name / "train.tsv", sep="\t")
        assert leaks(BinaryVector(graph, direction="both"), train[entity], train[label]) == expected
    for name in ("mutagenesis42", "mutagenesis188"):
        graph, drugs, active = lodfeat.load(shared / "databases" / name / f"{name}.sqlite").target(
            "drugs", "active"
        )
        assert leaks(BinaryVector(graph), drugs, active) == {"act": True}
        assert leaks(BinaryVector(graph), drugs, active.sample(frac=1, random_state=0)) == {}


def test_having_a_value_at_all_can_be_a_leak():
    y = np.arange(80) % 4 == 0
    graph, rows, labels = table_task(80, y=y, refund=np.where(y, np.arange(80) / 7, np.nan))
    assert leaks(BinaryVector(graph), rows, labels) == {"refund": True}


def test_one_value_among_several_can_be_a_leak(turtle):
    graph = turtle("".join(f":e{n} a :Thing, :Kind{n % 5}, :Class{n % 3} ." for n in range(60)))
    entities, labels = [f":e{n}" for n in range(60)], ["x", "y", "z"] * 20
    assert leaks(lodfeat.Types(graph), entities, labels) == {"rdf:type": True}
    assert leaks(BinaryVector(graph), entities, [n % 2 for n in range(60)]) == {}


@pytest.mark.parametrize("labels_are_nodes", [False, True])
def test_passing_over_rare_paths_loses_no_leak(labels_are_nodes, monkeypatch):
    random = np.random.default_rng(0)
    graph, entities = rdflib.Graph(), [rdflib.URIRef(f"urn:e{n}") for n in range(120)]
    classes = random.choice(3, len(entities), p=[0.7, 0.2, 0.1])
    for holders in range(2, len(entities) + 1):  # Each path restates the label of that many.
        for row in np.argsort(random.random(len(entities)) - classes / 3)[:holders]:
            own = rdflib.URIRef(f"urn:c{classes[row]}")
            graph.add((entities[row], rdflib.URIRef(f"urn:p{holders}"), own))
    labels = [f"urn:c{number}" for number in classes] if labels_are_nodes else classes
    features = BinaryVector(lodfeat.load(graph), depth=1)
    found = leaks(features, entities, labels)
    monkeypatch.setattr("lodfeat.features.leaks._fewest_holders", lambda *_, **__: 0)
    assert found == leaks(features, entities, labels)
    assert 50 < len(found) < 119


@pytest.mark.parametrize("leaking", [False, True])
def test_the_search_does_not_walk_a_hub_for_each_entity(leaking):
    random = np.random.default_rng(0)
    shop = random.integers(4, size=3000)
    y = shop % 2 if leaking else random.integers(2, size=3000)
    sales = {"shop_id": random.integers(4, size=40_000), "amount": random.random(40_000)}
    graph, orders, labels = lodfeat.load(
        {
            "shops": pd.DataFrame({"id": range(4)}),
            "orders": pd.DataFrame({"id": range(3000), "shop_id": shop, "y": y}),
            "sales": pd.DataFrame(sales),
        }
    ).target("orders", "y")
    features = lodfeat.Aggregates(graph, memory="100MB")
    assert leaks(features, orders, labels) == ({"shops": True} if leaking else {})
    assert ("mean(shops/sales/amount)" in features.get_feature_names_out()) != leaking


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (":e{n} :record :r{n} . :r{n} :tag :v{y} .", "record/tag"),
        (":e{n} :group _:g{y} . _:g{y} :tag :v{y} .", "group/tag"),
    ],
    ids=["beside a hub", "behind a blank hub"],
)
def test_passing_over_a_hub_hides_no_leak_by_the_same_step(turtle, monkeypatch, own, expected):
    monkeypatch.setattr("lodfeat.features.leaks.DEAR_STEP", 1000)
    labels = np.arange(100) % 2
    rows = [f":e{n} :country :land . " + own.format(n=n, y=y) for n, y in enumerate(labels)]
    graph = turtle("\n".join([*rows, *(f":land :tag :t{n} ." for n in range(50))]))
    entities = [f"http://example.org/e{n}" for n in range(100)]
    assert leaks(BinaryVector(graph, depth=2), entities, labels) == {expected: True}
