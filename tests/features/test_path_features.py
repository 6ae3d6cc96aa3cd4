import numpy as np
import pytest

import lodfeat
from lodfeat import BinaryVector, LodfeatError
from tests.graphs import EX, by_sparql, frame

PAPER = """
:Person1 :worksAt :P1, :P2 . :Person2 :worksAt :P3 .
:P1 :financedBy :O1 . :P2 :financedBy :O2 . :P3 :financedBy :O2 .
"""
PEOPLE = [":Person1", ":Person2"]


def test_the_papers_example(turtle):
    assert frame(BinaryVector(turtle(PAPER), min_support=1), PEOPLE).to_dict("list") == {
        "worksAt = P1": [1, 0],
        "worksAt = P2": [1, 0],
        "worksAt = P3": [0, 1],
        "worksAt/financedBy = O1": [1, 0],
        "worksAt/financedBy = O2": [1, 1],
    }


def test_the_papers_example_with_its_nodes(turtle):
    table = frame(BinaryVector(turtle(PAPER), min_support=1, keep_nodes=True), PEOPLE)
    assert table.iloc[:, 3:].to_dict("list") == {
        "worksAt[P1]/financedBy = O1": [1, 0],
        "worksAt[P2]/financedBy = O2": [1, 0],
        "worksAt[P3]/financedBy = O2": [0, 1],
    }


def test_nominal_layout_loses_no_value(turtle):
    graph = turtle("""
        :a :city :Rome ; :age 30 ; :tag "x", "y" ; :born "1970-01-11"^^xsd:date .
        :b :city :Rome ; :tag "x" .  :c :city :Oslo ; :age 41.5 ; :born "1970"^^xsd:gYear .
        :d :city :Oslo, :Bern ; :age 7, 8 .  :e :city :Bern ; :age 9 .
    """)
    features = BinaryVector(graph, layout="nominal")
    fitted = features.fit_transform([":a", ":b", ":c"])
    assert list(fitted.columns) == ["age", "days(born)", "city", "tag = x"]
    np.testing.assert_array_equal(
        fitted[["age", "days(born)"]], [[30, 10], [np.nan] * 2, [41.5, 0]]
    )
    assert list(fitted["city"]) == ["Rome", "Rome", "Oslo"]
    assert features.transform([":d"]).iloc[0][["city", "age"]].tolist() == ["Bern | Oslo", "7 | 8"]
    later = features.transform([":e"])
    assert list(later["city"].cat.categories) == ["Oslo", "Rome", "Bern"]
    assert later["age"].tolist() == [9]


def test_spellings_of_a_value_agree_unless_terms_are_asked_for(turtle):
    graph = turtle(':a :n 1 . :b :n 01 . :c :n 1.0 . :d :n "1" . :e :n "one"^^xsd:integer .')
    entities = [":a", ":b", ":c", ":d", ":e"]
    assert frame(BinaryVector(graph), entities).to_dict("list") == {"n = 1": [1, 1, 1, 0, 0]}
    spelled = frame(BinaryVector(graph, literals="terms", min_support=1), entities)
    assert set(spelled) == {"n = 01", 'n = "1"', 'n = "1"^^xsd:integer', "n = 1.0", "n = one"}


def test_bins_come_from_the_fit_and_are_open_at_the_ends(turtle):
    graph = turtle(
        "".join(f":e{n} :size {n} ." for n in range(12)) + ":big :size 99 . :none :x 1 ."
    )
    features = BinaryVector(graph, bins=3).fit([f":e{n}" for n in range(12)])
    assert list(features.get_feature_names_out()) == ["size < 4", "size in [4, 8)", "size >= 8"]
    assert features.transform([":big", ":e4", ":none"]).toarray().tolist() == [
        [0, 0, 1],
        [0, 1, 0],
        [0, 0, 0],
    ]


def test_a_missing_number_is_nan_in_a_sparse_matrix(turtle):
    graph = turtle(":a :size 0 ; :to :b . :b :size 4, 8 . :c :to :b .")
    table = lodfeat.DataProperties(graph).fit_transform([":a", ":b", ":c"])
    np.testing.assert_array_equal(table.toarray(), [[0], [6], [np.nan]])


def test_long_text_is_a_value_only_if_it_is_shared(turtle):
    graph = turtle(f':a :t "{"a" * 500}", "{"b" * 500}", "short" . :b :t "{"b" * 500}" .')
    assert list(frame(BinaryVector(graph, min_support=1), [":a", ":b"])) == [
        f"t = {'b' * 59}…",
        "t = short",
    ]


def test_weightings(turtle):
    graph = turtle(":a :p :x, :y ; :q :x . :b :p :x . :c :p :y .")
    expected = {
        "binary": [1, 1],
        "count": [2, 1],
        "relative": [2 / 3, 1 / 3],
        "tfidf": [0, np.log(3)],
    }
    for weighting, row in expected.items():
        features = lodfeat.Relations(graph, weighting=weighting, min_support=1)
        np.testing.assert_allclose(frame(features, [":a", ":b", ":c"]).iloc[0], row)


def test_types_close_over_a_hierarchy_with_a_cycle(turtle):
    graph = turtle(":a a :Cat . :Cat rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Cat, :Being .")
    assert list(frame(lodfeat.Types(graph, min_support=1), [":a"])) == ["rdf:type = Cat"]
    closed = frame(lodfeat.Types(graph, hierarchy=True, weighting="count", min_support=1), [":a"])
    assert closed.iloc[0].to_dict() == {
        "rdf:type = Being": 1,
        "rdf:type = Cat": 1,
        "rdf:type = Pet": 1,
    }


def test_qualified_relations_count_by_type(turtle):
    graph = turtle(":a a :Person ; :owns :x, :y, :z . :x a :Car . :y a :Car . :z a :Boat .")
    table = frame(lodfeat.QualifiedRelations(graph, min_support=1), [":a"])
    assert table.iloc[0].to_dict() == {"owns/rdf:type = Boat": 1, "owns/rdf:type = Car": 2}


def test_what_is_excluded_is_gone_at_every_depth_and_in_both_directions(turtle):
    graph = turtle(":a :group :g ; :knows :b . :b :group :g . :h :group :a .")
    for name in (
        "group",
        ":group",
        "^group",
        "http://example.org/group",
        "<http://example.org/group>",
        "gr*",
    ):
        features = BinaryVector(graph, depth=3, direction="both", exclude=[name], min_support=1)
        assert list(frame(features, [":a"])) == ["knows = b"]


@pytest.mark.parametrize("option", ["include", "exclude"])
def test_a_mistyped_name_is_an_error(turtle, option):
    with pytest.raises(LodfeatError, match=r'no predicate "worksat"\. Did you mean "worksAt"'):
        BinaryVector(turtle(PAPER), **{option: ["worksat"]}).fit(PEOPLE)


def test_an_ambiguous_local_name_is_an_error(turtle):
    with pytest.raises(LodfeatError, match="more than one predicate"):
        BinaryVector(turtle(':a :label "x" ; rdfs:label "y" .'), exclude="label").fit([":a"])


def test_duplicate_entities_keep_their_rows_and_count_once(turtle):
    table = frame(BinaryVector(turtle(PAPER)), [":Person2", ":Person1", ":Person2"])
    assert table.to_dict("list") == {"worksAt/financedBy = O2": [1, 1, 1]}


def test_max_features_keeps_the_most_supported(turtle):
    assert list(frame(BinaryVector(turtle(PAPER), min_support=1, max_features=2), PEOPLE)) == [
        "worksAt = P1",
        "worksAt/financedBy = O2",
    ]


def test_missing_entities_are_counted_with_near_matches(turtle):
    graph = turtle("<http://example.org/Caf%C3%A9> :p :x . :b :p :x .")
    entities = ["http://example.org/Café", "https://example.org/b", ":b"]
    with pytest.raises(LodfeatError, match="2 of 3 entities are not in") as error:
        BinaryVector(graph).fit(entities)
    assert "has http://example.org/Caf%C3%A9)" in str(error.value)
    assert "has http://example.org/b)" in str(error.value)
    table = frame(BinaryVector(graph, on_missing="empty", min_support=1), entities)
    assert table["p = x"].tolist() == [0, 0, 1]


def test_a_path_past_the_budget_is_refused_by_name(turtle):
    graph = turtle("".join(f":e{n} :in :hub ; :x :y{n} . :hub :has :t{n} ." for n in range(400)))
    entities = [f":e{n}" for n in range(400)]
    with pytest.raises(LodfeatError, match=r"path in/has grows most.*--exclude \S*has"):
        BinaryVector(graph, memory="1MB").fit(entities)
    assert BinaryVector(graph, memory="1MB", exclude="has").fit_transform(entities).shape == (
        400,
        1,
    )


def test_opaque_iris_go_by_their_labels(turtle):
    graph = turtle("""
        :a :P19 :Q90, :Q91, :Q64, :Rome, <http://other.org/Rome> .
        :P19 rdfs:label "born in"@en, "geboren in"@de .  :Rome rdfs:label "Eternal City" .
        :Q90 rdfs:label "Paris"@en . :Q91 rdfs:label "Paris"@en . :Q64 rdfs:label "Berlin" .
    """)
    values = ["Berlin", "Paris (Q90)", "Paris (Q91)", "example.org/Rome", "other.org/Rome"]
    for language, predicate in (("en", "born in"), ("de", "geboren in")):
        features = BinaryVector(graph, depth=1, min_support=1, language=language)
        assert list(frame(features, [":a"])) == [f"{predicate} = {value}" for value in values]


def test_plain_names_are_unique_identifiers(turtle):
    graph = turtle(':a :p "a b", "a-b", "a_b", "日本", "中国", "[x]<y" .')
    names = list(frame(BinaryVector(graph, min_support=1, names="plain"), [":a"]))
    assert len(set(names)) == 6
    assert all(name.isidentifier() and name.isascii() for name in names)


def test_invalid_iris_stay_text_in_a_query(turtle):
    graph = turtle(":a <http://example.org/p|q> <http://example.org/} DROP ALL {> .")
    (feature,) = BinaryVector(graph, min_support=1).fit([":a"]).features_
    assert by_sparql(graph.to_rdflib(), feature, [EX.a, EX.b]) == [1, 0]


def test_describe(turtle):
    described = BinaryVector(turtle(PAPER)).fit(PEOPLE).describe()
    row = {
        "name": "worksAt/financedBy = O2",
        "path": "worksAt/financedBy",
        "kind": "value",
        "support": 2,
    }
    assert described.to_dict("records") == [row]
