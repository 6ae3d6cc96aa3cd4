"""Prefixed names, to and from full IRIs."""

import re
from collections.abc import Mapping
from urllib.parse import quote

import polars as pl

from lodfeat.graph.terms import OWL, RDF, RDFS, SKOS, XSD

# For sources that declare none, such as N-Triples and endpoints.
WELL_KNOWN = {
    "rdf": RDF,
    "rdfs": RDFS,
    "owl": OWL,
    "skos": SKOS,
    "xsd": XSD,
    "dc": "http://purl.org/dc/elements/1.1/",
    "dct": "http://purl.org/dc/terms/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "geo": "http://www.w3.org/2003/01/geo/wgs84_pos#",
    "prov": "http://www.w3.org/ns/prov#",
    "schema": "http://schema.org/",
    "obo": "http://purl.obolibrary.org/obo/",
    "dbo": "http://dbpedia.org/ontology/",
    "dbp": "http://dbpedia.org/property/",
    "dbr": "http://dbpedia.org/resource/",
    "dbc": "http://dbpedia.org/resource/Category:",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}
NETWORKX = "urn:networkx/"  # where the nodes of a networkx graph live that have no IRI


def networkx_iri(name: str) -> str:
    return NETWORKX + quote(name, safe="")


def expand(name: str, prefixes: Mapping[str, str]) -> str:
    """The IRI that a full, `<bracketed>` or prefixed name stands for.

    >>> expand("ex:a", {"ex": "http://example.org/"}), expand(" <urn:b> ", {})
    ('http://example.org/a', 'urn:b')
    """
    name = name.strip()
    if name.startswith("<") and name.endswith(">"):
        return name[1:-1]
    prefix, colon, local = name.partition(":")
    namespace = prefixes.get(prefix) or WELL_KNOWN.get(prefix)
    if colon and namespace and not local.startswith("//"):
        return namespace + re.sub(r"\\(.)", r"\1", local)
    return name


def local_name(iri: pl.Expr) -> pl.Expr:
    """What follows an IRI's last `#` or `/`, or the last `:` if it has neither."""
    trimmed = iri.str.strip_chars_end("#/")
    last = trimmed.str.split("/").list.last().str.split("#").list.last()
    return pl.when(last == trimmed).then(last.str.split(":").list.last()).otherwise(last)


def shorten(iris: pl.Series, prefixes: Mapping[str, str]) -> pl.Series:
    """Each IRI with the best of the prefixes, or else as its local name. Names may collide."""
    iri = pl.col("iri")
    known = {name: space for name, space in WELL_KNOWN.items() if name not in prefixes}
    shown: dict[str, str] = {}
    for declared in (known, prefixes):  # The source's own win, and among them the shortest.
        for name in sorted(declared, key=lambda name: (len(name), name), reverse=True):
            shown[declared[name]] = f"{name}:" if name else ""
    frame = pl.DataFrame({"iri": iris}, schema={"iri": pl.String}).with_columns(
        local=local_name(iri)
    )
    namespace = iri.str.strip_suffix(pl.col("local"))
    prefix = namespace.replace_strict(shown, default="", return_dtype=pl.String)
    short = frame.select(prefix + pl.col("local")).to_series()
    # A namespace may also end in the middle of a local name, as HP_ or Category: do.
    for space in sorted(space for space in shown if space[-1:] not in "#/"):
        inside = iris.str.starts_with(space) & (iris != space)
        if inside.any():
            short = (shown[space] + iris.str.strip_prefix(space)).zip_with(inside, short)
    return short
