import codecs
import json
import tarfile

import networkx as nx
import pytest
import rdflib
from hypothesis import given
from rdflib.collection import Collection
from rdflib.compare import isomorphic

import lodfeat
from lodfeat import LodfeatError
from lodfeat.files import OPENERS
from lodfeat.output.triples import write_triples
from tests.graphs import EX, random_graphs

SYNTAXES = {
    "nt": "nt",
    "nq": "nquads",
    "ttl": "turtle",
    "trig": "trig",
    "n3": "n3",
    "rdf": "xml",
    "owl": "xml",
    "jsonld": "json-ld",
}
TURTLE = '@prefix ex: <http://example.org/> .\nex:a ex:p ex:b, "é"@fr, 1, [ ex:q "x\\ny" ] .\n'
MANIFEST = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e/">\n'


@pytest.fixture
def load(tmp_path):
    def written(name, data, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return lodfeat.load(tmp_path / name, **options)

    return written


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("compression", ["", *OPENERS])
@pytest.mark.parametrize("suffix", SYNTAXES)
def test_every_syntax_with_a_byte_order_mark_and_crlf(tmp_path, suffix, compression):
    expected = rdflib.Graph().parse(data=TURTLE)
    source = expected
    if suffix in ("nq", "trig", "jsonld"):
        source = rdflib.Dataset()
        source.graph(EX.named).parse(data=TURTLE)
    text = source.serialize(format=SYNTAXES[suffix]).replace(" .\n", " .\r\n")
    path = tmp_path / f"graph.{suffix.upper()}{compression}"
    with OPENERS.get(compression, open)(path, "wb") as stream:
        stream.write(codecs.BOM_UTF8 + text.encode())
    assert isomorphic(lodfeat.load(path).to_rdflib(), expected)
    assert isomorphic(lodfeat.load(source).to_rdflib(), expected)


@pytest.mark.parametrize(
    ("suite", "count"),
    [("rdf-n-triples", 41), ("rdf-n-quads", 53), ("rdf-turtle", 219), ("rdf-xml", 126)],
)
def test_the_w3c_suites(shared, tmp_path, monkeypatch, suite, count):
    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
    with tarfile.open(shared / "w3c" / f"{suite}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    base = f"https://w3c.github.io/rdf-tests/rdf/rdf11/{suite}/"
    manifest = rdflib.Graph().parse(
        tmp_path / suite / "manifest.ttl", publicID=base + "manifest.ttl"
    )
    entries = Collection(manifest, next(manifest.objects(None, MANIFEST.entries)))
    valid = [test for test in entries if "Negative" not in manifest.value(test, rdflib.RDF.type)]
    wrong = []
    for test in valid:
        action, result = (manifest.value(test, key) for key in (MANIFEST.action, MANIFEST.result))
        graph = lodfeat.load(tmp_path / suite / action.removeprefix(base), base=str(action))
        if result:
            expected = rdflib.Graph().parse(
                tmp_path / suite / result.removeprefix(base), format="nt"
            )
            if not isomorphic(graph.to_rdflib(), lodfeat.load(expected).to_rdflib()):
                wrong.append(action.removeprefix(base))
    assert len(valid) == count
    assert set(wrong) <= {"xml-canon/test001.rdf", "xml-canon/test002.rdf"}  # as pyoxigraph has it


@given(random_graphs)
def test_round_trips(tmp_path, graph):
    loaded = lodfeat.load(graph)
    write_triples(loaded, tmp_path / "graph.ttl.gz")
    assert len(loaded) == len(graph)
    for same in (
        loaded,
        lodfeat.load(tmp_path / "graph.ttl.gz"),
        lodfeat.load(loaded.to_networkx()),
    ):
        assert isomorphic(same.to_rdflib(), graph)


def test_the_blank_nodes_of_two_files_stay_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.nt").write_text("_:x <urn:p> <urn:o> .\n<urn:s> <urn:p> <urn:o> .\n")
    assert (
        len(lodfeat.load([tmp_path / "a.nt", tmp_path / "b.nt"]))
        == len(lodfeat.load(tmp_path))
        == 3
    )


def test_chunks_join_up(load, monkeypatch):
    monkeypatch.setattr("lodfeat.sources.rdf.CHUNK_TRIPLES", 2)
    assert isomorphic(load("g.ttl", TURTLE).to_rdflib(), rdflib.Graph().parse(data=TURTLE))


def test_invalid_iris_and_ill_typed_literals_are_kept(load, tmp_path):
    lines = [
        '<urn:a b> <urn:p q> "x"^^<http://www.w3.org/2001/XMLSchema#int>',
        r"<urn:c|%zz> <urn:p> <urn:d\u000A\u003E e>",
    ]
    graph = load("g.nt", " .\n".join([*lines, ""]))
    assert sorted(graph.triples()["subject"]) == ["<urn:a b>", "<urn:c|%zz>"]
    write_triples(graph, tmp_path / "again.nt")
    assert lodfeat.load(tmp_path / "again.nt").triples().equals(graph.triples())


@pytest.mark.parametrize("odd", ["a b", "p < 1", "p > 1", 'a "b"', "a _b", "a\nb", "a.\nb", "a>"])
def test_an_invalid_iri_is_kept_in_every_place(load, odd):
    iri = f"urn:{odd}"
    triples = [{"@id": iri, iri: {"@id": iri}}, {"@id": "_:b", iri: f"{odd} .\n"}]
    graph = load("g.jsonld", json.dumps(triples))
    named, blank = sorted(graph.triples().rows())
    assert named == (f"<{iri}>",) * 3
    assert blank[1:] == (f"<{iri}>", json.dumps(f"{odd} .\n"))


def test_relative_iris(load, tmp_path):
    assert load("g.ttl", "<#a> <p> 1 .").triples()["subject"][0] == f"<{tmp_path.as_uri()}/g.ttl#a>"
    assert load("g.ttl", "<#a> <p> 1 .", base="http://e/").predicates == ["http://e/p"]


def test_an_empty_file_is_an_empty_graph(load):
    assert len(load("g.ttl", "# nothing\n")) == 0


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("g.ttl", TURTLE + "ex:a ex:p .\n", "g.ttl, line 3"),
        ("g.nt", b'<urn:a> <urn:p> "x" .\n<urn:a> <urn:p> "\xe9" .\n', "g.nt, line 2"),
        ("g.rdf", XML + "<e:A>\n<e:p>x</e:q></e:A></rdf:RDF>", "g.rdf, line 3"),
        ("g.rdf", XML + "<e:A/>\n<e:A/>", "g.rdf, line 3"),
        ("g.rdf", XML + "<e:A/>\n<rdf:li/>\n\n</rdf:RDF>", "g.rdf, line 3"),
        ("g.jsonld", '{"@context": "context.jsonld", "@id": "a"}', "fetches nothing"),
        pytest.param("g.jsonld", '{"e:p":' * 9999 + "1" + "}" * 9999, "200 levels", id="deep"),
        ("g.nt", r"<urn:a .\u000Ab> <urn:p> <urn:o> .", "an IRI holds a full stop"),
        pytest.param(
            "g.ttl", "<s> <p> <<( " * 50_000 + "<o>" + " )>>" * 50_000, "1,000", id="terms"
        ),
        ("g.n3", "{ <a> <b> <c> } <d> <e> .", "g.n3 cannot be read"),
        ("g.ttl.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\0\x01", "cut short"),
        ("g.ttl.bz2", b"plain", "g.ttl.bz2"),
        ("g.ttl.zst", b"plain", "g.ttl.zst is cut short or damaged"),
        ("g.unknown", "", "Cannot tell the format"),
    ],
)
def test_a_bad_file_is_named_with_its_line(load, name, data, message):
    with pytest.raises(LodfeatError, match=message):
        load(name, data)


def test_brackets_in_json_text_are_no_nesting(load):
    text = '\\"' + "[{" * 300
    (triple,) = load("g.jsonld", f'{{"@id": "e:a", "e:p": "{text}"}}').to_rdflib()
    assert str(triple[2]) == text[1:]


def test_a_networkx_graph():
    graph = nx.Graph([(1, "two", {"relation": "knows"}), ("two", 3)])
    graph.add_node(1, age=30, tags=["a", "b"], unknown=None)
    features = lodfeat.BinaryVector(lodfeat.load(graph), min_support=1).fit([1])
    names = {"age = 30", "knows = two", "tags = a", "tags = b", "knows/edge = 3", "knows/knows = 1"}
    assert set(features.get_feature_names_out()) == names
