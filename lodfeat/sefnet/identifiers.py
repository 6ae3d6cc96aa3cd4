"""Numbering an ontology's terms, and finding one by any of its spellings."""

import re
from collections import Counter
from functools import cached_property

import polars as pl

from lodfeat.sefnet.facts import OBO, Facts, local_name, namespace

term, value = pl.col("term"), pl.col("value")


class Identifiers:
    def __init__(self, facts: Facts, prefixes: dict[str, str]) -> None:
        self._prefixes = {prefix.lower(): base for prefix, base in prefixes.items()}
        self._obsolete = set(facts["obsolete"]["term"])
        self._next: dict[str, list[str]] = {}  # The main term, equivalent or replacements of an id.
        self._consider = self._lists(facts["consider"])

        declared = set(facts["kind"]["term"]) - self._obsolete
        for old, new in self._lists(facts["replaced_by"]).items():
            if old in self._obsolete:
                self._next[old] = new
        for main, others in self._lists(facts["alt_id"]).items():
            if main in declared:
                self._next |= {other: [main] for other in others if other not in declared}
        merged, foreign = _equivalents(facts, declared)
        self._next |= {other: [main] for other, main in merged.items()}

        parents = set(facts["parent"].filter(~term.is_in(list(self._obsolete)))["value"].unique())
        self.iris = sorted((declared | parents) - self._obsolete - self._next.keys())
        self._numbers = {iri: number for number, iri in enumerate(self.iris)}
        self._next |= {other: own for other, own in foreign.items() if other not in self._numbers}
        for old in self._next:
            if (current := self._follow(old)) is not None:
                self._numbers[old] = current
        self._merged = merged

    def numbered(self, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """Replace the IRIs of a column by numbers, and drop the rows of what is no term.

        Something may point to a replaced term, but what is said of that term is dropped.
        """
        known = pl.DataFrame(
            {column: list(self._numbers), "number": list(self._numbers.values())},
            schema={column: pl.String, "number": pl.Int32},
        )
        if column == "term":
            own = known.filter(term.is_in(list(self._merged)))
            known = pl.concat([known.head(len(self.iris)), own])
            if self._merged:  # The main term's own label comes first.
                rows = rows.sort(term.is_in(list(self._merged)), maintain_order=True)
        joined = rows.join(known, on=column, maintain_order="left")
        return joined.with_columns(pl.col("number").alias(column)).drop("number")

    def find(self, text: str) -> int | None:
        number = self._numbers.get(text)
        return number if number is not None else self._numbers.get(self._spelled(text))

    def successors(self, text: str) -> list[str] | None:
        """The terms to consider in place of an obsolete one; None if `text` is not obsolete."""
        iri = self._spelled(text)
        if iri not in self._obsolete:
            return None
        hints = self._next.get(iri, []) + self._consider.get(iri, [])
        return [self.iris[self._numbers[hint]] for hint in hints if hint in self._numbers]

    def nearest(self, text: str) -> list[str]:
        from rapidfuzz import fuzz, process

        near = process.extract(
            _key(text), self.iris, scorer=fuzz.ratio, processor=_key, limit=3, score_cutoff=70
        )
        return [iri for iri, *_ in near]

    def _spelled(self, text: str) -> str:
        """The IRI, of a term or of an obsolete one, that `text` stands for; else `text`."""
        iri = self._expanded(text.strip("<>"))
        other_scheme = iri.replace(
            *(("https:", "http:") if "https:" in iri else ("http:", "https:"))
        )
        for spelling in (iri, other_scheme):
            if spelling in self._numbers or spelling in self._obsolete:
                return spelling
        # An id like EFO_0000001 is the same under any base, but dbo:name is not foaf:name.
        if re.fullmatch(r"[^:/]+|(.*/)?[A-Za-z]+[_:]\d+", text):
            return self._by_local_name.get(text) or self._by_local_name.get(_key(text), text)
        return text

    def _expanded(self, text: str) -> str:
        prefix, colon, local = text.partition(":")
        if not colon or local.startswith("//") or prefix == "urn":
            return text
        return self._prefixes.get(prefix.lower(), f"{OBO}{prefix}_") + local

    def _lists(self, rows: pl.DataFrame) -> dict[str, list[str]]:
        lists: dict[str, list[str]] = {}
        for key, item in rows.unique(maintain_order=True).iter_rows():
            lists.setdefault(key, []).append(self._expanded(item))
        return lists

    def _follow(self, iri: str) -> int | None:
        seen = set()
        while iri not in self._numbers and iri not in seen and len(self._next.get(iri, ())) == 1:
            seen.add(iri)
            iri = self._next[iri][0]
        return self._numbers.get(iri)

    @cached_property
    def _by_local_name(self) -> dict[str, str]:
        """The IRIs that the end alone tells, as it is spelled or else in lower case."""
        iris = pl.DataFrame({"term": list(self._numbers.keys() | self._obsolete)})
        ends = iris.select(local_name(term).alias("end"), term)
        lower = ends.with_columns(pl.col("end").str.to_lowercase())
        told = pl.concat([lower.unique("end", keep="none"), ends.unique("end", keep="none")])
        return dict(zip(told["end"].to_list(), told["term"].to_list(), strict=True))


def _key(text: str) -> str:
    return text.rpartition("/")[2].rpartition("#")[2].lower().replace(":", "_")


def _equivalents(facts: Facts, declared: set[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The terms to merge into an equivalent one, and the own terms that foreign IRIs stand for.

    A class of another vocabulary that is only pointed to is not merged: through it, the hierarchy
    would gain edges that the ontology never stated.
    """
    pairs = facts["equivalent"].unique().sort("term", "value")
    if pairs.is_empty():
        return {}, {}
    import networkx

    labelled = set(facts["label"]["term"])
    described = (labelled | set(facts["parent"]["term"])) & declared
    same, foreign = networkx.Graph(), dict[str, list[str]]()
    for a, b, at_home in pairs.with_columns(home=namespace(term) == namespace(value)).iter_rows():
        if {a, b} <= (declared if at_home else described):
            same.add_edge(a, b)
        elif a in declared:
            foreign.setdefault(b, []).append(a)
    merged: dict[str, str] = {}
    pointed_to = Counter(pairs["value"])
    for group in networkx.connected_components(same):
        main = min(group, key=lambda iri: (iri not in labelled, -pointed_to[iri], iri))
        merged |= dict.fromkeys(group - {main}, main)
    return merged, foreign
