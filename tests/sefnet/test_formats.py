import gzip
import json
import socket
import zipfile

import networkx as nx
import owlready2
import pytest
import rdflib

import lodfeat
from benchmarks.sefnet_release import ROOT, write_release
from lodfeat import LodfeatError, LodfeatWarning
from lodfeat.sefnet import Ontology

OBO = "http://purl.obolibrary.org/obo/"
EX = "http://example.org/"
PREFIXES = f"""
@prefix : <{EX}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix obo: <{OBO}> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="o.ttl"):
        (tmp_path / name).write_text(PREFIXES + text if name.endswith(".ttl") else text, "utf-8")
        return Ontology.load(tmp_path / name)

    return write_and_load


def above(ontology, term):
    return {iri.rsplit("/")[-1] for iri in ontology.ancestors(term, with_self=False)}


STANZAS = r"""format-version: 1.2
idspace: Y http://example.org/y/

[Term]
id: X:1
name: root ! a comment

[Term]
id: X:2
name: wow\! {odd} name
alt_id: X:20
def: "Says \"so\"! Twice." [ref:1]
synonym: "second" EXACT []
synonym: "loose" RELATED []
is_a: X:1 {source="a"} ! root
relationship: part_of Y:3

[Term]
id: Y:3
name: third
intersection_of: X:2 ! genus
intersection_of: part_of X:9

[Term]
id: X:20
is_obsolete: true

[Term]
id: X:4
is_obsolete: true
replaced_by: X:5

[Term]
id: X:5
is_obsolete: true
replaced_by: Y:3

[Term]
id: X:6
is_obsolete: true
replaced_by: X:7
consider: X:1

[Term]
id: X:7
is_obsolete: true
replaced_by: X:6

[Typedef]
id: part_of
is_a: overlaps
"""


@pytest.mark.parametrize("text", [STANZAS, "\ufeff" + STANZAS.replace("\n", "\r\n")])
def test_obo(load, text):
    ontology = load(text, "o.obo")
    assert list(ontology) == [EX + "y/3", OBO + "X_1", OBO + "X_2"]
    term = ontology["X:2"]
    assert (term.label, term.definition) == ("wow! {odd} name", 'Says "so"! Twice.')
    assert (term.synonyms, term.parents) == (("second", "loose"), (OBO + "X_1",))
    assert above(ontology, "Y:3") == {"X_1", "X_2"}
    for spelling in ["X_2", "x:2", OBO + "X_2", f"<{OBO}X_2>", " X:2 ", "X:20"]:
        assert ontology.resolve(spelling) == term.iri
    assert ontology.resolve("X:4") == ontology.resolve("Third") == EX + "y/3"
    with pytest.raises(LodfeatError, match=r"obsolete.*X:1 \(root\)"):
        ontology.resolve("X:6")
    with pytest.raises(LodfeatError, match=r"no term .*Y:3 \(third\)"):
        ontology.resolve("thrid")


def test_owl_intersections_restrictions_and_thing(load):
    ontology = load("""
        :C owl:equivalentClass [ owl:intersectionOf ( :A
            [ owl:onProperty :r ; owl:someValuesFrom :B ] [ owl:intersectionOf ( :D :E ) ] ) ] .
        :F rdfs:subClassOf [ owl:onProperty :part_of ; owl:someValuesFrom :A ], owl:Thing .
        :G a owl:Class ; owl:equivalentClass [ owl:unionOf ( :A :B ) ] .
        :A rdfs:subClassOf owl:Thing . :B a owl:Class . :F a owl:Class .
        :Old a owl:Class ; owl:deprecated true ; obo:IAO_0100001 :C ; rdfs:label "old" .
    """)
    assert sorted(iri[-1] for iri in ontology) == list("ABCDEFG")
    assert above(ontology, "Old") == {"A", "D", "E"}
    assert above(ontology, "F") == above(ontology, "G") == set()
    assert ontology.similarity("A", "F").iloc[0, 0] == 0
    assert ontology.search("old").empty


def test_equivalent_classes_count_once_and_foreign_ones_stay_out(load):
    ontology = load("""
        :Human a owl:Class ; rdfs:label "human" ; owl:equivalentClass :Person .
        :Person rdfs:label "person" ; rdfs:subClassOf :Agent ;
            owl:equivalentClass <http://other.org/Person>, <http://other.org/Q5> .
        :Child rdfs:subClassOf :Human . :Robot rdfs:subClassOf <http://other.org/Person> .
    """)
    assert above(ontology, "Child") == {"Person", "Agent"}
    assert (ontology["Human"].label, ontology["Human"].synonyms) == ("person", ("human",))
    assert ontology.resolve("http://other.org/Q5") == EX + "Person"
    assert ontology.ancestors("Robot")[1:] == ["http://other.org/Person"]


def test_skos_properties_and_languages(load):
    ontology = load("""
        :a a skos:Concept ; skos:prefLabel "Stern"@de, "star"@en-GB ; skos:narrower :b .
        :c skos:broader :b ; xl:prefLabel [ xl:literalForm "nova"@en ] ; skos:altLabel "new star" .
        :d a skos:Concept ; skos:prefLabel "Mond"@de .
        :p rdfs:subPropertyOf <https://schema.org/name> .
    """)
    assert above(ontology, "nova") == {"a", "b"}
    assert ontology.label("a") == "star"
    assert ontology.search("mond").score[0] > 0.9
    assert above(ontology, "p") == {"name"}
    assert ontology.resolve("http://schema.org/name") == "https://schema.org/name"
    assert "http://xmlns.com/foaf/0.1/name" not in ontology


OWL_XML = f"""<?xml version="1.0"?>
<!-- <rdf:RDF is not the root> -->
<Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="{EX}o">
  <Import>%s</Import>
  <Declaration><Class IRI="{EX}B"/></Declaration>
  <SubClassOf><Class IRI="{EX}B"/><Class IRI="{EX}A"/></SubClassOf>
</Ontology>"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.owl", OWL_XML),
        ("o.ttl", ":o a owl:Ontology ; owl:imports <%s> . :B rdfs:subClassOf :A ."),
        ("o.obo", f"import: %s\n[Term]\nid: {EX}B\nis_a: {EX}A"),
    ],
)
def test_imports_are_reported_and_not_fetched(load, name, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/more.owl"
        with pytest.warns(LodfeatWarning, match=url):
            assert above(load(text % url, name), "B") == {"A"}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_objects_that_users_hold():
    graph = rdflib.Graph().parse(data=PREFIXES + ":B rdfs:subClassOf :A .")
    owl = owlready2.World().get_ontology(EX)
    with owl:
        type("B", (type("A", (owlready2.Thing,), {}),), {})
    keyed = nx.MultiDiGraph([("B", "A", "is_a"), ("B", "C", "part_of")])
    for source in (graph, lodfeat.load(graph), owl, nx.DiGraph([("B", "A")]), keyed):
        assert above(Ontology.load(source), "B") == {"A"}
    starter = Ontology.starter()
    again = Ontology.load(starter.to_networkx())
    assert again.labels == starter.labels
    assert (again.hierarchy.up != starter.hierarchy.up).nnz == 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("o.obo", "", "no class"),
        ("o.obo", "[Term]\nid: X:1\nid: X:2", "two ids"),
        ("o.json", "{", "not valid JSON"),
        ("o.json", json.dumps({"graphs": [{"nodes": [{}]}]}), "OBO Graphs"),
        ("o.owx", "<Ontology", "OWL/XML"),
        ("o.zip", "text", "Cannot read"),
        ("o.ttl", ":a :b", "line"),
    ],
)
def test_bad_files(load, name, text, message):
    with pytest.raises(LodfeatError, match=message):
        load(text, name)


def rf2(folder, release_type):
    """Concept 3 was retired in 2021, and with it the edge 4 -> 3."""
    files = {
        "sct2_Concept_%s": ["definitionStatusId", "3 2021 0", *(f"{n} 2020 1" for n in "1234")],
        "sct2_Relationship_%s": [
            "sourceId destinationId typeId",
            "11 2020 1 2 1 116680003",
            "12 2020 1 4 3 116680003",
            "13 2020 1 4 2 363698007",
            "14 2021 0 4 2 116680003",
            "14 2020 1 4 2 116680003",
            "15 2020 1 4 1 116680003",
        ],
        "sct2_StatedRelationship_%s": ["sourceId destinationId typeId", "16 2020 1 4 2 116680003"],
        "sct2_Description_%s-en": [
            "conceptId languageCode typeId term",
            "21 2020 1 2 en 900000000000003001 Tumor_finding_(disorder)",
            "22 2020 1 2 en 900000000000013009 Tumour",
            '23 2020 1 2 en 900000000000013009 "Tumor',
            "24 2020 1 4 en 900000000000003001 Fever_(finding)",
        ],
        "der2_cRefset_Language%s-en": [
            "refsetId referencedComponentId acceptabilityId",
            "a 2020 1 900000000000508004 22 900000000000548007",
            "b 2020 1 900000000000509007 23 900000000000548007",
        ],
        "der2_cRefset_Association%s": [
            "refsetId referencedComponentId targetComponentId",
            "c 2021 1 900000000000526001 3 2",
        ],
    }
    for name, (header, *rows) in files.items():
        lines = [f"id effectiveTime active {header}", *rows]
        text = "\r\n".join(lines).replace(" ", "\t").replace("_", " ")
        (folder / f"{name % release_type}_INT_20210131.txt").write_text(text + "\r\n")
    return folder


def test_rf2_full(tmp_path):
    ontology = Ontology.load(rf2(tmp_path, "Full"))
    assert list(ontology) == [f"http://snomed.info/id/{number}" for number in (1, 2, 4)]
    assert above(ontology, 4) == above(ontology, "SCTID:2") == {"1"}
    assert (ontology.label("3"), ontology.label("4")) == ('"Tumor', "Fever")
    assert ontology["2"].synonyms == ("Tumour", "Tumor finding")


def test_rf2_delta_is_refused(tmp_path):
    with pytest.raises(LodfeatError, match="Delta holds only"):
        Ontology.load(rf2(tmp_path, "Delta"))


def test_rf2_zip_and_folder_agree(tmp_path):
    zipped = Ontology.load(release := write_release(tmp_path, 300))
    with zipfile.ZipFile(release) as archive:
        archive.extractall(tmp_path / "folder")
    assert dict(zipped) == dict(Ontology.load(tmp_path / "folder"))
    assert (len(zipped), zipped.roots) == (300, [zipped.resolve(ROOT)])


def test_rf2_at_its_real_size(tmp_path):
    ontology = Ontology.load(write_release(tmp_path))
    assert len(ontology) == 350_000
    assert (ontology.similarity(ontology.iris[::3500]).to_numpy() > 0).all()


@pytest.mark.parametrize(
    ("name", "terms", "edges", "roots"),
    [
        ("hp.obo.gz", 19_034, 23_392, 1),
        ("cmo.obo.gz", 4_090, 4_832, 62),
        ("efo.obo.gz", 39_811, 52_747, 1),
        ("uat.rdf.gz", 2_275, 2_645, 11),
    ],
)
def test_real_ontologies(shared, name, terms, edges, roots):
    ontology = Ontology.load(shared / "ontologies" / name)
    assert (len(ontology), ontology.hierarchy.up.nnz, len(ontology.roots)) == (terms, edges, roots)


def test_schema_org_against_rdflib(shared):
    path = shared / "ontologies/schemaorg.ttl.gz"
    ontology = Ontology.load(path)
    graph = rdflib.Graph().parse(data=gzip.decompress(path.read_bytes()))
    for name in ("Hospital", "Recipe", "isbn", "legislationIdentifier"):
        step = rdflib.RDFS.subClassOf if name[0].isupper() else rdflib.RDFS.subPropertyOf
        expected = graph.transitive_objects(rdflib.URIRef("https://schema.org/" + name), step)
        assert set(ontology.ancestors("schema:" + name)) == set(map(str, expected))


@pytest.mark.parametrize("suffix", ["owl", "json", "owx"])
def test_symptom_ontology_in_four_formats(shared, suffix):
    obo, other = (Ontology.load(shared / f"ontologies/symp.{end}") for end in ("obo", suffix))
    assert other.similarity(obo.iris).equals(obo.similarity(obo.iris))
    assert [other.label(term) for term in obo] == obo.labels
