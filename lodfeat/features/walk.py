"""The walk: which (path, end) each entity reaches, extended by one sparse product a level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from lodfeat.errors import LodfeatError
from lodfeat.features.feature import Path
from lodfeat.features.matrices import grouping, merge, supports
from lodfeat.features.paths import FixedPaths, GrowingPaths
from lodfeat.features.vocabulary import Vocabulary
from lodfeat.graph.arrays import Array, distinct, factorize, lookup, owners, pack, ranges, unpack
from lodfeat.graph.entities import Entities
from lodfeat.graph.graph import Graph
from lodfeat.memory import size_text

# What is alive at the peak of a level, for each edge followed and each entry of the result.
BYTES_PER_EDGE = 64
BYTES_PER_ENTRY = {False: 20, True: 40}  # by whether walks are counted


class OverBudget(LodfeatError):
    """A level would not fit in the memory budget."""


@dataclass(frozen=True, eq=False)
class Level:
    """The states that walks of one length end in, in order of path and end."""

    paths: Array
    ends: Array  # a node or, past the nodes, a literal
    steps: Array  # the last step of the path
    may_turn: Array  # whether that step's inverse may come next
    reach: csr_matrix  # states × entities: whether, or by how many walks
    origins: csr_matrix | None = None  # states × the states of the level before
    times: Array | None = None  # the rank of the latest time on the walk, if that is kept

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, states: Array | slice) -> Self:
        arrays = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return replace(self, **{name: a[states] for name, a in arrays.items() if a is not None})


@dataclass(eq=False)
class Walk:
    """Walks from some entities. With cutoffs, each sees only the rows before its own.

    Attributes:
        allowed: For each step of the graph, whether it may be taken.
        literals: How literals are told apart, or None to follow links only.
        siblings: Whether a step's inverse may come next; "auto" after a many-to-one step.
        counts: Count the walks, and not just whether there is one.
        prefixes: For each path that the walk starts with, the steps that came before.
        spent: The bytes that its levels have taken.
    """

    graph: Graph
    entities: Entities
    paths: GrowingPaths | FixedPaths
    allowed: Array
    memory: int
    literals: str | None = "auto"
    siblings: bool | str = True
    min_support: int = 1
    counts: bool = False
    keep_nodes: bool = False
    prefixes: Sequence[Path] = ((),)
    spent: float = 0

    def __post_init__(self) -> None:
        self.adjacency = self.graph.adjacency(bool(self.allowed[1::2].any()), self.literals)
        literals = len(self.graph.attributes(self.literals).literals) if self.literals else 0
        self.end_count = len(self.graph.nodes) + literals

    def settings(self) -> dict[str, Any]:
        """The arguments that make a walk like this one."""
        return {part.name: getattr(self, part.name) for part in fields(Walk)}

    def levels(self, depth: int) -> Iterator[Level]:
        """The levels from 1 step to `depth`. In a database a last one adds the rows' columns."""
        level = self.start()
        for length in range(depth + bool(self.graph.rows)):
            only = np.repeat(self.graph.links.sizes == 0, 2) if length == depth else None
            if not len(level := self.extend(level, only)):
                return
            yield level

    def start(self) -> Level:
        present = np.flatnonzero(self.entities.nodes >= 0)
        ends, reach = grouping(self.entities.nodes[present], present, len(self.entities))
        zeros = np.zeros(len(ends), np.int64)
        reach = reach.astype(float) if self.counts else reach
        return Level(zeros, ends, zeros - 1, zeros == 0, reach)

    def extend(self, level: Level, only: Array | None = None) -> Level:
        """Take one more step from every state: any allowed one, or any that is among `only`."""
        origins, fans, paths = self._choose_fans(level, only)
        if not len(fans):
            return level[:0]
        starts, sizes = self.adjacency.edge_ranges(fans)
        self.afford(paths, sizes * BYTES_PER_EDGE)

        keys = np.repeat(pack(paths, 0, self.end_count), sizes)
        keys += (ends := self.adjacency.targets[ranges(starts, sizes)])
        origins, fanning_paths = np.repeat(origins.astype(np.int32), sizes), paths[sizes > 1]
        del fans, paths, starts, sizes  # A level's peak memory is reached below.
        times = None
        if level.times is not None:
            times = np.maximum(level.times[origins], self.graph.timeline()[1][ends])
        keys, times, picker = group_states(keys, times, origins, len(level))
        state_paths, ends = unpack(keys, self.end_count)
        del keys, origins

        entries = np.minimum(picker @ np.diff(level.reach.indptr).astype(float), len(self.entities))
        self.spent += self.afford(state_paths, entries * BYTES_PER_ENTRY[self.counts])
        steps = self.paths.symbols[state_paths]
        may_turn = self._may_turn(state_paths, steps, fanning_paths)
        extended = Level(state_paths, ends, steps, may_turn, picker @ level.reach, picker, times)
        return extended if self.entities.cutoffs is None else self._before_cutoffs(extended)

    def step_costs(self, level: Level, weights: Array) -> Array:
        """For each step, its edges from the states of a level, each counted by its weight."""
        adjacency, count = self.adjacency, len(self.allowed)
        ends, places = factorize(level.ends)
        starts, sizes = adjacency.fan_ranges(ends)
        origins, fans = owners(sizes), ranges(starts, sizes)
        steps, takers = adjacency.steps[fans], np.bincount(places, weights)[origins]
        barred = np.flatnonzero(~level.may_turn)
        back = lookup(pack(origins, steps, count), pack(places, level.steps ^ 1, count)[barred])
        takers -= np.bincount(back[back >= 0], weights[barred][back >= 0], len(fans))
        _, edges = adjacency.edge_ranges(fans)
        return np.bincount(steps, edges * takers, count)

    def close(self, level: Level, hierarchy: list[int]) -> Level:
        """Let each end stand for its ancestors by some predicates too, once for each entity."""
        seen = frontier = pack(np.arange(len(level)), level.ends, self.end_count)
        while len(frontier):
            self.afford(level.paths[:1], np.array([len(seen) * BYTES_PER_EDGE]))
            states, ends = np.divmod(frontier, self.end_count)
            joins = (self.graph.links.join(predicate, ends) for predicate in hierarchy)
            reached = [pack(states[child], parent, self.end_count) for child, parent in joins]
            frontier = np.setdiff1d(distinct(np.concatenate([frontier[:0], *reached])), seen, True)
            seen = np.append(seen, frontier)
        states, ends = np.divmod(seen, self.end_count)
        keys, reach = merge(pack(level.paths[states], ends, self.end_count), states, level.reach)
        paths, ends = np.divmod(keys, self.end_count)
        once = reach.astype(bool).astype(reach.dtype)
        return Level(paths, ends, self.paths.symbols[paths], paths < 0, once)

    def steps(self, path: int) -> list[tuple[str, bool]]:
        """The predicate of each step of a path, and whether it is inverse."""
        steps = []
        while path >= len(self.prefixes):
            if (step := int(self.paths.symbols[path])) < len(self.allowed):
                steps.append((self.graph.predicates[step // 2], bool(step % 2)))
            path = int(self.paths.parents[path])
        return [*(step[:2] for step in self.prefixes[path]), *reversed(steps)]

    def _choose_fans(self, level: Level, only: Array | None) -> tuple[Array, Array, Array]:
        """The fans to follow: the state that each leaves, the fan, and the path that it makes."""
        starts, sizes = self.adjacency.fan_ranges(level.ends)
        if isinstance(self.paths, FixedPaths):
            sizes *= self.paths.goes_on[level.paths]
        self.afford(level.paths, sizes * BYTES_PER_EDGE)
        origins, fans = owners(sizes), ranges(starts, sizes)
        steps = self.adjacency.steps[fans]
        taken = (self.allowed if only is None else self.allowed & only)[steps]
        taken &= steps != np.where(level.may_turn, -1, level.steps ^ 1)[origins]
        origins, fans, steps = origins[taken], fans[taken], steps[taken]

        paths = self.paths.children(self._through_nodes(level)[origins], steps)
        taken = paths >= 0
        if self.min_support > 1 and len(paths):
            # A path that few entities reach has no frequent extension, so it is never built.
            found, reach = merge(paths, origins, level.reach)
            frequent = np.zeros(len(self.paths.parents), bool)
            frequent[found] = supports(reach, self.entities) >= self.min_support
            taken = frequent[paths]
        return origins[taken], fans[taken], paths[taken]

    def _through_nodes(self, level: Level) -> Array:
        """Each state's path, with its end added if nodes are kept and that one is a value."""
        if not self.keep_nodes:
            return level.paths
        paths = level.paths.copy()
        kept = (paths > 0) & (level.ends < len(self.graph.nodes)) & is_value(self.graph, level)
        paths[kept] = self.paths.children(paths[kept], len(self.allowed) + level.ends[kept])
        return paths

    def _may_turn(self, paths: Array, steps: Array, fanning_paths: Array) -> Array:
        if self.siblings != "auto":
            return np.full(len(paths), self.siblings)
        return (steps % 2 == 0) & ~np.isin(paths, fanning_paths)

    def _before_cutoffs(self, level: Level) -> Level:
        assert self.entities.cutoffs is not None
        times, reach = self.graph.times(), level.reach
        is_row = level.ends < len(times)
        row_times = np.where(is_row, times.take(level.ends, mode="clip"), -np.inf)
        reach.data[
            np.repeat(row_times, np.diff(reach.indptr)) >= self.entities.cutoffs[reach.indices]
        ] = 0
        reach.eliminate_zeros()
        seen = np.diff(reach.indptr) > 0
        return level if seen.all() else level[seen]

    def afford(self, paths: Array, costs: Array) -> float:
        """The sum of some costs in bytes. Past the budget, an error names the dearest path."""
        total = float(costs.sum())
        if self.spent + total <= self.memory:
            return total
        by_path = np.bincount(paths, costs, minlength=1)
        names, share = self.steps(int(by_path.argmax())), by_path.max() / total
        vocabulary = Vocabulary.of(self.graph, [predicate for predicate, _ in names])
        name = "/".join(vocabulary.step_name(*step) for step in names)
        remedy = (
            f"Leave it out with exclude (--exclude {vocabulary.option_name(names[-1][0])}), lower"
            if names
            else "Lower"
        )
        raise OverBudget(
            f"The walk needs {size_text(self.spent + total)}, and the memory budget is "
            f"{size_text(self.memory)}. The path {name or 'from the entities'} grows most "
            f"({share:.0%} of this level). {remedy} depth, or raise min_support or memory "
            "(--depth, --min-support, --memory)."
        )


def group_states(
    keys: Array, times: Array | None, rows: Array, width: int, weights: Array | None = None
) -> tuple[Array, Array | None, csr_matrix]:
    """As `grouping`, but equal keys stay apart if they have different `times`."""
    if times is None:
        keys, picker = grouping(keys, rows, width, weights)
        return keys, None, picker
    (states, places), span = factorize(keys), int(times.max(initial=0)) + 1
    keys, picker = grouping(pack(places, times, span), rows, width, weights)
    return states[keys // span], keys % span, picker


def is_value(graph: Graph, level: Level) -> Array:
    """Which states end in something that can be a feature's value.

    A blank node cannot, since its label changes from load to load. Nor can a row that was
    reached against its foreign key: it belongs to the row before, so its name is just a key.
    """
    is_literal = level.ends >= len(graph.nodes)
    is_named = level.ends < graph.nodes.named
    return is_literal | (is_named & (level.steps % 2 == 0) if graph.rows else is_named)
