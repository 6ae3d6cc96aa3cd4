"""Computing aggregate features: all that are asked of one batch of paths, together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lodfeat.features.asks import NONE, Asks, Itinerary
from lodfeat.features.bags import Bags
from lodfeat.features.branches import Branches, timed_steps
from lodfeat.features.cells import Cells, blank_table
from lodfeat.features.feature import Feature
from lodfeat.features.joins import Ends, column_keys, ends_of, join
from lodfeat.features.measures import Measures
from lodfeat.features.walk import BYTES_PER_EDGE, OverBudget
from lodfeat.graph.arrays import (
    Array,
    batches_of,
    bounds_of,
    distinct,
    factorize,
    find_runs,
    lookup,
    pack,
    ranges,
    sort_keys,
)
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.memory import size_text

BYTES_PER_CELL = 16


@dataclass(eq=False)
class Aggregator:
    """Computes features for some entities. A fit drives it a step at a time."""

    graph: Graph
    entities: Entities
    literals: str
    memory: int

    def __post_init__(self) -> None:
        self.attributes = self.graph.attributes(self.literals)

    def table(self, itinerary: Itinerary) -> Array:
        """A row of values for each of some fitted features."""
        table = blank_table(itinerary.blanks, len(self.entities))
        waiting = [(self.root(), np.zeros(1, int))]
        while waiting:
            branches, paths = waiting.pop()
            if not len(branches.bags):
                continue
            for cells in self._cells(branches, itinerary.at(paths)):
                cells.write(table)
            waiting += (
                (longer, itinerary.paths.children(paths[longer.origins], longer.steps))
                for longer in self.extend(branches, *itinerary.paths.onward(paths))
            )
        return table

    def root(self) -> Branches:
        return Branches.root(self.graph, self.entities, self.memory)

    def extend(self, branches: Branches, labels: Array, steps: Array) -> list[Branches]:
        return list(branches.extend(labels, steps))

    def columns(self, branches: Branches, predicates: Array) -> list[Ends]:
        """The ends of those of some predicates by which the rows have literals."""
        graph, rows, edges = self.graph, branches.bags, self.attributes.edges
        wanted = predicates & (edges.sizes > 0)
        if graph.rows:
            numbers, labels = np.flatnonzero(wanted), distinct(rows.labels)
            examples = edges.subjects[edges.bounds[numbers]], rows.items[rows.rows_of(labels)[0]]
            owner, table = (np.searchsorted(graph.rows.bounds, row, "right") for row in examples)
            column, path = np.nonzero(owner[:, None] == table)
            keys = column_keys(labels[path], numbers[column])
        else:
            labels, steps, *_ = branches.exits(graph.adjacency(False, self.literals))
            keys = np.sort(column_keys(labels, steps // 2)[wanted[steps // 2]])
        return list(ends_of(graph, self.literals, rows, keys))

    def compute(self, branches: Branches, columns: list[Ends], asks: Asks) -> list[Cells]:
        blocks, size = [], 0
        for cells in self._cells(branches, asks, columns):
            blocks.append(cells)
            if (size := size + len(cells.values) * BYTES_PER_CELL) > self.memory:
                raise OverBudget(
                    f"The aggregates to choose from need more than the memory budget of "
                    f"{size_text(self.memory)}. Fit on fewer entities, exclude some columns, or "
                    "raise memory (--exclude, --memory)."
                )
        return blocks

    def _cells(
        self, branches: Branches, asks: Asks, columns: list[Ends] | None = None
    ) -> Iterator[Cells]:
        """`columns` has the ends that the asks need, if those are joined already."""
        kinds = np.select([asks.of >= 0, asks.by >= 0, asks.predicate >= 0], [3, 2, 1])
        for some in asks.grouped(kinds):
            if some.of[0] >= 0:
                yield from self._of_aggregates(branches, some)
            elif some.by[0] >= 0:
                yield from self._under_conditions(branches.bags, some)
            elif some.predicate[0] >= 0:
                for ends, own in self._by_column(branches.bags, some, columns):
                    yield from self._of_ends(ends, own)
            else:
                yield from self._of_ends(branches.bags, some)

    def _by_column(
        self, rows: Bags, asks: Asks, columns: Iterable[Ends] | None = None
    ) -> Iterator[tuple[Bags, Asks]]:
        """Batches of the ends that some asks need, each with its asks under their new labels."""
        keys = column_keys(asks.label, asks.predicate)
        if columns is None:
            columns = ends_of(self.graph, self.literals, rows, distinct(keys))
        return ((ends.bags, asks.labelled(lookup(ends.keys, keys))) for ends in columns)

    def _of_ends(self, ends: Bags, asks: Asks) -> Iterator[Cells]:
        yield from self._measured(ends, asks[asks.end == NONE])
        if not len(asks := asks[asks.end != NONE]):
            return
        tests, rows, passed = self._passing(asks, ends.row_labels, ends.items)
        split = ends.numbered().split(passed, rows, ends.items[rows])
        is_share = asks.has_function("share")
        counted = asks.labelled(np.where(is_share, NONE, tests))
        yield from self._measured(replace(split, queries=ends.queries[split.queries]), counted)
        if is_share.any():
            yield _shares(ends, split, asks[is_share], tests[is_share])

    def _under_conditions(self, rows: Bags, asks: Asks) -> Iterator[Cells]:
        keys = column_keys(asks.label, asks.by)
        for joined in join(self.graph, self.literals, rows, distinct(keys)):
            some = asks.labelled(lookup(joined.keys, keys))
            tests, edges, passed = self._passing(some, joined.columns, joined.ends)
            meeting = rows.split(passed, joined.rows[edges], rows.items[joined.rows[edges]])
            for ends, own in self._by_column(meeting, some.labelled(tests)):
                yield from self._measured(ends, own)

    def _passing(self, asks: Asks, labels: Array, ends: Array) -> tuple[Array, Array, Array]:
        """Each ask's test as a number; the places of the ends that pass one; and which one."""
        width = len(self.graph.nodes) + len(self.attributes.literals) + 1
        keys, tests = factorize(pack(asks.label, asks.end, width))
        found = lookup(keys, pack(labels, ends, width))
        places = np.flatnonzero(found >= 0)
        passed, order = sort_keys(found[places])
        return tests, places[order], passed

    def _measured(self, ends: Bags, asks: Asks) -> Iterator[Cells]:
        measures = Measures(self.graph, self.attributes.literals, self.entities.cutoffs, ends)
        for some in asks.grouped(asks.recipe) if len(ends) else ():
            yield Cells.of(*measures(asks.recipes[some.recipe[0]]), some.label, some.feature)

    def _of_aggregates(self, branches: Branches, asks: Asks) -> Iterator[Cells]:
        starts, places = factorize(pack(asks.back, asks.label, len(branches)))
        outers: dict[tuple[Branches, int], int] = {}
        numbers = [
            outers.setdefault(branches.ancestor(label, back), len(outers))
            for back, label in (divmod(start, len(branches)) for start in starts.tolist())
        ]
        by_outer = asks.grouped(np.array(numbers)[places])
        for (outer, label), some in zip(outers, by_outer, strict=True):
            inner, labels = factorize(some.of)
            rows = outer.bags.of_labels(np.arange(len(outer)) == label)
            for first, bags in self._inner(rows, [asks.inner[place] for place in inner]):
                yield from self._measured(bags, some.labelled(labels - first))

    def _inner(self, rows: Bags, features: list[Feature]) -> Iterator[tuple[int, Bags]]:
        """For each batch of some features: the first, and bags of their values at the rows."""
        cutoffs = self.entities.cutoffs
        if cutoffs is not None and any(any(timed_steps(self.graph, f.path)) for f in features):
            sizes = rows.stops - rows.starts  # What a row has depends on the cutoff.
            if (size := int(sizes.sum()) * (BYTES_PER_EDGE + 8 * len(features))) > self.memory:
                raise OverBudget(
                    f"Aggregates of aggregates need {size_text(size)} at these cutoffs, and the "
                    f"memory budget is {size_text(self.memory)}. Pass nested=False (--no-nested), "
                    "or use fewer cutoffs."
                )
            rows = rows.unshared()
            entities = Entities(rows.items, np.repeat(cutoffs[rows.queries], sizes))
            places = np.arange(len(rows.items))
        else:
            nodes, places = factorize(rows.items)
            entities = Entities(nodes)
        itinerary = Itinerary.of(features, self.graph, self.literals, {})
        table = Aggregator(self.graph, entities, self.literals, self.memory).table(itinerary)
        for some in batches_of(np.full(len(features), len(places) + len(rows))):
            values = table[some].take(places, axis=1)
            known = ~np.isnan(values)
            labels, filled = np.nonzero(known)
            yield some.start, rows.split(labels, filled, values[known])


def _shares(ends: Bags, split: Bags, asks: Asks, tests: Array) -> Cells:
    """A share has a cell for every bag of `ends`, even where none of its ends pass."""
    starts, sizes = find_runs(ends.labels, asks.label)
    wholes, offsets = ranges(starts, sizes), bounds_of(sizes)[:-1] - starts
    counts = Cells.of(split, split.count, tests, np.arange(len(asks)))
    shares = np.zeros(len(wholes))
    places = np.repeat(offsets[counts.features], counts.sizes) + counts.queries
    shares[places] = counts.values / ends.count[counts.queries]
    return Cells(asks.feature[sizes > 0], sizes[sizes > 0], ends.queries[wholes], shares)
