"""Annotations as SSSOM/TSV 1.0, with a mapping from each column to its term."""

import csv
import json
import re
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.files import PathLike, format_suffix, reading, write_csv, writing

if TYPE_CHECKING:
    from lodfeat.sefnet.ontology import Ontology

JUSTIFICATIONS = {
    "reviewed": "semapv:ManualMappingCuration",
    "exact": "semapv:LogicalReasoning",
    "automatic": "semapv:LexicalMatching",
    "unsure": "semapv:LexicalMatching",
}
NO_TERM = "sssom:NoTermFound"


def is_sssom(path: PathLike) -> bool:
    if format_suffix(path) != ".tsv":
        return False
    with reading(path) as stream:
        header = next((line for line in stream if not re.match(rb"\W*#|\s*$", line)), b"")
    return b"predicate_id" in header


def read_sssom(path: PathLike) -> Iterator[tuple[str, str | None, str, float | None]]:
    """The column, term, status and score of each subject's best mapping."""
    with reading(path) as stream:
        lines = stream.read().decode("utf-8-sig", errors="replace").splitlines(keepends=True)
    start = next(number for number, line in enumerate(lines) if not re.match(r"\W*#|\s*$", line))
    declared = r"""(?m)^#\s+["']?([\w.-]+)["']?:\s+["']?(\w+:[^\s"']+)"""
    prefixes = dict(re.findall(declared, "".join(lines[:start])))
    best: dict[str, tuple[tuple[bool, bool, float], tuple[str, str | None, str, float | None]]] = {}
    for number, row in enumerate(csv.DictReader(lines[start:], delimiter="\t"), start + 2):
        if row.get("predicate_modifier") == "Not":
            continue
        try:
            column = row.get("subject_label") or row["subject_id"].split(":", 1)[-1]
            prefix, _, local = row["object_id"].partition(":")
            score = float(row["confidence"]) if row.get("confidence") else None
        except (KeyError, AttributeError, ValueError) as error:
            raise LodfeatError(
                f"{path}, line {number}: a mapping needs a subject_label or subject_id, an "
                "object_id, and a number if it has a confidence."
            ) from error
        column = re.sub(r"^'(?=[-=+@])", "", column)  # The guard against formulas.
        term = prefixes[prefix] + local if prefix in prefixes else row["object_id"]
        term = None if row["object_id"] == NO_TERM else term
        how = row.get("mapping_justification") or JUSTIFICATIONS["reviewed"]
        if (
            "Manual" in how
            or "Review" in how
            or row.get("reviewer_id")
            or row.get("reviewer_label")
        ):
            status = "reviewed"
        else:
            status = (
                "exact" if how == JUSTIFICATIONS["exact"] else "automatic" if term else "unsure"
            )
        rank = status == "reviewed", row["predicate_id"] == "skos:exactMatch", score or 0
        if column not in best or rank > best[column][0]:
            best[column] = rank, (column, term, status, score)
    return (mapping for _, mapping in best.values())


def write_sssom(frame: pd.DataFrame, ontology: "Ontology", path: PathLike) -> None:
    prefixes = {"urn:lodfeat:column#": "column"}  # By base.

    def curie(iri: str) -> str:
        short = ontology.curie(iri)
        if short == iri:
            local = re.split("[/#:]", iri)[-1]
            prefix = f"ns{len(prefixes) + 1}"
        else:
            prefix, _, local = short.partition(":")
        return f"{prefixes.setdefault(iri.removesuffix(local), prefix)}:{local}"

    mappings = {
        "subject_id": "column:" + frame["column"].map(lambda name: quote(name, safe="")),
        "subject_label": frame["column"],
        "predicate_id": "skos:exactMatch",
        "object_id": frame["term"].map(curie, na_action="ignore").fillna(NO_TERM),
        "object_label": frame["label"],
        "mapping_justification": frame["status"].map(JUSTIFICATIONS),
        "confidence": frame["score"].round(3).where(frame["term"].notna()),
    }
    with writing(path) as scratch:
        write_csv(pl.from_pandas(pd.DataFrame(mappings).astype("string")), scratch, "\t")
        table = scratch.read_bytes()
        header = [
            "curie_map:",
            *(f"  {prefix}: {json.dumps(base)}" for base, prefix in prefixes.items()),
            f"mapping_set_id: {uuid.uuid5(uuid.NAMESPACE_URL, table.decode()).urn}",
            "license: https://w3id.org/sssom/license/unspecified",
            "mapping_tool: lodfeat",
        ]
        scratch.write_bytes("".join(f"#{line}\n" for line in header).encode() + table)
