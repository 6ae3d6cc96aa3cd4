"""The terms of OWL, RDFS and SKOS triples."""

import polars as pl

from lodfeat.graph import terms
from lodfeat.graph.terms import OWL, RDF, RDFS, SKOS, TYPE
from lodfeat.sefnet.facts import FIELD, OBO, SCHEMA, Facts, stating

OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"

KINDS = {
    OWL + "Class": "class",
    RDFS + "Class": "class",
    OWL + "DeprecatedClass": "class",
    SKOS + "Concept": "class",
    RDF + "Property": "property",
    OWL + "ObjectProperty": "property",
    OWL + "DatatypeProperty": "property",
    OWL + "DeprecatedProperty": "property",
}
# Where a term has several labels or definitions, the predicate that comes first here is shown.
FIELDS = {
    SKOS + "prefLabel": "label",
    SKOS_XL + "prefLabel": "label",
    RDFS + "label": "label",
    SKOS + "altLabel": "synonym",
    SKOS_XL + "altLabel": "synonym",
    SKOS + "hiddenLabel": "synonym",
    OBO_IN_OWL + "hasExactSynonym": "synonym",
    OBO + "IAO_0000118": "synonym",
    OBO_IN_OWL + "hasRelatedSynonym": "related",
    OBO_IN_OWL + "hasBroadSynonym": "related",
    OBO_IN_OWL + "hasNarrowSynonym": "related",
    OBO + "IAO_0000115": "definition",
    SKOS + "definition": "definition",
    RDFS + "comment": "definition",
    RDFS + "subClassOf": "parent",
    RDFS + "subPropertyOf": "parent",
    SKOS + "broader": "parent",
    OWL + "equivalentClass": "equivalent",
    OWL + "equivalentProperty": "equivalent",
    OBO_IN_OWL + "hasAlternativeId": "alt_id",
    OWL + "deprecated": "obsolete",
    OBO + "IAO_0100001": "replaced_by",
    "http://purl.org/dc/terms/isReplacedBy": "replaced_by",
    OBO_IN_OWL + "consider": "consider",
    RDFS + "domain": "domain",
    "https://schema.org/domainIncludes": "domain",
    "http://schema.org/domainIncludes": "domain",
    RDFS + "range": "range",
    "https://schema.org/rangeIncludes": "range",
    "http://schema.org/rangeIncludes": "range",
    OWL + "imports": "import",
}
HIERARCHIES = {
    RDFS + "subClassOf": "class",
    SKOS + "broader": "class",
    RDFS + "subPropertyOf": "property",
}

term, predicate, value = pl.col("term"), pl.col("predicate"), pl.col("value")


def read_triples(triples: pl.DataFrame, prefixes: dict[str, str]) -> Facts:
    """Take triples in N-Triples spelling as an ontology."""
    rows = triples.select(
        term=terms.bare(pl.col("subject")),
        predicate=terms.bare(predicate),
        value=terms.plain(pl.col("object")),
        language=terms.language(pl.col("object")),
    )
    narrower = rows.filter(predicate=SKOS + "narrower")
    rows = pl.concat(
        [
            _with_label_texts(rows),
            narrower.with_columns(term=value, predicate=pl.lit(SKOS + "broader"), value=term),
            _intersected(rows),
        ]
    ).filter(_is_named(term), _is_named(value))

    types = rows.filter(predicate=TYPE)
    annotations = types.filter(value=OWL + "AnnotationProperty")["term"].implode()
    placed = rows.filter(predicate.is_in(list(HIERARCHIES)), ~term.is_in(annotations))
    declared = pl.concat(
        [
            stating(types, term, "kind", value.replace_strict(KINDS, default=None)).drop_nulls(),
            stating(placed, term, "kind", predicate.replace_strict(HIERARCHIES)),
        ]
    )
    # In a graph of data, the classes and predicates that describe its things are terms too.
    schema = types.filter(_is_built_in(value), value != OWL + "NamedIndividual")
    data = rows.filter(~term.is_in(pl.concat([declared["term"], schema["term"]]).implode()))
    declared = pl.concat(
        [
            declared,
            stating(data.filter(predicate=TYPE).unique("value"), value, "kind", pl.lit("class")),
            stating(
                data.filter(~predicate.is_in(annotations)).unique("predicate"),
                predicate,
                "kind",
                pl.lit("property"),
            ),
        ]
    ).filter(~_is_built_in(term))

    name = predicate.replace_strict(FIELDS, return_dtype=FIELD)
    foreign = ~pl.col("language").str.contains("^(?i)en(-|$)").fill_null(True)
    stated = (
        rows.filter(predicate.is_in(list(FIELDS)), ~term.is_in(annotations))
        .sort(foreign, predicate.cast(pl.Enum(list(FIELDS))), "language", "value")
        .with_columns(
            field=pl.when(foreign, name.is_in(["label", "synonym"]))
            .then(pl.lit("translation", FIELD))
            .otherwise(name)
        )
        .filter(
            (name != "obsolete") | value.str.to_lowercase().is_in(["true", "1"]),
            ~name.is_in(["parent", "equivalent"]) | ~(_is_built_in(value) | _is_built_in(term)),
        )
    )
    deprecated = types.filter(value.str.starts_with(OWL + "Deprecated"))
    obsolete = stating(deprecated, term, "obsolete", pl.lit("true"))
    return Facts(pl.concat([declared, stated.select(SCHEMA.names()), obsolete]), prefixes)


def _is_named(node: pl.Expr) -> pl.Expr:
    return ~node.str.starts_with("_:")


def _is_built_in(iri: pl.Expr) -> pl.Expr:
    """True of `owl:Thing` and the like, which would add an ancestor to every term."""
    return iri.str.contains(f"^({'|'.join([RDF, RDFS, OWL, SKOS, SKOS_XL])})")


def _with_label_texts(rows: pl.DataFrame) -> pl.DataFrame:
    """Put the text of each SKOS-XL label in the place of its node."""
    forms = rows.filter(predicate=SKOS_XL + "literalForm").select("value", "language", node=term)
    points = predicate.str.starts_with(SKOS_XL)
    labels = rows.filter(points).select("term", "predicate", node=value).join(forms, on="node")
    return pl.concat([rows.filter(~points), labels.select(rows.columns)])


def _intersected(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that put a class under each named member of an intersection that defines it."""
    inward = [OWL + "intersectionOf", RDF + "first", RDF + "rest"]
    steps = rows.filter(predicate.is_in(inward)).select(value=term, inner=value)
    defining = [RDFS + "subClassOf", OWL + "equivalentClass", OWL + "intersectionOf"]
    mirrored = rows.filter(predicate=OWL + "equivalentClass").select(term=value, value=term)
    level = pl.concat([rows.filter(predicate.is_in(defining)).select("term", "value"), mirrored])
    level = level.filter(_is_named(term), ~_is_named(value))
    found = level.clear()
    while len(level):
        level = level.filter(~_is_named(value)).join(steps, on="value")
        level = level.select("term", value="inner").unique()
        level = level.join(found, on=["term", "value"], how="anti")
        found = pl.concat([found, level])
    return found.select(
        "term",
        pl.lit(RDFS + "subClassOf").alias("predicate"),
        "value",
        language=pl.lit(None, pl.String),
    )
