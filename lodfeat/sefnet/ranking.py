"""Scoring an ontology's terms for a column, and telling how sure the best one is."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from lodfeat.errors import LodfeatError, listing
from lodfeat.progress import task
from lodfeat.sefnet.columns import Column
from lodfeat.sefnet.embeddings import Embedder
from lodfeat.sefnet.facts import local_name, namespace
from lodfeat.sefnet.lexicon import Wording
from lodfeat.sefnet.ontology import Ontology
from lodfeat.sefnet.readings import REWORDED, Reading, readings, tells_nothing
from lodfeat.sefnet.words import without_asides

CANDIDATES = 25  # Terms that are kept for a column, unless more are asked for.
EMBED_ALL = 10_000  # An ontology with more names has only its candidates embedded.
MEANING = 0.6  # The embeddings' share of a score.
LABEL = 0.1  # The label's share, where another name matches better.
ACRONYM = 0.75  # "Age" is hardly the disease that is known as "AGE".
# How much it matters that a term covers all the words: a description has more than it needs.
RECALL = {"name": 0.5, "values": 0.5, "description": 0.2}
BY_VALUES, MOST_VALUES = 0.7, 30  # The score of a term that only a column's values point to.
TELLS_NOTHING = "nothing tells what the column means"
RIVAL = 0.9  # Another term with this share of the best score leaves the choice to a person.
MOST_SENSES = 15  # A word in more labels, like "year" in DBpedia, needs its qualifier.
# What a term's score is multiplied by, at worst.
OBSCURE, IMPORTED, OTHER_KIND = 0.98, 0.93, 0.85
NO_DOMAIN, OTHER_DOMAIN, OTHER_RANGE = 0.93, 0.7, 0.8
RANGES = {
    "number": r"(?i)integer|^int$|decimal|double|float|^long$|number|quantit",
    "date": r"(?i)date|time|year",
    "boolean": r"(?i)boolean",
}


@dataclass
class Candidate:
    term: int
    score: float
    name: int  # The term's name that matched best.
    reading: Reading
    how: str = "matches"


class Ranker:
    def __init__(self, ontology: Ontology, embedder: Embedder | None) -> None:
        self.ontology, self.lexicon, self.embed = ontology, ontology.lexicon, embedder

    def rank(self, columns: list[Column], context: str | None, most: int) -> list[list[Candidate]]:
        """Each column's candidates, best first."""
        most = max(most, CANDIDATES)
        ways = readings(columns)
        texts = [reading.text for way in ways for reading in way]
        wordings = dict(zip(texts, self.lexicon.wordings(texts), strict=True))
        supports = self.lexicon.wordings(
            [f"{without_asides(c.name)} {c.description or ''} {context or ''}" for c in columns]
        )
        prior = self._prior * self._fit_to_context(context)
        priors = {kind: prior * self._fit_to_values(kind) for kind in {_kind(c) for c in columns}}
        ranked = []
        with task("Matching names", len(columns)) as report:
            for column, way, support in zip(columns, ways, supports, strict=True):
                found = self._by_words(column, way, wordings, support, priors[_kind(column)], most)
                ranked.append(found)
                report(advance=1)
        if self.embed:
            ranked = [
                self._with_meaning(self.embed, found, way, priors[_kind(column)], most)
                for column, way, found in zip(columns, ways, ranked, strict=True)
            ]
        for column, found in zip(columns, ranked, strict=True):
            for extra in self._by_values(column):
                if not any(c.term == extra.term and c.score > extra.score for c in found):
                    others = [candidate for candidate in found if candidate.term != extra.term]
                    found[:] = sorted([*others, extra], key=lambda candidate: -candidate.score)
        return ranked

    def reason(self, candidate: Candidate) -> str:
        _, field, name = self.lexicon.names.row(candidate.name)
        kind, reading = "loose synonym" if field == "related" else field, candidate.reading
        return f'"{reading.text}" (from the {reading.source}) {candidate.how} the {kind} "{name}"'

    def doubt(self, column: Column, found: list[Candidate], min_score: float) -> str | None:
        """Why the best candidate should not be taken unasked, if there is a reason."""
        if tells_nothing(column):
            return TELLS_NOTHING
        if not found or found[0].score < min_score:
            return "no term matches well enough"
        best, hierarchy = np.array([found[0].term]), self.ontology.hierarchy
        # To be one level off is a small mistake, so only an unrelated term is a rival.
        kin = {*hierarchy.ancestors(best).indices, *hierarchy.descendants(best).indices}
        for rival in found:
            # Two terms for one everyday notion, "altitude" and "elevation", are a real choice.
            score = rival.score / (REWORDED if rival.reading.reworded else 1)
            if rival.term not in kin and score > RIVAL * found[0].score:
                return f'"{self.ontology.labels[rival.term]}" matches nearly as well'
        if len(senses := set(self.lexicon.containing(found[0].name)) - kin) > MOST_SENSES:
            return f"{len(senses)} other terms have these words in their label"
        return None

    def _by_words(
        self,
        column: Column,
        way: list[Reading],
        wordings: dict[str, Wording],
        support: Wording,
        prior: np.ndarray,
        most: int,
    ) -> list[Candidate]:
        matches = [
            self.lexicon.match(wordings[reading.text], support, RECALL[reading.source])
            for reading in way
        ]
        names, scores = (np.concatenate(arrays) for arrays in zip(*matches, strict=True))
        which = np.repeat(np.arange(len(way)), [len(found) for found, _ in matches])
        terms = self.lexicon.terms[names]
        scores = scores * np.array([reading.weight for reading in way])[which] * prior[terms]
        if not re.search(r"[A-Z]{2}", f"{column.name} {column.description}"):
            scores[self.lexicon.is_acronym[names]] *= ACRONYM
        scores = self._backed_by_label(names, scores)
        return [
            Candidate(int(terms[i]), float(scores[i]), int(names[i]), way[which[i]])
            for i in _best_of_each(terms, scores, most)
        ]

    def _backed_by_label(self, names: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """A synonym counts for more if the term's label agrees with it."""
        term = np.unique(self.lexicon.terms[names], return_inverse=True)[1]
        of_label = np.zeros(len(names))
        np.maximum.at(of_label, term, scores * self.lexicon.is_label[names])
        return (1 - LABEL) * scores + LABEL * of_label[term]

    def _by_values(self, column: Column) -> list[Candidate]:
        """The most specific term above most of a column's values, if those are terms themselves."""
        if len(column.sample) < 3 or _kind(column) != "text":
            return []
        sample = column.sample[:MOST_VALUES]
        found = (self.lexicon.same(wording.joined) for wording in self.lexicon.wordings([*sample]))
        terms = np.array([self.lexicon.terms[names[0]] for names in found if len(names)], int)
        hierarchy = self.ontology.hierarchy
        above, counts = np.unique(hierarchy.ancestors(terms).indices, return_counts=True)
        above = above[(counts > 0.7 * len(sample)) & np.isin(above, self.lexicon.terms)]
        if not len(above):
            return []
        term = int(above[hierarchy.depths[above].argmax()])
        label = int(np.searchsorted(self.lexicon.terms, term))
        return [
            Candidate(term, BY_VALUES, label, Reading(listing(sample, 3), 1, "values"), "is under")
        ]

    def _with_meaning(
        self,
        embed: Embedder,
        found: list[Candidate],
        way: list[Reading],
        prior: np.ndarray,
        most: int,
    ) -> list[Candidate]:
        by_term = {candidate.term: candidate for candidate in found}
        if len(self._english) <= EMBED_ALL:
            names, vectors = self._english, self._vectors
        else:
            firsts = np.searchsorted(self.lexicon.terms, list(by_term))  # The terms' labels.
            names = np.union1d(firsts, [candidate.name for candidate in found]).astype(int)
            vectors = embed(self._texts(names))
        if not len(names) or not way[0].text:
            return found
        cosines = embed([reading.text for reading in way]) @ vectors.T
        cosines *= np.array([[reading.weight] for reading in way])
        terms = self.lexicon.terms[names]
        meaning = cosines.max(axis=0) * self.lexicon.trust[names] * prior[terms]
        wording = np.zeros(len(prior))
        wording[list(by_term)] = [candidate.score for candidate in found]
        scores = MEANING * meaning + (1 - MEANING) * wording[terms]
        ranked = []
        for i in _best_of_each(terms, scores, most):
            reading = way[cosines[:, i].argmax()]
            near = Candidate(int(terms[i]), 0, int(names[i]), reading, "is near in meaning to")
            ranked.append(by_term.get(near.term, near))
            ranked[-1].score = float(scores[i])
        return ranked

    def _texts(self, names: np.ndarray) -> list[str]:
        texts = self.lexicon.names["value"].gather(names)
        return texts.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.to_lowercase().to_list()

    @cached_property
    def _english(self) -> np.ndarray:
        return (self.lexicon.names["field"] != "translation").arg_true().to_numpy().astype(int)

    @cached_property
    def _vectors(self) -> np.ndarray:
        assert self.embed
        return self.embed(self._texts(self._english))

    @cached_property
    def _is_property(self) -> np.ndarray:
        properties = self.ontology.stated("kind").filter(value="property")["term"]
        return np.bincount(properties, minlength=len(self.ontology)) > 0

    @cached_property
    def _prior(self) -> np.ndarray:
        """Among terms that match alike, a column more likely means one that is much described,
        the ontology's own, and a property where those are common, or else a class."""
        described = np.bincount(self.lexicon.terms, minlength=len(self.ontology))
        described += np.diff(self.ontology.hierarchy.down.indptr)
        prior = 1 - (1 - OBSCURE) / np.sqrt(np.maximum(described, 1))
        homes = pl.select(
            namespace(pl.lit(pl.Series(self.ontology.iris)).str.replace(r"_\d+$", "/"))
        ).to_series()
        prior[(homes != homes.mode().min()).to_numpy()] *= IMPORTED
        prior[self._is_property != (self._is_property.mean() > 0.25)] *= OTHER_KIND
        return prior

    def _fit_to_context(self, context: str | None) -> np.ndarray:
        """Favour the properties whose domain takes in the class of the table's rows."""
        fit, domains = np.ones(len(self.ontology)), self.ontology.stated("domain")
        if context is None or domains.is_empty():
            return fit
        row_class = self._class_named(context)
        above = self.ontology.ancestors(row_class)
        below = self.ontology.descendants(row_class)
        fit[self._is_property] = NO_DOMAIN
        fit[domains["term"]] = OTHER_DOMAIN
        fit[domains.filter(pl.col("value").is_in(below))["term"]] = NO_DOMAIN
        fit[domains.filter(pl.col("value").is_in(above))["term"]] = 1
        return fit

    def _class_named(self, context: str) -> str:
        iri = self.ontology.find(context)
        if iri and not self._is_property[self.ontology.numbers([iri])[0]]:
            return iri
        [wording] = self.lexicon.wordings([context])
        names, scores = self.lexicon.match(wording, wording)
        terms = self.lexicon.terms[names]
        scores[self._is_property[terms]] = 0
        best = _best_of_each(terms, scores, 3)
        if len(best) and scores[best[0]] > 0.85:
            return self.ontology.iris[terms[best[0]]]
        near = " or ".join(f'"{self.ontology.labels[terms[i]]}"' for i in best)
        raise LodfeatError(
            f'The context "{context}" is no class of {self.ontology.name}. '
            + (f"Did you mean {near}?" if near else "Leave it out, or name the class of the rows.")
        )

    def _fit_to_values(self, kind: str | None) -> np.ndarray:
        """Disfavour the properties whose range cannot hold values of this kind."""
        fit, ranges = np.ones(len(self.ontology)), self.ontology.stated("range")
        if kind is None:
            return fit
        name, iri = local_name(pl.col("value")), pl.col("value")
        holds = {each: name.str.contains(pattern) for each, pattern in RANGES.items()}
        holds["text"] = ~pl.any_horizontal(holds.values())
        holds["number"] |= name.str.contains("Year|^[a-z]") & ~name.str.contains("(?i)string|date")
        holds["year"] = holds["date"] | holds["number"]
        holds["text"] |= iri.str.ends_with("Literal")
        fit[ranges["term"]] = OTHER_RANGE
        fit[ranges.filter(holds[kind])["term"]] = 1
        return fit


def _kind(column: Column) -> str | None:
    """The kind of a column's values, or None if they leave it open."""
    if not column.sample or column.values is None:
        return None
    if all(re.fullmatch(r"(1[5-9]|20)\d\d(\.0)?", value) for value in column.sample):
        return "year"
    if column.values.kind == "text" and any(re.search(r"\d", value) for value in column.sample):
        return None
    return None if column.values.distinct == 2 else column.values.kind


def _best_of_each(terms: np.ndarray, scores: np.ndarray, most: int) -> np.ndarray:
    """The positions of each term's highest score above 0, best first."""
    order = np.lexsort((terms, -scores))
    order = order[scores[order] > 0]
    return order[np.sort(np.unique(terms[order], return_index=True)[1])][:most]
