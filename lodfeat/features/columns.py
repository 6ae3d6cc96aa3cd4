"""What a fit leaves behind: the columns, of whichever kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, overload

import polars as pl

from lodfeat.features.feature import Context, Feature
from lodfeat.features.naming import made_unique
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.graph.arrays import Array
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph


class Columns(ABC):
    """Fitted columns. They hold no node's number, so they apply to any graph."""

    classes: ClassVar[dict[str, type[Columns]]] = {}
    saved_as: ClassVar[str]
    vocabulary: Vocabulary
    support: Array  # for each column, how many of the fitted entities have it

    def __init_subclass__(cls) -> None:
        Columns.classes[cls.saved_as] = cls

    def __len__(self) -> int:
        return len(self.support)

    @cached_property
    def names(self) -> pl.Series:
        return made_unique(self._names())

    def bind(self, graph: Graph) -> Any:
        """The columns in the numbers of a graph. The last is kept, for the next `transform`."""
        bound = self.__dict__.get("_bound")
        if bound is None or bound[0] is not graph:
            bound = self.__dict__["_bound"] = graph, self._bind(graph)
        return bound[1]

    def _bind(self, graph: Graph) -> Any:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_bound"}

    @abstractmethod
    def _names(self) -> pl.Series: ...

    @abstractmethod
    def feature(self, column: int) -> Feature: ...

    @abstractmethod
    def outline(self) -> tuple[pl.Series, pl.Series]:
        """For each column, the name of its path and a word for its kind."""

    @abstractmethod
    def compute(self, graph: Graph, entities: Entities, memory: int) -> Any:
        """A sparse matrix, an array or a DataFrame, with a row for each entity."""

    @abstractmethod
    def take(self, columns: Array) -> Self:
        """Only the columns at these ascending places."""

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """The columns as plain data and arrays, to be saved as JSON."""

    @classmethod
    @abstractmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        """The reverse of `document`. Damage is a ValueError, a LookupError or a TypeError."""


def save_columns(columns: Columns) -> dict[str, Any]:
    return {"kind": columns.saved_as, **columns.document()}


def load_columns(document: dict[str, Any]) -> Columns:
    return Columns.classes[document["kind"]].from_document(document)


@dataclass(frozen=True, repr=False)
class Features(Sequence[Feature]):
    """The features of some columns, each made when it is asked for."""

    columns: Columns
    names: pl.Series
    context: Context

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"<{len(self):,} features: {', '.join(self.names[:3])}{', …' * (len(self) > 3)}>"

    @overload
    def __getitem__(self, key: int | str) -> Feature: ...
    @overload
    def __getitem__(self, key: slice) -> list[Feature]: ...
    def __getitem__(self, key: int | str | slice) -> Feature | list[Feature]:
        """A feature by its place or its name."""
        if isinstance(key, slice):
            return [self[place] for place in range(len(self))[key]]
        place = self.names.index_of(key) if isinstance(key, str) else range(len(self))[key]
        if place is None:
            raise KeyError(key)
        return replace(self.columns.feature(place), name=self.names[place], context=self.context)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
