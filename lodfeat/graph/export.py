"""A graph as an rdflib or a networkx graph."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
import rdflib

from lodfeat.graph import terms

if TYPE_CHECKING:
    import networkx

    from lodfeat.graph.graph import Graph


def to_rdflib(graph: "Graph") -> rdflib.Graph:
    exported = rdflib.Graph()
    for prefix, namespace in graph.prefixes.items():
        exported.bind(prefix, namespace, replace=True)
    exported.addN((*triple, exported) for triple in _rdflib_triples(graph))
    return exported


def to_networkx(graph: "Graph") -> "networkx.MultiDiGraph":
    import networkx

    def name(node: rdflib.term.Node) -> str:
        return f"_:{node}" if isinstance(node, rdflib.BNode) else str(node)

    exported = networkx.MultiDiGraph(prefixes=dict(graph.prefixes))
    attributes: dict[tuple[str, str], list[Any]] = {}
    for subject, predicate, end in _rdflib_triples(graph):
        if isinstance(end, rdflib.Literal):
            # A Python value, unless that would lose a language, a datatype or a spelling.
            value = end.toPython() if rdflib.Literal(end.toPython()) == end else end
            attributes.setdefault((name(subject), str(predicate)), []).append(value)
        else:
            exported.add_edge(name(subject), name(end), str(predicate), predicate=str(predicate))
    for (node, attribute), values in attributes.items():
        exported.add_node(node, **{attribute: values if len(values) > 1 else values[0]})
    return exported


def _rdflib_triples(graph: "Graph") -> Iterator[tuple[Any, Any, Any]]:
    term = pl.col("term")
    for chunk in graph.triple_chunks():
        spelled = pl.concat(chunk.get_columns()).unique().to_frame("term")
        parts = spelled.select(
            term,
            text=terms.plain(term),
            language=terms.language(term),
            datatype=terms.datatype(term),
        )
        made = {row[0]: _rdflib_term(*row) for row in parts.iter_rows()}
        yield from ((made[s], made[p], made[o]) for s, p, o in chunk.iter_rows())


def _rdflib_term(term: str, text: str, language: str | None, datatype: str | None) -> Any:
    if term.startswith('"'):
        return rdflib.Literal(text, lang=language, datatype=datatype, normalize=False)
    return rdflib.URIRef(text) if term.startswith("<") else rdflib.BNode(term[2:])
