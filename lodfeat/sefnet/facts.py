"""What every reader of an ontology format returns, and how identifiers are spelled."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

OBO = "http://purl.obolibrary.org/obo/"
SNOMED = "http://snomed.info/id/"
# Prefixes that people write without declaring them. An ontology's own take precedence.
PREFIXES = {
    "SCTID": SNOMED,
    "SNOMED": SNOMED,
    "SNOMEDCT": SNOMED,
    "EFO": "http://www.ebi.ac.uk/efo/EFO_",
    "Orphanet": "http://www.orpha.net/ORDO/Orphanet_",
    "ORDO": "http://www.orpha.net/ORDO/Orphanet_",
    "dbo": "http://dbpedia.org/ontology/",
    "schema": "https://schema.org/",
}

# `related` is a loose synonym, and `translation` a name in a language other than English.
NAMES = ["label", "synonym", "related", "translation"]
LINKS = ["parent", "equivalent", "alt_id", "replaced_by", "consider", "domain", "range", "import"]
FIELD = pl.Enum(["kind", *NAMES, "definition", "obsolete", *LINKS])
SCHEMA = pl.Schema({"term": pl.String(), "field": FIELD, "value": pl.String()})


@dataclass
class Facts:
    """Rows of term, field and value. A `kind` row, "class" or "property", declares a term."""

    rows: pl.DataFrame
    prefixes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str, str]], prefixes: dict[str, str]) -> Facts:
        return cls(pl.DataFrame(list(rows), schema=SCHEMA, orient="row"), prefixes)

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.rows.filter(pl.col("field") == name).select("term", "value")


def stating(frame: pl.DataFrame, term: pl.Expr, name: str, value: pl.Expr) -> pl.DataFrame:
    """One fact for each row of `frame`."""
    rows = frame.with_columns(term=term, field=pl.lit(name, FIELD), value=value)
    return rows.select(SCHEMA.names())


def local_name(iri: pl.Expr) -> pl.Expr:
    return iri.str.extract(r"([^/#]*)[/#]?$")


def namespace(iri: pl.Expr) -> pl.Expr:
    return iri.str.replace(r"[^/#]*$", "")
