"""From SPARQL's JSON results to terms, spelled as a file's are."""

import json
import re
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from pyoxigraph import Literal

from lodfeat.graph.terms import XSD

DIGITS = "_digits"  # ends the name of a variable that holds all the digits of another's number
SCOPED = "_:reply"  # starts a blank label that means nothing outside its reply
_FIRST_LABEL = r"^_:\D*0*[01]$"
_ESCAPE = re.compile(rb"\\(?:U([0-9A-Fa-f]{8})|.)")


def read_reply(body: bytes, variables: Sequence[str]) -> pl.DataFrame:
    """A column of terms for each variable. Anything but a whole result is a ValueError."""
    if b"\\U" in body:  # Virtuoso 7.2.5 spells emoji with an escape that JSON does not have.
        body = _ESCAPE.sub(lambda u: chr(int(u[1], 16)).encode() if u[1] else u[0], body)
    try:
        rows = json.loads(body, strict=False)["results"]["bindings"]
        columns = {
            name: [
                _term(row[name], row.get(name + DIGITS)) if name in row else None for row in rows
            ]
            for name in variables
        }
        frame = pl.DataFrame(columns, schema=dict.fromkeys(variables, pl.String))
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("not a SPARQL result") from error
    # Some servers count the blank nodes of each reply from b0, as the standard lets them.
    if b"bnode" in body and any(column.str.contains(_FIRST_LABEL).any() for column in frame):
        return scoped(frame)
    return frame


def scoped(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with blank labels that no other reply has."""
    return rows.with_columns(pl.all().str.replace("^_:", f"{SCOPED}{uuid.uuid4().hex[:12]}_"))


def plain_strings(rows: pl.DataFrame) -> pl.DataFrame:
    """Virtuoso tells `"a"` from `"a"^^xsd:string`, and RDF does not."""
    return rows.with_columns(pl.all().str.strip_suffix(f"^^<{XSD}string>"))


def _term(cell: dict[str, Any], digits: dict[str, Any] | None) -> str:
    kind, value = cell["type"], cell["value"]
    if kind == "uri":
        return f"<{value}>"
    if kind == "bnode":
        return "_:" + re.sub(r"\W", "_", value)
    if kind == "triple":
        parts = (_term(value[part], None) for part in ("subject", "predicate", "object"))
        return f"<<( {' '.join(parts)} )>>"
    if language := cell.get("xml:lang"):
        return f"{Literal(value)}@{language.lower()}"
    datatype = cell.get("datatype")
    if datatype == XSD + "double" and digits and digits["value"]:
        value = digits["value"]
    elif datatype == XSD + "float" and digits and digits["value"] not in ("", value):
        value = str(np.float32(digits["value"]))  # the shortest text for those 32 bits
    elif datatype == XSD + "boolean":
        value = {"1": "true", "0": "false"}.get(value, value)
    return f"{Literal(value)}^^<{datatype}>" if datatype else str(Literal(value))
