"""Choosing the reader for an ontology's file or object."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError, import_extra
from lodfeat.files import format_suffix, reading
from lodfeat.graph import terms
from lodfeat.sefnet.facts import Facts
from lodfeat.sefnet.obo import read_obo, read_obo_graphs
from lodfeat.sefnet.owl import read_triples
from lodfeat.sefnet.rf2 import read_rf2


def read_facts(source: Any) -> Facts:
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source))
    if isinstance(source, list | tuple) and source:
        parts = [read_facts(part) for part in source]
        prefixes = {name: base for part in parts for name, base in part.prefixes.items()}
        return Facts(pl.concat(part.rows for part in parts), prefixes)
    if hasattr(source, "indirectly_imported_ontologies"):
        return _read_owlready(source)
    if hasattr(source, "is_directed"):
        return Facts.of(_networkx_rows(source), {})
    if hasattr(source, "namespace_manager"):
        from lodfeat.sources.objects import from_rdflib

        source = from_rdflib(source)
    if hasattr(source, "prefixes"):
        return read_triples(source.triples(), dict(source.prefixes))
    raise LodfeatError(
        f"Cannot read an ontology from {source!r:.80}. Give a file, a list of files, a SNOMED CT "
        "release, a Graph, or an owlready2, rdflib or networkx object."
    )


def _read_file(path: Path) -> Facts:
    suffix = format_suffix(path)
    if suffix == ".zip" or path.is_dir():
        return read_rf2(path)
    if suffix == ".obo":
        return read_obo(path)
    if suffix == ".json":
        with reading(path) as stream:
            content = stream.read()
        try:
            document = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise LodfeatError(f"{path} is not valid JSON: {error}. Download it again.") from error
        if isinstance(document, dict) and "graphs" in document:
            return read_obo_graphs(document, path)
    with reading(path) as stream:  # ".owl" names both OWL/XML and RDF/XML: the root element tells.
        root = re.search(
            rb"<([A-Za-z][\w:]*)\s", re.sub(rb"(?s)<!--.*?-->", b"", stream.read(9999))
        )
    if suffix == ".owx" or (root and root[1] == b"Ontology"):
        return read_triples(_owl_xml_triples(path), {})
    from lodfeat.sources.rdf import read_rdf

    return read_facts(read_rdf([path]))


def _owl_xml_triples(path: Path) -> pl.DataFrame:
    # Only owlready2's parser is used, because its loader downloads what a file imports.
    parser = import_extra("owlready2.owlxml_2_ntriples", "owl")
    rows: list[tuple[str, str, str, str | None]] = []
    with reading(path) as stream:
        try:
            parser.parse(
                stream,
                lambda s, p, o: rows.append((s, p, o, None)),
                lambda s, p, o, tag: rows.append((s, p, str(o), tag or "")),
            )
        except parser.OwlReadyOntologyParsingError as error:
            raise LodfeatError(
                f"{path} is not valid OWL/XML ({error} {error.__cause__}). Save it again."
            ) from error
    names = ["subject", "predicate", "object", "tag"]
    node, tag = pl.col("object"), pl.col("tag")
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row").select(
        terms.bracketed(pl.col("subject")).alias("subject"),
        terms.bracketed(pl.col("predicate")).alias("predicate"),
        object=pl.when(tag.is_null())
        .then(terms.bracketed(node))
        .otherwise(terms.quoted(node) + tag.str.extract("^(@.+)").fill_null("")),
    )


def _read_owlready(ontology: Any) -> Facts:
    """An owlready2 ontology, with the imports that it has already loaded."""
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for number, part in enumerate(ontology.indirectly_imported_ontologies()):
            parts.append(Path(folder, f"{number}.nt"))
            part.save(str(parts[-1]), format="ntriples")
        facts = read_facts(parts)
    return Facts(facts.rows.filter(pl.col("field") != "import"), facts.prefixes)


def _networkx_rows(graph: Any) -> Iterator[tuple[str, str, str]]:
    """Edges lead from child to parent. Where they are keyed by relation, only `is_a` counts."""
    if not graph.is_directed():
        raise LodfeatError("An ontology needs a directed graph, with edges from child to parent.")
    for node, data in graph.nodes(data=True):
        yield str(node), "kind", "class"
        if label := data.get("label") or data.get("name"):
            yield str(node), "label", str(label)
        if data.get("definition"):
            yield str(node), "definition", str(data["definition"])
        for synonym in data.get("synonyms", ()):
            yield str(node), "synonym", str(synonym)
    for child, parent, *key in graph.edges:
        if not key or key[0] == "is_a" or isinstance(key[0], int):
            yield str(child), "parent", str(parent)
