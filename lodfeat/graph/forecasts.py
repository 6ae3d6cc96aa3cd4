"""Prediction in time: many cutoffs for one entity, and labels made from the rows that follow."""

import re

import numpy as np
import polars as pl

from lodfeat.errors import LodfeatError, check_choice, listing
from lodfeat.graph.arrays import Array
from lodfeat.graph.direct_mapping import parent_rows
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import DAY
from lodfeat.graph.schema import ForeignKey, Table
from lodfeat.graph.times import duration, moments, require_time_columns, seconds

MOST_ROWS = 100_000_000
_FORECAST = re.compile(r"\s*(\w+)\((.+)\)\s*")


def is_forecast(view: Graph, label: str) -> bool:
    """Whether a label is like `sum(orders.amount)`, and no column has that name."""
    if not (view.rows and view.table and _FORECAST.fullmatch(label)):
        return False
    return label not in view.rows.table(view.table).rows.columns


def regular_cutoffs(view: Graph, nodes: Array, every: str) -> tuple[Array, Array]:
    """Each node with each cutoff of a series, from the time it exists until the data ends."""
    assert view.rows and view.table
    if isinstance(view.cutoff, str):
        raise LodfeatError(
            "With cutoff_every, cutoff is the first time of the series, not a column."
        )
    require_time_columns([view.rows.table(view.table)], view.time_columns)
    times = view.times()
    known = times[np.isfinite(times)]
    if not len(known):
        raise LodfeatError("cutoff_every needs a time column. Pass --time-column table.column.")
    start, end = moments(np.array([view.cutoff or known.min() // DAY * DAY, known.max()]))
    series = pl.datetime_range(start, end, duration(every), eager=True)
    cutoffs = seconds(series if view.cutoff else series[1:]).to_numpy()
    if len(cutoffs) * len(nodes) > MOST_ROWS:
        raise LodfeatError(
            f"{len(cutoffs):,} cutoffs for {len(nodes):,} entities are more than {MOST_ROWS:,} "
            "rows. Use a longer cutoff_every, or a later first cutoff."
        )
    nodes, cutoffs = np.repeat(nodes, len(cutoffs)), np.tile(cutoffs, len(nodes))
    exists = times[nodes] < cutoffs
    return nodes[exists], cutoffs[exists]


def forecast(
    view: Graph, nodes: Array, cutoffs: Array | None, label: str, horizon: str | None
) -> tuple[Array, Array, pl.Series]:
    """Label each (node, cutoff) by its rows from the cutoff until just before the horizon.

    Left out are windows that end after the last of those rows, and entities not known yet.
    """
    assert view.rows and view.table
    if cutoffs is None or horizon is None:
        raise LodfeatError(f"The label {label} needs cutoff_every, or a cutoff and a horizon.")
    function, table, column = _parse(view, label)
    owners, times = _events(view, table)
    amounts = (
        np.ones(len(owners)) if column is None else column.cast(pl.Float64).fill_null(0).to_numpy()
    )
    events = pl.DataFrame({"node": owners, "time": times, "amount": amounts})
    events = events.filter(pl.col("node") >= 0, pl.col("time").is_finite()).sort("time")
    events = events.with_columns(total=pl.col("amount").cum_sum().over("node"))

    def total_before(limits: Array) -> pl.Series:
        asked = (
            pl.DataFrame({"node": nodes.astype(np.int64), "time": limits})
            .with_row_index()
            .sort("time")
        )
        found = asked.join_asof(
            events, on="time", by="node", allow_exact_matches=False, check_sortedness=False
        )
        return found.sort("index")["total"]

    ends = seconds(moments(cutoffs).dt.offset_by(duration(horizon))).to_numpy()
    before = total_before(cutoffs)
    total = (total_before(ends).fill_null(0) - before.fill_null(0)).round(9)
    if view.time_columns.get(view.table):
        known = view.times()[nodes] <= cutoffs
    else:  # With no time of its own, an entity is known from its first row on.
        known = before.is_not_null().to_numpy()
    kept = known & (ends <= events["time"].to_numpy().max(initial=-np.inf))
    if not kept.any():
        raise LodfeatError(
            f"No entity has a whole {horizon} of {table.name} after its cutoff. "
            "Use a shorter horizon or an earlier cutoff."
        )
    made = {"sum": total, "count": total, "any": total > 0, "none": total == 0}[function]
    labels = made if function == "sum" else made.cast(pl.Int64)
    return nodes[kept], cutoffs[kept], labels.filter(kept).alias(label.strip())


def _parse(view: Graph, label: str) -> tuple[str, Table, pl.Series | None]:
    match = _FORECAST.fullmatch(label)
    assert view.rows and match
    function, argument = match[1].lower(), match[2].strip()
    check_choice("The function of a label", function, ("none", "any", "count", "sum"))
    if function != "sum":
        return function, view.rows.table(argument), None
    name, _, column_name = argument.replace("/", ".").rpartition(".")
    table = view.rows.table(name or argument)
    column = view.rows.column(table, column_name)
    if not column.dtype.is_numeric():
        raise LodfeatError(
            f"{label} needs a column of numbers, and {column.name} is {column.dtype}."
        )
    return function, table, column


def _events(view: Graph, table: Table) -> tuple[Array, Array]:
    """For each row of `table`, the entity that it belongs to (or -1), and its time."""
    assert view.rows and view.table
    rows, all_times = view.rows, view.times()
    chain = _chain(view, table.name)
    passed = [rows.table(key.table) for key in chain]
    require_time_columns(passed, view.time_columns)
    if not any(view.time_columns.get(step.name) for step in passed):
        raise LodfeatError(f"A label made from {table.name} needs a time column for that table.")
    current = np.arange(table.rows.height)
    times = np.full(len(current), -np.inf)
    for key in chain:
        times = np.maximum(times, all_times[rows.first[key.table] + current])
        current = np.append(parent_rows(rows.database, key), -1)[current]
    return np.where(current < 0, -1, current + rows.first[view.table]), times


def _chain(view: Graph, start: str) -> list[ForeignKey]:
    """The one shortest chain of foreign keys from a table up to the target table."""
    assert view.rows
    keys = [
        m
        for iri, m in view.rows.meanings.items()
        if isinstance(m, ForeignKey) and iri not in view.hidden
    ]
    chains = [[key] for key in keys if key.table == start]
    seen = {start}
    while chains:
        arrived = [chain for chain in chains if chain[-1].parent == view.table]
        if len(arrived) == 1:
            return arrived[0]
        if arrived:
            through = [
                " then ".join(f"{k.table}.{k.columns[0]}" for k in chain) for chain in arrived
            ]
            raise LodfeatError(
                f"Rows of {start} belong to {view.table} in several ways: {listing(through)}. "
                "Leave out all but one with graph.without, or in a schema file."
            )
        chains = [chain for chain in chains if chain[-1].parent not in seen]
        seen |= {chain[-1].parent for chain in chains}
        chains = [
            [*chain, key] for chain in chains for key in keys if key.table == chain[-1].parent
        ]
    raise LodfeatError(f"No chain of foreign keys leads from {start} to {view.table}.")
