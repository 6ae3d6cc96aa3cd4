"""Annotations as SSSOM/TSV 1.0, with a mapping from each column to its term."""

import json
import re
import uuid
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile
from typing import TYPE_CHECKING
from urllib.parse import quote

import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.files import PathLike, format_suffix, reading, write_csv, writing
from lodfeat.sefnet.columns import text_rows
from lodfeat.sources.cells import separated_cells
from lodfeat.sources.spelling import MISSING

if TYPE_CHECKING:
    from lodfeat.sefnet.ontology import Ontology

JUSTIFICATIONS = {
    "reviewed": "semapv:ManualMappingCuration",
    "exact": "semapv:LogicalReasoning",
    "automatic": "semapv:LexicalMatching",
    "unsure": "semapv:LexicalMatching",
}
NO_TERM = "sssom:NoTermFound"
METADATA = re.compile(rb"\W*#[^\r]*\s*$|\W*$")
# A spreadsheet quotes such a line, and pads it with separators.
PREFIX = re.compile(r"""\W*#\s+["']*([\w.-]+)["']*:\s+["']*(\w+:[^\s"',;]+)""")
MOST_TITLE_LINES = 20


def is_sssom(path: PathLike) -> bool:
    if format_suffix(path) != ".tsv":
        return False
    with reading(path) as stream:
        head = b"".join(islice(dropwhile(METADATA.match, stream), MOST_TITLE_LINES))
    return all(re.search(rb"(?i)\b%b[_ ]id\b" % part, head) for part in (b"predicate", b"object"))


def read_sssom(path: PathLike) -> Iterator[tuple[str, str | None, str, float | None]]:
    """The column, term, status and score of each subject's best mapping."""
    with reading(path) as stream:
        lines = stream.read().splitlines(keepends=True)
    metadata = list(takewhile(METADATA.match, lines))
    declared = (PREFIX.match(line.decode("utf-8-sig", "replace")) for line in metadata)
    prefixes = {found[1]: found[2] for found in declared if found}
    # Empty lines in the metadata's place keep the line numbers right.
    table = b"\n" * len(metadata) + b"".join(lines[len(metadata) :])
    cells, origin = separated_cells(table, path, header=True)
    best: dict[str, tuple[tuple[bool, bool, float], tuple[str, str | None, str, float | None]]] = {}
    for number, row in enumerate(text_rows(cells)[1]):
        if (row.get("predicatemodifier") or "").lower() == "not":
            continue
        column = row.get("subjectlabel") or (row.get("subjectid") or "").split(":", 1)[-1]
        if not column or not (curie := row.get("objectid")):
            raise LodfeatError(
                f"{origin.at(number)}: a mapping needs a subject_label or subject_id, and an "
                "object_id."
            )
        score = _confidence(row.get("confidence"), origin.at(number))
        prefix, _, local = curie.partition(":")
        term = prefixes[prefix] + local if prefix in prefixes else curie
        term = None if curie == NO_TERM else term
        how = row.get("mappingjustification") or JUSTIFICATIONS["reviewed"]
        if "Manual" in how or "Review" in how or row.get("reviewerid") or row.get("reviewerlabel"):
            status = "reviewed"
        else:
            status = (
                "exact" if how == JUSTIFICATIONS["exact"] else "automatic" if term else "unsure"
            )
        rank = status == "reviewed", row.get("predicateid") == "skos:exactMatch", score or 0
        if column not in best or rank > best[column][0]:
            best[column] = rank, (column, term, status, score)
    return (mapping for _, mapping in best.values())


def _confidence(cell: str | None, place: str) -> float | None:
    if cell is None or cell.lower() in MISSING:
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError as error:
        raise LodfeatError(f'{place}: the confidence "{cell}" is not a number.') from error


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
