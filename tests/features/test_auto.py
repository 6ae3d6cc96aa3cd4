"""AutoFeatures: what it finds, what it drops, and where it stops."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy import sparse, stats
from sklearn.feature_selection import f_classif

import lodfeat
from lodfeat import AutoFeatures, LodfeatError, LodfeatWarning
from lodfeat.features import auto, auto_budget
from lodfeat.features.auto_selection import strengths
from tests.graphs import EX, NODES, by_sparql, dense, frame, random_graphs

PETS = """
:Dog rdfs:subClassOf :Mammal . :Cat rdfs:subClassOf :Mammal . :Carp rdfs:subClassOf :Fish .
:a a :Dog . :b a :Dog . :c a :Cat . :d a :Cat . :e a :Carp . :f a :Carp . :g a :Rock .
"""
ANIMALS = [f":{name}" for name in "abcdefg"]


def shop_tables(seed=0, customers=60):
    rng = np.random.default_rng(seed)
    orders = pd.DataFrame(
        {
            "id": range(300),
            "customer_id": rng.integers(customers, size=300),
            "channel": rng.choice(["web", "app"], 300),
            "amount": rng.random(300).round(2),
        }
    )
    ages = rng.integers(18, 80, customers)
    return {"customers": pd.DataFrame({"id": range(customers), "age": ages}), "orders": orders}


def names(features):
    return set(features.get_feature_names_out())


def test_a_database_gets_its_own_columns_counts_and_aggregates():
    tables = shop_tables()
    graph, customers, _ = lodfeat.load(tables).target("customers")
    found, orders = frame(AutoFeatures(graph), customers), tables["orders"]
    expected = {
        "age": tables["customers"]["age"],
        "mean(orders/amount)": orders.groupby("customer_id")["amount"].mean(),
        "count(orders/channel = app)": (orders["channel"] == "app")
        .groupby(orders.customer_id)
        .sum(),
    }
    for name, column in expected.items():
        empty = 0 if name.startswith("count") else np.nan
        np.testing.assert_allclose(found[name], column.reindex(range(60), fill_value=empty))


@settings(max_examples=6)
@given(random_graphs)
@pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")
def test_on_rdf_each_column_is_what_its_sparql_gives(graph):
    features = AutoFeatures(lodfeat.load(graph), depth=2, on_missing="empty")
    table = dense(features.fit_transform(NODES))
    np.testing.assert_allclose(dense(features.transform(NODES)), table)
    for place in range(0, table.shape[1], table.shape[1] // 5 + 1):
        feature = features.features_[place]
        np.testing.assert_allclose(table[:, place], by_sparql(graph, feature, NODES), atol=1e-6)


def test_it_looks_both_ways_unless_told_not_to(turtle):
    graph = turtle(":x :likes :a, :b . :a :size 1 . :b :size 2 . :c :size 3 .")
    assert any("^likes" in name for name in names(AutoFeatures(graph).fit(ANIMALS[:3])))
    assert names(AutoFeatures(graph, direction="out").fit(ANIMALS[:3])) == {"size"}


def test_a_path_that_only_leads_back_to_the_entity_is_dropped():
    tables = shop_tables()
    orders = tables["orders"]
    tables["notes"] = pd.DataFrame({"order_id": orders["id"], "customer_id": orders.customer_id})
    graph, customers, _ = lodfeat.load(tables).target("customers")
    assert [name for name in names(AutoFeatures(graph).fit(customers)) if "age" in name] == ["age"]


def test_given_labels_a_class_that_only_repeats_its_parent_is_dropped(turtle):
    def classes(labels):
        features = AutoFeatures(turtle(PETS)).fit(ANIMALS, labels).features_
        return {f.test.term for f in features if f.hierarchy}

    everything = {f"<{EX[name]}>" for name in ("Dog", "Cat", "Mammal", "Carp", "Fish")}
    assert classes(None) == everything
    assert classes([0, 1, 0, 1, 0, 1, 0]) == everything - {f"<{EX.Carp}>"}


def test_classes_that_are_each_others_parents_are_not_all_lost(turtle):
    graph = turtle(PETS + ":Fish rdfs:subClassOf :Carp .")
    found = frame(AutoFeatures(graph), ANIMALS).columns
    features = AutoFeatures(graph).fit(ANIMALS, [0, 1, 0, 1, 0, 1, 0])
    assert "rdf:type = Fish" in names(features) & set(found)


def test_labels_choose_the_features_and_else_support_does():
    tables = shop_tables()
    graph, customers, _ = lodfeat.load(tables).target("customers")
    top = tables["orders"].groupby("customer_id")["amount"].max().reindex(range(60)).fillna(0.8)
    assert names(AutoFeatures(graph, max_features=1).fit(customers, top)) == {"max(orders/amount)"}
    assert names(AutoFeatures(graph, max_features=1).fit(customers)) == {"age"}


def test_strength_is_the_variance_that_the_label_explains():
    rng = np.random.default_rng(0)
    table, classes, numbers = rng.random((90, 8)), rng.integers(3, size=90), rng.random(90)
    f = f_classif(table > 0.7, classes)[0]
    marks = sparse.csr_matrix(table > 0.7)
    np.testing.assert_allclose(strengths(marks, classes), 2 * f / (2 * f + 87), atol=1e-6)
    spearman = stats.spearmanr(table, numbers).statistic[-1, :-1]
    np.testing.assert_allclose(strengths(table, numbers), spearman**2, atol=1e-8)


def test_strength_ranks_zeros_between_the_signs_and_missing_cells_in_the_middle():
    rng = np.random.default_rng(1)
    table, numbers = rng.choice([-2.0, -1, 0, 0, 0, 3], (90, 6)), rng.random(90)
    table[rng.random(90) < 0.3, 3:] = np.nan
    frame = pd.DataFrame(table)
    ranks, label = frame.rank().fillna(frame.rank().mean()), pd.Series(numbers).rank()
    with np.errstate(invalid="ignore"):  # Where nothing is missing, that says nothing.
        expected = np.fmax(ranks.corrwith(label) ** 2, frame.isna().corrwith(label) ** 2)
    np.testing.assert_allclose(strengths(table, numbers), expected, atol=1e-8)


def test_a_hub_costs_only_its_own_paths(turtle, monkeypatch):
    people = [f":p{n}" for n in range(40)]
    lines = [f"{p} :in :land{n % 2} ; :owns [ :colour :c{n % 3} ] ." for n, p in enumerate(people)]
    lines += [f":land{n % 2} :has [ :size {n} ] ." for n in range(2000)]
    graph = turtle("\n".join(lines))
    whole = names(AutoFeatures(graph).fit(people))
    monkeypatch.setattr(auto_budget, "EDGES", 1000)
    limited = names(AutoFeatures(graph).fit(people))
    assert "mean(in/has/size)" in whole
    assert "owns/colour = c0" in limited
    assert not any("has" in name for name in limited)


def test_a_table_too_large_to_be_dense_is_sparse_with_the_same_cells(turtle, monkeypatch):
    graph = turtle(PETS + ":a :age 3 . :b :age 5 .")
    expected = AutoFeatures(graph).fit_transform(ANIMALS)
    monkeypatch.setattr(auto, "DENSE_CELLS", 10)
    table = AutoFeatures(graph).fit(ANIMALS).transform(ANIMALS)
    assert isinstance(expected, np.ndarray) and sparse.issparse(table)
    np.testing.assert_allclose(table.toarray(), expected)


def test_with_cutoffs_a_far_table_that_has_no_time_column_is_not_entered():
    tables = shop_tables()
    tables["orders"]["day"] = pd.Timestamp("2024-01-01")
    tables["refunds"] = pd.DataFrame({"order_id": range(99), "day": pd.Timestamp("2025-01-01")})
    graph = lodfeat.load(tables, time_columns={"orders": "day"})
    graph, customers, _ = graph.target("customers", cutoff="2024-06-01")
    with pytest.warns(LodfeatWarning, match="No path enters refunds"):
        assert not any("refunds" in name for name in names(AutoFeatures(graph).fit(customers)))
    with pytest.raises(LodfeatError, match=r"--time-column refunds\.day"):
        AutoFeatures(graph, depth=2).fit(customers)


def test_saved_features_with_a_hierarchy_work_on_a_graph_with_new_classes(turtle, tmp_path):
    AutoFeatures(turtle(PETS)).fit(ANIMALS).save(tmp_path / "features.json")
    later = turtle(PETS + ":Cow rdfs:subClassOf :Mammal . :h a :Cow .")
    loaded = lodfeat.load_features(tmp_path / "features.json", later).set_output(transform="pandas")
    row = loaded.transform([":h"]).iloc[0]
    assert (row["rdf:type = Mammal"], row["rdf:type = Dog"]) == (1, 0)


@pytest.mark.parametrize("options", [{"depth": 0}, {"depth": 1.5}, {"direction": "up"}])
def test_bad_options_are_refused(kitchen, options):
    with pytest.raises(LodfeatError, match=f"{next(iter(options))} must be"):
        AutoFeatures(kitchen[0], **options).fit(kitchen[1])


def test_a_constant_or_empty_column_explains_nothing():
    labels = np.random.default_rng(0).integers(3, size=5000)
    table = np.column_stack([np.full(5000, 0.1), np.full(5000, np.nan), labels])
    np.testing.assert_allclose(strengths(table, labels), [0, 0, 1], atol=1e-9)
