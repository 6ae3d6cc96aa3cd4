"""Reading a SNOMED CT release in Release Format 2, from a folder or a zip."""

import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.sefnet.facts import SNOMED, Facts, stating

IS_A = 116680003
FULLY_SPECIFIED_NAME = 900000000000003001
PREFERRED = 900000000000548007
US_ENGLISH, GB_ENGLISH = 900000000000509007, 900000000000508004
REPLACED_BY, SAME_AS = 900000000000526001, 900000000000527005
POSSIBLY_EQUIVALENT_TO = 900000000000523009

# Each component's file name, up to the release type, and the columns that are needed.
COMPONENTS = {
    "Concept": ("sct2_Concept_", []),
    "Relationship": ("sct2_Relationship_", ["sourceId", "destinationId", "typeId"]),
    "Description": ("sct2_Description_", ["conceptId", "languageCode", "typeId", "term"]),
    "TextDefinition": ("sct2_TextDefinition_", ["conceptId", "term"]),
    "Language": ("der2_cRefset_Language", ["refsetId", "referencedComponentId", "acceptabilityId"]),
    "Association": (
        "der2_cRefset_Association",
        ["refsetId", "referencedComponentId", "targetComponentId"],
    ),
}
REQUIRED = ["Concept", "Relationship", "Description"]


def read_rf2(path: Path) -> Facts:
    """The concepts, names and is-a relationships of a Snapshot, or else of a Full release."""
    try:
        if path.is_dir():
            names = [str(file) for file in sorted(path.rglob("*.txt"))]
            return _facts(lambda part: _component(path, part, names, Path))
        with zipfile.ZipFile(path) as archive:
            return _facts(lambda part: _component(path, part, archive.namelist(), archive.read))
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LodfeatError(f"Cannot read {path} ({error}). Check the path and file.") from error


def _component(
    release: Path, part: str, names: list[str], source: Callable[[str], Path | bytes]
) -> pl.DataFrame:
    """The latest version of each row, from the edition and from any extension beside it."""
    start, columns = COMPONENTS[part]
    schema = {
        name: pl.String if name in ("term", "languageCode") else pl.Int64
        for name in ["id", "effectiveTime", "active", *columns]
    }
    if start.startswith("der2"):
        schema["id"] = pl.String  # A UUID.
    for release_type in ("Snapshot", "Full"):
        pattern = re.compile(rf"(^|[/\\])x?{start}(Reference)?{release_type}[^/\\]*\.txt$")
        if files := list(filter(pattern.search, names)):
            break
    if not files and part in REQUIRED:
        raise LodfeatError(
            f"{release} has no {start}Snapshot or {start}Full file. Give a whole SNOMED CT RF2 "
            "release: a Delta holds only the changes."
        )
    frames = [pl.DataFrame(schema=schema)]
    for file in files:
        try:
            frame = pl.read_csv(
                source(file),
                separator="\t",
                quote_char=None,
                columns=list(schema),
                schema_overrides=schema,
                infer_schema=False,
                glob=False,
            ).select(list(schema))
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise LodfeatError(f"{file} is not valid RF2 ({cause}). Copy it again.") from error
        frames.append(frame.drop_nulls("id"))
    rows = pl.concat(frames)
    if len(files) > 1 or release_type == "Full":
        rows = rows.sort("effectiveTime", nulls_last=True, maintain_order=True)
        rows = rows.unique("id", keep="last", maintain_order=True)
    return rows.drop("effectiveTime")


def _facts(component: Callable[[str], pl.DataFrame]) -> Facts:
    def iri(column: str) -> pl.Expr:
        return SNOMED + pl.col(column).cast(pl.String)

    def active(part: str) -> pl.DataFrame:
        return component(part).filter(active=1)

    concepts = component("Concept")
    live = concepts.filter(active=1)["id"].implode()
    edges = active("Relationship").filter(
        pl.col("sourceId").is_in(live), pl.col("destinationId").is_in(live), typeId=IS_A
    )
    preferred = active("Language").filter(acceptabilityId=PREFERRED)

    def is_preferred(language: int) -> pl.Expr:
        descriptions = preferred.filter(refsetId=language)["referencedComponentId"]
        return pl.col("id").is_in(descriptions.implode())

    # A concept's first label is displayed: its preferred synonym, or else its name without the tag.
    specified, text = pl.col("typeId") == FULLY_SPECIFIED_NAME, pl.col("term")
    names = (
        active("Description")
        .select(
            "conceptId",
            term=pl.when(specified).then(text.str.replace(r" \([^()]*\)$", "")).otherwise(text),
            rank=pl.when(pl.col("languageCode") != "en")
            .then(4)
            .when(specified)
            .then(2)
            .when(is_preferred(US_ENGLISH))
            .then(0)
            .when(is_preferred(GB_ENGLISH))
            .then(1)
            .otherwise(3),
        )
        .sort("rank", maintain_order=True)
    )
    history = active("Association")
    replaced = history.filter(pl.col("refsetId").is_in([REPLACED_BY, SAME_AS]))
    hinted = history.filter(refsetId=POSSIBLY_EQUIVALENT_TO)
    rows = [
        stating(concepts, iri("id"), "kind", pl.lit("class")),
        stating(concepts.filter(active=0), iri("id"), "obsolete", pl.lit("true")),
        stating(edges, iri("sourceId"), "parent", iri("destinationId")),
        stating(names.filter(pl.col("rank") < 4), iri("conceptId"), "label", text),
        stating(names.filter(rank=4), iri("conceptId"), "translation", text),
        stating(active("TextDefinition"), iri("conceptId"), "definition", text),
        stating(replaced, iri("referencedComponentId"), "replaced_by", iri("targetComponentId")),
        stating(hinted, iri("referencedComponentId"), "consider", iri("targetComponentId")),
    ]
    return Facts(pl.concat(rows), {"SCTID": SNOMED})
