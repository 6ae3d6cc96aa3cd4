"""`lodfeat compare`: what it reads, prints and writes."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lodfeat import LodfeatError
from lodfeat.output.reports import nets
from lodfeat.output.reports.comparison import Comparison
from lodfeat.output.reports.term_charts import Terms
from lodfeat.sefnet import Ontology, SeFNet, compare, structure


@pytest.fixture
def folder(tables, tmp_path, monkeypatch):
    for name in ("clinic.csv", "clinic.dictionary.csv", "screening.csv"):
        shutil.copy(tables / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def said(net):
    compared = Comparison(net)
    return " ".join(each.striptags() for each in [compared.headline, *compared.findings])


def test_the_papers_files_give_its_matrix(cli, shared, tmp_path):
    paper = shared / "sefnet"
    outputs = ["-o", tmp_path / "doss.csv", "-o", tmp_path / "doss.json"]
    done = cli(
        "compare",
        paper / "annotations",
        "--similarities",
        paper / "term_similarities.csv",
        *outputs,
    )
    assert "3_annotation and 7_annotation are the closest of 16" in done.out
    published = pd.read_csv(paper / "DOSS_matrix.csv", index_col=0)
    names = [f"{number}_annotation" for number in published.index]
    as_json = pd.DataFrame(json.loads((tmp_path / "doss.json").read_text())).T
    for written in pd.read_csv(tmp_path / "doss.csv", index_col=0), as_json:
        np.testing.assert_allclose(written.loc[names, names], published, atol=1e-12)


def test_real_tables_pair_up_by_field(shared):
    rows = Comparison(compare(shared / "tables")).datasets
    nearest = {row.name: row.nearest for row in rows}
    assert len(rows) == 8
    assert (nearest["ilpd"], nearest["hcv"], nearest["heart"]) == ("hcv", "ilpd", "framingham")


def test_companions_are_found_and_marked(cli, folder):
    (folder / "screening.terms.csv").write_text("column,term\nHDL,cholesterol\nsmoker,\n")
    for sources in (["clinic.csv", "screening.csv"], sorted(folder.iterdir()), folder):
        net = compare(sources)
        assert list(net) == ["clinic", "screening"]
        assert net["clinic"].set_index("column").loc["vm5", "label"].endswith("heart rate")
        statuses = net["screening"].set_index("column")["status"]
        assert statuses[["HDL", "smoker", "Gender"]].tolist() == ["reviewed"] * 2 + ["automatic"]
    lines = [line.split() for line in cli("compare", ".").out.splitlines()]
    assert ["clinic", "1.00", f"{net.doss().loc['clinic', 'screening']:.2f}"] in lines
    assert ["screening", "7", "0", "1", "5", "1"] in [line[:6] for line in lines]


def test_companions_from_elsewhere(cli, folder):
    (folder / "clinic.dictionary.csv").rename("notes.csv")
    (folder / "mine.csv").write_text("column,term\nHDL,insulin\n")
    given = ["--dictionary", "clinic=notes.csv", "--annotations", "screening=mine.csv"]
    assert cli("compare", "clinic.csv", "screening.csv", *given, "--save", "net.json").code == 0
    labels = SeFNet.load("net.json").annotations().set_index("column")["label"]
    assert labels["HDL"] == "insulin" and labels["vm5"].endswith("heart rate")


def test_files_of_one_name_stay_apart(folder):
    for place, table in {"a": "clinic.csv", "b": "screening.csv"}.items():
        (folder / place).mkdir()
        shutil.copy(table, folder / place / "data.csv")
    (folder / "search_terms.csv").write_text("age\n3\n")
    net = compare(["a", "b", "a/data.csv", "search_terms.csv"])
    assert list(net) == ["a/data", "b/data", "search_terms"]


def test_a_table_with_no_term_is_named_and_not_fatal(cli, folder):
    (folder / "codes.csv").write_text("v1,v2\n1,2\n")
    done = cli("compare", ".", "--save", "net.json")
    assert done.code == 0 and "codes could not be compared" in " ".join(done.out.split())
    net = SeFNet.load("net.json", Ontology.starter())
    assert (list(net), list(net.uncompared)) == (["clinic", "screening"], ["codes"])
    assert not net.add("codes", ["age"]).uncompared


def test_a_saved_net_grows_and_keeps_its_measure(folder, tables):
    compare(".", measure="jaccard").save("net.json")
    grown = compare(["net.json", tables / "lending.csv"])
    whole = compare([".", tables / "lending.csv"], measure="jaccard")
    pd.testing.assert_frame_equal(grown.doss(), whole.doss())
    with pytest.raises(LodfeatError, match="already has clinic"):
        compare(["net.json", "clinic.csv"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("clinic.csv", "only one dataset"),
        ("clinic.csv nowhere.csv", "no file nowhere.csv"),
        (". -o clinic.csv", "also an input"),
        ("clinic.csv screening.csv -o clinic.dictionary.csv", "also an input"),
        (". --save screening.csv", "also an input"),
        (". -o report.pdf", "End it in"),
        (". -o absent/report.html", "no folder"),
        (". --h sum", "h must be one of"),
        (". --projection pca", "projection must be one of"),
        (". --projection umap", '"umap" extra'),
        (". --dictionary clinik=clinic.dictionary.csv", 'Did you mean "clinic"'),
        (". --similarities clinic.csv --measure dice", "one or the other"),
    ],
)
def test_refusals(cli, folder, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "umap", None)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = cli("compare", *arguments.split())
    assert done.code == 1 and message in done.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_names_stay_text_in_a_spreadsheet(cli, folder):
    (folder / "screening.csv").rename("=1+1.csv")
    (folder / "clinic.dictionary.csv").unlink()
    (folder / "clinic.csv").rename("dataset.csv")
    assert cli("compare", ".", "-o", "doss.csv").code == 0
    assert pd.read_csv("doss.csv", index_col=0).index.tolist() == ["'=1+1", "dataset"]


def test_thin_evidence_is_called_so():
    net = SeFNet().add("a", ["age", "v1", "v2", "v3"]).add("b", ["Age", "x1", "x2", "x3"])
    net.add("c", ["salary", "sex", "BMI"]).add("d", ["salary", "sex", "pulse"])
    text = said(net)
    assert "a and b are the closest of 4" in text and "1 of the 4 columns of a" in text
    assert "thin evidence" in text and re.search("terms, [cd] and [cd] are the closest", text)
    assert "a likely one" not in text
    assert "1 column without a term has a likely one" in said(
        net.add("a", ["age", "applicant_age", "v1", "v2"])
    )
    assert "no related columns" in said(SeFNet().add("a", ["age"]).add("b", ["insulin"]))


def test_like_datasets_are_neighbours():
    net = SeFNet()
    for number, own in enumerate(["ALT", "salary", "AST", "loan amount", "GGT", "interest rate"]):
        net.add(str(number), [own, "loan term" if number % 2 else "bilirubin"])
    assert [int(name) % 2 for name in Comparison(net).doss] in (
        [0] * 3 + [1] * 3,
        [1] * 3 + [0] * 3,
    )


def test_groups_are_named_and_lie_apart_on_the_map():
    concepts = ["liver enzyme", "weather", "electrolyte"]
    terms = {t: c for c in concepts for t in Ontology.starter().descendants(c, with_self=False)}
    net = SeFNet().add("all", annotations={term: term for term in terms})
    found = Terms(Comparison(net))
    assert {
        found.ids[term]: group.name for group in found.groups for term in group.members
    } == terms
    traces = found.map().data
    places = np.concatenate([np.c_[trace.x, trace.y] for trace in traces])
    groups = np.array([trace.name for trace in traces for _ in trace.x])
    away = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(places)) * 9
    assert (groups[away.argmin(axis=1)] == groups).all() and away.min() > 0.02


def test_umap_draws_the_map(tables):
    if not importlib.util.find_spec("umap"):
        pytest.skip("the umap extra is not installed")
    script = f"""
import lodfeat, lodfeat.sefnet, sys
net = lodfeat.sefnet.compare({str(tables)!r})
places = lambda **how: [x for trace in lodfeat.chart(net, "map", **how).data for x in trace.x]
usual = places()
assert "umap" not in sys.modules
other = places(projection="umap")
assert len(other) == len(usual) and other != usual and 0 <= min(other) < max(other) <= 1
"""
    # Compiling UMAP would take a minute, and these few terms do not need it.
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )


def test_too_much_is_refused_at_once(net, tmp_path, monkeypatch):
    monkeypatch.setattr(nets, "MOST_DATASETS", 3)
    with pytest.raises(LodfeatError, match="up to 3 datasets"):
        net.report(tmp_path / "page.html")
    monkeypatch.setattr(structure, "budget", lambda _: 1000)
    with pytest.raises(LodfeatError, match="too large"):
        net.clusters()
    assert not list(tmp_path.iterdir())
