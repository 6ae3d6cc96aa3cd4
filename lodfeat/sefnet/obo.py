"""Reading OBO flat files and OBO Graphs JSON."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.files import PathLike, reading
from lodfeat.sefnet.facts import FIELD, LINKS, OBO, PREFIXES, SCHEMA, Facts
from lodfeat.sefnet.owl import FIELDS

TAGS = {
    "id": "kind",
    "name": "label",
    "def": "definition",
    "synonym": "related",  # Unless its scope is EXACT.
    "exact_synonym": "synonym",
    "related_synonym": "related",
    "broad_synonym": "related",
    "narrow_synonym": "related",
    "is_a": "parent",
    "intersection_of": "parent",
    "equivalent_to": "equivalent",
    "alt_id": "alt_id",
    "is_obsolete": "obsolete",
    "replaced_by": "replaced_by",
    "consider": "consider",
    "import": "import",
}
QUOTED = r'^"((?:[^"\\]|\\.)*)"'


def read_obo(path: PathLike) -> Facts:
    """The `[Term]` stanzas of an OBO file."""
    with reading(path) as stream:
        text = stream.read().decode("utf-8-sig", errors="replace")
    line, tag, value = pl.col("line"), pl.col("tag"), pl.col("value")
    lines = (
        pl.DataFrame({"line": text.split("\n")})
        .select(line.str.strip_chars())
        .select(
            line.str.splitn(":", 2).struct.rename_fields(["tag", "value"]).struct.unnest(),
            stanza=line.str.starts_with("[").cum_sum(),
            heading=pl.when(line.str.starts_with("[")).then(line).forward_fill(),
        )
        .with_columns(value.str.strip_chars())
    )
    header = lines.filter(pl.col("stanza") == 0)
    spaces = (space.split() for space in header.filter(tag == "idspace")["value"])
    prefixes = {space[0]: space[1] for space in spaces if len(space) > 1}

    bare = value.str.replace(r"(\s+\{[^{}]*=[^{}]*\})?(\s+!.*)?$", "")
    rows = lines.filter(
        pl.col("heading").str.starts_with("[Term]") | (tag == "import"), tag.is_in(list(TAGS))
    ).with_columns(
        field=pl.when(tag == "synonym", value.str.contains(QUOTED + r"\s+EXACT"))
        .then(pl.lit("synonym", FIELD))
        .otherwise(tag.replace_strict(TAGS, return_dtype=FIELD)),
        value=pl.when(tag.str.contains("def|synonym"))
        .then(value.str.extract(QUOTED))
        .otherwise(bare)
        .str.replace_all(r"\\[ntW]", " ")
        .str.replace_all(r"\\(.)", "$1"),
    )
    ids = rows.filter(tag == "id").select("stanza", term=_iri(value, prefixes))
    if ids["stanza"].is_duplicated().any():
        term = ids.filter(pl.col("stanza").is_duplicated())["term"][-1]
        raise LodfeatError(f"{path}: the stanza of {term} has two ids. Put [Term] before each.")
    rows = rows.filter(
        value.is_not_null(),
        (tag != "is_obsolete") | (value.str.to_lowercase() == "true"),
        (tag != "intersection_of") | ~value.str.contains(r"\s"),  # The genus is a parent.
    ).join(ids, on="stanza", how="left", maintain_order="left")
    rows = rows.filter(pl.col("term").is_not_null() | (tag == "import")).with_columns(
        value=pl.when(tag == "id")
        .then(pl.lit("class"))
        .when(pl.col("field").is_in(LINKS), tag != "import")
        .then(_iri(value, prefixes))
        .otherwise(value)
    )
    return Facts(rows.select(SCHEMA.names()), prefixes)


def _iri(identifier: pl.Expr, prefixes: dict[str, str]) -> pl.Expr:
    parts = identifier.str.splitn(":", 2)
    prefix, local = parts.struct[0], parts.struct[1]
    base = prefix.replace_strict(PREFIXES | prefixes, default=OBO + prefix + "_")
    return (
        pl.when(local.str.starts_with("//"))
        .then(identifier)
        .otherwise(pl.coalesce(base + local, OBO + identifier))
    )


def read_obo_graphs(document: dict[str, Any], path: PathLike) -> Facts:
    """The classes of an OBO Graphs document."""
    try:
        return Facts.of((row for graph in document["graphs"] for row in _graph_rows(graph)), {})
    except (LookupError, TypeError, AttributeError, pl.exceptions.PolarsError) as error:
        raise LodfeatError(
            f"{path} is not valid OBO Graphs JSON ({type(error).__name__}: {error}). "
            "Download it again."
        ) from error


def _graph_rows(graph: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for node in graph.get("nodes", []):
        if node.get("type", "CLASS") != "CLASS":
            continue
        term, meta = node["id"], node.get("meta") or {}
        yield term, "kind", "class"
        if node.get("lbl"):
            yield term, "label", node["lbl"]
        if "definition" in meta:
            yield term, "definition", meta["definition"].get("val", "")
        if meta.get("deprecated"):
            yield term, "obsolete", "true"
        for synonym in meta.get("synonyms", []):
            exact = synonym.get("pred") == "hasExactSynonym"
            yield term, "synonym" if exact else "related", synonym["val"]
        for pair in meta.get("basicPropertyValues", []):
            if pair.get("pred") in FIELDS:
                yield term, FIELDS[pair["pred"]], pair["val"]
    for edge in graph.get("edges", []):
        if edge["pred"] == "is_a":
            yield edge["sub"], "parent", edge["obj"]
    for axiom in graph.get("logicalDefinitionAxioms", []):
        for genus in axiom.get("genusIds", []):
            yield axiom["definedClassId"], "parent", genus
    for group in graph.get("equivalentNodesSets", []):
        for other in group["nodeIds"][1:]:
            yield group["nodeIds"][0], "equivalent", other
