"""The ways in which a column can be read: by its name, its description and its values."""

import re
from dataclasses import dataclass
from functools import cache

import polars as pl

from lodfeat.sefnet import words
from lodfeat.sefnet.columns import Column
from lodfeat.sefnet.ontology import Ontology

MOST_PARTS = 6
REWORDED = 0.8  # The weight of a reading in other everyday words.
# Names that give a column's role in a table, and nothing of its meaning.
ROLE = re.compile(
    r"(target|label|class|outcome|result|response|output|input|value|val|var|variable|feature|"
    r"attribute|attr|field|col|column|data|status|type|category|group|code|flag|score|count|total|"
    r"other|misc|id|key|index|row|no|number|unnamed|[a-z]|)( (id|number|\d+))*"
)
# What a column holds, if all its values are of this form.
FORMS = {
    "sex": r"(?i)m|f|male|female|man|woman",
    "email address": r"[^@\s]+@[^@\s]+\.\w+",
    "web address": r"(https?://|www\.)\S+",
    "IP address": r"\d{1,3}(\.\d{1,3}){3}",
    "blood group": r"(A|B|AB|O)[+-]",
    "day of week": r"(?i)(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?",
    "month": r"(?i)(jan|feb)(r?uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"
    r"(sep(tem)?|oct(o)?|nov(em)?|dec(em)?)(ber)?",
}


@dataclass(frozen=True)
class Reading:
    text: str
    weight: float
    source: str  # For the reason that is shown.
    reworded: bool = False


def readings(columns: list[Column]) -> list[list[Reading]]:
    """Each column's readings. The first is the one that says most."""
    drafts = [_drafts(column) for column in columns]
    texts = pl.Series([reading.text for draft in drafts for reading in draft], dtype=pl.String)
    spelled = iter(pl.select(words.split(pl.lit(texts))).to_series().to_list())
    result = []
    for draft in drafts:
        found: dict[str, Reading] = {}
        for reading in draft:
            for variant in _variants(reading, next(spelled)):
                if variant.weight > found.setdefault(variant.text, variant).weight:
                    found[variant.text] = variant
        result.append(list(found.values()))
    return result


def tells_nothing(column: Column) -> bool:
    """Whether a column only numbers the rows, or all that is said of it is its role."""
    return column.counts_rows or (_is_role(column.description or column.name) and not _form(column))


def _is_role(text: str) -> bool:
    return bool(ROLE.fullmatch(re.sub(r"[\W_]+|(?<=[a-z])(?=\d)", " ", text.lower()).strip()))


def _drafts(column: Column) -> list[Reading]:
    # A description knows better: "BloodPressure" may turn out to be the diastolic one.
    name = Reading(column.name, 0.9 if column.description else 1.0, "name")
    described = [Reading(column.description, 1.0, "description")] if column.description else []
    drafts = []
    for said in described if described and _is_role(column.name) else [*described, name]:
        whole = words.tidy(said.text)
        bare = words.without_asides(whole)
        parts = [(bare, 0.99), (whole, 1.0)]
        parts += [(part, 0.6 + 0.35 * len(part) / len(bare)) for part in _parts(bare)]
        drafts += [Reading(text, said.weight * share, said.source) for text, share in parts]
    if form := _form(column):
        drafts.append(Reading(form, 0.9, "values"))
    return drafts


def _parts(text: str) -> list[str]:
    """What a text offers as alternatives, and how it starts. Each says less than the whole.

    >>> _parts("hip/knee pain at night")
    ['hip', 'knee pain at night', 'hip pain at night', 'hip/knee pain']
    """
    parts = re.split(r"(?i)\s*(?:/|\bor\b|[;:,])\s*", text)[:MOST_PARTS]
    if len(parts) == 2:  # The alternatives may share their first or their last words.
        before, after = parts[0].split(), parts[1].split()
        parts += [" ".join(before + after[1:]), " ".join(before[:-1] + after)]
    parts.append(re.split(r"(?i)\s(?:in|at|with|due to|during|after|above|below|for)\s", text)[0])
    return [part for part in dict.fromkeys(parts) if part and part != text]


def _variants(reading: Reading, parts: list[str]) -> list[Reading]:
    """A reading as it is, with its abbreviations written out, and in other everyday words."""
    full = " ".join(words.ABBREVIATIONS.get(part, part) for part in parts)
    variants = [
        Reading(" ".join(parts), reading.weight, reading.source),
        Reading(full, reading.weight * 0.98, reading.source),
    ]
    others = _thesaurus().get(full.removesuffix("s"), [])
    return variants + [
        Reading(other, reading.weight * REWORDED, reading.source, True) for other in others
    ]


def _form(column: Column) -> str | None:
    if len(column.sample) < 2:
        return None
    fitting = (
        meaning
        for meaning, form in FORMS.items()
        if all(re.fullmatch(form, value) for value in column.sample)
    )
    return next(fitting, None)


@cache
def _thesaurus() -> dict[str, list[str]]:
    """The starter ontology's synonyms, which help with any other ontology too."""
    names = Ontology.starter().stated("label", "synonym")
    groups = names.group_by("term").agg(words.split(pl.col("value")).list.join(" "))["value"]
    return {name.removesuffix("s"): group for group in groups.to_list() for name in group}
