"""Graphs that users already hold: rdflib's and networkx's."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl
import rdflib

from lodfeat.graph import terms
from lodfeat.graph.builder import build_graph, encode
from lodfeat.graph.graph import Graph
from lodfeat.graph.prefixes import NETWORKX, networkx_iri

type Triple = tuple[Any, Any, Any]
_PREDICATE_KEYS = ("predicate", "relation", "label", "type")


def from_rdflib(graph: rdflib.Graph) -> Graph:
    """All the triples of a graph, or of every graph of a dataset."""
    everything = None, None, None
    triples = graph.quads(everything) if hasattr(graph, "quads") else graph.triples(everything)
    return _build(triples, {prefix: str(namespace) for prefix, namespace in graph.namespaces()})


def from_networkx(graph: Any) -> Graph:
    """Edges become links, and the attributes of nodes become literals.

    An edge's predicate is its `predicate`, `relation`, `label` or `type`, else its key in a
    multigraph if that is text, else `edge`. An undirected edge links both ways.
    """
    return _build(_networkx_triples(graph), {"": NETWORKX} | graph.graph.get("prefixes", {}))


def _networkx_triples(graph: Any) -> Iterator[Triple]:
    nodes = {node: _node(node) for node in graph}
    keyed = {"keys": True} if graph.is_multigraph() else {}
    for source, target, *key, data in graph.edges(data=True, **keyed):
        names = (*(data.get(name) for name in _PREDICATE_KEYS), *key, "edge")
        predicate = _node(next(name for name in names if isinstance(name, str)))
        if not isinstance(source, rdflib.Literal):
            yield nodes[source], predicate, nodes[target]
        if not graph.is_directed() and not isinstance(target, rdflib.Literal):
            yield nodes[target], predicate, nodes[source]
    for node, data in graph.nodes(data=True):
        if not data and not graph.degree(node):  # A node exists only by being in a triple.
            yield nodes[node], rdflib.RDF.type, rdflib.RDFS.Resource
        for name, held in data.items():
            for value in held if isinstance(held, list | tuple | set) else [held]:
                if value is not None and value == value:  # NaN is missing too.
                    yield nodes[node], _node(name), _literal(value)


def _node(name: object) -> rdflib.term.Node:
    if isinstance(name, rdflib.term.Node):
        return name
    text = str(name)
    if text.startswith("_:"):
        return rdflib.BNode(text[2:])
    return rdflib.URIRef(text if re.match(r"[A-Za-z][\w+.-]*:\S", text) else networkx_iri(text))


def _literal(value: Any) -> rdflib.term.Node:
    if isinstance(value, rdflib.term.Node):
        return value
    return rdflib.Literal(value.item() if hasattr(value, "item") else value)


def _build(triples: Iterable[tuple[Any, ...]], prefixes: Mapping[str, str]) -> Graph:
    rows = [(_mark(term), str(term)) for triple in triples for term in triple[:3]]
    mark, text = pl.col("mark"), pl.col("text")
    term = pl.when(mark == "<").then("<" + text + ">").when(mark == "_").then("_:" + text)
    frame = pl.DataFrame(rows, schema={"mark": pl.String, "text": pl.String}, orient="row")
    spelled = frame.select(term.otherwise(terms.quoted(text) + mark)).to_series()
    columns = {str(place): spelled.gather_every(3, place) for place in range(3)}
    return build_graph([encode(pl.DataFrame(columns))], prefixes)


def _mark(term: Any) -> str:
    """How a node's term starts, or how a literal's ends."""
    if not isinstance(term, rdflib.Literal):
        return "_" if isinstance(term, rdflib.BNode) else "<"
    if term.language:
        return "@" + term.language.lower()
    return f"^^<{term.datatype}>" if term.datatype not in (None, rdflib.XSD.string) else ""
