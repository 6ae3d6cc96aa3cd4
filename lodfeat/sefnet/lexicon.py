"""An index of an ontology's names, which finds those that are worded like a given text."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix
from scipy import sparse

from lodfeat.sefnet import words
from lodfeat.sefnet.facts import FIELD, NAMES, local_name

if TYPE_CHECKING:
    from lodfeat.sefnet.ontology import Ontology

TRUST = {"label": 1.0, "synonym": 0.97, "related": 0.88, "translation": 0.85}
SHORTLIST = 150  # Names that are compared word by word with each text.
MOST_WORDS = 24  # Of a name or a text; a longer one is a sentence, and is known by its start.
STOP_WORD_WEIGHT = 0.15
REORDERED = 0.98  # The most that a name scores whose words are not the same, in the same order.
# How alike two different words count as.
MISSPELLED, SAME_ROOT, CUT_SHORT, SWAPPED = 0.9, 0.75, 0.7, 0.9
_SUFFIX = re.compile(r"(?<=...)(ing|ed|e|er|al|ic|y|ion|ive|ous)$")

name, term, word = pl.col("name"), pl.col("term"), pl.col("word")


@dataclass
class Wording:
    """A text as the lexicon sees it: for each word its weight, and the known words like it."""

    weights: np.ndarray
    alike: list[dict[int, float]]
    joined: str


class Lexicon:
    def __init__(self, ontology: "Ontology") -> None:
        self.names = _names(ontology)
        self.terms = self.names["term"].to_numpy()
        self.trust = self.names["field"].replace_strict(TRUST, return_dtype=pl.Float64).to_numpy()
        self.is_label = (self.names["field"] == "label").to_numpy()

        spelled = _spelled(self.names["value"])
        self.vocabulary: list[str] = spelled["word"].unique().sort().to_list()
        self._numbers = {text: number for number, text in enumerate(self.vocabulary)}
        used = spelled.select(
            name, word.cast(pl.Enum(self.vocabulary)).to_physical().cast(pl.Int32)
        )
        used = used.unique(maintain_order=True)
        used = used.with_columns(term=pl.lit(self.names["term"]).gather(name))
        joined = spelled.group_by("name").agg(word).with_columns(word.list.join(""))
        joined = joined.sort("word", "name")
        self._joined, self._joined_names = joined["word"].to_list(), joined["name"].to_numpy()

        # Inverse document frequency, where a document is all the names of a term.
        users = np.bincount(used.unique(["term", "word"])["word"], minlength=len(self.vocabulary))
        self._users = users
        self._rarest = np.log1p(len(ontology))
        self.weights = np.log1p(len(ontology) / users)
        english = pl.lit(self.names["field"] != "translation").gather(name)
        self._swaps, optional = _habits(used.filter(english), users)
        self.weights *= 1 - optional
        self.weights[[self._numbers[w] for w in words.STOP_WORDS if w in self._numbers]] *= (
            STOP_WORD_WEIGHT
        )

        rows, columns = used["name"].to_numpy(), used["word"].to_numpy()
        shape = len(self.names), len(self.vocabulary)
        self._words = sparse.csr_array((self.weights[columns], (rows, columns)), shape=shape)
        self._totals = self._words.sum(axis=1)
        # The acronyms that may be a plain word too: they are short, or other terms have that word.
        is_word = self._words @ (users > 1) > 0
        capitals = (
            self.names["value"].str.extract("^([A-Z]+)$").str.len_chars().fill_null(0).to_numpy()
        )
        self.is_acronym = (capitals > 0) & ((capitals <= 3) | (is_word & (capitals <= 5)))
        self._postings = self._words.T.tocsr()
        self._alike: dict[str, dict[int, float]] = {}

    def wordings(self, texts: list[str]) -> list[Wording]:
        stems: list[list[str]] = [[] for _ in texts]
        for number, text in _spelled(pl.Series(texts, dtype=pl.String)).iter_rows():
            stems[number].append(text)
        wordings = []
        for found in stems:
            parts = dict.fromkeys(part for text in found for part in self._parts(text))
            weights = np.array([self._weight(part) for part in parts])
            wordings.append(Wording(weights, [self._like(part) for part in parts], "".join(found)))
        return wordings

    def match(
        self, text: Wording, support: Wording, recall_share: float = 0.5
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the names that are like `text`, and their scores from 0 to 1.

        A score is the harmonic mean of how much of the text is in the name, and how much of the
        name is in the text or in its `support`. Rare words weigh more.
        """
        same = self.same(text.joined)
        names = np.union1d(self._shortlist(text), same).astype(np.int64)
        if not len(names):
            return names, np.zeros(0)
        rows = self._words[names]
        present, position = np.unique(rows.indices, return_inverse=True)
        column = {number: place for place, number in enumerate(present.tolist())}
        alike = np.zeros((len(text.alike) + len(support.alike), len(present)))
        for row, near in enumerate(text.alike + support.alike):
            for number in near.keys() & column.keys():
                alike[row, column[number]] = near[number]
        alike, starts = alike[:, position], rows.indptr[:-1]
        found = np.maximum.reduceat(alike[: len(text.alike)], starts, axis=1)
        recall = text.weights @ found / text.weights.sum()
        precision = np.add.reduceat(alike.max(axis=0) * rows.data, starts) / self._totals[names]
        scores = (
            recall * precision / (recall_share * precision + (1 - recall_share) * recall + 1e-12)
        )
        scores *= REORDERED
        scores[np.searchsorted(names, same)] = 1
        return names, scores * self.trust[names]

    def same(self, joined: str) -> np.ndarray:
        """The names that differ from a text in spacing and endings alone."""
        start, stop = bisect_left(self._joined, joined), bisect_right(self._joined, joined)
        return self._joined_names[start:stop]

    def containing(self, name: int) -> np.ndarray:
        """The terms whose label has every word of a name."""
        own = self._words[[name]].indices
        names, counts = np.unique(self._postings[own].indices, return_counts=True)
        return np.unique(self.terms[names[(counts == len(own)) & self.is_label[names]]])

    def _shortlist(self, text: Wording) -> np.ndarray:
        postings, starts = self._postings.indices, self._postings.indptr
        least = STOP_WORD_WEIGHT * text.weights.max(initial=0)
        found = [
            (postings[starts[number] : starts[number + 1]], weight * likeness)
            for weight, near in zip(text.weights, text.alike, strict=True)
            for number, likeness in near.items()
            if weight > least
        ]
        if not found:
            return np.zeros(0, int)
        names, position = np.unique(np.concatenate([n for n, _ in found]), return_inverse=True)
        shared = np.bincount(position, np.repeat([w for _, w in found], [len(n) for n, _ in found]))
        rough = np.minimum(shared, text.weights.sum()) / (self._totals[names] + text.weights.sum())
        if len(names) > SHORTLIST:
            names = names[np.argpartition(-rough, SHORTLIST)[:SHORTLIST]]
        return names

    def _weight(self, text: str) -> float:
        if text in self._numbers:
            return self.weights[self._numbers[text]]
        if text in words.STOP_WORDS:
            return STOP_WORD_WEIGHT
        near = self._like(text)
        return self.weights[max(near, key=near.__getitem__)] if near else self._rarest / 2

    def _parts(self, text: str) -> list[str]:
        """An unknown word as the two known ones that were run together, if there are such."""
        if text not in self._numbers and MISSPELLED not in self._like(text).values():
            for cut in sorted(range(2, len(text) - 2), key=lambda cut: abs(2 * cut - len(text))):
                parts = [text[:cut], text[cut:]]
                if all(p in words.STOP_WORDS or (len(p) > 3 and p in self._numbers) for p in parts):
                    return parts
        return [text]

    def _like(self, text: str) -> dict[int, float]:
        if text in self._alike:
            return self._alike[text]
        near: dict[int, float] = {}
        # A word that the ontology uses is no slip of another: "ileum" is not "ilium".
        is_rare = text not in self._numbers or (
            len(text) > 7 and self._users[self._numbers[text]] == 1
        )
        if len(text) >= 3 and text.isalpha() and text not in words.STOP_WORDS:
            first, last = (bisect_left(self.vocabulary, text[:3] + end) for end in ("", "\uffff"))
            base = _SUFFIX.sub("", text)
            for number, other in enumerate(self.vocabulary[first:last], first):
                root = Prefix.similarity(text, other)
                ending = max(len(text), len(other)) - root
                if (root >= 5 and ending <= min(4, root - 3)) or _SUFFIX.sub("", other) == base:
                    near[number] = SAME_ROOT
                elif root == len(text) <= 5:
                    near[number] = CUT_SHORT
        for group in map(str.split, words.INTERCHANGEABLE):
            if text in group:
                near |= {
                    self._numbers[other]: SAME_ROOT for other in group if other in self._numbers
                }
        if text in self._numbers:
            for number, likeness in self._swaps.get(self._numbers[text], {}).items():
                near[number] = max(likeness, near.get(number, 0))
            near[self._numbers[text]] = 1.0
        if len(text) >= 5 and is_rare:
            slips = 1 if len(text) < 13 else 2
            found = process.extract(text, self.vocabulary, scorer=OSA.distance, score_cutoff=slips)
            near |= {number: MISSPELLED for _, distance, number in found if distance}
        self._alike[text] = near
        return near


def _names(ontology: "Ontology") -> pl.DataFrame:
    """Every distinct name of every term. The end of an IRI is one, unless it is a code."""
    value = pl.col("value")
    ends = ontology.stated("kind").with_columns(
        field=pl.lit("synonym", FIELD),
        value=local_name(pl.lit(pl.Series(ontology.iris)).gather(term)),
    )
    names = pl.concat([ontology.stated(*NAMES), ends.filter(~value.str.contains(r"\d{3}"))])
    # Words of another language can mislead, unless they are all that a term has.
    is_foreign = (pl.col("field") == "translation") & term.is_in(
        ontology.stated("label")["term"].implode()
    ).not_()
    names = names.with_columns(
        field=pl.when(is_foreign).then(pl.lit("label", FIELD)).otherwise("field")
    )
    # "elevation (m)" and "anemia (phenotype)" also go without their last part.
    short = names.filter(value.str.ends_with(")")).with_columns(
        value.str.replace(r" \([^()]*\)$", "")
    )
    return (
        pl.concat([names, short])
        .sort("term", "field", maintain_order=True)
        .filter(pl.struct(term, value.str.to_lowercase()).is_first_distinct())
    )


def _spelled(texts: pl.Series) -> pl.DataFrame:
    """A row for each word of each text: the text's number, and the word's stem."""
    spelled = (
        pl.DataFrame({"word": texts})
        .lazy()
        .select(words.split(word).list.head(MOST_WORDS))
        .with_row_index("name")
        .explode("word")
        .drop_nulls()
        .collect(engine="streaming")
    )
    stems = spelled.select(word.unique()).with_columns(stem=words.stem(word))
    return spelled.join(stems, on="word", maintain_order="left").select(name, word="stem")


def _habits(
    used: pl.DataFrame, users: np.ndarray
) -> tuple[dict[int, dict[int, float]], np.ndarray]:
    """What an ontology's synonyms teach: which words replace each other, and which can be left out.

    Two names of a term that differ in one word ("kidney cyst", "renal cyst") are a vote for a swap;
    two that differ by one word ("insulin", "insulin measurement") are a vote for leaving it out.
    """
    code = word.hash(0) // 64  # Summed over a name, it stands for the set of its words.
    used = used.with_columns(whole=code.sum().over("name")).with_columns(
        rest=pl.col("whole") - code
    )
    gaps = used.filter(pl.col("rest") > 0).select("term", "rest", "word").unique()
    wholes = used.select("term", rest="whole").unique()
    dropped = gaps.join(wholes, on=["term", "rest"]).unique(["term", "word"])["word"]
    optional = np.bincount(dropped, minlength=len(users)) / (users + 10)

    votes = (
        gaps.filter(pl.len().over("term", "rest") <= 10)
        .join(gaps, on=["term", "rest"])
        .filter(word != pl.col("word_right"))
        .group_by("word", "word_right")
        .agg(term.n_unique())
        .filter(term >= 3)
        .sort("word", "word_right")
    )
    swaps: dict[int, dict[int, float]] = {}
    for a, b, count in votes.iter_rows():
        share = count / (np.sqrt(users[a] * users[b]) + 3)
        if share > 0.04:
            swaps.setdefault(a, {})[b] = min(SWAPPED, 1.5 * share**0.4)
    return swaps, optional
