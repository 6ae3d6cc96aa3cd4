"""Wordification, Aggregates and DARA by hand, and what keeps the label and the future out."""

from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lodfeat
from lodfeat import DARA, Aggregates, LodfeatError, Wordification
from lodfeat.features.methods import METHODS, make_transformer
from lodfeat.graph.relational import from_database
from tests.databases import TIMES, random_database
from tests.graphs import dense, frame

TRAINS = {
    "Trains": pd.DataFrame({"Id": [1, 2], "Direction": ["East", "West"]}),
    "Cars": pd.DataFrame(
        {
            "Id": [1, 2, 3, 4],
            "Train_Id": [1, 1, 2, 2],
            "LoadShape": ["Triangle", "Circle", "Circle", "Diamond"],
        }
    ),
}
SHOP = {
    "customers": pl.DataFrame(
        {"id": [1, 2, 3], "joined": [date(2024, 1, 1), date(2024, 1, 1), date(2024, 2, 10)]}
    ),
    "orders": pl.DataFrame(
        {
            "id": [1, 2, 3, 4, 5, 6],
            "customer_id": [1, 1, 1, 2, 1, 2],
            "day": [
                date(2024, m, d) for m, d in [(1, 5), (1, 15), (1, 25), (1, 20), (2, 1), (4, 2)]
            ],
            "kind": ["web", "shop", "web", "web", "web", "shop"],
            "amount": [10.0, 20.0, 60.0, 5.5, 1000.0, 7.0],
        }
    ),
}
SHOP_TIMES = {"orders": "day", "customers": "joined"}


def test_the_wordification_papers_trains():
    graph, trains, _ = lodfeat.load(TRAINS).target("Trains", "Direction")
    table = frame(Wordification(graph, min_support=1), trains)
    shapes = [f"Cars_LoadShape_{shape}" for shape in ("Triangle", "Circle", "Diamond")]
    assert sorted(table) == sorted(shapes)
    np.testing.assert_allclose(table[shapes], [[0.693, 0, 0], [0, 0, 0.693]], atol=1e-3)


def test_ngrams_join_the_items_of_one_row():
    cars = pd.DataFrame({"train_id": [1, 1, 1], "a": ["x", "y", "x"], "b": ["p", "q", "p"]})
    graph, trains, _ = lodfeat.load({"trains": pd.DataFrame({"id": [1, 2]}), "cars": cars}).target(
        "trains"
    )
    features = Wordification(graph, ngrams=2, min_support=1, weighting="count")
    assert frame(features, trains).iloc[0, 4:].to_dict() == {
        "cars_a_x__cars_b_p": 2,
        "cars_a_y__cars_b_q": 1,
    }
    assert features.documents([2, 1])[0] == ""
    assert features.documents([1])[0].split().count("cars_a_x") == 2


def test_bins_of_equal_width_or_frequency():
    graph, rows, _ = lodfeat.load(
        {"t": pd.DataFrame({"id": range(6), "x": [0, 1, 2, 3, 4, 100]})}
    ).target("t")
    for binning, edge in (("width", 50), ("frequency", 3)):
        features = Wordification(graph, bins=2, binning=binning, min_support=1)
        assert list(frame(features, rows)) == [f"t_x_<{edge}", f"t_x_>={edge}"]


def test_aggregates_before_a_cutoff_match_pandas():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.choice(200, 120, replace=False), "D")
    orders = pd.DataFrame(
        {
            "customer_id": random.integers(1, 5, 120),
            "day": days,
            "amount": random.normal(1e6, 3, 120).round(1),
        }
    )
    graph = lodfeat.load(
        {"customers": pd.DataFrame({"id": range(1, 6)}), "orders": orders},
        time_columns={"orders": "day"},
    )
    graph, entities, _ = graph.target("customers", cutoff_every="20d")
    table = frame(Aggregates(graph), entities)
    for place, (customer, cutoff) in enumerate(entities.itertuples(index=False)):
        seen = orders[(orders["customer_id"] == customer) & (orders["day"] < cutoff)].sort_values(
            "day"
        )
        amounts, age = seen["amount"], (cutoff - seen["day"]).dt.days
        expected = {
            f"{name}(orders/amount)": amounts.agg(name)
            for name in ("mean", "min", "max", "std", "median")
        }
        expected |= {
            "count(orders)": len(seen),
            "distinct(orders/amount)": amounts.nunique(),
            "sum(orders/amount)": amounts.sum(min_count=1),
            "sum(orders/amount in last 30d)": amounts[age <= 30].sum(min_count=1),
            "last(orders/amount)": amounts.iloc[-1] if len(seen) else np.nan,
            "days_since_last(orders)": age.min(),
            "trend(orders/amount)": np.polyfit(-age, amounts, 1)[0] if len(seen) > 1 else np.nan,
        }
        np.testing.assert_allclose(
            table.loc[place, list(expected)], list(expected.values()), atol=1e-6, rtol=1e-10
        )


def test_conditions_and_aggregates_of_aggregates():
    lines = pl.DataFrame({"order_id": [1, 1, 2, 4, 6], "price": [1.5, 2.5, 10.0, 3.0, 4.0]})
    graph, customers, _ = lodfeat.load(SHOP | {"lines": lines}).target("customers")
    table = frame(Aggregates(graph), customers)
    np.testing.assert_allclose(table["mean(orders/sum(lines/price))"], [7, 3.5, np.nan])
    np.testing.assert_allclose(
        table["mean(orders/amount where kind = web)"], [1070 / 3, 5.5, np.nan]
    )
    np.testing.assert_allclose(table["share(orders/kind = web)"], [0.75, 0.5, np.nan])
    assert (table.nunique() > 1).all()
    assert not table.T.round(9).duplicated().any()


def test_siblings_of_a_hub_are_walked_once():
    orders = pl.DataFrame({"id": range(30_000), "shop_id": 1, "amount": np.arange(30_000.0)})
    orders = orders.with_columns(day=pl.datetime(2024, 1, 1) + pl.duration(minutes="id"))
    graph, rows, _ = lodfeat.load({"shops": pl.DataFrame({"id": [1]}), "orders": orders}).target(
        "orders", cutoff="day"
    )
    table = frame(Aggregates(graph, memory="200MB"), rows)
    assert table["mean(shops/orders/amount)"].iloc[-1] == 29_998 / 2


def test_dara_clusters_by_concatenated_columns():
    # Each kind of molecule has the same values, and differs only in how they are combined.
    atoms = pd.DataFrame(
        [(m, a, b) for m in range(12) for a, b in zip("xy", "pq" if m % 2 else "qp", strict=True)],
        columns=["molecule_id", "a", "b"],
    )
    graph, molecules, _ = lodfeat.load(
        {"molecules": pd.DataFrame({"id": range(13)}), "atoms": atoms}
    ).target("molecules")
    assert set(DARA(graph, p=1).fit_transform(molecules[:12]).ravel()) == {0}
    features = DARA(graph, p=2).fit(molecules[:8])
    even, odd, same, none = features.transform([8, 9, 11, 12]).ravel()
    assert even != odd == same
    assert np.isnan(none)
    assert list(features.get_feature_names_out()) == ["cluster(atoms)"]
    described = features.describe_clusters().set_index("cluster")
    assert described.loc[odd, "patterns"] == ["atoms_a_x__atoms_b_p", "atoms_a_y__atoms_b_q"]


def changed(database, change):
    tables = {
        name: replace(table, rows=change(name, table.rows))
        for name, table in database.tables.items()
    }
    return replace(database, tables=tables)


def assert_same_features(method, databases, **task):
    made = []
    for database in databases:
        graph, entities, _ = from_database(database, None, TIMES).target("target", **task)
        features = make_transformer(method, graph)
        features.set_params(
            **{"siblings": True, "depth": 2} if "siblings" in features.get_params() else {}
        )
        made.append(
            (dense(features.fit_transform(entities)), list(features.get_feature_names_out()))
        )
    assert made[0][1] == made[1][1]
    np.testing.assert_array_equal(made[0][0], made[1][0])


@pytest.mark.parametrize("method", METHODS)
def test_changing_rows_after_the_cutoff_changes_nothing(method):
    database, cutoff = random_database(5), datetime(2020, 4, 15)

    def scrambled(name, rows):
        if name not in ("order", "note"):
            return rows
        cells = [c for c in rows.columns if c in ("kind", 'the "amount"', "n", "flag", "buyer")]
        later = pl.col(TIMES[name]) >= cutoff
        rows = rows.with_columns(
            pl.when(later).then(pl.col(c).shuffle(1)).otherwise(c) for c in cells
        )
        return rows.filter(~(later & (pl.col("number") % 3 == 0)).fill_null(False))

    assert_same_features(method, [database, changed(database, scrambled)], cutoff=cutoff)


@pytest.mark.parametrize("method", METHODS)
def test_the_label_is_out_of_reach_by_way_of_other_rows(method):
    def labelled(seed):
        labels = np.random.default_rng(seed).integers(2, size=12)
        return changed(
            random_database(6),
            lambda name, rows: rows.with_columns(y=labels) if name == "target" else rows,
        )

    assert_same_features(method, [labelled(0), labelled(1)], label="y")


def test_a_table_with_dates_needs_a_time_column():
    graph, customers, _ = lodfeat.load(SHOP).target("customers", cutoff="2024-02-01")
    with pytest.raises(LodfeatError, match=r"--time-column orders\.day or --timeless orders"):
        Aggregates(graph).fit(customers)
    assert Aggregates(graph, exclude="orders").fit(customers).timeless_ == ["customers.joined"]
    timeless = Aggregates(graph.with_times({"orders": None})).fit(customers)
    assert "orders.amount" in timeless.timeless_


def test_features_fitted_with_cutoffs_never_run_without():
    graph, entities, _ = lodfeat.load(SHOP, time_columns=SHOP_TIMES).target(
        "customers", cutoff_every="30d"
    )
    with pytest.raises(LodfeatError, match="each entity needs one"):
        Aggregates(graph).fit(entities).transform([1])


def test_labels_made_from_the_rows_that_follow():
    graph = lodfeat.load(SHOP, time_columns=SHOP_TIMES)
    _, entities, churned = graph.target("customers", "none(orders)", cutoff_every="1mo")
    rows = list(zip(entities["entity"], entities["cutoff"].dt.month, churned, strict=True))
    # April is not covered to its end, and the third customer joined in February.
    assert rows == [(1, 2, 0), (1, 3, 1), (2, 2, 1), (2, 3, 1), (3, 3, 1)]
    _, _, spent = graph.target(
        "customers", "sum(orders.amount)", cutoff="2024-01-15", horizon="17d"
    )
    assert spent.tolist() == [80, 5.5]
    with pytest.raises(LodfeatError, match="No entity has a whole 1y"):
        graph.target("customers", "any(orders)", cutoff="2024-01-15", horizon="1y")


def test_keys_are_never_values():
    graph, customers, _ = lodfeat.load(SHOP).target("customers")
    for features in (lodfeat.BinaryVector(graph), Wordification(graph), Aggregates(graph)):
        paths = features.set_params(min_support=1).fit(customers).describe()
        values = paths[paths["kind"] != "count"]["path"]
        assert not values.str.contains(r"id$|^orders$").any()
