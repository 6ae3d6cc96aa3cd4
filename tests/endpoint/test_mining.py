"""An endpoint gives the features that its file gives."""

import json
import pickle
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import lodfeat
from lodfeat import BinaryVector, LodfeatError
from lodfeat.features.methods import METHODS, make_transformer, method_defaults
from tests.endpoint.compare import assert_same, assert_same_table
from tests.endpoint.servers import Proxy


def from_text(tmp_path, text):
    (tmp_path / "g.ttl").write_text(f"@prefix : <http://example.org/> .\n{text}", encoding="utf-8")
    return lodfeat.load(tmp_path / "g.ttl")


@pytest.fixture(scope="session", params=["aifb", "mutag"])
def study(request, shared):
    task = json.loads((shared / "graphs/tasks.json").read_text())["tasks"][request.param]
    train, test = (
        pd.read_csv(shared / "graphs" / path, sep="\t")[task["entity_column"]]
        for path in task["label_files"].values()
    )
    graph = lodfeat.load(shared / "graphs" / task["file"], format="ttl")
    every = 8 if request.param == "mutag" else 2  # to keep the run short
    return graph, train[::every], test[::every], task["label_predicates"]


@pytest.mark.parametrize("name", ["oxigraph", "virtuoso", "capped"])
def test_real_data(request, name, study):
    graph, train, test, labels = study
    endpoint = request.getfixturevalue(name).endpoint(graph)
    assert_same(BinaryVector, graph, endpoint, train, test, depth=2, exclude=labels)
    assert endpoint.asker.row_limit == 100 or name != "capped"


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (BinaryVector, {"depth": 4, "min_support": 1}),
        (BinaryVector, {"depth": 3, "direction": "both"}),
        (BinaryVector, {"direction": "in", "min_support": 1}),
        (BinaryVector, {"layout": "nominal", "language": "de"}),
        (BinaryVector, {"depth": 3, "keep_nodes": True, "include": ["home", ":in", "do*", "P17"]}),
        (BinaryVector, {"exclude": ["rdfs:label", ":s*", "http://example.org/age"]}),
        (
            lodfeat.RelVals,
            {"depth": 2, "direction": "both", "weighting": "count", "siblings": "auto"},
        ),
        (lodfeat.Relations, {"depth": 3, "direction": "both", "siblings": True}),
        (lodfeat.QualifiedRelations, {"depth": 2, "include": ["works", "in"]}),
        (lodfeat.Types, {"hierarchy": True, "min_support": 1}),
        (lodfeat.Types, {"predicate": "works", "hierarchy": "in"}),
        (lodfeat.DataProperties, {"depth": 2}),
    ],
)
def test_awkward_data(server, awkward, people, method, options):
    assert_same(method, awkward, server.endpoint(awkward), people[:3], people[::-1], **options)


def test_auto_features(oxigraph, kitchen, dishes):
    endpoint, options = oxigraph.endpoint(kitchen), {"depth": 2, "direction": "out"}
    assert_same(lodfeat.AutoFeatures, kitchen, endpoint, dishes[:20], dishes[20:], **options)
    on_file = lodfeat.AutoFeatures(kitchen).fit(dishes[:20])
    expected = on_file.transform(dishes[20:])
    assert_same_table(on_file.set_params(graph=endpoint).transform(dishes[20:]), expected)


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"auto"}))
def test_every_method(oxigraph, awkward, people, method):
    def make(graph):
        both = {"direction": "both"} if "direction" in method_defaults(method) else {}
        return make_transformer(method, graph, exclude=["keen"], **both)

    assert_same(make, awkward, oxigraph.endpoint(awkward), people[:3], people[1:])


def counting_from_b0(request, body):
    """Blank labels as Fuseki gives them: counted anew in each reply."""
    reply, labels = json.loads(body.replace(b"\\U0001F600", "😀".encode())), {}
    for cell in (cell for row in reply["results"]["bindings"] for cell in row.values()):
        if cell["type"] == "bnode":
            cell["value"] = labels.setdefault(cell["value"], f"b{len(labels)}")
    return json.dumps(reply).encode()


def new_in_each_reply(request, body):
    return re.sub(rb'("bnode", ?"value": ?")', rb"\1r%dx" % request.number, body)


@pytest.mark.parametrize("relabel", [counting_from_b0, new_in_each_reply])
def test_blank_labels_that_hold_only_within_a_reply(server, awkward, people, relabel):
    with Proxy(server.url, relabel) as proxy:
        endpoint = server.endpoint(awkward, proxy.url, batch_size=2)
        options = {"depth": 3, "direction": "both", "siblings": True, "min_support": 1}
        assert_same(lodfeat.Relations, awkward, endpoint, people, people[:2], **options)


NODES = st.sampled_from([":a", ":b", ":c", ":d1", "_:x", "_:y", "_:z"])


@settings(max_examples=12)
@given(
    st.lists(st.tuples(NODES, st.sampled_from([":p", ":q"]), NODES | st.just("1")), min_size=8),
    st.sampled_from(["out", "both"]),
    st.sampled_from([False, True, "auto"]),
)
def test_random_graphs(oxigraph, tmp_path, triples, direction, siblings):
    text = ":a :p :c . :b :p :c ." + "".join(" ".join(triple) + " .\n" for triple in triples)
    graph = from_text(tmp_path, text)
    options = {"depth": 3, "direction": direction, "siblings": siblings, "weighting": "count"}
    assert_same(lodfeat.RelVals, graph, oxigraph.endpoint(graph), [":a", ":b"], [":c"], **options)


def test_a_hub_is_paged_or_refused_by_name(capped, tmp_path):
    values = [*(f":n{n}" for n in range(250)), *(f'"1"@x-{n}' for n in range(120)), *["[]"] * 130]
    graph = from_text(
        tmp_path, f":a :to :hub . :b :to :hub . :hub :is 1; :has {', '.join(values)} ."
    )
    for method in (BinaryVector, lodfeat.Relations):
        assert_same(method, graph, capped.endpoint(graph), [":a", ":b"], depth=2)
    limited = capped.endpoint(graph, max_rows=300, cache=False)
    with pytest.raises(LodfeatError, match=r"org/hub has .* 500 of them .*--exclude \S+/has"):
        BinaryVector(limited).fit([":a", ":b"])
    assert_same(BinaryVector, graph, limited, [":a", ":b"], exclude=["has"])


def test_only_what_the_walk_can_use_is_fetched(oxigraph, tmp_path):
    others = "".join(f":other{n} a :Kind ." for n in range(50))
    text = f":a a :Kind; :rare :far; :to :c . :b a :Kind; :to :c . :far :is 1 . :c :is 2 . {others}"
    graph = from_text(tmp_path, text)
    with Proxy(oxigraph.url) as proxy:
        endpoint = oxigraph.endpoint(graph, proxy.url, max_rows=20)
        assert_same(BinaryVector, graph, endpoint, [":a", ":b"], direction="both")
        assert not any("/far>" in query for query in proxy.queries)


def test_one_language(server, awkward, people):
    endpoint = server.endpoint(awkward, all_languages=False)
    names = BinaryVector(endpoint, language="de").fit(people).get_feature_names_out()
    assert {"country = Frankreich", "country = Peru", "says = plain"} <= set(names)
    assert not any("salut" in name or "en-gb" in name for name in names)


def test_mistyped_names(server, awkward, people):
    endpoint = server.endpoint(awkward)
    for options in ({"exclude": ["knws"]}, {"include": [":knws"]}):
        with pytest.raises(LodfeatError, match=r'no predicate ":?knws". Did you mean "knows"'):
            BinaryVector(endpoint, **options).fit(people)
    with pytest.raises(LodfeatError, match=r'no class "Persn"\. Did you mean "Person"'):
        endpoint.target("Persn")


def test_entities_without_triples(server, awkward):
    endpoint = server.endpoint(awkward)
    assert_same(BinaryVector, awkward, endpoint, [":ann", ":quiet", ":bob", ":ann"], [":quiet"])
    listed = [":ann", ":bob", "https://example.org/zo%C3%AB", None, "no } iri"]
    with pytest.raises(LodfeatError, match=r"(?s)3 of 5 .*the graph has http://example.org/zoë"):
        BinaryVector(endpoint).fit(listed)
    assert_same(BinaryVector, awkward, endpoint, listed, listed[2:], on_missing="empty")
    with pytest.raises(LodfeatError, match="invalid IRI"):  # It has triples, so it is not missing.
        BinaryVector(endpoint, on_missing="empty").fit([":ann", ":a b"])


def test_target(server, kitchen):
    view, entities, labels = server.endpoint(kitchen).target("Dish", "diet")
    local, *expected = kitchen.target("Dish", "diet")
    assert entities.equals(expected[0]) and labels.equals(expected[1])
    features = assert_same(BinaryVector, local, view, entities, direction="both")
    assert features.left_out() == ["diet"]


def test_saving_cloning_pickling_and_searching(oxigraph, kitchen, tmp_path):
    view, entities, labels = oxigraph.endpoint(kitchen).target("Dish", "diet")
    features = BinaryVector(view)
    table = features.fit_transform(entities)
    features.save(tmp_path / "features.json")
    fresh = oxigraph.endpoint(kitchen, cache=False)
    loaded = lodfeat.load_features(tmp_path / "features.json", fresh)
    assert fresh.requests == 0 and loaded.left_out() == ["diet"]
    on_file = lodfeat.load_features(tmp_path / "features.json", kitchen)
    for copy in (
        loaded,
        on_file,
        pickle.loads(pickle.dumps(features)),
        clone(loaded).fit(entities),
    ):
        assert_same_table(copy.transform(entities), table)

    sent, scores = view.requests, []
    for graph in (view, kitchen.without(["diet"])):
        model = make_pipeline(BinaryVector(graph), DecisionTreeClassifier(random_state=0))
        search = GridSearchCV(model, {"binaryvector__depth": [1, 2]}, cv=2, error_score="raise")
        scores.append(list(search.fit(entities, labels).cv_results_["mean_test_score"]))
    assert scores[0] == scores[1]
    assert view.requests == sent  # Every fold finds its nodes in the cache.
