"""Features of databases against their own SQL, run by real databases."""

import json
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

import lodfeat
from lodfeat.graph.relational import from_database
from lodfeat.sources.database import read_database
from tests.databases import TIMES, assert_equals_its_sql, random_database, run_query
from tests.graphs import dense
from tests.servers import copy_database

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")

CUTOFFS = [{}, {"cutoff": "made"}, {"cutoff": "2020-05-01 12:00"}, {"cutoff_every": "45d"}]
TRANSFORMERS = [
    ("Aggregates", {}),
    ("Wordification", {"ngrams": 2, "bins": 3}),
    ("BinaryVector", {"keep_nodes": True, "siblings": True}),
    ("RelVals", {"weighting": "relative"}),
    ("Relations", {"depth": 2, "weighting": "tfidf"}),
    ("DataProperties", {}),
    ("Types", {}),
]
SHARED = [
    "trains",
    "mutagenesis42",
    "mutagenesis188",
    "carcinogenesis",
    "imdb_top",
    "hepatitis",
    "uwcse",
    "sakila",
    "financial",
]
BANK_TIMES = {"trans": "date", "account": "date", "card": "issued", "client": None}


@pytest.fixture
def empty_database(request, tmp_path):
    def make(server):
        if server == "sqlite":
            return f"sqlite:///{tmp_path / 'database.sqlite'}"
        return request.getfixturevalue(server)()

    return make


@pytest.mark.parametrize("server", ["sqlite", "postgres", "mariadb"])
@pytest.mark.parametrize("seed", range(4))
def test_random_databases(empty_database, server, seed):
    url = copy_database(random_database(seed), empty_database(server))
    graph, entities, _ = lodfeat.load(url, time_columns=TIMES).target("target", **CUTOFFS[seed])
    for name, options in TRANSFORMERS:
        features = getattr(lodfeat, name)(graph, **options).fit(entities[entities["entity"] < 10])
        assert_equals_its_sql(features, features.transform(entities), entities, url, 60)


@pytest.mark.parametrize("table", ["target", "order", "line"])
@pytest.mark.parametrize("seed", range(4))
def test_every_aggregate_of_a_random_database(empty_database, table, seed):
    url = copy_database(random_database(10 + seed), empty_database("sqlite"))
    graph, entities, _ = lodfeat.load(url, time_columns=TIMES).target(table, **CUTOFFS[seed])
    features = lodfeat.Aggregates(graph, max_categories=4, max_conditions=2)
    assert_equals_its_sql(
        features,
        features.fit_transform(entities),
        entities,
        url,
        2000 if table == "target" else 200,
    )


def test_one_features_query_and_the_nominal_layout(empty_database):
    url = copy_database(random_database(1), empty_database("sqlite"))
    graph, entities, _ = lodfeat.load(url).target("order")
    features = lodfeat.BinaryVector(graph, depth=1, layout="nominal")
    table = features.fit_transform(entities)
    nominal = table.select_dtypes("category").columns
    assert len(nominal) > 2
    for name in nominal:
        rows = run_query(url, features.features_[name].to_sql()).set_index("entity")["value"]
        assert (
            rows[entities["entity"]].fillna("").tolist()
            == table[name].astype(object).fillna("").tolist()
        )


def test_duckdb_runs_the_sql_of_frames():
    database = replace(random_database(2), dialect="duckdb")
    graph, entities, _ = from_database(database, None, TIMES).target("target", cutoff="made")
    features = lodfeat.Aggregates(graph, depth=1)
    table = features.fit_transform(entities)
    with duckdb.connect() as connection:
        for name, own in database.tables.items():
            connection.register(name, own.rows.to_arrow())
        rows = connection.sql(features.to_sql()).pl().sort("entity").drop("entity", "cutoff")
    assert rows.columns == [
        name if name in rows.columns else own
        for name, own in zip(features.get_feature_names_out(), rows.columns, strict=True)
    ]
    np.testing.assert_allclose(rows.cast(pl.Float64).to_numpy(), table, atol=1e-7)


def shared_task(shared, name, source):
    task = json.loads((shared / "databases/tasks.json").read_text())[name]
    graph = lodfeat.load(source, time_columns=BANK_TIMES if task["cutoff_column"] else None)
    cutoff = "date" if task["cutoff_column"] else None
    return *graph.target(task["target_table"], task["target_column"], cutoff=cutoff)[:2], task[
        "exclude"
    ]


@pytest.mark.parametrize("server", ["sqlite", "postgres"])
@pytest.mark.parametrize("name", SHARED)
def test_real_databases(shared, empty_database, name, server):
    path = shared / "databases" / name / f"{name}.sqlite"
    url = f"sqlite:///file:{path}?mode=ro&uri=true"
    if server != "sqlite":
        url = copy_database(read_database(path), empty_database(server))
    graph, entities, exclude = shared_task(shared, name, path if server == "sqlite" else url)
    for features in (lodfeat.Aggregates(graph), lodfeat.Wordification(graph, ngrams=2)):
        table = features.set_params(exclude=exclude).fit_transform(entities)
        assert_equals_its_sql(features, table, entities, url, 60)


@pytest.mark.parametrize("name", ["trains", "mutagenesis42", "imdb_top"])
def test_every_source_gives_the_same_features(shared, empty_database, tmp_path, name):
    path = shared / "databases" / name / f"{name}.sqlite"
    database = read_database(path)
    for table in database.tables.values():
        table.rows.sample(fraction=1, shuffle=True, seed=0).write_csv(
            tmp_path / f"{table.name}.csv"
        )
    urls = [copy_database(database, empty_database(server)) for server in ("postgres", "mariadb")]
    for transformer in (lodfeat.Aggregates, lodfeat.Wordification, lodfeat.DARA):
        made = []
        for source in (path, *urls, tmp_path):
            graph, entities, exclude = shared_task(shared, name, source)
            features = transformer(graph, exclude=exclude)
            made.append((dense(features.fit_transform(entities)), features.get_feature_names_out()))
        for table, names in made[1:]:
            assert list(names) == list(made[0][1])
            np.testing.assert_allclose(table, made[0][0])
