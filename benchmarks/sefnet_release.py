"""A made-up SNOMED CT release in RF2, since the real one needs a licence."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl

ROOT, IS_A, FINDING_SITE, MODULE = 138875005, 116680003, 363698007, 900000000000207008
NAME, SYNONYM = 900000000000003001, 900000000000013009
PREFERRED, ACCEPTABLE = 900000000000548007, 900000000000549004
DIALECTS = 900000000000509007, 900000000000508004


def write_release(folder: Path, concepts: int = 350_000) -> Path:
    """Write a zipped Snapshot with `concepts` active concepts, and return its path.

    For each of those it has 0.4 inactive concepts, over 4 descriptions, each in two dialects, and
    9 relationships, most of them inactive or not is-a.
    """
    random = np.random.default_rng(0)
    ids = np.append(ROOT, 1_000_000_003 + 1000 * np.arange(1, concepts * 14 // 10))
    later = np.arange(1, concepts)
    second = later[random.random(len(later)) < 0.6]
    children = np.append(later, second)
    parents = (children * random.uniform(0.25, 0.4, len(children))).astype(int)
    others = random.integers(concepts, size=(2, concepts * 74 // 10))
    stale = random.random(others.shape[1]) < 0.7

    syllables = np.array([a + b for a in "bcdfglmnprstv" for b in "aeiou"])
    words = pl.Series(["".join(parts) for parts in random.choice(syllables, (60_000, 4))])
    owners = np.tile(ids, 3)
    picks = (len(words) * random.random((5, len(owners))) ** 3).astype(int)
    text = pl.select(pl.concat_str([words.gather(row) for row in picks], separator=" ")).to_series()
    kind = np.repeat([0, 1, 2], len(ids))  # The full name, the preferred synonym, and another.
    descriptions = 2_000_000_011 + 1000 * np.arange(len(owners))

    files = {
        "Terminology/sct2_Concept_Snapshot": _rows(
            ids, np.arange(len(ids)) < concepts, definitionStatusId=900000000000074008
        ),
        "Terminology/sct2_Relationship_Snapshot": _rows(
            3_000_000_021 + 1000 * np.arange(len(children) + len(stale)),
            np.append(np.ones(len(children)), ~stale),
            sourceId=ids[np.append(children, others[0])],
            destinationId=ids[np.append(parents, others[1])],
            relationshipGroup=0,
            typeId=np.append(np.full(len(children), IS_A), np.where(stale, IS_A, FINDING_SITE)),
            characteristicTypeId=900000000000011006,
            modifierId=900000000000451002,
        ),
        "Terminology/sct2_Description_Snapshot-en": _rows(
            descriptions,
            np.ones(len(owners)),
            conceptId=owners,
            languageCode="en",
            typeId=np.where(kind == 0, NAME, SYNONYM),
            term=text + pl.Series([" (finding)", "", ""]).gather(kind),
            caseSignificanceId=900000000000448009,
        ),
        "Refset/Language/der2_cRefset_LanguageSnapshot-en": _rows(
            "00000000-0000-5000-8000-"
            + pl.int_range(2 * len(owners), eager=True).cast(str).str.zfill(12),
            np.ones(2 * len(owners)),
            refsetId=np.repeat(DIALECTS, len(owners)),
            referencedComponentId=np.tile(descriptions, 2),
            acceptabilityId=np.tile(np.where(kind < 2, PREFERRED, ACCEPTABLE), 2),
        ),
    }
    path = folder / "release.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, rows in files.items():
            table = rows.write_csv(separator="\t", line_terminator="\r\n", quote_style="never")
            archive.writestr(f"Release/Snapshot/{name}_INT_20250101.txt", table)
    return path


def _rows(ids: np.ndarray | pl.Series, active: np.ndarray, **columns: object) -> pl.DataFrame:
    start = {"id": ids, "effectiveTime": 20250101, "active": active.astype(int), "moduleId": MODULE}
    return pl.DataFrame(start | columns)
