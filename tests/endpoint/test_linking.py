"""Linking and users' own queries: the same on a file and on each server."""

from pathlib import Path

import pandas as pd
import pytest

import lodfeat
from lodfeat import LodfeatError, LodfeatWarning

DATA = Path(__file__).parents[2] / "examples" / "data"
BASE = "http://example.org/places/"


@pytest.fixture(scope="session")
def places():
    return lodfeat.load(DATA / "places.ttl")


@pytest.fixture(params=["file", "oxigraph", "virtuoso"])
def source(request, places):
    is_file = request.param == "file"
    return places if is_file else request.getfixturevalue(request.param).endpoint(places)


def outcomes(source, table, column="name", **options):
    linked = lodfeat.link(source, table, column, **options).fillna("")
    assert ((linked["link"] == "linked") == (linked["entity"] != "")).all()
    doubts = (linked["link"] + " " + linked["candidates"]).str.strip()
    return linked["entity"].where(linked["entity"] != "", doubts).str.replace(BASE, "").tolist()


def test_by_label(source):
    names = [" SAO  paulo", "nyc", "Lyon", "Lugdunum", "Paris", "München", None, '" } #']
    assert outcomes(source, {"name": names}) == [
        *("São_Paulo", "New_York", "Lyon", "Lyon", "ambiguous Paris Paris_Texas Paris_of_Troy"),
        *["unmatched"] * 3,
    ]
    assert outcomes(source, {"name": ["munchen"]}, language="de") == ["Munich"]
    assert outcomes(source, {"name": ["Paris", "Spain"]}, type="City") == [
        "ambiguous Paris Paris_Texas",
        "unmatched",
    ]
    assert outcomes(source, {"name": ["Atlantis"]}, type="City") == ["unmatched"]
    assert outcomes(source, pd.DataFrame({"name": []})) == []


def test_with_context(source):
    assert outcomes(source, DATA / "cities.csv", type=":City", context=["country"]) == [
        *("Paris", "Paris_Texas", "São_Paulo", "New_York", "Lyon"),
        *("ambiguous Córdoba_Argentina Córdoba_Spain", "unmatched"),
    ]
    table = {"name": ["Lyon", "Paris"], "Land": ["Spain", "us"]}
    assert outcomes(source, table, context={"land": ":country"}) == [
        "unmatched Lyon",
        "Paris_Texas",
    ]


def test_by_property_and_by_pattern(source):
    assert outcomes(source, {"name": ["FRPAR", "X"]}, property="code") == ["Paris", "unmatched"]
    table = {"name": ["São Paulo", "NYC", "a> <b"]}
    assert outcomes(source, table, pattern=BASE + "{}") == ["São_Paulo", "New_York", "unmatched"]


def test_where_labels_are_too_many_to_read(server, places):
    names = {"name": ["são paulo", "NYC", "LYON"]}
    with pytest.warns(LodfeatWarning, match="too many labels"):
        assert outcomes(server.endpoint(places, max_rows=12), names) == [
            *("São_Paulo", "New_York", "Lyon")
        ]
    names = {"name": ["sao paulo", "NYC"]}
    found = outcomes(server.endpoint(places, max_rows=12), names, type="City")
    assert found == ["São_Paulo", "New_York"]


def test_mistakes(source):
    for options, message in [
        ({"column": "nme"}, 'Did you mean "name"'),
        ({"type": "Cty"}, 'no class "Cty"'),
        ({"context": ["stores"]}, 'no predicate "stores"'),
        ({"pattern": BASE}, "one {} in it"),
        ({"language": 'en" }'}, "language must be"),
    ]:
        with pytest.raises(LodfeatError, match=message):
            outcomes(source, DATA / "cities.csv", **options)


def test_select(source):
    query = """# How many cities { a country } has.
        PREFIX p: <http://example.org/places/>
        select ?entity (COUNT(?city) AS ?cities) { ?city p:country ?entity }
        GROUP BY ?entity # end"""
    counts = lodfeat.select(source, query, [":US", ":Lyon", ":Spain", ":US"])
    assert counts["cities"].fillna(0).tolist() == [2, 0, 1, 2]
    rows = lodfeat.select(source, 'SELECT * { ?s :code ?code FILTER(?code != "#}") }')
    assert rows["code"].tolist() == ["FRLYS", "USNYC", "FRPAR", "BRSAO"]
    for query, message in [
        ("SELECT ?entity ?name { ?entity rdfs:label ?name }", "several rows for .*Munich"),
        ("SELECT ?s { ?s ?p ?o }", r"must select \?entity"),
        ("DELETE WHERE { ?s ?p ?o }", "must be a SPARQL SELECT"),
        ("SELECT ?entity { ?entity ?p }", "query"),
    ]:
        with pytest.raises(LodfeatError, match=message):
            lodfeat.select(source, query, [":Munich"])


def test_a_long_result_is_paged(capped, kitchen):
    query = f"SELECT ?s ?p ?o FROM <{capped.load(kitchen)}> WHERE {{ ?s ?p ?o }}"
    rows = lodfeat.select(lodfeat.load(capped.url), query)
    assert len(rows) == len(kitchen) > 200 and rows.equals(lodfeat.select(kitchen, query))
