"""Paths as a tree of arrays, since there may be millions.

Each path is its parent and one more *symbol*: a step or, where nodes are kept, the node that
the step before led to. Path 0 is the empty one, and a parent comes before its children.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lodfeat.graph.arrays import (
    Array,
    checked,
    factorize,
    lookup,
    matches,
    pack,
    unpack,
)
from lodfeat.graph.graph import Graph


def symbol_count(graph: Graph) -> int:
    """The symbols of a graph are its steps, and then its nodes."""
    return 2 * len(graph.predicates) + len(graph.nodes)


class GrowingPaths:
    """The paths that a fit finds, over `width` symbols."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.parents, self.symbols = np.full((2, 1), -1, np.int32)

    def children(self, parents: Array, symbols: Array) -> Array:
        keys, places = factorize(pack(parents, symbols, self.width))
        places += len(self.parents)
        parents, symbols = unpack(keys, self.width)
        self.parents = np.append(self.parents, parents)
        self.symbols = np.append(self.symbols, symbols)
        return places


class FixedPaths:
    """The paths of fitted features, in the symbols of some graph; -1 where it lacks one."""

    def __init__(self, width: int, parents: Array, symbols: Array) -> None:
        self.width = width
        self.parents, self.symbols = parents, symbols
        possible = np.flatnonzero(symbols >= 0)
        keys = pack(parents[possible], symbols[possible], self.width)
        order = np.argsort(keys, kind="stable")
        self._keys, self._paths = keys[order], np.append(possible[order], -1)
        self.goes_on = np.bincount(parents[possible], minlength=len(parents)) > 0

    def children(self, parents: Array, symbols: Array) -> Array:
        return self._paths[lookup(self._keys, pack(parents, symbols, self.width))]

    def onward(self, parents: Array) -> tuple[Array, Array]:
        """For each child of some paths: its parent's place among them, and its symbol."""
        places, children = matches(self._keys // self.width, parents)
        return places, self._keys[children] % self.width


@dataclass(frozen=True, eq=False)
class PathTable:
    """Paths apart from any graph: their predicates and nodes are places in a vocabulary."""

    parents: Array
    steps: Array  # 2 × the predicate's place, + 1 if inverse; -1 where the symbol is a node
    nodes: Array  # the term's place, or -1

    def __len__(self) -> int:
        return len(self.parents)

    @staticmethod
    def checked_parents(saved: list[int]) -> Array:
        parents = checked(saved, -1, len(saved))
        if (
            (parents >= np.arange(len(parents))).any()
            or (parents[1:] < 0).any()
            or not len(parents)
        ):
            raise ValueError("a path comes before its parent")
        return parents

    def bind(self, graph: Graph, predicates: Array, ends: Array) -> FixedPaths:
        """The paths in a graph that has these numbers for the predicates and the terms."""
        predicate = np.append(predicates, -1)[self.steps // 2]
        node = np.append(ends, -1)[self.nodes]
        steps = np.where(predicate < 0, -1, 2 * predicate + self.steps % 2)
        symbols = np.where(node < 0, steps, 2 * len(graph.predicates) + node)
        return FixedPaths(symbol_count(graph), self.parents, symbols)

    def chain(self, path: int) -> list[int]:
        """A path and its ancestors, the shortest first, without the empty one."""
        chain = []
        while path > 0:
            chain.append(path)
            path = int(self.parents[path])
        return chain[::-1]

    def names(self, step_names: pl.Series, term_names: pl.Series, joint: str = "/") -> pl.Series:
        """Every path's name, such as `worksAt[P3]/financedBy`, made a generation at a time."""
        pieces = pl.Series(np.where(self.parents > 0, joint, ""))
        pieces += step_names.gather(np.maximum(self.steps, 0)) if len(step_names) else ""
        if len(kept := np.flatnonzero(self.nodes >= 0)):
            pieces.scatter(kept, "[" + term_names.gather(self.nodes[kept]) + "]")
        names = pl.Series([""])
        while (done := len(names)) < len(self):
            stop = done + int(np.append(self.parents[done:] >= done, True).argmax())
            names = pl.concat([names, names.gather(self.parents[done:stop]) + pieces[done:stop]])
        return names.rechunk()

    def keeping(self, paths: Array) -> tuple[Self, Array]:
        """A table of only these paths and their ancestors, and each old path's place or -1."""
        used = np.zeros(len(self), bool)
        used[0] = True
        while len(paths := paths[~used[paths]]):
            used[paths] = True
            paths = self.parents[paths]
        places = np.where(used, np.cumsum(used, dtype=np.int32) - 1, -1)
        parents = np.append(np.int32(-1), places[self.parents[used][1:]])
        return type(self)(parents, self.steps[used], self.nodes[used]), places
