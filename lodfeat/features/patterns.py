"""Patterns: items that one row has together. Wordification's n-grams and DARA's are such."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, vstack

from lodfeat.features.choosing import Candidates, Chooser
from lodfeat.features.feature import Condition, Feature
from lodfeat.features.job import Job
from lodfeat.features.matrices import merge, spread, supports
from lodfeat.features.path_columns import PathColumns, Reading
from lodfeat.features.paths import FixedPaths, GrowingPaths, PathTable
from lodfeat.features.walk import BYTES_PER_EDGE, Level, OverBudget
from lodfeat.graph.arrays import Array, changes, checked, owners, ranges, sort_keys
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.memory import size_text

type Tree = GrowingPaths | FixedPaths


@dataclass(frozen=True)
class Counter:
    """Counts the patterns of a walk's rows. Each is a path in a tree whose symbols are items."""

    graph: Graph
    entities: Entities
    items: PathColumns
    tree: Tree
    memory: int
    min_support: int = 1

    def grams(self, levels: list[Level], longest: int) -> Iterator[tuple[Array, csr_matrix]]:
        """Patterns and their counts, for each choice of up to `longest` items of a row."""
        for rows, level in itertools.pairwise(levels):
            states, item = self.items.bind(self.graph).locate(level)
            found, counts = merge(item, states, level.reach)
            single = self.tree.children(np.zeros_like(found), found)
            yield single[single >= 0], counts[single >= 0]
            if longest > 1:
                pattern_of = np.full(len(self.items), -1)
                pattern_of[found] = single
                yield from self._longer(rows, self._held(level), pattern_of, longest)

    def _longer(
        self, rows: Level, held: csr_matrix, pattern_of: Array, longest: int
    ) -> Iterator[tuple[Array, csr_matrix]]:
        row, last = owners(np.diff(held.indptr)), np.arange(held.nnz)
        patterns, weights = pattern_of[held.indices], held.data
        for _ in range(1, longest):
            sizes = np.where(patterns < 0, 0, held.indptr[row + 1] - last - 1)
            if (size := int(sizes.sum()) * 2 * BYTES_PER_EDGE) > self.memory:
                raise OverBudget(
                    f"The n-grams need {size_text(size)}, and the memory budget is "
                    f"{size_text(self.memory)}. Lower ngrams or depth, raise min_support, or "
                    "exclude some columns."
                )
            last, row, weights = (
                ranges(last + 1, sizes),
                np.repeat(row, sizes),
                np.repeat(weights, sizes),
            )
            patterns = self.tree.children(np.repeat(patterns, sizes), held.indices[last])
            known = patterns >= 0
            found, counts = merge(patterns[known], row[known], rows.reach, weights[known])
            frequent = supports(counts, self.entities) >= self.min_support
            yield found[frequent], counts[frequent]
            patterns[~np.isin(patterns, found[frequent])] = -1

    def concatenations(
        self, levels: list[Level], group: Array
    ) -> Iterator[tuple[Array, csr_matrix]]:
        """Patterns and their counts, for all the items that a row has in each group of items."""
        for rows, level in itertools.pairwise(levels):
            held = self._held(level)
            row = owners(np.diff(held.indptr))
            _, order = sort_keys(row * (int(group.max(initial=0)) + 1) + group[held.indices])
            item = held.indices[order]
            starts = np.flatnonzero(changes(row, group[item]))
            sizes = np.diff(starts, append=len(item))
            patterns = np.zeros(len(starts), np.int64)
            for place in range(sizes.max(initial=0)):
                longer = (sizes > place) & (patterns >= 0)
                patterns[longer] = self.tree.children(
                    patterns[longer], item[starts[longer] + place]
                )
            found, counts = merge(patterns[patterns >= 0], row[starts][patterns >= 0], rows.reach)
            frequent = supports(counts, self.entities) >= self.min_support
            yield found[frequent], counts[frequent]

    def _held(self, level: Level) -> csr_matrix:
        """The rows before a level × their own items: no inverse one, nor a row referred to."""
        assert level.origins is not None
        states, item = self.items.bind(self.graph).locate(level)
        own = level.ends[states] >= (len(self.graph.nodes) if self.graph.rows else 0)
        own &= level.steps[states] % 2 == 0
        found, held = merge(item[own], states[own], level.origins.astype(float))
        return spread(held, found, len(self.items)).T.tocsr()


type Count = Callable[[Counter, list[Level]], Iterator[tuple[Array, csr_matrix]]]


@dataclass(eq=False)
class Patterns:
    """Fitted patterns, each a node of a tree of items."""

    items: PathColumns
    tables: pl.Series  # for each path of the items, what to call its rows
    parents: Array
    symbols: Array
    nodes: Array  # in ascending order
    support: Array

    @classmethod
    def learn(
        cls, job: Job, bins: int, strategy: str, language: str, count: Count, items_support: int
    ) -> tuple[Self, csr_matrix]:
        """The frequent patterns, and their counts as entities × patterns."""
        walk = job.walk(counts=True)
        levels = [walk.start(), *walk.levels(job.reach.depth)]
        chooser = Chooser(replace(walk, min_support=items_support), bins, strategy)
        found: list[Candidates] = list(map(chooser.values, levels[1:]))
        reading = Reading(job.literals, "count", job.entities.distinct)
        items = chooser.columns(found, levels, reading, language, None)
        tree = GrowingPaths(len(items) + 1)
        counter = Counter(job.graph, job.entities, items, tree, job.memory, job.reach.min_support)
        nodes, counts = _stacked(count(counter, levels), len(job.entities))
        table, places = PathTable(tree.parents, tree.symbols, tree.symbols).keeping(nodes)
        patterns = cls(
            items,
            _table_names(items, job.graph),
            table.parents,
            table.steps,
            places[nodes],
            supports(counts, job.entities),
        )
        return patterns, counts.T.tocsr()

    @classmethod
    def of_single(cls, items: PathColumns) -> Self:
        """A pattern for each item alone. The items' vocabulary must know their graph."""
        assert items.vocabulary.graph
        each, tables = np.arange(len(items)), _table_names(items, items.vocabulary.graph)
        parents = np.append(-1, np.zeros_like(each))
        return cls(items, tables, parents, np.append(-1, each), each + 1, items.support)

    def counts(self, graph: Graph, entities: Entities, memory: int, count: Count) -> csr_matrix:
        walk = self.items.walk(graph, entities, memory)
        levels = [walk.start(), *walk.levels(self.items.depth)]
        nodes, counts = _stacked(
            count(Counter(graph, entities, self.items, self._tree, memory), levels), len(entities)
        )
        wanted = np.isin(nodes, self.nodes)
        return spread(
            counts[wanted], np.searchsorted(self.nodes, nodes[wanted]), len(self.nodes)
        ).T.tocsr()

    @cached_property
    def _tree(self) -> FixedPaths:
        return FixedPaths(len(self.items) + 1, self.parents, self.symbols)

    def take(self, columns: Array) -> Self:
        return replace(self, nodes=self.nodes[columns], support=self.support[columns])

    def first_items(self) -> Array:
        nodes = self.nodes.copy()
        while (deeper := self.parents[nodes] > 0).any():
            nodes[deeper] = self.parents[nodes[deeper]]
        return self.symbols[nodes]

    def feature(self, column: int) -> Feature:
        chain = PathTable(self.parents, self.symbols, self.symbols).chain(int(self.nodes[column]))
        first, *others = (self.items.feature(int(self.symbols[node])) for node in chain)
        where = tuple(
            Condition(other.path[-1].predicate, other.test) for other in others if other.test
        )
        return replace(first, where=where)

    def names(self) -> pl.Series:
        """Each item as `table_column_value`, and a pattern's items joined by `__`."""
        items, paths = self.items, self.items.paths
        value = (
            items.test_names()
            .str.replace("^ (= |in )?", "")
            .str.replace("^(<|>=) ", "${1}")
            .str.replace(r"^(\[[^,]*,) ", "${1}")
        )
        column = items.vocabulary.step_names.gather(paths.steps[items.path])
        table = self.tables.gather(paths.parents[items.path])
        words = (table + "_").replace("_", "") + column + "_" + value
        tree = PathTable(self.parents, self.symbols, np.full(len(self.parents), -1))
        return tree.names(words, words, "__").gather(self.nodes)

    def document(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("parents", "symbols", "nodes", "support")}
        return {"items": self.items.document(), "tables": self.tables, **arrays}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        items = PathColumns.from_document(document["items"])
        tables = pl.Series(document["tables"], dtype=pl.String)
        parents = PathTable.checked_parents(document["parents"])
        if len(tables) != len(items.paths):
            raise ValueError("the tables do not match the paths")
        nodes = checked(document["nodes"], 1, len(parents))
        symbols = checked(document["symbols"], -1, len(items), len(parents))
        return cls(
            items,
            tables,
            parents,
            symbols,
            nodes,
            checked(document["support"], 0, 2**62, len(nodes)),
        )


def _stacked(parts: Iterator[tuple[Array, csr_matrix]], entities: int) -> tuple[Array, csr_matrix]:
    nodes, blocks = zip((np.empty(0, int), csr_matrix((0, entities))), *parts, strict=True)
    ordered, order = sort_keys(np.concatenate(nodes))
    return ordered, vstack(blocks, format="csr")[order]


def row_tables(items: PathColumns, graph: Graph) -> list[str]:
    """For each path, the table that it leads to; in RDF, and for a column, its own name."""
    if not graph.rows:
        return items.path_names.to_list()
    tables = [str(graph.table)]
    for step, name in zip(items.paths.steps[1:], items.path_names[1:], strict=True):
        key = graph.rows.meanings[items.vocabulary.predicates[step // 2]]
        tables.append(key.table if step % 2 else getattr(key, "parent", f"/{name}"))
    return tables


def _table_names(items: PathColumns, graph: Graph) -> pl.Series:
    """What to call the rows of each path: their table or, if several paths lead there, the path."""
    names = items.path_names.str.replace_all("/", "_", literal=True)
    if not graph.rows:
        return names
    tables = pl.Series(row_tables(items, graph))
    shared = tables.is_duplicated().scatter(0, False)
    return names.zip_with(shared, tables)
