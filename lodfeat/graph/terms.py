"""RDF terms in their N-Triples spelling, and Polars expressions that make and take them apart.

An IRI is `<http://…>`, a blank node `_:label`, and a literal `"text"`, `"text"@en` or
`"1"^^<datatype>`. Sorted, the literals come first, then the IRIs, then the blank nodes.
"""

import polars as pl

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
XSD = "http://www.w3.org/2001/XMLSchema#"
TYPE = RDF + "type"
LABEL = RDFS + "label"

# As in canonical N-Triples, so that one text has one spelling whoever wrote it.
_ESCAPES = {chr(code): f"\\u{code:04X}" for code in (*range(32), 0x7F, 0xFFFE, 0xFFFF)} | {
    "\\": "\\\\",
    '"': '\\"',
    "\n": "\\n",
    "\r": "\\r",
    "\t": "\\t",
    "\b": "\\b",
    "\f": "\\f",
}


def is_literal(term: pl.Expr) -> pl.Expr:
    return term.str.starts_with('"')


def is_iri(term: pl.Expr) -> pl.Expr:
    return term.str.starts_with("<")


def bracketed(iri: pl.Expr) -> pl.Expr:
    """The term of a bare IRI. A blank node's `_:label` stays as it is."""
    return pl.when(iri.str.starts_with("_:")).then(iri).otherwise("<" + iri + ">")


def bare(term: pl.Expr) -> pl.Expr:
    """The IRI of a term, without its brackets."""
    return term.str.strip_prefix("<").str.strip_suffix(">")


def quoted(text: pl.Expr) -> pl.Expr:
    """The term of a plain string."""
    return '"' + text.str.replace_many(list(_ESCAPES), list(_ESCAPES.values())) + '"'


def typed(text: pl.Expr, datatype: str) -> pl.Expr:
    """The term of a literal whose datatype is `xsd:<datatype>`."""
    return quoted(text) + f"^^<{XSD}{datatype}>"


def lexical(literal: pl.Expr) -> pl.Expr:
    """The text of a literal, with its escapes undone."""
    text = literal.str.strip_prefix('"').str.replace(r'"[^"]*$', "")
    return text.str.replace_many(list(_ESCAPES.values()), list(_ESCAPES))


def language(literal: pl.Expr) -> pl.Expr:
    """The language tag of a literal, or null."""
    return literal.str.extract(r'"@([^"]+)$')


def datatype(literal: pl.Expr) -> pl.Expr:
    """The datatype IRI of a literal, or null for a string."""
    return literal.str.extract(r'"\^\^<([^"]+)>$')


def plain(term: pl.Expr) -> pl.Expr:
    """What a table shows for a term: the text of a literal, or the bare IRI."""
    return pl.when(is_literal(term)).then(lexical(term)).otherwise(bare(term))
