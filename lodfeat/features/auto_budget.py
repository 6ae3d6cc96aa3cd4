"""Walking within a budget of work. It is counted in edges, so every machine chooses alike."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from lodfeat.features.branches import Branches, Exits
from lodfeat.features.job import Job
from lodfeat.features.planning import Planner
from lodfeat.features.walk import Level, Walk
from lodfeat.graph.arrays import Array, run_bounds
from lodfeat.graph.schema import ForeignKey
from lodfeat.graph.times import date_columns

EDGES = 3_000_000  # that a walk may follow past its first step,
EDGES_PER_FIRST = 5  # and so many more for each edge of that step
BYTES_PER_EDGE = 128  # A stated memory budget lowers the edges to what it holds.


@dataclass(eq=False)
class Budget:
    """The first step is always taken. Later ones are taken, the cheapest first, while it lasts."""

    most: float
    left: float

    def spend(self, costs: Array, first: bool) -> Array:
        """Which steps to take, given how many edges each would follow."""
        if first:
            self.left += EDGES_PER_FIRST * costs.sum()
            return costs > 0
        self.left = min(self.left, self.most)
        order = np.argsort(costs, kind="stable")
        taken = np.zeros(len(costs), bool)
        # A step must leave as much as it takes, so that a hub does not cost all later paths.
        taken[order] = np.cumsum(costs[order]) + costs[order] <= self.left
        self.left -= costs[taken].sum()
        return taken & (costs > 0)


@dataclass(frozen=True, eq=False)
class BudgetedJob(Job):
    """A job whose walks pass over hubs, and over tables whose rows cannot be placed in time."""

    most_edges: float = np.inf

    def budget(self) -> Budget:
        return Budget(self.most_edges, EDGES)

    def untimed_tables(self) -> set[str]:
        """With cutoffs, the tables that have dates and no stated time column."""
        graph = self.graph
        if self.entities.cutoffs is None or not graph.rows:
            return set()
        return {t.name for t in graph.rows.tables if date_columns(t)} - set(graph.time_columns)

    def allowed_steps(self) -> Array:
        allowed = super().allowed_steps()
        if untimed := self.untimed_tables():
            assert self.graph.rows
            for place, key in enumerate(self.graph.rows.meanings.values()):
                if isinstance(key, ForeignKey):
                    allowed[2 * place] &= key.parent not in untimed
                    allowed[2 * place + 1] &= key.table not in untimed
        return allowed

    def walk(self, **options: Any) -> Walk:
        inner = super().walk(**options)
        return BudgetedWalk(**inner.settings(), inner=inner, budget=self.budget())


@dataclass(eq=False, kw_only=True)
class BudgetedWalk(Walk):
    inner: Walk
    budget: Budget

    def extend(self, level: Level, only: Array | None = None) -> Level:
        steps = self.allowed if only is None else self.allowed & only
        costs = self.step_costs(level, np.diff(level.reach.indptr)) * steps
        taken = self.budget.spend(costs, first=not level.paths.any())
        return self.inner.extend(level, steps & (taken | (costs == 0)))

    def start(self) -> Level:
        return self.inner.start()


@dataclass(eq=False)
class BudgetedPlanner(Planner):
    budget: Budget = field(default_factory=lambda: Budget(np.inf, EDGES))

    def _wanted(self, branches: Branches) -> Array:
        """Not a path that just leads each entity back to itself, and so to what is known."""
        wanted, bags = super()._wanted(branches), branches.bags
        if not branches.parent:
            return wanted
        nodes = self.job.entities.nodes[bags.queries]
        leaves = (bags.min != nodes) | (bags.max != nodes)
        return wanted & (np.bincount(bags.labels[leaves], minlength=len(branches)) > 0)

    def _affordable(self, branches: Branches, exits: Exits) -> Exits:
        taken = np.zeros(len(exits.labels), bool)
        for first, stop in pairwise(run_bounds(exits.labels)):
            taken[first:stop] = self.budget.spend(exits.edges[first:stop], not branches.parent)
        return Exits(*(part[taken] for part in exits))
