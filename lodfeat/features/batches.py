"""Fitting and transforming on a store: in batches of entities, and on its workers."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import issparse, vstack

from lodfeat.errors import LodfeatError, LodfeatWarning
from lodfeat.features.columns import Columns
from lodfeat.features.job import Reach
from lodfeat.features.leaks import Leak, find_leaks, labelled_rows, without_leaks
from lodfeat.features.methods import method_of
from lodfeat.features.neighbourhood import Neighbourhood
from lodfeat.features.nominal import with_common_types
from lodfeat.features.pooling import BatchedFit
from lodfeat.graph.entities import Entities, entity_columns, resolve_entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.terms import RDFS, TYPE
from lodfeat.memory import budget
from lodfeat.progress import task
from lodfeat.workers import Workers, workers

if TYPE_CHECKING:
    from lodfeat.features.base import Propositionalizer

# Backwards, a few steps reach nearly all of a graph. `AutoFeatures` passes over the hubs, but it
# has to see them first. So it loads a store of up to this many triples.
MOST_LOADED = 10_000_000


@dataclass(frozen=True, eq=False)
class Batches:
    """A table, some rows at a time. It can be gone through once."""

    tables: Iterable[Any]
    whole: Any = None  # all of it, if it is in memory anyway

    @classmethod
    def of(cls, table: Any) -> Batches:
        return table if isinstance(table, Batches) else cls([table], table)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tables)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a fit leaves. Its graph holds only the labels that name the columns."""

    columns: Columns
    graph: Graph
    leaks: list[Leak]
    table: Any = None  # of the fitted entities, unless they were too many


def fit(features: "Propositionalizer", X: Any, y: Any) -> Fitted:
    """Fit in batches if there are several and they add up exactly, and else in one task."""
    store, names = features.graph, _names(X)
    in_batches = len(names) > store.batch_size and features._adds_up()
    with _team(features, in_batches) as team:
        own = replace(features, memory=_memory(features, team))
        if not in_batches:
            with _saying_why(len(names) > store.batch_size):
                (fitted,) = team.map(_fit_whole, [names], y, own)
            return fitted
        ((entities, leaks),) = team.map(_survey, [names], y, own)
        own.graph = store.without(own._reach().exclude).hiding(
            leak.predicate for leak in leaks if leak.left_out
        )
        # An entity's rows stay together, and neighbours in the store's order share row groups.
        rows = np.flatnonzero(entities.nodes >= 0)
        rows = rows[np.argsort(entities.nodes[rows], kind="stable")]
        numbers = np.unique(entities.nodes[rows], return_inverse=True)[1] // store.batch_size
        batches = [
            names.gather(some) for some in np.split(rows, np.flatnonzero(np.diff(numbers)) + 1)
        ]
        found = BatchedFit(own, batches, team).columns()
        found = replace(found, reading=replace(found.reading, entities=entities.distinct))
        ((columns, graph),) = team.map(_finish, [found], own)
        return Fitted(columns, graph, leaks)


def transform(features: "Propositionalizer", X: Any, checked: bool = False) -> Iterator[Any]:
    """The tables of the entities `X`, batch by batch. If not `checked`, some may be missing."""
    names, size = _names(X), features.graph.batch_size
    batches = [names[start : start + size] for start in range(0, max(len(names), 1), size)]
    with (
        _team(features, len(batches) > 1) as team,
        task(f"Computing features of {len(names):,} entities", len(batches)) as report,
    ):
        own = replace(features, memory=_memory(features, team))
        if len(batches) > 1 and not checked and features.on_missing == "error":
            list(team.map(_survey, [names], None, own))  # Say so before the work is done.
        tables = team.map(_compute, batches, own, features.columns_)
        if len(batches) > 1:
            tables = with_common_types(features.columns_, tables)
        for table in tables:
            report(advance=1)
            yield table


def stacked(tables: Iterable[Any]) -> Any:
    first, *rest = tables
    if not rest:
        return first
    if isinstance(first, pd.DataFrame):
        return pd.concat([first, *rest], ignore_index=True)
    return vstack([first, *rest], format="csr") if issparse(first) else np.vstack([first, *rest])


def _names(X: Any) -> pl.Series:
    names, cutoffs = entity_columns(X)
    if cutoffs is not None:
        raise LodfeatError("Cutoffs need a database with time columns. Leave out that column.")
    return names


@contextmanager
def _saying_why(is_many: bool) -> Iterator[None]:
    try:
        yield
    except LodfeatError as error:
        if not is_many or "memory budget" not in str(error):
            raise
        raise type(error)(
            f"{error} These features cannot be fitted in batches. Fit them on some of the "
            "entities (--save), and then apply them to all (`lodfeat apply`)."
        ) from error


def _team(features: "Propositionalizer", is_many: bool) -> AbstractContextManager[Workers]:
    store = features.graph
    return workers(store.n_jobs if is_many else 1, store.scheduler, features.memory)


def _memory(features: "Propositionalizer", team: Workers) -> int | None:
    """Only a stated budget may change what `AutoFeatures` chooses."""
    is_chosen_by = features.memory is None and method_of(features) == "auto"
    return None if is_chosen_by else team.memory


def _around(features: "Propositionalizer", X: Any) -> Neighbourhood:
    names, memory = entity_columns(X)[0], budget(features.memory)
    how = features.language, memory, features.on_missing
    return Neighbourhood(features.graph, names, *how, witnessed=True)


def _fit_whole(X: Any, y: Any, features: "Propositionalizer") -> Fitted:
    """Fetch the neighbourhood, and fit on it as on a file."""
    local, reach = _as_on_a_file(features)
    around = _around(features, X)
    if (
        method_of(local) == "auto"
        and reach.direction != "out"
        and features.graph.size <= MOST_LOADED
    ):
        graph = features.graph.limited(around.memory).to_graph()
    else:
        graph = around.within(reach)
        if y is not None and (reach.min_support > 2 or reach.then):  # Leaks are sought further.
            around.through(lambda graph: find_leaks(replace(local, graph=graph)._job(X, y)))
            graph = around.graph()
    table = (local := replace(local, graph=graph))._fit(X, y)
    columns, walked = local.columns_, local.context_.graph
    _ = columns.names  # They need the labels of all the parts' terms.
    small = replace(around.labels(columns.vocabulary.terms), hidden=walked.hidden)
    return Fitted(copy.deepcopy(columns, {id(walked): small}), small, local.leaks_, table)


def _as_on_a_file(features: "Propositionalizer") -> tuple["Propositionalizer", Reach]:
    """The transformer on a graph that is still empty, and all that it is going to read."""
    local = replace(features, graph=features.graph.assemble())
    if method_of(local) != "auto":
        return local, local._reach()
    if local.get_params()["direction"] is None and features.graph.size > MOST_LOADED:
        warnings.warn(
            f"The store has more than {MOST_LOADED:,} triples, so predicates are followed "
            "only forwards. State a direction (--direction) to choose.",
            LodfeatWarning,
            stacklevel=2,
        )
        local.set_params(direction="out")
    return local, replace(local._reach(), then=TYPE, hierarchy=(RDFS + "subClassOf",))


def _survey(X: Any, y: Any, features: "Propositionalizer") -> tuple[Entities, list[Leak]]:
    """The entities, checked and numbered in the store's order, and what restates their labels."""
    everyone = _around(features, X)
    everyone.hide(features._reach())
    job = replace(features, graph=everyone.entities())._job(X, y)
    if y is None or np.ndim(y) != 1:
        return job.entities, []
    # The search for leaks takes a sample of many entities, so only that is fetched.
    numbered = Entities(job.entities.nodes, cutoffs=np.arange(len(job.entities)))
    rows = labelled_rows(numbered, y)[0].cutoffs
    assert rows is not None
    if not len(rows):
        return job.entities, []
    names, labels = everyone.names.gather(rows), np.asarray(y)[rows]
    sample = _around(features, names)
    sample.hide(job.reach)
    sample.entities()

    def search(graph: Graph) -> list[Leak]:
        own = replace(features, graph=graph)._job(names, labels)
        return without_leaks(own, features.keep_leaks)[1]

    sample.labels(pl.Series(dtype=pl.String))  # A leak is reported by name.
    return job.entities, sample.through(search)


def _finish(found: Any, features: "Propositionalizer") -> tuple[Columns, Graph]:
    around = _around(features, [])

    def named(columns: Any) -> Any:
        graph = around.labels(columns.vocabulary.terms)
        return replace(columns, vocabulary=replace(columns.vocabulary, graph=graph))

    columns = features._of_pooled(found, named)
    assert columns.vocabulary.graph
    return columns, columns.vocabulary.graph


def _compute(names: pl.Series, features: "Propositionalizer", columns: Columns) -> Any:
    columns = copy.copy(columns)  # Threads may share the original, which keeps its last graph.
    around = _around(features, names)
    graph = around.under(columns)
    return columns.compute(
        graph, resolve_entities(graph, names, features.on_missing), around.memory
    )
