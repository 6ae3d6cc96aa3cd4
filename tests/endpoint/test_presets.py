"""The presets, on small local graphs in the shape of the public ones."""

import pytest

import lodfeat
from lodfeat import BinaryVector, LodfeatError
from lodfeat.graph.prefixes import WELL_KNOWN

SPACES = WELL_KNOWN | {
    "wikibase": "http://wikiba.se/ontology#",
    "p": "http://www.wikidata.org/prop/",
    "ps": "http://www.wikidata.org/prop/statement/",
    "psn": "http://www.wikidata.org/prop/statement/value-normalized/",
}
WIKIDATA = """
wd:P31 rdfs:label "instance of"@en ; wikibase:directClaim wdt:P31 ;
    wikibase:propertyType wikibase:WikibaseItem .
wd:P214 rdfs:label "VIAF ID"@en ; wikibase:directClaim wdt:P214 ;
    wikibase:propertyType wikibase:ExternalId .
wd:P2046 rdfs:label "area"@en, "Fläche"@de ; wikibase:directClaim wdt:P2046 ;
    wikibase:claim p:P2046 ;
    wikibase:statementProperty ps:P2046 ; wikibase:statementValueNormalized psn:P2046 ;
    wikibase:propertyType wikibase:Quantity .
wd:Q515 rdfs:label "city"@en .
wd:Q1 rdfs:label "Aton"@en ; schema:version 7 ; wdt:P31 wd:Q515 ; wdt:P214 "1" ; wdt:P2046 2.0 ;
    p:P2046 [ a wikibase:BestRank ; ps:P2046 2.0 ;
        psn:P2046 [ wikibase:quantityAmount 2000000.0 ] ],
        [ ps:P2046 1.0 ; psn:P2046 [ wikibase:quantityAmount 1000000.0 ] ] .
wd:Q2 rdfs:label "Beton"@en ; schema:version 7 ; wdt:P31 wd:Q515 ; wdt:P214 "1" ; wdt:P2046 300.0 ;
    p:P2046 [ a wikibase:BestRank ; ps:P2046 300.0 ;
        psn:P2046 [ wikibase:quantityAmount 3000000.0 ] ] .
wd:Q3 wdt:P31 wd:Q515 ; wdt:P2046 5.0 ; p:P2046 [ a wikibase:BestRank ; ps:P2046 5.0 ] .
"""
DBPEDIA = """
dbo:country a rdf:Property .
dbr:A a dbo:City ; dbo:country dbr:C ; dbo:wikiPageWikiLink dbr:D ; dbo:motto "Yes"@en, "Oui"@fr .
dbr:B a dbo:City ; dbo:country dbr:C ; dbo:wikiPageWikiLink dbr:D ; dbo:motto "Yes"@en, "Oui"@fr .
"""


def mirror(server, tmp_path, preset, text):
    declared = "".join(f"@prefix {name}: <{space}> .\n" for name, space in SPACES.items())
    (tmp_path / "g.ttl").write_text(declared + text, encoding="utf-8")
    graph = lodfeat.load(tmp_path / "g.ttl")
    return lambda **options: server.endpoint(graph, preset=preset, prefixes={}, **options)


def names(endpoint, entities, **options):
    return set(BinaryVector(endpoint, depth=1, **options).fit(entities).get_feature_names_out())


def test_wikidata(oxigraph, tmp_path):
    wikidata = mirror(oxigraph, tmp_path, "wikidata", WIKIDATA)
    view, cities, _ = wikidata().target("wd:Q515")
    features = BinaryVector(view, layout="nominal")
    assert features.fit_transform(cities).to_dict("list") == {
        "area": [2e6, 3e6, 5],
        "instance of": ["city"] * 3,
    }
    assert features.transform(["wd:Q2"])["area"].tolist() == [3e6]
    assert names(view, cities, include=["P214"]) == {"VIAF ID = 1"}
    assert {"VIAF ID = 1", "schema:version = 7"} <= names(wikidata(bookkeeping=True), cities)
    linked = lodfeat.link(view, {"name": ["aton"]}, "name", type="wd:Q515")
    assert linked["entity"].tolist() == [WELL_KNOWN["wd"] + "Q1"]


def test_dbpedia(server, tmp_path):
    dbpedia, cities = mirror(server, tmp_path, "dbpedia", DBPEDIA), ["dbr:A", "dbr:B"]
    usual = {"dbo:country = dbr:C", "dbo:motto = Yes", "rdf:type = dbo:City"}
    links = {"dbo:wikiPageWikiLink = dbr:D"}
    assert names(dbpedia(), cities) == usual
    assert names(dbpedia(), cities, include=["dbo:wikiPageWikiLink"]) == links
    assert names(dbpedia(), cities, exclude=["country"]) == usual - {"dbo:country = dbr:C"}
    everything = dbpedia(bookkeeping=True, all_languages=True)
    assert names(everything, cities) == usual | links | {"dbo:motto = Oui@fr"}


def test_the_public_services_are_set_up_without_a_request(monkeypatch):
    monkeypatch.setattr("httpx.Client", None)
    monkeypatch.setenv("LODFEAT_TOKEN", "for the company's store")
    assert lodfeat.load("dbpedia").asker.client.access.token is None
    with pytest.raises(LodfeatError, match="--contact"):
        lodfeat.load("https://query.wikidata.org/sparql")
    assert lodfeat.load("wikidata", contact="me@example.org").asker.connections == 1
    with pytest.raises(LodfeatError, match="connections must be a whole number from 1 to 5"):
        lodfeat.load("wikidata", contact="me@example.org", connections=6)
