"""What a net says of its datasets: their order, each one's best match, and the findings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from markupsafe import Markup

from lodfeat.errors import counted
from lodfeat.sefnet.annotations import AUTOMATIC, EXACT, REVIEWED, UNSURE, Annotation
from lodfeat.sefnet.net import SeFNet, Summary
from lodfeat.sefnet.ranking import TELLS_NOTHING

MOST_NAMED = 5
LIKELY_SCORE = 0.7
FIRM_SHARE, FIRM_COLUMNS = 1 / 3, 3  # With fewer columns than this, a DOSS is called thin.


@dataclass(frozen=True)
class Dataset:
    """How many columns it has of each sort, and the dataset that matches them best."""

    name: str
    columns: int
    described: int
    reviewed: int
    exact: int
    automatic: int
    unsure: int
    nearest: str | None
    doss: float

    @property
    def annotated(self) -> int:
        return self.reviewed + self.exact + self.automatic

    @property
    def thin(self) -> bool:
        return self.annotated < max(FIRM_SHARE * self.columns, min(FIRM_COLUMNS, self.columns))


class Comparison:
    def __init__(self, net: SeFNet, h: Summary = "mean") -> None:
        self.net, self.h = net, h
        self.given_order = net.doss(h)
        self.given_order.attrs = {}  # pandas would copy them at every step.
        order = clustered(self.given_order.to_numpy())
        self.doss: pd.DataFrame = self.given_order.iloc[order, order]
        self.columns = {name: net.datasets[name] for name in self.doss} | net.uncompared
        self.datasets = [self._dataset(name, rows) for name, rows in self.columns.items()]

    @cached_property
    def closest(self) -> tuple[Dataset, Dataset] | None:
        """The pair with the highest DOSS, taken both ways. The better matched one is first."""
        return self._closest(self.datasets[: len(self.doss)])

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each term's label. A matrix has only ids, so there it is the usual column name."""
        names: dict[str, Counter[str]] = {}
        for each in (each for rows in self.columns.values() for each in rows):
            if each.term:
                names.setdefault(each.term, Counter())[each.column] += 1
        if self.net.ontology is not None:
            return {term: self.net.ontology.label(term) for term in names}
        return {
            term: max(counts, key=lambda name: (is_wordy(name), counts[name]))
            for term, counts in names.items()
        }

    def short_id(self, term: str) -> str:
        return term if self.net.ontology is None else self.net.ontology.curie(term)

    @property
    def headline(self) -> Markup:
        if len(self.doss) < 2:
            return Markup("Only {} has columns that could be compared").format(_bold(self.doss))
        if not self.closest:
            return Markup("These {} datasets have no related columns").format(len(self.doss))
        pair = _bold(each.name for each in self.closest)
        if len(self.doss) == 2:
            shared = len(self._shared(*self.closest))
            return Markup("{} have {} in common").format(
                pair, counted(shared, "term") if shared else "no term"
            )
        doubt = ", on thin evidence" * any(each.thin for each in self.closest)
        return Markup("{} are the closest of {:,} datasets{}").format(pair, len(self.doss), doubt)

    @property
    def findings(self) -> list[Markup]:
        found = list(self._about(*self.closest)) if self.closest else []
        if apart := list(self.net.uncompared):
            found.append(
                Markup("{} could not be compared, as none of {} columns has a term.").format(
                    _bold(apart), "its" if len(apart) == 1 else "their"
                )
            )
        return found

    def _about(self, a: Dataset, b: Dataset) -> Iterator[Markup]:
        yield Markup(
            "On a scale from 0 to 1, the columns of <b>{0}</b> are matched in <b>{1}</b> at "
            "{2:.2f}, and the other way round at {3:.2f}."
        ).format(a.name, b.name, self.doss.at[a.name, b.name], self.doss.at[b.name, a.name])
        if shared := self._shared(a, b):
            yield Markup("Both have {}.").format(_joined(self.labels[term] for term in shared))
        matches = self.net.matches(a.name, b.name).query("term != match_term and similarity > 0")
        if len(matches):
            best = matches.loc[matches["similarity"].idxmax()]
            kinship = (
                Markup(", both under {}").format(best["ancestor_label"])
                if self.net.ontology
                else ""
            )
            yield Markup(
                "Of the columns that differ, <i>{}</i> and <i>{}</i> are the most alike ({:.2f}{})."
            ).format(best["column"], best["match"], best["similarity"], kinship)
        yield Markup("This rests on {} of <b>{}</b> and {} of <b>{}</b>{}.").format(
            _part(a), a.name, _part(b), b.name, _trust(a, b)
        )
        if a.thin or b.thin:
            yield Markup("That is thin evidence.")
            if likely := sum(_is_likely(each) for rows in self.columns.values() for each in rows):
                yield Markup("{} without a term {} a likely one, waiting for review.").format(
                    counted(likely, "column"), "has" if likely == 1 else "have"
                )
            if firm := self._closest([each for each in self.datasets if not each.thin]):
                both = (
                    self.doss.at[firm[0].name, firm[1].name],
                    self.doss.at[firm[1].name, firm[0].name],
                )
                yield Markup(
                    "Of the datasets with more columns tied to terms, {} are the "
                    "closest ({:.2f} and {:.2f})."
                ).format(_bold(each.name for each in firm), *both)

    def _closest(self, among: list[Dataset]) -> tuple[Dataset, Dataset] | None:
        names, sizes = [each.name for each in among], [each.annotated for each in among]
        doss = self.doss.loc[names, names].to_numpy()
        both = np.triu(doss + doss.T, 1)
        if not both.any():
            return None
        # Of pairs that tie, the one with the most columns behind it.
        a, b = divmod(((both == both.max()) * np.add.outer(sizes, sizes)).argmax(), len(among))
        return (among[a], among[b]) if doss[a, b] >= doss[b, a] else (among[b], among[a])

    def _shared(self, a: Dataset, b: Dataset) -> list[str]:
        others = {each.term for each in self.columns[b.name]}
        return [*dict.fromkeys(e.term for e in self.columns[a.name] if e.term and e.term in others)]

    def _dataset(self, name: str, rows: list[Annotation]) -> Dataset:
        statuses = Counter(each.status for each in rows if each.term or each.status == UNSURE)
        others = self.doss.loc[name].drop(name) if name in self.doss else pd.Series()
        return Dataset(
            name,
            len(rows),
            sum(bool(each.description) for each in rows),
            statuses[REVIEWED],
            statuses[EXACT],
            statuses[AUTOMATIC],
            statuses[UNSURE],
            *((others.idxmax(), others.max()) if others.any() else (None, 0.0)),
        )


def is_wordy(name: str) -> bool:
    """Whether a name is likely to be words, and not a code such as vm43."""
    return not any(map(str.isdigit, name))


def clustered(doss: np.ndarray) -> np.ndarray:
    """An order in which like datasets are neighbours: by average linkage, with ordered leaves."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(doss) < 3:
        return np.arange(len(doss))
    both = (doss + doss.T)[np.triu_indices(len(doss), 1)]
    return leaves_list(linkage(both.max() - both, "average", optimal_ordering=True))


def _is_likely(column: Annotation) -> bool:
    is_open = column.status == UNSURE and column.reason != TELLS_NOTHING
    return is_open and (column.score or 0) >= LIKELY_SCORE


def _part(dataset: Dataset) -> str:
    whole = counted(dataset.columns, "column")
    if dataset.annotated < dataset.columns:
        return f"{dataset.annotated:,} of the {whole}"
    return f"all {whole}" if dataset.columns > 1 else "the one column"


def _trust(a: Dataset, b: Dataset) -> str:
    automatic = a.automatic + b.automatic
    if not automatic:
        return ", all with reviewed terms" if not a.exact + b.exact else ""
    share = "all" if automatic == a.annotated + b.annotated else f"{automatic:,} of them"
    return f", {share} tied to terms automatically and not reviewed"


def _bold(names: Iterable[str]) -> Markup:
    return _joined(Markup("<b>{}</b>").format(name) for name in names)


def _joined(items: Iterable[str]) -> Markup:
    """Words for a list: a, b and c."""
    named = list(items)
    if len(named) > MOST_NAMED + 1:
        named[MOST_NAMED:] = [f"{len(named) - MOST_NAMED:,} more"]
    return Markup(" and ").join(filter(None, [Markup(", ").join(named[:-1]), named[-1]]))
