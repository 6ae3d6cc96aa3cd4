"""The two kinds of task in an external sort: making sorted runs, and merging a range of them.

A task leaves a receipt when it ends, and does nothing if it finds one. That is how a build resumes.
"""

import uuid
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lodfeat.graph.arrays import Array
from lodfeat.graph.builder import Chunk, sorted_terms
from lodfeat.graph.terms import TYPE
from lodfeat.sources.store.folder import Folder
from lodfeat.sources.store.inputs import Piece, digest
from lodfeat.sources.store.manifest import BUILDING, sealed, unsealed
from lodfeat.sources.store.parts import (
    BY_SUBJECT,
    INDEX,
    ORDERS,
    as_chunk,
    by_part,
    in_order,
    is_intact,
    read_groups,
    write_part,
)

FIRST = ("first_node", "first_predicate", "first_other")
PREDICATES = {"predicate": pl.String, "triples": pl.Int64, "links": pl.Int64}
CLASSES = {"class": pl.String, "instances": pl.Int64}
COUNTS = {"predicates": PREDICATES, "classes": CLASSES}
# What is alive at the peak of sorting and writing, for each triple and each byte of its terms.
BYTES_PER_TRIPLE, TERM_COPIES = 90, 5

type Key = tuple[str, ...]  # a triple, with its terms in the order that they are sorted by
type Receipt = dict[str, Any]


def make_runs(piece: Piece, folder: Folder, memory: int) -> Receipt:
    """Sort a piece into runs, as much at a time as fits in `memory`."""
    name = f"{BUILDING}/{piece.key or uuid.uuid4().hex}"
    receipt = _receipt(folder, name) or {"place": 0, "done": False, "index": [], "prefixes": {}}
    if receipt["done"]:
        return receipt
    chunks: list[Chunk] = []

    def flush() -> None:
        terms, triples = sorted_terms(chunks)
        chunks.clear()
        # No two attempts write the same file: they may label a blank node differently.
        run = f"{name}.{uuid.uuid4().hex[:8]}"
        for order in ORDERS:
            rows = in_order(terms, triples, order)
            receipt["index"] += write_part(folder, f"{run}.{order}", terms, rows, order).rows()

    held = 0
    for chunk, place in piece.chunks(receipt["place"], receipt["prefixes"]):
        chunks.append(chunk)
        if (held := held + sorting_bytes(len(chunk[1]), chunk[0].nbytes)) > memory:
            held = 0
            flush()
            if place:
                folder.write(f"{name}.json", sealed(receipt | {"place": place}, None))
    flush()
    folder.write(f"{name}.json", sealed(receipt := receipt | {"done": True}, None))
    return receipt


@dataclass(frozen=True, eq=False)
class Range:
    """The triples from `low` up to `high`, and the groups of the runs that may hold some."""

    order: str
    name: str
    low: Key | None
    high: Key | None
    groups: pl.DataFrame


def cut_ranges(runs: pl.DataFrame, order: str, memory: float) -> Iterator[Range]:
    """Ranges that each fit in `memory`. The first triple of each group is the sample to cut by."""
    runs = runs.filter(pl.col("part").str.ends_with(order))
    ranked = runs.with_row_index().filter(pl.col("group") >= 0).sort(FIRST)
    if ranked.is_empty():
        return
    costs = merge_bytes(ranked).to_numpy()
    before, count = np.cumsum(costs) - costs, int(np.ceil(costs.sum() / memory))
    # Equal triples share a range, so that repeats meet.
    is_first = ranked.select(pl.struct(FIRST).is_first_distinct()).to_series().to_numpy()
    share = np.maximum.accumulate(np.where(is_first, before * count // costs.sum(), 0))
    _, starts, numbers = np.unique(share, return_index=True, return_inverse=True)
    keys = [None, *ranked.select(FIRST)[starts[1:]].rows(), None]
    first = np.zeros(runs.height, int)
    first[ranked["index"]] = numbers
    # A group reaches as far as the next group of its run starts, and the last to its last node.
    ends = ranked["first_node"].gather(starts[1:]).search_sorted(runs["last_node"], "right")
    is_last = (runs["group"].shift(-1) == -1).fill_null(True).to_numpy()
    last = np.where(is_last, ends.to_numpy(), np.roll(first, -1))
    source = digest(runs.select("part", "checksum").rows())
    slim = runs.select("part", "group", "start", "stop", "checksum", "bytes")
    for number in range(len(starts)):
        low, high = keys[number : number + 2]
        groups = pl.concat(by_part(slim, (first <= number) & (number <= last)))
        name = f"{order}/{number:05}-{digest((source, low, high))}.parquet"
        yield Range(order, name, low, high, groups)


def merge_bytes(groups: pl.DataFrame) -> pl.Series:
    return sorting_bytes(groups["rows"], groups["bytes"])


def sorting_bytes[Amount: (int, pl.Series)](triples: Amount, term_bytes: Amount) -> Amount:
    return BYTES_PER_TRIPLE * triples + TERM_COPIES * term_bytes


def merge_range(span: Range, folder: Folder) -> Receipt:
    """Write one part of the store."""
    name = f"{BUILDING}/{span.name.replace('/', '-')}"
    if receipt := _receipt(folder, name):
        return receipt
    chunks = [
        as_chunk(some)
        for groups in span.groups.partition_by("part")
        for table in read_groups(folder, groups, span.order)
        for some in _within(table, span).to_batches()
        if len(some)
    ]
    terms, triples = sorted_terms(chunks)
    chunks.clear()
    triples = in_order(terms, triples, span.order)
    receipt = {"index": write_part(folder, span.name, terms, triples, span.order).rows()}
    receipt |= _counts(terms, triples if span.order == BY_SUBJECT else triples[:0])
    folder.write(f"{name}.json", sealed(receipt, None))
    return receipt


def gathered(receipts: list[Receipt], table: str) -> pl.DataFrame:
    """One of the tables that receipts hold."""
    schema = {"index": INDEX, **COUNTS}[table]
    frames = (pl.DataFrame(receipt[table], schema, orient="row") for receipt in receipts)
    return pl.concat([pl.DataFrame(schema=schema), *frames], rechunk=True)


def _receipt(folder: Folder, name: str) -> Receipt | None:
    """The receipt of an earlier attempt, if the files that it lists are still as they were."""
    receipt = unsealed(folder.read(f"{name}.json"))
    parts = gathered([receipt], "index").partition_by("part") if receipt else []
    return receipt if all(is_intact(folder, groups) for groups in parts) else None


def _within(table: pa.Table, span: Range) -> pa.Table:
    columns = [table[name] for name in ORDERS[span.order]]

    def place(key: Key) -> int:
        rows = range(len(table))
        return bisect_left(rows, key, key=lambda row: tuple(c[row].as_py() for c in columns))

    return table[span.low and place(span.low) : span.high and place(span.high)]


def _counts(terms: pl.Series, triples: Array) -> Receipt:
    _, predicates, objects = triples.T
    is_link = objects >= terms.search_sorted("<", "left")
    used, totals = np.unique(predicates, return_counts=True)
    links = np.bincount(predicates[is_link], minlength=len(terms))[used]
    is_typing = is_link & np.isin(predicates, (terms == f"<{TYPE}>").arg_true())
    classes, instances = np.unique(objects[is_typing], return_counts=True)
    return {
        "predicates": list(zip(terms.gather(used), totals.tolist(), links.tolist(), strict=True)),
        "classes": list(zip(terms.gather(classes), instances.tolist(), strict=True)),
    }
