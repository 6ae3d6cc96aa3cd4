"""extract, apply, inspect, convert and demo, as users run them."""

import csv
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import rdflib
from scipy.sparse import load_npz
from sklearn.datasets import load_svmlight_file

import lodfeat
from lodfeat.sources.database import read_database
from tests.servers import copy_database

DATA = Path(__file__).parents[2] / "examples/data"
KITCHEN = lodfeat.example_path("kitchen.ttl")
DISH = "http://example.org/kitchen/"
VECTOR = "--method", "binary-vector"
WEKA = Path("/usr/share/java/weka.jar")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def extract(cli):
    def run(*arguments):
        outcome = cli("extract", *arguments)
        assert outcome.code == 0, outcome.err
        return outcome

    return run


def test_the_main_job_on_aifb(shared, cli, extract):
    folder = shared / "graphs/aifb"
    graph, excluded = folder / "aifb.n3.gz", ["--exclude", "affiliation", "--exclude", "employs"]
    extract(
        graph,
        "--entities",
        folder / "train.tsv",
        "--label",
        "label_affiliation",
        *excluded,
        *VECTOR,
        "--depth",
        2,
        "-o",
        "train.csv",
        "--save",
        "f.json",
    )
    applying = "apply", "f.json", graph, "--entities", folder / "test.tsv", "-o", "test.csv"
    assert "--entity-column" in cli(*applying).err
    assert cli(*applying, "--entity-column", "person").code == 0
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    assert list(train.columns) == [*test.columns, "label_affiliation"]
    assert list(test["entity"]) == list(pd.read_csv(folder / "test.tsv", sep="\t")["person"])
    assert not test.columns.str.contains(r"(?:^|/)(?:affiliation|employs)\b").any()


def test_every_format_holds_the_same_table(extract):
    for suffix in ("csv", "tsv", "parquet", "npz", "svm"):
        extract(
            KITCHEN,
            "--type",
            "Dish",
            "--label",
            "diet",
            *VECTOR,
            "--layout",
            "binary",
            "-o",
            f"t.{suffix}",
        )
    table = pd.read_parquet("t.parquet")
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), table, check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv("t.tsv", sep="\t"), table, check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv("t.rows.csv"), table[["entity", "diet"]])
    values = table[Path("t.names.txt").read_text().splitlines()]
    matrix, classes = load_svmlight_file("t.svm")
    np.testing.assert_array_equal(load_npz("t.npz").toarray(), values)
    np.testing.assert_array_equal(matrix.toarray(), values)
    np.testing.assert_array_equal(classes, table["diet"] == "vegetarian")


def test_libsvm_keeps_amounts_and_numbers_classes_as_at_the_fit(cli, extract, monkeypatch):
    monkeypatch.setattr("lodfeat.output.learner_formats.BATCH_ENTRIES", 7)
    options = "--method", "rel-vals", "--weighting", "tfidf"
    for suffix in ("npz", "svm"):
        extract(
            KITCHEN,
            "--type",
            "Dish",
            "--label",
            "diet",
            *options,
            "-o",
            f"t.{suffix}",
            "--save",
            "f.json",
        )
    np.testing.assert_array_equal(
        load_svmlight_file("t.svm")[0].toarray()[:, :20], load_npz("t.npz").toarray()[:, :20]
    )
    Path("one.txt").write_text(":Dal\n")
    cli("apply", "f.json", KITCHEN, "--entities", "one.txt", "--label", "diet", "-o", "one.svm")
    assert Path("one.svm").read_text().startswith("1 ")


def test_weka_trains_on_one_arff_file_and_tests_on_another(cli, extract):
    if not (WEKA.exists() and shutil.which("java")):
        pytest.skip("Debian's weka is not installed")
    Path("g.ttl").write_text(
        KITCHEN.read_text()
        + ':Dal :note "it\'s 100%, {x}\\\\\\n?" . :Pesto :note "it\'s 100%, {x}\\\\\\n?" .'
    )
    extract(
        "g.ttl",
        "--entities",
        DATA / "dishes.csv",
        "--label",
        "diet",
        *VECTOR,
        "-o",
        "train.arff",
        "--save",
        "f.json",
    )
    cli(
        "apply",
        "f.json",
        "g.ttl",
        "--entities",
        DATA / "new-dishes.txt",
        "--label",
        "diet",
        "-o",
        "test.arff",
    )
    command = (
        "java",
        "-cp",
        WEKA,
        "weka.classifiers.trees.J48",
        "-t",
        "train.arff",
        "-T",
        "test.arff",
    )
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "ingredient/group = Meat" in printed
    assert "Error on test data" in printed


@pytest.mark.parametrize(
    "text",
    [
        f"{DISH}Sushi\n{DISH}Dal\n{DISH}Sushi",
        f"\ufeff<{DISH}Sushi>\r\n\r\n  :Dal \r\n:Sushi\r\n",
        "iri\n:Sushi\n:Dal\n:Sushi\n",
        "Some dishes\n\nn;Dish;note\n1;:Sushi;a\n2;:Dal;b\n3;:Sushi;c\n",
        "1\t:Sushi\n2\t:Dal\n3\t:Sushi\n",
    ],
)
def test_entity_files_as_people_save_them(extract, text):
    Path("e.txt").write_text(text, newline="", encoding="utf-8")
    extract(KITCHEN, "--entities", "e.txt", *VECTOR, "-o", "t.csv")
    assert pd.read_csv("t.csv")["minutes"].tolist() == [50, 40, 50]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_entities_in_parquet_and_excel_keep_their_columns(extract, suffix):
    listed = pl.DataFrame({"price": [9.5, 4.0], "dish": [":Sushi", ":Dal"], "Liked": ["no", "yes"]})
    (listed.write_parquet if suffix == "parquet" else listed.write_excel)(f"e.{suffix}")
    extract(
        KITCHEN,
        "--entities",
        f"e.{suffix}",
        "--label",
        "liked",
        "--keep-columns",
        *VECTOR,
        "-o",
        "t.csv",
    )
    table = pd.read_csv("t.csv")
    assert table.iloc[:, [0, 1, -1]].to_numpy().tolist() == [
        [":Sushi", 9.5, "no"],
        [":Dal", 4, "yes"],
    ]


def test_a_label_column_hides_the_predicate_of_its_name(extract):
    Path("e.csv").write_text("dish,diet\n:Dal,v\n:Pesto,v\n:Sushi,o\n")
    assert (
        "diet"
        in extract(KITCHEN, "--entities", "e.csv", "--label", "diet", *VECTOR, "-o", "t.csv").out
    )
    assert [name for name in pd.read_csv("t.csv") if "diet" in name] == ["diet"]


def test_formulas_stay_text(extract):
    Path("g.ttl").write_text('<urn:a> a <urn:T> ; <urn:=p> "=1+1" ; <urn:n> -2 ; <urn:y> "@x" .')
    extract("g.ttl", "--type", "T", "--label", "y", *VECTOR, "--min-support", 1, "-o", "t.csv")
    with open("t.csv") as stream:
        (row,) = csv.DictReader(stream)
    assert (row["'=p"], row["n"], row["y"]) == ("'=1+1", "-2.0", "'@x")


def test_a_wide_table_is_refused_with_the_way_out(cli, extract):
    Path("g.nt").write_text("".join(f"<urn:a> <urn:p> <urn:o{n}> .\n" for n in range(100_001)))
    Path("e.txt").write_text("urn:a\n")
    job = "g.nt", "--entities", "e.txt", *VECTOR, "--min-support", 1, "-o"
    assert ".npz" in cli("extract", *job, "t.csv").err
    extract(*job, "t.npz")
    assert load_npz("t.npz").shape == (1, 100_001)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.ttl", "--type", "Dish"], "no file nothing.ttl"),
        ([KITCHEN], "--entities"),
        ([KITCHEN, "--type", "Dsh"], 'Did you mean "Dish"'),
        ([KITCHEN, "--type", "Dish", "--label", "ingredient"], "more than one"),
        ([KITCHEN, "--type", "Dish", "--exclude", "deit"], 'Did you mean "diet"'),
        ([KITCHEN, "--type", "Dish", "--method", "types", "--ngrams", 2], "no option --ngrams"),
        ([KITCHEN, "--type", "Dish", "--sql", "t.sql", "--save", "f.json"], "database"),
        ([KITCHEN, "--type", "Dish", "--save", "nowhere/f.json"], "no folder"),
        ([KITCHEN, "--entities", DATA / "dishes.csv", "--label", "x"], "dish, diet"),
        ([DATA / "shop"], "--table"),
        ([DATA / "shop", "--table", "customers", "--label", "churn"], 'Did you mean "churned"'),
        ([DATA / "shop", "--table", "customers", "--cutoff", "01/02/2024"], "not a time"),
        ([DATA / "shop", "--table", "customers", "--cutoff", "2024-01-01"], "orders.order_date"),
    ],
)
def test_bad_input_gets_one_error_and_no_file(cli, arguments, message):
    outcome = cli("extract", *arguments, "-o", "t.csv")
    assert (outcome.code, outcome.err.count("Error:"), os.listdir()) == (1, 1, [])
    assert message in outcome.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_old_file_and_no_other(cli, monkeypatch, stop):
    def interrupted(frame, path, **options):
        Path(path).write_text("half")
        signal.raise_signal(stop)

    Path("t.csv").write_text("old")
    monkeypatch.setattr(pl.DataFrame, "write_csv", interrupted)
    assert cli("extract", KITCHEN, "--type", "Dish", "-o", "t.csv", "--save", "f.json").code == 130
    assert (os.listdir(), Path("t.csv").read_text()) == (["t.csv"], "old")


def test_the_hash_seed_changes_nothing():
    for seed in "12":
        command = sys.executable, "-m", "lodfeat", "extract", DATA / "shop", "--table", "customers"
        subprocess.run(
            [*command, "-o", f"{seed}.csv"], env=os.environ | {"PYTHONHASHSEED": seed}, check=True
        )
    assert Path("1.csv").read_bytes() == Path("2.csv").read_bytes()


def test_help_imports_no_heavy_library():
    probe = "import sys, lodfeat.cli; lodfeat.cli.build_app(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", probe], capture_output=True, text=True, check=True
    )
    assert {"numpy", "polars", "pandas", "rich", "httpx"}.isdisjoint(loaded.stdout.split())


def test_churn_from_a_database_with_sql_and_apply(cli, extract):
    copy_database(read_database(DATA / "shop"), "sqlite:///shop.sqlite")
    times = "--time-column", "orders.order_date", "--time-column", "customers.signup_date"
    task = (
        "--table",
        "customers",
        "--cutoff-every",
        "90d",
        "--label",
        "none(orders)",
        "--exclude",
        "churned",
    )
    outcome = extract(
        "shop.sqlite",
        *task,
        *times,
        "--method",
        "aggregates",
        "-o",
        "t.parquet",
        "--save",
        "f.json",
        "--sql",
        "t.sql",
    )
    assert "timeless" in outcome.out and "customers.plan" in outcome.out
    table = pd.read_parquet("t.parquet").astype({"cutoff": "datetime64[us]"})
    rows = pd.read_sql(
        Path("t.sql").read_text(), sqlite3.connect("shop.sqlite"), parse_dates="cutoff"
    )
    rows = table[["entity", "cutoff"]].merge(rows)
    np.testing.assert_allclose(rows.iloc[:, 2:].astype(float), table.iloc[:, 2:-1], atol=1e-7)

    table.iloc[:5, :2].rename(columns={"entity": "customer_id"}).to_csv("new.csv", index=False)
    assert (
        cli("apply", "f.json", DATA / "shop", "--entities", "new.csv", "-o", "new.parquet").code
        == 0
    )
    np.testing.assert_allclose(
        pd.read_parquet("new.parquet").iloc[:, 2:], table.iloc[:5, 2:-1], atol=1e-7
    )
    assert "cutoff" in cli("apply", "f.json", "shop.sqlite", "-o", "all.csv").err
    assert (
        cli("apply", "f.json", "shop.sqlite", "--cutoff", "2025-01-01", "-o", "all.csv").code == 0
    )


def test_options_may_name_tables_beyond_the_depth(shared, extract):
    times = [
        word
        for name in ("trans.date", "account.date", "card.issued")
        for word in ("--time-column", name)
    ]
    bank = shared / "databases/financial/financial.sqlite"
    extract(
        bank,
        "--table",
        "loan",
        "--label",
        "status",
        "--cutoff",
        "date",
        *times,
        "--timeless",
        "client",
        "--method",
        "aggregates",
        "--depth",
        2,
        "-o",
        "t.parquet",
    )
    assert pd.read_parquet("t.parquet")["count(account/trans)"].sum() == 54_694


def test_documents_and_clusters(extract):
    shop = DATA / "shop", "--table", "customers", "--depth", 1
    extract(*shop, "--method", "wordification", "-o", "documents.txt")
    assert "customers_city_Graz" in Path("documents.txt").read_text().splitlines()[0].split()
    extract(*shop, "--method", "dara", "--n-clusters", 3, "-o", "t.arff")
    assert "@attribute 'cluster(orders)' {'0','1','2'}" in Path("t.arff").read_text()


def test_inspect_foretells_the_number_of_features(cli, extract):
    for source in ([KITCHEN, "--type", "Dish"], [DATA / "shop", "--table", "customers"]):
        printed = cli("inspect", *source).out
        foretold = next(
            line.split()[1] for line in printed.splitlines() if line.startswith("    2 ")
        )
        assert f"× {foretold} features" in extract(*source, *VECTOR, "-o", "t.npz").out


def test_convert_writes_a_database_as_triples(cli):
    assert (
        cli("convert", DATA / "shop", "-o", "shop.ttl", "--base", "http://shop.example/").code == 0
    )
    row, column = (
        rdflib.URIRef(f"http://shop.example/customers{end}") for end in ("/customer_id=1", "#age")
    )
    assert rdflib.Graph().parse("shop.ttl").value(row, column).toPython() == 23


def test_demo(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = tmp_path / "lodfeat-demo" / "similarity.html"
    mine.parent.mkdir()
    mine.write_text("mine")
    tour = cli("demo").out
    for shown in ("if ingredient/group = Meat", "count(orders)", "are the closest of 6"):
        assert shown in tour
    assert mine.read_text() == "mine"
    monkeypatch.chdir("lodfeat-demo-2")
    commands = [line.split()[2:] for line in tour.splitlines() if "$ lodfeat" in line]
    assert len(commands) == 3
    for command in commands:  # Each writes again the page that the tour left.
        Path(command[-1]).unlink()
        assert cli(*command).code == 0 and Path(command[-1]).exists()


@pytest.mark.parametrize("name", ["x.csv", "x.parquet", "x.arff"])
def test_a_disk_that_takes_no_more_gives_one_error_and_no_file(tmp_path, name):
    command = [sys.executable, "-m", "lodfeat", "extract", KITCHEN, "-o", tmp_path / name]
    command += ["--entities", DATA / "dishes.csv"]
    limited = ["bash", "-c", 'ulimit -f 1; exec "$@"', "-", *command]
    done = subprocess.run(limited, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and not list(tmp_path.iterdir())
    assert done.stderr.startswith(f"Error: Cannot write {tmp_path / name}: File too large")
