"""What all transformers share: options, fitting, names and output."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import polars as pl
import sklearn
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lodfeat.display import Shown
from lodfeat.errors import LodfeatError, LodfeatWarning, check_choice, listing
from lodfeat.features import batches
from lodfeat.features.batches import Batches
from lodfeat.features.choosing import Plan
from lodfeat.features.columns import Columns, Features
from lodfeat.features.feature import Context
from lodfeat.features.job import DIRECTIONS, Job, Reach, names_of
from lodfeat.features.leaks import without_leaks
from lodfeat.features.matrices import check_dense
from lodfeat.features.naming import plain_names
from lodfeat.features.neighbourhood import Neighbourhood
from lodfeat.features.path_columns import PathColumns
from lodfeat.features.pooling import pooled
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.files import PathLike
from lodfeat.graph.entities import entity_columns, resolve_entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.source import Source
from lodfeat.memory import budget
from lodfeat.progress import task

if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_DEPTH = 100
MOST_CLASSES = 1000


@dataclass(eq=False, repr=False)
class Propositionalizer(Shown, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A scikit-learn transformer from entities to features.

    Entities are a list, array or Series of IRIs (or of keys, on a view from `graph.target`), or
    a DataFrame with an `entity` and perhaps a `cutoff` column.

    Args:
        graph: What `lodfeat.load` or `graph.target` returned.
        include: Follow only these predicates, columns or tables.
        exclude: Leave these out, at every depth and in both directions.
        min_support: Keep the features that at least this many of the fitted entities have.
        max_features: Keep only this many, those with the most support.
        literals: "auto" compares numbers and dates by value; "terms" compares spellings.
        on_missing: "error", or "empty" to give an empty row to an entity that is not there.
        language: The language of the labels that name opaque IRIs.
        names: "readable", or "plain" for identifiers that XGBoost and LightGBM accept.
        memory: The budget, such as "4GB". By default 60% of the free memory.
        keep_leaks: Keep a predicate that only restates the labels given to `fit`.

    Attributes:
        features_: The `Feature` of each column, by place or by name.
        leaks_: What was found to restate the labels, wholly or in part.
        timeless_: With cutoffs, the columns that were read as they are now.
    """

    graph: Any
    _: KW_ONLY
    include: "Sequence[str] | None" = None
    exclude: "Sequence[str] | None" = None
    min_support: int = 2
    max_features: int | None = None
    literals: str = "auto"
    on_missing: str = "error"
    language: str = "en"
    names: str = "readable"
    memory: int | str | None = None
    keep_leaks: bool = False

    def _learn(self, job: Job) -> tuple[Columns, Any]:
        """The columns, and the table of the fitted entities."""
        columns, levels = self._plan(job).columns(self.language, self.max_features)
        return columns, columns.tabulate(job.graph, job.entities, levels, job.memory)

    def _plan(self, job: Job) -> Plan:
        """For a transformer whose columns are chosen among the ends of a walk."""
        raise NotImplementedError

    def _adds_up(self) -> bool:
        """Whether a fit can be pooled from batches. "auto" turns by what all the entities reach."""
        has_plan = type(self)._plan is not Propositionalizer._plan
        return has_plan and self._reach().siblings != "auto"

    def _of_pooled(
        self, found: PathColumns, named: Callable[[PathColumns], PathColumns]
    ) -> Columns:
        """The columns, from those of the plan that the batches have together."""
        return named(pooled([found], self.graph, self.max_features))

    def _reach(self) -> Reach:
        check_count("min_support", self.min_support, 1)
        include, exclude = names_of("include", self.include), names_of("exclude", self.exclude)
        return Reach(1, include=include, exclude=exclude or (), min_support=self.min_support)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns from the entities `X`, and from no others."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit`, then `transform`, with one walk."""
        if (table := self._fit(X, y)) is None:
            table = batches.stacked(batches.transform(self, X, checked=True))
        return self._output(table, X)

    def fit_transform_batches(self, X: Any, y: Any = None) -> Batches:
        """`fit_transform`, with the table given as by `transform_batches`."""
        if (table := self._fit(X, y)) is not None:
            return Batches.of(self._output(table, X))
        return Batches(self._outputs(batches.transform(self, X, checked=True), X))

    def transform_batches(self, X: Any) -> Batches:
        """The rows of `transform`, a batch at a time. Only a store has more than one batch."""
        check_is_fitted(self, "columns_")
        if not self._is_on_store() or len(entity_columns(X)[0]) <= self.graph.batch_size:
            return Batches.of(self.transform(X))
        return Batches(self._outputs(batches.transform(self, X), X))

    def transform(self, X: Any) -> Any:
        """The fitted columns, with a row for each of the entities `X`."""
        check_is_fitted(self, "columns_")
        if self._is_on_store():
            self._view(self.graph.assemble())
            return self._output(batches.stacked(batches.transform(self, X)), X)
        graph = self._view(self._local_graph(X))
        entities = resolve_entities(graph, X, self.on_missing)
        if self.context_.cutoffs is not None and entities.cutoffs is None:
            raise LodfeatError(
                "These features were fitted with cutoffs, so each entity needs one: "
                'give a "cutoff" column (--cutoff).'
            )
        if self.context_.cutoffs is None and entities.cutoffs is not None:
            raise LodfeatError(
                "These features were fitted without cutoffs. Fit them again with some."
            )
        with task(f"Computing features of {len(entities):,} entities"):
            return self._output(self.columns_.compute(graph, entities, budget(self.memory)), X)

    def _is_on_store(self) -> bool:
        return isinstance(self.graph, Source) and self.graph.batch_size is not None

    def _fit(self, X: Any, y: Any) -> Any:
        """The table of the fitted entities, or None if they went through in batches."""
        if self._is_on_store():
            fitted = batches.fit(self, X, y)
            self.columns_, self.leaks_, table = fitted.columns, fitted.leaks, fitted.table
            self.context_ = Context(fitted.graph, self.literals)
            self.timeless_: list[str] = []
        else:
            job = self._job(X, y)
            job.check_time_columns()
            job, self.leaks_ = without_leaks(job, self.keep_leaks)
            self.timeless_ = job.timeless_columns()
            with task(f"Walking from {len(job.entities):,} entities"):
                self.columns_, table = self._learn(job)
            self.context_ = job.context()
        self.label_values_ = _label_values(y)
        self._views: tuple[Any, Graph] = self.graph, self.context_.graph
        self._plain_names: pl.Series | None = None
        if not len(self.columns_) and not (
            self._is_on_store() and table is not None
        ):  # said already
            advice = 'Lower min_support, or look further with depth or direction="both".'
            warnings.warn(f"No feature was found. {advice}", LodfeatWarning, stacklevel=3)
        return table

    def _job(self, X: Any, y: Any) -> Job:
        check_choice("literals", self.literals, ("auto", "terms"))
        check_choice("names", self.names, ("readable", "plain"))
        if self.max_features is not None:
            check_count("max_features", self.max_features, 1)
        reach = self._reach()
        graph = self._local_graph(X, reach).without(reach.exclude)
        entities = resolve_entities(graph, X, self.on_missing)
        if not (entities.nodes >= 0).any():
            raise LodfeatError(
                "There is no entity to fit on. Give at least one that is in the graph."
            )
        if y is not None and len(y) != len(entities):
            raise LodfeatError(f"There are {len(entities):,} entities but {len(y):,} labels.")
        if graph.rows:
            present = entities.nodes[entities.nodes >= 0]
            first, last = (
                graph.rows.table_of(node).name for node in (present.min(), present.max())
            )
            if first != last:
                raise LodfeatError(f"Entities must be rows of one table; got {first} and {last}.")
            graph = replace(graph, table=first)
        return Job(graph, entities, reach, self.literals, budget(self.memory), y)

    def _local_graph(self, X: Any, reach: Reach | None = None) -> Graph:
        """The graph to walk: for a fit with this `reach`, or else for the fitted columns."""
        if isinstance(self.graph, Source):
            names, memory = entity_columns(X)[0], budget(self.memory)
            around = Neighbourhood(self.graph, names, self.language, memory, self.on_missing)
            return around.within(reach) if reach else around.under(self.columns_)
        if not isinstance(self.graph, Graph):
            raise LodfeatError(
                f"graph must come from lodfeat.load; got a {type(self.graph).__name__}."
            )
        return self.graph

    def _view(self, graph: Graph) -> Graph:
        """A graph as the fit saw its own: the same target table and time columns."""
        if self._views[0] is not graph:
            self._views = graph, fitted_view(graph, self.context_.graph, self.columns_)
        return self._views[1]

    def _names(self) -> pl.Series:
        check_is_fitted(self, "columns_")
        if self.names != "plain":
            return self.columns_.names
        if self._plain_names is None:
            self._plain_names = plain_names(self.columns_.names)
        return self._plain_names

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns' names, such as `worksAt/financedBy = O2`."""
        return self._names().to_numpy()

    @property
    def features_(self) -> Features:
        names = self._names()
        return Features(self.columns_, names, self.context_)

    def describe(self) -> pd.DataFrame:
        """The name, path, kind and support of each column."""
        names = self._names()
        paths, kinds = self.columns_.outline()
        columns = {"name": names, "path": paths, "kind": kinds, "support": self.columns_.support}
        return pl.DataFrame(columns).to_pandas()

    def left_out(self) -> list[str]:
        """The names of what no path follows: the label, its leaks, and what was excluded."""
        check_is_fitted(self, "columns_")
        graph = self.context_.graph
        hidden = sorted(graph.hidden & graph.predicate_numbers.keys())
        vocabulary = Vocabulary.of(graph, hidden, language=self.language)
        return list(
            dict.fromkeys(
                map(vocabulary.option_name if graph.rows else vocabulary.step_name, hidden)
            )
        )

    def to_sql(self, dialect: str | None = None) -> str:
        """SQL that computes the whole table inside the database."""
        from lodfeat.features.sql import table_sql

        return table_sql(self.features_, dialect)

    def save(self, path: PathLike) -> None:
        """Write the fitted features as versioned JSON, for `lodfeat.load_features`."""
        from lodfeat.features.saving import save_features

        check_is_fitted(self, "columns_")
        save_features(self, path)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Return "pandas" or "polars" DataFrames, or the "default" matrix."""
        if transform is not None:
            check_choice("transform", transform, ("default", "pandas", "polars"))
            # scikit-learn's own wrapper refuses sparse results. `clone` copies this attribute.
            self._sklearn_output_config = {"transform": transform}
        return self

    def _outputs(self, tables: Iterator[Any], X: Any) -> Iterator[Any]:
        rows, start = X.iloc if hasattr(X, "iloc") else entity_columns(X)[0], 0
        for table in tables:
            yield self._output(table, rows[start : (start := start + table.shape[0])])

    def _output(self, table: Any, X: Any) -> Any:
        wanted = getattr(self, "_sklearn_output_config", {}).get("transform")
        wanted = wanted or sklearn.get_config()["transform_output"]
        if wanted == "default" and not isinstance(table, pd.DataFrame):
            return table
        if issparse(table):
            rows, columns = table.shape
            check_dense(rows, columns, table.dtype.itemsize, budget(self.memory))
            table = table.toarray()
        frame = pd.DataFrame(table, copy=False)
        frame.columns = pd.Index(self._names().to_pandas(), name=None).rename(None)
        if wanted == "polars":
            return pl.from_pandas(frame)
        frame.index = (
            X.index
            if hasattr(X, "iloc")
            else pd.Index(entity_columns(X)[0].to_pandas(), name="entity")
        )
        return frame

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "columns_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class PathPropositionalizer(Propositionalizer):
    """A transformer that follows paths.

    Args:
        depth: The most steps in a path. In a database, the most joins; columns come free.
        direction: Follow predicates "out", "in" or "both". Joins always go both ways.
        siblings: Let a step be followed at once by its inverse (co-authors). "auto" allows
            that only after a many-to-one step.
    """

    depth: int = 2
    direction: str = "out"
    siblings: bool | str = False

    def _reach(self) -> Reach:
        check_count("depth", self.depth, 0, MAX_DEPTH)
        check_choice("direction", self.direction, DIRECTIONS)
        if self.siblings not in (True, False, "auto"):
            raise LodfeatError(f'siblings must be True, False or "auto"; got {self.siblings!r}.')
        if self.depth == 0 and not getattr(self.graph, "rows", None):
            raise LodfeatError("depth must be at least 1, except on a database; got 0.")
        return replace(
            super()._reach(), depth=self.depth, direction=self.direction, siblings=self.siblings
        )


def fitted_view(graph: Graph, fitted: Graph, columns: Columns) -> Graph:
    """`graph` with the target table, cutoff and time columns of the view `fitted`."""
    if bool(graph.rows) != bool(fitted.table):
        kinds = ("an RDF graph", "a database") if graph.rows else ("a database", "an RDF graph")
        raise LodfeatError("These features were fitted on {}, and this is {}.".format(*kinds))
    predicates = columns.vocabulary.predicates
    absent = [iri for iri in predicates if iri not in graph.predicate_numbers]
    if not graph.rows or not fitted.table:
        return graph
    if absent:
        names = [
            iri.removeprefix(graph.rows.base).replace("#ref-", ".").replace("#", ".")
            for iri in absent
        ]
        raise LodfeatError(
            f"The features need columns or foreign keys that this database lacks: "
            f"{listing(names)}. Add them, or state the keys in a schema file."
        )
    times = {
        table: column for table, column in fitted.time_columns.items() if table in graph.rows.first
    }
    cutoff = fitted.cutoff if graph.cutoff is None else graph.cutoff
    return replace(
        graph.with_times(times), table=graph.rows.table(fitted.table).name, cutoff=cutoff
    )


def check_count(option: str, value: object, least: int, most: float = float("inf")) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"of at least {least}" if most == float("inf") else f"from {least} to {most}"
        raise LodfeatError(f"{option} must be a whole number {span}; got {value!r}.")


def _label_values(y: Any) -> list[str]:
    """The classes among some labels, so that later files can number them in the same way."""
    if y is None or np.ndim(y) != 1:
        return []
    values = pd.Series(np.asarray(y)).dropna().unique()
    return sorted(map(str, values)) if len(values) <= MOST_CLASSES else []
