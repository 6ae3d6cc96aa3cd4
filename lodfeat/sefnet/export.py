"""Nets and feature sets as RDF, in the vocabulary of `ontologies/lodfeat.ttl`."""

import re
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from lodfeat.errors import LodfeatError, check_choice
from lodfeat.files import PathLike, writing
from lodfeat.sefnet.annotations import features_of

if TYPE_CHECKING:
    import rdflib

    from lodfeat.sefnet.net import SeFNet

VOCABULARY = "urn:lodfeat:vocabulary#"
BASE = "urn:lodfeat:data/"
SYNTAXES = {".ttl": "turtle", ".nt": "nt", ".rdf": "xml", ".jsonld": "json-ld"}
IRI = re.compile(r"(\w+://|urn:)[^\s<>\"{}|\\^`]*")
LINKS = {"column", "term", "mentions", "of", "given"}  # The other properties hold literals.


def net_to_rdf(net: "SeFNet", path: PathLike | None, base: str) -> "rdflib.Graph":
    def node(*parts: str) -> str:
        return base + "/".join(quote(part, safe="") for part in parts)

    rows: list[tuple[str, str, Any]] = []
    for name, share in net.coverage()["coverage"].items():
        rows += _about(node(name), a="Dataset", label=name, coverage=share)
        for each in net.datasets[name]:
            column, term = node(name, "column", each.column), None
            if each.term:  # The terms of a matrix or of a networkx graph need not be IRIs.
                term = each.term if IRI.fullmatch(each.term) else node("term", each.term)
                rows += _about(term, label=net.terms.label(each.term))
            rows += _about(node(name), column=column)
            rows += _about(column, a="Column", label=each.column, term=term)
            rows += _about(column, status=each.status, score=each.score)
    for (a, b), value in net.doss().stack().items():
        if a != b:
            rows += _about(
                node(a, "doss", b), a="Similarity", of=node(a), given=node(b), doss=value
            )
    return _graph(rows, path, base)


def features_to_rdf(
    transformer: Any, path: PathLike | None = None, *, base: str = BASE
) -> "rdflib.Graph":
    """Describe a fitted transformer's features, and write that to `path` if one is given."""
    whole = base + "features"
    rows = _about(whole, a="FeatureSet", label=type(transformer).__name__)
    for position, feature in enumerate(features_of(transformer)):
        node, term = f"{whole}/{position}", next(iter(feature.iris), None)
        rows += _about(whole, column=node)
        rows += _about(node, a="Feature", label=feature.name, position=position, term=term)
        rows += [(node, "mentions", iri) for iri in feature.iris]
    return _graph(rows, path, base)


def _about(node: str, /, **values: Any) -> list[tuple[str, str, Any]]:
    return [(node, name, value) for name, value in values.items() if value is not None]


def _graph(rows: list[tuple[str, str, Any]], path: PathLike | None, base: str) -> "rdflib.Graph":
    from rdflib import RDF, RDFS, Graph, Literal, Namespace, URIRef

    if not IRI.fullmatch(base):
        raise LodfeatError(f"base must be an IRI, such as https://example.org/data/; got {base!r}.")
    graph, vocabulary = Graph(), Namespace(VOCABULARY)
    graph.bind("lf", vocabulary)
    for node, name, value in rows:
        if isinstance(value, float):  # rdflib's Turtle keeps only seven digits of a double.
            value = Decimal(str(value))
        if name == "a":
            graph.add((URIRef(node), RDF.type, vocabulary[value]))
        else:
            predicate = RDFS.label if name == "label" else vocabulary[name]
            graph.add((URIRef(node), predicate, URIRef(value) if name in LINKS else Literal(value)))
    if path is not None:
        suffix = Path(path).suffix.lower()
        check_choice("The suffix of an RDF file", suffix, SYNTAXES)
        with writing(path) as scratch:
            scratch.write_bytes(graph.serialize(format=SYNTAXES[suffix], encoding="utf-8"))
    return graph
