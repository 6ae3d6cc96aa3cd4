"""A Semantic Feature Net: datasets whose columns are tied to the terms of one ontology."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lodfeat.display import Shown, drawing
from lodfeat.errors import LodfeatError, check_choice, counted, did_you_mean
from lodfeat.files import PathLike, reading_saved
from lodfeat.sefnet import saving, structure
from lodfeat.sefnet.annotations import STATUSES, UNSURE, Annotation, as_frame
from lodfeat.sefnet.annotator import Annotator, check_top_k, gather
from lodfeat.sefnet.columns import Column
from lodfeat.sefnet.export import BASE, net_to_rdf
from lodfeat.sefnet.measures import Measure
from lodfeat.sefnet.ontology import Ontology, as_list
from lodfeat.sefnet.similarity_table import SimilarityTable

if TYPE_CHECKING:
    import networkx
    import rdflib

type Summary = str | Callable[[np.ndarray], float]
SUMMARIES: dict[str, Any] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}


class SeFNet(Shown):
    """Annotated datasets, and how alike they are (Woźnica et al., "SeFNet").

    `ontology` is an `Ontology`, what `Ontology.load` takes, or an `Annotator` with settings of
    your own; by default it is the starter ontology. Every result about datasets has their
    coverage, the share of columns that have a term, in `attrs["coverage"]`.

    >>> net = SeFNet().add("a", ["age", "sysBP"]).add("b", ["Age", "salary", "zip"])
    >>> net.doss().round(2)
          a    b
    a  1.00  0.5
    b  0.33  1.0
    """

    def __init__(
        self,
        ontology: Any = None,
        *,
        measure: str = "tversky",
        alpha: float | None = None,
        beta: float | None = None,
    ) -> None:
        self.measure = Measure(measure, alpha, beta)
        self.datasets: dict[str, list[Annotation]] = {}
        self.uncompared: dict[str, list[Annotation]] = {}  # datasets that have no term
        self.annotator: Annotator | None = None
        self.terms: Ontology | SimilarityTable = ontology
        if not isinstance(ontology, SimilarityTable):
            self.annotator = ontology if isinstance(ontology, Annotator) else Annotator(ontology)
            self.terms = self.annotator.ontology

    @classmethod
    def from_similarities(cls, matrix: Any) -> SeFNet:
        """A net over a square DataFrame, or a file, of similarities between terms."""
        return cls(SimilarityTable(matrix))

    @classmethod
    def load(cls, path: PathLike, ontology: Any = None) -> SeFNet:
        """Open a saved net. To add datasets with terms that it lacks, give its `ontology` too."""
        with reading_saved(path, saving.KIND, saving.VERSION) as document:
            net = cls(saving.saved_terms(document) if ontology is None else ontology)
            net.measure = Measure(**document["measure"])
            if ontology is None:  # Against a part of an ontology, the best term is a wrong one.
                net.annotator = None
            for name, rows in document["datasets"].items():
                net._keep(name, [saving.saved_annotation(row, net.terms) for row in rows], False)
        return net

    def save(self, path: PathLike) -> None:
        """Write the net as JSON, with the part of the ontology that it rests on."""
        self._names()
        saving.save_net(path, self.terms, self.measure, self.datasets | self.uncompared)

    def report(self, path: PathLike, *, h: Summary = "mean", projection: str = "tsne") -> None:
        """Write one HTML page that works offline. `projection` is "tsne", or "umap" (an extra)."""
        drawing("reports").report(self, path, h=h, projection=projection)

    def to_rdf(self, path: PathLike | None = None, *, base: str = BASE) -> "rdflib.Graph":
        """The datasets, their columns' terms and their DOSS; written to `path` if one is given."""
        return net_to_rdf(self, path, base)

    def add(
        self,
        name: str,
        table: Any = None,
        *,
        annotations: Any = None,
        dictionary: Any = None,
        context: str | None = None,
        required: bool = True,
    ) -> SeFNet:
        """Add a dataset, or replace the one of this name.

        `annotations` map columns to terms or None: a dict, a file, a DataFrame or a fitted
        transformer. Other columns of `table`, or else of the data `dictionary`, are annotated.
        If none gets a term, that is an error; unless `required`, it is noted in `uncompared`.
        """

        def choose(columns: list[Column]) -> list[Annotation]:
            if self.annotator:
                return self.annotator.choose(columns, context)
            if annotations is None:
                raise LodfeatError(
                    f'Annotating "{name}" needs the ontology. Give it, or annotations.'
                )
            return [Annotation(column.name, None, UNSURE) for column in columns]

        self._keep(str(name), gather(self.terms, choose, table, dictionary, annotations), required)
        return self

    def remove(self, name: str) -> None:
        del self.datasets[self._known(name)]

    @property
    def ontology(self) -> Ontology | None:
        return self.terms if isinstance(self.terms, Ontology) else None

    def __iter__(self) -> Iterator[str]:
        return iter(self.datasets)

    def __len__(self) -> int:
        return len(self.datasets)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A dataset's columns, as `Annotator.annotate` gives them."""
        return as_frame(self.datasets[self._known(name)], self.terms)

    def __repr__(self) -> str:
        sizes = counted(len(self), "dataset"), counted(len(self._used(self)), "term")
        return f"<SeFNet: {sizes[0]}, {sizes[1]} of {self.terms.name}>"

    def annotations(self) -> pd.DataFrame:
        """Every column of every dataset."""
        frame = as_frame([each for rows in self.datasets.values() for each in rows], self.terms)
        frame.insert(0, "dataset", [name for name, rows in self.datasets.items() for _ in rows])
        return frame

    def coverage(self) -> pd.DataFrame:
        """For each dataset: its columns, how many have a term, by status, and their share."""
        rows = {}
        for name, columns in self.datasets.items():
            statuses = [each.status for each in columns if each.term]
            counts = {status: statuses.count(status) for status in STATUSES if status != UNSURE}
            share = len(statuses) / len(columns)
            rows[name] = {
                "columns": len(columns),
                "annotated": len(statuses),
                **counts,
                "coverage": share,
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def similarity(self, terms: Iterable[str] | None = None) -> pd.DataFrame:
        """The similarity of each of `terms`, by default those in use, to each other one."""
        terms = self._used(self._names()) if terms is None else [*map(self.terms.resolve, terms)]
        structure.check_size(len(terms))
        return pd.DataFrame(self._similarity(terms, terms), terms, terms, copy=False)

    def doss(self, h: Summary = "mean") -> pd.DataFrame:
        """`[i, j]` is DOSS(i | j): how well the columns of i are matched by those of j.

        Each annotated column of i takes its best match in j, and `h` sums those up: "mean",
        "median", "min", "max", or a function of their array.
        """
        names = self._names()
        return self._covered(pd.DataFrame(self._doss(names, names, h), names, names), names)

    def matches(self, a: str, b: str) -> pd.DataFrame:
        """What DOSS(a | b) is made of: each annotated column of `a`, and its best match in `b`."""
        a, b = self._known(a), self._known(b)
        own, others = self._annotated(a), self._annotated(b)
        similarity = self._similarity(self._terms(a), self._terms(b))
        # Of the columns that have the same term, the one of the same name is the match.
        namesake = np.equal.outer(*([each.column for each in rows] for rows in (own, others)))
        theirs = np.array(self._terms(b))
        is_best = np.equal.outer(theirs[similarity.argmax(axis=1)], theirs)
        best = [others[number] for number in (is_best * (1 + namesake)).argmax(axis=1)]
        shown = ["column", "term", "label", "status", "values"]
        left, right = (as_frame(rows, self.terms)[shown] for rows in (own, best))
        right.columns = ["match", *(f"match_{name}" for name in shown[1:])]
        frame = pd.concat([left, right], axis=1).assign(similarity=similarity.max(axis=1))
        ancestors = self.terms.common_ancestors(left["term"].tolist(), right["match_term"].tolist())
        frame["ancestor"] = ancestors
        frame["ancestor_label"] = [term and self.terms.label(term) for term in ancestors]
        frame.loc[frame["similarity"] == 0, right.columns] = None
        return self._covered(frame, [a, b])

    def best_matches(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """All matches at once, in two frames with a row for each term in use and a column for each
        dataset: the similarity of the term's best match there, and that match's term."""
        names = self._names()
        terms = self._used(names)
        similarities, found = {}, {}
        for name, block in zip(names, self._blocks(terms, names), strict=True):
            similarities[name] = best = block.max(axis=1)
            matched = np.array(self._used([name]), object)[block.argmax(axis=1)]
            found[name] = pd.Series(matched, terms).where(best > 0)
        return self._covered(pd.DataFrame(similarities, terms), names), pd.DataFrame(found, terms)

    def nearest(self, name: str, top_k: int | None = None, *, h: Summary = "mean") -> pd.DataFrame:
        """The other datasets by DOSS(name | other), highest first, each with its `weight` for
        meta-learning: its share of the DOSS of those that are listed."""
        name = self._known(name)
        others = [other for other in self if other != name]
        if not others:
            raise LodfeatError(f'The net has no dataset but "{name}". Add another.')
        frame = pd.DataFrame(
            {"doss": self._doss([name], others, h)[0]}, pd.Index(others, name="dataset")
        )
        frame = _top(frame, "doss", top_k)
        frame["weight"] = (
            frame["doss"] / frame["doss"].sum() if frame["doss"].any() else 1 / len(frame)
        )
        frame["coverage"] = self.coverage()["coverage"]
        return self._covered(frame, self)

    def vectors(self, expert_terms: Iterable[str]) -> pd.DataFrame:
        """A row for each dataset: how similar each of `expert_terms` is to its nearest column."""
        names, given = self._names(), as_list(expert_terms)
        best = self._best([self.terms.resolve(term) for term in given], names)
        return self._covered(pd.DataFrame(best.T, names, given), names)

    def proxies(self, term: str, dataset: str | None = None, top_k: int | None = 5) -> pd.DataFrame:
        """The columns, of one dataset or of all, that could best stand in for a missing `term`."""
        names = self._names() if dataset is None else [self._known(dataset)]
        frame = self.annotations().dropna(subset="term")
        frame = frame.loc[frame["dataset"].isin(names), ["dataset", "column", "term", "label"]]
        frame["similarity"] = self._similarity([self.terms.resolve(term)], [*frame["term"]])[0]
        frame = _top(frame[frame["similarity"] > 0], "similarity", top_k)
        return self._covered(frame.reset_index(drop=True), names)

    def common_terms(self, top_k: int | None = None) -> pd.DataFrame:
        """Each term with the number of datasets that have it, and the names they give it."""
        groups = self.annotations().groupby(["term", "label"], sort=False)
        frame = groups.agg(datasets=("dataset", "nunique"), names=("column", list))
        frame["names"] = [[*dict.fromkeys(names)] for names in frame["names"]]
        return self._covered(_top(frame, "datasets", top_k).reset_index(), self._names())

    def clusters(
        self,
        min_cluster_size: int | None = None,
        *,
        method: str = "hdbscan",
        terms: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Each term with its `cluster` (-1 for none), and the `concept` that names it.

        `method` is the paper's "hdbscan", which may leave half of many terms in no cluster, or
        "linkage", which leaves few. With no ontology, a cluster's concept is its most central term.
        """
        matrix = self.similarity(terms)
        terms, similarity = [str(term) for term in matrix.index], matrix.to_numpy()
        numbers = structure.cluster(similarity, min_cluster_size, method)
        if self.ontology is not None:
            named = structure.concepts(self.ontology, terms, numbers)
        else:
            ties = (similarity * np.equal.outer(numbers, numbers)).sum(axis=0)
            named = {n: terms[(ties * (numbers == n)).argmax()] for n in {*numbers} - {-1}}
        concepts, label = [named.get(number) for number in numbers], self.terms.label
        frame = pd.DataFrame({"term": terms, "label": map(label, terms), "cluster": numbers})
        frame = frame.assign(concept=concepts, name=[term and label(term) for term in concepts])
        return self._covered(frame, self)

    def tree(self, a: str, b: str) -> "networkx.DiGraph":
        """The terms of two datasets under their common ancestors, with edges that lead down.

        A node has a `label`, and `columns` by dataset. An edge is `direct` if it skips no term.
        """
        if self.ontology is None:
            raise LodfeatError("A tree needs an ontology; this net has only similarities.")
        columns: dict[str, dict[str, list[str]]] = {}
        names = list(dict.fromkeys([self._known(a), self._known(b)]))
        for name in names:
            for term, each in zip(self._terms(name), self._annotated(name), strict=True):
                columns.setdefault(term, {}).setdefault(name, []).append(each.column)
        graph = structure.tree(self.ontology, columns)
        graph.graph["coverage"] = self._shares(names)
        return graph

    def _doss(self, rows: list[str], columns: list[str], h: Summary) -> np.ndarray:
        if not callable(h):
            check_choice("h", h, SUMMARIES)
        terms = pd.Index(self._used(rows))
        best = self._best(terms.tolist(), columns)
        # Two columns that have the same term both count.
        matched = (best[terms.get_indexer(self._terms(name))] for name in rows)
        if callable(h):
            return np.array([[h(values) for values in each.T] for each in matched], float)
        return np.array([SUMMARIES[h](each, axis=0) for each in matched])

    def _best(self, terms: list[str], names: list[str]) -> np.ndarray:
        """For each term and each dataset, the similarity of the best match."""
        return np.column_stack([block.max(axis=1) for block in self._blocks(terms, names)])

    def _blocks(self, terms: list[str], names: list[str]) -> Iterator[np.ndarray]:
        """The similarity of `terms` to those of one dataset at a time, to keep memory small."""
        others = pd.Index(self._used(names))
        compare = self.terms.comparison(terms, others.tolist(), self.measure)
        return (compare(others.get_indexer(self._used([name]))) for name in names)

    def _similarity(self, rows: list[str], columns: list[str]) -> np.ndarray:
        return self.terms.comparison(rows, columns, self.measure)(np.arange(len(columns)))

    def _keep(self, name: str, annotations: list[Annotation], required: bool) -> None:
        has_term = any(each.term for each in annotations)
        if required and not has_term:
            raise LodfeatError(
                f'No column of "{name}" has a term of {self.terms.name}, so it cannot be compared. '
                "Give annotations or a data dictionary, or use an ontology of its field."
            )
        (self.uncompared if has_term else self.datasets).pop(name, None)
        (self.datasets if has_term else self.uncompared)[name] = annotations

    def _names(self) -> list[str]:
        if not self.datasets:
            raise LodfeatError("The net has no dataset. Add one with add().")
        return list(self.datasets)

    def _known(self, name: str) -> str:
        if str(name) not in self.datasets:
            raise LodfeatError(f'The net has no dataset "{name}". {did_you_mean(str(name), self)}')
        return str(name)

    def _annotated(self, name: str) -> list[Annotation]:
        return [each for each in self.datasets[name] if each.term]

    def _terms(self, name: str) -> list[str]:
        return [each.term for each in self.datasets[name] if each.term]

    def _used(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(term for name in names for term in self._terms(name)))

    def _shares(self, names: Iterable[str]) -> dict[str, float]:
        return {name: len(self._terms(name)) / len(self.datasets[name]) for name in names}

    def _covered(self, frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
        frame.attrs["coverage"] = self._shares(names)
        return frame


def _top(frame: pd.DataFrame, by: str, top_k: int | None) -> pd.DataFrame:
    if top_k is not None:
        check_top_k(top_k)
    return frame.sort_values(by, ascending=False, kind="stable").iloc[:top_k]
