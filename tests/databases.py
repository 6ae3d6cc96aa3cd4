"""Random databases with awkward schemas, and running the SQL of features."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl

from lodfeat.features.sql import table_sql
from lodfeat.graph.schema import Database, ForeignKey, Table
from tests.graphs import dense
from tests.servers import engine_for

WORDS = ["a", "A", "it's", 'x"y', "back\\slash", "é;--", " a ", "", None]
TIMES = {"target": "made", "order": "at", "part": None, "line": None, "note": "made"}


def random_database(seed):
    """A self-reference, two keys between one pair of tables, a cycle, a composite key, a table
    with no key, awkward names, and null and dangling keys."""
    random = np.random.default_rng(seed)

    def some(choices, count):
        return [choices[place] for place in random.integers(len(choices), size=count)]

    def cells(count):
        days = [date(2020, 1, 1) + timedelta(int(day)) for day in random.integers(200, size=9)]
        columns = {
            "kind": (some(WORDS, count), pl.String),
            'the "amount"': (
                some([None, 0.0, 0.1, *random.normal(50, 30, 9).round(2).tolist()], count),
                pl.Float64,
            ),
            "n": (some([1, 2, 3, None], count), pl.Int64),
            "flag": (some([True, False, None], count), pl.Boolean),
            "made": (some(days, count), pl.Date),
        }
        names = ["made", *random.choice(list(columns)[:4], 3, replace=False)]
        return {name: pl.Series(columns[name][0], dtype=columns[name][1]) for name in sorted(names)}

    def keys(parents, count):
        return pl.Series(some([*range(1, parents + 1), 99, None], count), dtype=pl.Int64)

    times = [datetime(2020, 1, 1) + timedelta(hours=int(h)) for h in random.integers(4800, size=25)]
    tables = {
        "target": (
            {"id": range(1, 13), "boss": keys(12, 12), "part": keys(4, 12), **cells(12)},
            ("id",),
        ),
        "part": ({"id": range(1, 5), "owner": keys(12, 4), **cells(4)}, ("id",)),
        "order": (
            {
                "shop": [1] * 20 + [2] * 20,
                "number": [*range(1, 21)] * 2,
                "buyer": keys(12, 40),
                "seller": keys(12, 40),
                "at": pl.Series(some([*times, None], 40), dtype=pl.Datetime("us")),
                **cells(40),
            },
            ("shop", "number"),
        ),
        "line": (
            {"shop": keys(2, 90), "number": keys(20, 90), "part": keys(4, 90), **cells(90)},
            (),
        ),
        "note": (
            {"id": range(1, 61), "shop": keys(2, 60), "number": keys(20, 60), **cells(60)},
            ("id",),
        ),
    }
    both = ("shop", "number")
    foreign = [
        ("target", ("boss",), "target", ("id",)),
        ("target", ("part",), "part", ("id",)),
        ("part", ("owner",), "target", ("id",)),
        ("order", ("buyer",), "target", ("id",)),
        ("order", ("seller",), "target", ("id",)),
        ("line", both, "order", both),
        ("line", ("part",), "part", ("id",)),
        ("note", both, "order", both),
    ]
    made = {
        name: Table(name, pl.DataFrame(columns), key) for name, (columns, key) in tables.items()
    }
    return Database(made, tuple(ForeignKey(*key) for key in foreign), "sqlite")


def run_query(url, query):
    with engine_for(url).connect().execution_options(no_parameters=True) as connection:
        result = connection.exec_driver_sql(query)
        return pd.DataFrame(result.fetchall(), columns=list(result.keys()))


def assert_equals_its_sql(features, table, entities, url, most=150):
    """Run the SQL of up to `most` features, evenly spread, and compare."""
    places = np.unique(np.linspace(0, table.shape[1] - 1, most).astype(int))
    chosen = [features.features_[place] for place in places]
    parts = [
        _aligned(run_query(url, query), entities) for query in table_sql(chosen).split(";\n")[:-1]
    ]
    found, expected = np.hstack(parts), dense(table)[:, places]
    wrong = ~np.isclose(found, expected, equal_nan=True, atol=1e-7).all(axis=0)
    assert not wrong.any(), [feature.name for feature in np.array(chosen)[wrong]]


def _aligned(rows, entities):
    if "cutoff" in entities:
        rows["cutoff"] = pd.to_datetime(rows["cutoff"], format="ISO8601").astype(
            entities["cutoff"].dtype
        )
    joined = entities.merge(rows, how="left", on=list(entities.columns), validate="many_to_one")
    return joined.drop(columns=list(entities.columns)).astype(float).to_numpy()
