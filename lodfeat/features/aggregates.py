"""Aggregates along every path, as in RELAGGS and Deep Feature Synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lodfeat.features.base import PathPropositionalizer, check_count
from lodfeat.features.columns import Columns
from lodfeat.features.job import Job, names_of
from lodfeat.features.planning import Planner
from lodfeat.graph.times import duration, duration_seconds


@dataclass(eq=False, repr=False, kw_only=True)
class Aggregates(PathPropositionalizer):
    """Counts, sums, means and more of what each path leads to, as a dense array.

    Nulls behave as in SQL: a count of nothing is 0, and any other aggregate of it is NaN.
    Columns that are constant, or repeat an earlier one, are dropped.

    Args:
        max_categories: Count this many of a column's values, the most frequent.
        max_conditions: Restrict a path's sums, means and extremes to each of this many categories.
        nested: Make aggregates of aggregates, such as `mean(orders/sum(lines/price))`.
        windows: With cutoffs, also aggregate the rows of these last spans of time.

    >>> import lodfeat, pandas as pd
    >>> graph, customers, _ = lodfeat.load({
    ...     "customers": pd.DataFrame({"id": [1, 2, 3]}),
    ...     "orders": pd.DataFrame({"customer_id": [1, 1, 2], "amount": [10.5, 29.5, 5]}),
    ... }).target("customers")
    >>> table = Aggregates(graph).set_output(transform="pandas").fit_transform(customers)
    >>> table[["count(orders)", "mean(orders/amount)"]]
       count(orders)  mean(orders/amount)
    0            2.0                 20.0
    1            1.0                  5.0
    2            0.0                  NaN
    """

    direction: str = "both"
    siblings: bool | str = "auto"
    max_categories: int = 20
    max_conditions: int = 20
    nested: bool = True
    windows: Sequence[str] = ("7d", "30d", "90d", "365d")

    def _learn(self, job: Job) -> tuple[Columns, Any]:
        check_count("max_categories", self.max_categories, 0)
        check_count("max_conditions", self.max_conditions, 0)
        windows = tuple(
            duration(window)
            for window in names_of("windows", self.windows) or ()
            if duration_seconds(window)
        )
        planner = Planner(job, self.max_categories, self.max_conditions, self.nested, windows)
        return planner.learn(self.language, self.max_features)
