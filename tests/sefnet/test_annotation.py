import csv
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.annotation_accuracy import gold_sets, scores
from lodfeat import LodfeatError, LodfeatWarning
from lodfeat.sefnet import Annotator, Ontology, SeFNet

DATA = Path(__file__).parents[2] / "examples/data"


def labels(table, annotator=None, **options):
    return (annotator or Annotator()).annotate(table, **options)["label"].fillna("").tolist()


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("heartRate", "heart rate"),
        ("HEART_RATE", "heart rate"),
        ("heartrate", "heart rate"),
        ("Heart rate (bpm)", "heart rate"),
        ("glucose_mg_dl", "blood glucose"),
        ("sysBP", "systolic blood pressure"),
        ("hemoglobin", "haemoglobin"),
        ("Cholestrol", "cholesterol"),
        ("hba1c", "glycated haemoglobin"),
        ("loan_amt", "loan amount"),
        ("&nbsp;Countries[2]", "country"),
        *(
            (name, "")
            for name in ["vm5", "target", "min_51250", "CHE", "Unnamed: 0", "x1", "?", ""]
        ),
    ],
)
def test_names(name, label):
    assert labels([name]) == [label]


@given(st.lists(st.text(max_size=30), max_size=4, unique=True))
def test_any_names_give_ranked_scores(names):
    found = Annotator().suggest(names, top_k=3)
    assert list(found.columns) == ["column", "rank", "term", "label", "score", "reason"]
    assert found["score"].between(0, 1).all()
    for _, rows in found.groupby("column"):
        assert rows["rank"].tolist() == [1, 2, 3][: len(rows)]
        assert rows["score"].is_monotonic_decreasing
    assert Annotator().annotate(names)["column"].tolist() == names


def test_every_starter_name_finds_its_term():
    starter = Ontology.starter()
    names = {name: term.iri for term in starter.values() for name in (term.label, *term.synonyms)}
    assert Annotator().suggest(names.keys(), 1).set_index("column")["term"].to_dict() == names


def test_a_dictionary_overrules_a_misleading_name(tmp_path):
    path = tmp_path / "dictionary.csv"
    path.write_text("Codebook\n\nVariable;Label\nbloodpressure;Diastolic blood pressure in mmHg\n")
    assert labels(["BloodPressure"]) == ["blood pressure"]
    assert labels(["BloodPressure"], dictionary=path) == ["diastolic blood pressure"]
    assert labels(None, dictionary={"vm5": "Heart rate"}) == ["heart rate"]
    with pytest.raises(LodfeatError, match='"column" and "description"'):
        labels(["a"], dictionary=DATA / "clinic.csv")


def test_values():
    assert labels({"v1": ["M", "F"] * 5, "patient id": range(10)}) == ["sex", ""]
    found = Annotator().suggest({"v2": ["asthma", "diabetes", "stroke", "hepatitis"]})
    assert found["label"][0] == "diagnosis"


def test_context_and_values_choose_among_properties():
    ontology = rdflib.Graph().parse(
        data="""@prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . :Film rdfs:subClassOf :Work .
        :River rdfs:subClassOf :Place .
        :a rdfs:subPropertyOf :p ; rdfs:label "length" ; rdfs:domain :Work .
        :b rdfs:subPropertyOf :p ; rdfs:label "length" ; rdfs:domain :River .
        :c rdfs:subPropertyOf :p ; rdfs:label "origin" ; rdfs:range xsd:date .
        :d rdfs:subPropertyOf :p ; rdfs:label "origin" ; rdfs:range :Place ."""
    )
    annotate = Annotator(ontology).annotate
    assert annotate(["length"])["status"][0] == "unsure"
    assert annotate(["length"], context="films")["term"][0].endswith("/a")
    assert annotate(["length"], context="River")["term"][0].endswith("/b")
    assert annotate({"origin": ["Alps", "Andes", "Urals"]})["term"][0].endswith("/d")
    with pytest.raises(LodfeatError, match="no class"):
        annotate(["length"], context="Planet")


def test_synonyms_teach_which_words_swap():
    graph = nx.DiGraph()
    for organ in ("kidney", "liver"):
        graph.add_node(f"T{len(graph)}00", label=f"{organ} stone")
    for thing in ("cyst", "failure", "injury", "pain"):
        graph.add_node(f"T{len(graph)}00", label=f"kidney {thing}", synonyms=[f"renal {thing}"])
    assert labels(["renal stone"], Annotator(graph)) == ["kidney stone"]


def test_review_survives_new_runs(cli, tmp_path):
    sheet = tmp_path / "terms.csv"
    first = cli("annotate", DATA / "clinic.csv", "-o", sheet)
    assert "systolic blood pressure" in first.out
    assert "6 of 9 columns" in first.err
    edited = pd.read_csv(sheet, index_col="column", dtype=str)
    edited.loc["vm5", "term"] = "starter:respiratory_rate"
    edited.loc["totChol", "term"] = "LDL cholesterol"
    edited.loc["BMI", "term"] = None
    edited.loc["age", "status"] = "OK"
    edited.to_csv(sheet, sep=";", encoding="utf-8-sig")
    for _ in range(2):
        dictionary = DATA / "clinic.dictionary.csv"
        assert (
            cli("annotate", DATA / "clinic.csv", "--dictionary", dictionary, "-o", sheet).code == 0
        )
    found = SeFNet().add("clinic", sheet)["clinic"].set_index("column").fillna({"label": ""})
    assert found.query("status == 'reviewed'")["label"].to_dict() == {
        "age": "age",
        "totChol": "LDL cholesterol",
        "BMI": "",
        "vm5": "respiratory rate",
    }
    assert found.loc["target", ["label", "status"]].tolist() == ["diabetes", "automatic"]
    with pytest.warns(LodfeatWarning, match="totChol"):
        Annotator().annotate(["age"], output=sheet)
    assert "respiratory_rate" in sheet.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,sex\n1,f\n", "holds no annotations"),
        ("column,term\nage,agee\n", 'column "age": There is no term "agee"'),
        ("column,term\nage,age\nage,sex\n", "two terms"),
        ("column,term,status\nage,age,wrong\n", 'status "wrong"'),
    ],
)
def test_a_file_that_is_not_understood_is_left_alone(cli, tmp_path, text, message):
    (sheet := tmp_path / "terms.csv").write_text(text)
    outcome = cli("annotate", DATA / "clinic.csv", "-o", sheet)
    assert (outcome.code, outcome.out, sheet.read_text()) == (1, "", text)
    assert message in outcome.err


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.sssom.tsv", "\t")])
def test_files_round_trip_and_run_no_formula(tmp_path, name, separator):
    given = {"=1+1": "age", 'a\t"b"': None, "#c": "sex"}
    found = Annotator().annotate([*given, "BMI", "vm5"], annotations=given, output=tmp_path / name)
    kept = ["column", "term", "status"]
    assert Annotator().annotate(tmp_path / name)[kept].equals(found[kept])
    rows = csv.reader((tmp_path / name).read_text().splitlines(), delimiter=separator)
    assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.mark.parametrize(
    "resaved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n \r\n"),
        lambda text: text.replace("\t", " \t").replace("predicate_id", "Predicate ID"),
        lambda text: text.replace("\t", ";").replace("0.", "0,"),
        lambda text: text.replace(
            '#   s: "urn:lodfeat:starter#"', '"#   s: ""urn:lodfeat:starter#"""'
        ),
    ],
)
def test_sssom_of_other_tools(tmp_path, resaved):
    rows = """subject_id predicate_id predicate_modifier object_id mapping_justification confidence
t:a skos:broadMatch  s:health semapv:LexicalMatching 0.9
t:a skos:exactMatch  s:asthma semapv:LexicalMatching 0.6
t:b skos:exactMatch Not s:age semapv:ManualMappingCuration 1
t:b skos:exactMatch  s:sex semapv:ManualMappingCuration 1"""
    header = '# curie_map:\n#   s: "urn:lodfeat:starter#"\n'
    (path := tmp_path / "m.tsv").write_bytes(resaved(header + rows.replace(" ", "\t")).encode())
    found = Annotator().annotate(annotations=path)[["column", "label", "status"]]
    assert found.to_numpy().tolist() == [["a", "asthma", "automatic"], ["b", "sex", "reviewed"]]


def test_embeddings_find_what_shares_no_word(tmp_path):
    pytest.importorskip("onnxruntime", reason="the embeddings extra is not installed")
    assert Annotator().suggest(["remuneration"]).empty
    found = Annotator(embeddings=True).suggest(["remuneration", "", "sysBP"])
    assert "salary" in found["label"][:5].tolist()
    assert labels(["sysBP", "vm5"], Annotator(embeddings=True)) == ["systolic blood pressure", ""]
    with pytest.raises(LodfeatError, match="Cannot load the model"):
        Annotator(model=tmp_path).suggest(["age"])


def test_accuracy_on_curated_columns(shared):
    ukb, t2d = gold_sets(shared)
    for ontology, gold, first, five in [
        ("efo.obo.gz", ukb, 0.85, 0.94),
        ("dbpedia.ttl.gz", t2d, 0.45, 0.65),
    ]:
        found = scores(Annotator(shared / "ontologies" / ontology), gold)
        assert found["first"] >= first
        assert found["five"] >= five
        assert found["right when accepted"] >= 0.9
