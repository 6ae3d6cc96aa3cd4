import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st

import lodfeat
from lodfeat import LodfeatError, LodfeatWarning
from lodfeat.resources import ontology_path
from lodfeat.sefnet import Ontology, SeFNet, Values, features_to_rdf
from lodfeat.sefnet.measures import MEASURES

DATA = Path(__file__).parents[2] / "examples/data"
LF = rdflib.Namespace("urn:lodfeat:vocabulary#")
STAFF = "http://example.org/staff/"


def example(**options):
    net = SeFNet(**options)
    net.add("clinic", DATA / "clinic.csv", dictionary=DATA / "clinic.dictionary.csv")
    return net.add("screening", DATA / "screening.csv").add("lending", DATA / "lending.csv")


@pytest.fixture(scope="module")
def net():
    return example()


def test_nearest_weights_and_coverage(net):
    nearest, doss = net.nearest("clinic"), net.doss()
    assert nearest["doss"].to_dict() == doss.loc["clinic"].drop("clinic").to_dict()
    assert list(nearest.index) == ["screening", "lending"]
    assert nearest["weight"].tolist() == pytest.approx(nearest["doss"] / nearest["doss"].sum())
    assert doss.attrs["coverage"] == {"clinic": 8 / 9, "screening": 1, "lending": 1}


def test_matches_show_ancestors_and_values(net):
    row = net.matches("clinic", "screening").set_index("column").loc["sysBP"]
    assert (row["match"], row["ancestor_label"]) == ("DiastolicPressure", "blood pressure")
    assert row["values"].median == pd.read_csv(DATA / "clinic.csv")["sysBP"].median()
    assert pd.isna(net.matches("clinic", "lending").set_index("column").loc["sysBP", "match"])


def test_all_matches_at_once(net):
    similarities, terms = net.best_matches()
    for other in net:
        one = net.matches("clinic", other)
        assert similarities.loc[one["term"], other].tolist() == one["similarity"].tolist()
        assert terms.loc[one["term"], other].fillna("").tolist() == [*one["match_term"].fillna("")]


def test_vectors_proxies_and_common_terms(net):
    vectors = net.vectors(["age", "income"])
    assert vectors.to_dict("list") == {"age": [1, 1, 1], "income": [0, 0, 1]}
    assert net.proxies("LDL cholesterol")["column"].tolist()[:2] == ["totChol", "HDL"]
    assert net.proxies("LDL cholesterol", "lending").empty
    common = net.common_terms().iloc[0]
    assert (common["datasets"], common["names"]) == (3, ["age", "PatientAge", "customer_age"])


def test_clusters_are_named_by_their_concept():
    concepts = ["liver enzyme", "weather", "electrolyte"]
    terms = {t: c for c in concepts for t in Ontology.starter().descendants(c, with_self=False)}
    net = SeFNet().add("all", annotations={term: term for term in terms})
    assert net.clusters().set_index("term")["name"].to_dict() == terms
    plain = SeFNet.from_similarities(net.similarity()).add("all", annotations=net["all"])
    assert plain.clusters()["cluster"].equals(net.clusters()["cluster"])
    assert SeFNet().add("one", ["age"]).clusters()["cluster"].tolist() == [-1]


def test_tree():
    net = SeFNet().add("a", ["systolic pressure", "pulse"]).add("b", ["BP", "BMI", "heart rate"])
    tree = net.tree("a", "b")
    label = dict(tree.nodes(data="label"))
    assert {(label[u], label[v], direct) for u, v, direct in tree.edges(data="direct")} == {
        ("blood pressure", "systolic blood pressure", True),
        ("vital sign", "blood pressure", True),
        ("vital sign", "heart rate", True),
        ("clinical measurement", "vital sign", True),
        ("clinical measurement", "body mass index", False),
    }
    shared = tree.nodes[net.ontology.resolve("heart rate")]
    assert shared["columns"] == {"a": ["pulse"], "b": ["heart rate"]}


@given(st.lists(st.tuples(*[st.sampled_from("abcdefgh")] * 2), min_size=3, max_size=14))
def test_tree_of_any_hierarchy_is_a_forest_of_true_ancestors(edges):
    graph = nx.DiGraph(edges)
    chosen = list(graph)[::2]
    tree = SeFNet(graph).add("x", annotations={t: t for t in chosen}).tree("x", "x")
    assert nx.is_branching(tree)
    assert all(nx.has_path(graph, child, parent) for parent, child in tree.edges)
    assert set(chosen) <= set(tree)
    assert all(tree.out_degree(node) > 1 for node in set(tree) - set(chosen))


def test_given_annotations_win_and_the_rest_is_annotated():
    table = pd.DataFrame({"Age": [1, 2], "weight": [3.0, None], "sex": ["f", 1]})
    with pytest.warns(LodfeatWarning, match='wieght.*Did you mean "weight"'):
        net = SeFNet().add(
            "t", table, annotations={"age": "age at death", "sex": None, "wieght": None}
        )
    assert net["t"]["status"].tolist() == ["reviewed", "automatic", "reviewed"]
    assert net["t"]["label"].fillna("").tolist() == ["age at death", "body weight", ""]
    assert net["t"]["values"][1] == Values("number", 1, 1, 1, 3, 3, 3)


def test_a_saved_net_names_no_one(tmp_path):
    people = {"surname": ["Rare1", "Rare2"] + ["Common"] * 5, "sex": list("fffffmm")}
    SeFNet().add("people", people).save(tmp_path / "net.json")
    assert "Rare" not in (tmp_path / "net.json").read_text()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.add("x", annotations={"a": None}), 'No column of "x"'),
        (lambda net: net.add("x", ["vm5", "target"]), 'No column of "x"'),
        (lambda net: net.add("x", annotations={"a": "blod glucose"}), 'column "a".*blood_glucose'),
        (lambda net: net.add("x"), "Give a table"),
        (lambda net: net.matches("clinik", "clinic"), 'Did you mean "clinic"'),
        (lambda net: net.doss("sum"), "h must be"),
        (lambda net: net.nearest("clinic", 0), "top_k"),
        (lambda net: SeFNet().doss(), "no dataset"),
        (lambda net: SeFNet.from_similarities(pd.DataFrame({"a": [1]}, ["b"])), "same terms"),
        (lambda net: SeFNet.from_similarities(pd.DataFrame({"a": [2]}, ["a"])), "from 0 to 1"),
    ],
)
def test_errors(net, call, message):
    with pytest.raises(LodfeatError, match=message):
        call(net)


@pytest.mark.parametrize("measure", MEASURES)
def test_a_saved_net_needs_no_ontology(tmp_path, measure):
    net = example(measure=measure)
    net.save(path := tmp_path / "net.json")
    loaded = SeFNet.load(path)
    assert loaded.datasets == net.datasets
    pd.testing.assert_frame_equal(loaded.doss(), net.doss())
    assert nx.utils.graphs_equal(
        loaded.tree("clinic", "screening"), net.tree("clinic", "screening")
    )
    with pytest.raises(LodfeatError, match="needs the ontology"):
        loaded.add("new", ["salary"])
    assert len(SeFNet.load(path, Ontology.starter()).add("new", ["salary"])) == 4


def test_version_1_opens_and_damage_is_reported(tmp_path):
    path = Path(__file__).parents[1] / "fixtures/net-v1.json"
    assert SeFNet.load(path).doss().loc["a", "b"] == pytest.approx(2 / (2 + 3.7 + 7.9))
    (tmp_path / "net.json").write_text(json.dumps(json.loads(path.read_text()) | {"datasets": 1}))
    with pytest.raises(LodfeatError, match="damaged"):
        SeFNet.load(tmp_path / "net.json")


def in_vocabulary(graph):
    used = {node for triple in graph for node in triple if str(node).startswith(LF)}
    return used <= set(rdflib.Graph().parse(ontology_path("lodfeat.ttl")).subjects())


@pytest.mark.parametrize("suffix", ["ttl", "nt", "rdf", "jsonld"])
def test_net_as_rdf(tmp_path, suffix):
    name = 'a> "b" .'
    net = SeFNet().add(name, annotations={name: "age"}).add("other", ["sex"])
    net.to_rdf(tmp_path / f"net.{suffix}")
    graph = rdflib.Graph().parse(tmp_path / f"net.{suffix}")
    query = """SELECT ?doss { [] lf:doss ?doss ; lf:of [ rdfs:label ?name ;
        lf:column [ rdfs:label ?name ; lf:term/rdfs:label "age" ] ] }"""
    [(doss,)] = graph.query(query, initNs={"lf": LF, "rdfs": rdflib.RDFS})
    assert float(doss) == pytest.approx(net.doss().loc[name, "other"], rel=1e-12)
    assert in_vocabulary(graph)


def test_features_are_annotated_by_their_own_iris():
    graph = lodfeat.load(DATA / "staff.ttl")
    features = lodfeat.BinaryVector(graph, depth=1, min_support=1)
    with pytest.raises(LodfeatError, match="fit"):
        SeFNet(graph).add("staff", features)
    table = features.set_output(transform="pandas").fit_transform([STAFF + "p1", STAFF + "p3"])
    found = SeFNet(graph).add("staff", table, annotations=features)["staff"]
    assert found["column"].tolist() == list(features.get_feature_names_out())
    assert set(found["label"].dropna()) == {"Engineer", "Designer", "leads", "worksOn"}
    assert set(found["status"]) == {"exact"}
    assert found["values"][0].count == 2
    exported = features_to_rdf(features)
    assert (None, LF["term"], rdflib.URIRef(STAFF + "Engineer")) in exported
    assert in_vocabulary(exported)


def test_import_is_light():
    code = "import sys, lodfeat.sefnet; print({'sklearn', 'networkx', 'rdflib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
