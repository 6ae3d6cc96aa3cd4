"""The command line writes the same from an endpoint as from its file."""

from pathlib import Path

import pandas as pd
import pytest

import lodfeat

DATA = Path(__file__).parents[2] / "examples" / "data"
FILE = DATA / "kitchen.ttl"
METHOD = ["--method", "binary-vector"]


@pytest.fixture
def remote(oxigraph, kitchen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dishes.rq").write_text("SELECT ?entity ?label { ?entity a :Dish ; :diet ?label }")
    Path("size.rq").write_text(
        "SELECT ?entity (COUNT(*) AS ?size) { ?entity :ingredient ?i } GROUP BY ?entity"
    )
    return [oxigraph.url, "--graph", oxigraph.load(kitchen), "--prefix", "=" + kitchen.prefixes[""]]


@pytest.mark.parametrize(
    "task",
    [
        ["--type", "Dish", "--label", "diet"],
        ["--entities", DATA / "dishes.csv", "--label", "diet"],
        ["--entities", DATA / "new-dishes.txt", "--label", ":cuisine", "--query", "size.rq"],
        ["--entities-query", "dishes.rq", "--direction", "both"],
    ],
)
def test_extract_and_apply(cli, remote, task):
    for name, source in (("file", [FILE]), ("endpoint", remote)):
        outcome = cli(
            "extract", *source, *task, *METHOD, "-o", f"{name}.csv", "--save", f"{name}.json"
        )
        assert outcome.code == 0, outcome.err
        new = ["--entities", DATA / "new-dishes.txt", "-o", f"{name}-new.csv"]
        assert cli("apply", f"{name}.json", *source, *new).code == 0
    for ending in (".csv", "-new.csv"):
        assert Path("endpoint" + ending).read_text() == Path("file" + ending).read_text()
    table = pd.read_csv("endpoint.csv")
    assert not any(name.startswith("diet =") for name in table) or "--query" in task
    assert "--query" not in task or table["size"].tolist() == [4, 4, 4, 3]


def test_the_predicate_of_a_selected_label_is_left_out(cli, remote):
    outcome = cli(
        "extract", *remote, "--entities-query", "dishes.rq", "--keep-leaks", "-o", "x.csv"
    )
    assert "Left out of every path: diet." in outcome.out


def test_a_snapshot_repeats_the_study(cli, remote):
    entities = ["--entities", DATA / "new-dishes.txt"]
    assert cli("convert", *remote, *entities, "-o", "snapshot.ttl.gz").code == 0
    assert len(lodfeat.load("snapshot.ttl.gz")) < 60
    for name, source in (("a.csv", FILE), ("b.csv", "snapshot.ttl.gz")):
        assert cli("extract", source, *entities, *METHOD, "-o", name).code == 0
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_inspect_estimates_the_cost(cli, remote, kitchen):
    outcome = cli("inspect", *remote, "--type", "Dish")
    rows = [line.split() for line in outcome.out.splitlines()[2:]]
    assert rows[0][:2] == ["1", "32"]
    assert sum(int(row[2]) for row in rows) == len(kitchen)


def test_link_then_extract(cli, oxigraph, tmp_path):
    graph = ["--graph", oxigraph.load(lodfeat.load(DATA / "places.ttl"))]
    linked, table = tmp_path / "linked.csv", tmp_path / "table.csv"
    how = ["--column", "name", "--type", "City", "--context", "country", "-o", linked]
    outcome = cli("link", DATA / "cities.csv", "--endpoint", oxigraph.url, *graph, *how)
    assert "5 linked, 1 ambiguous, 1 unmatched" in outcome.out
    options = ["--entities", linked, "--keep-columns", "--on-missing", "empty", "-o", table]
    assert cli("extract", oxigraph.url, *graph, *METHOD, *options).code == 0
    features = pd.read_csv(table)
    assert features["stores"].tolist() == [12, 1, 7, 9, 3, 2, 0]
    assert features["country/rdfs:label"][:2].tolist() == ["France", "United States"]
