"""A store as a source."""

import copy
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from numbers import Integral
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl
import pyarrow as pa

from lodfeat.errors import LodfeatError, counted
from lodfeat.files import PathLike
from lodfeat.graph import terms
from lodfeat.graph.builder import build_graph
from lodfeat.graph.graph import TRIPLE, Graph
from lodfeat.graph.prefixes import shorten
from lodfeat.graph.source import Gathering, Selection, Source, is_among
from lodfeat.memory import budget, size_text
from lodfeat.sources.rdf import loading_bytes
from lodfeat.sources.store.folder import Folder
from lodfeat.sources.store.manifest import read_manifest, read_table
from lodfeat.sources.store.parts import (
    BY_OBJECT,
    BY_SUBJECT,
    ORDERS,
    as_chunk,
    by_part,
    read_groups,
)
from lodfeat.workers import core_count

BATCH_SIZE = 10_000
MOST_THREADS = 4  # that each decode a part
# What fetched triples need once they are made a graph: copies of their text, and bytes for each.
TEXT_COPIES, BYTES_PER_TRIPLE = 2, 200
_ZERO = f'"0"^^<{terms.XSD}integer>'
_SPELLED = pa.schema(dict.fromkeys(TRIPLE, pa.large_string()))


class Store(Source):
    """A graph in sorted Parquet files, which any transformer takes in place of a graph.

    Args:
        path: The folder or the fsspec URL that `build_store` wrote.
        batch_size: How many entities go through at a time.
        n_jobs: How many processes take batches; -1 is one for each core.
        scheduler: A `distributed.Client`, or the address of its scheduler, to take them instead.
        storage_options: For the file system of a URL.
    """

    names_blanks = True
    size: int
    folder: Folder

    def __init__(
        self,
        path: PathLike,
        *,
        batch_size: int = BATCH_SIZE,
        n_jobs: int = 1,
        scheduler: Any = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(batch_size, bool) or not isinstance(batch_size, Integral) or batch_size < 1:
            raise LodfeatError(f"batch_size must be a whole number above 0; got {batch_size!r}.")
        core_count(n_jobs)
        self.batch_size, self.n_jobs, self.scheduler = batch_size, n_jobs, scheduler
        self.folder = Folder.at(path, storage_options)
        manifest = read_manifest(self.folder)
        self.prefixes, self.size = manifest["prefixes"], manifest["triples"]
        self._checksums: dict[str, int] = manifest["checksums"]
        self._memory: int | None = None

    def __repr__(self) -> str:
        return f"<Store of {counted(self.size, 'triple')} at {self.folder}>"

    def __copy__(self) -> Self:
        view = object.__new__(type(self))
        vars(view).update(vars(self))
        return view

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scheduler": None}  # A connection does not travel.

    @property
    def asker(self) -> NoReturn:
        raise LodfeatError(
            "A store runs no SPARQL. List the entities in a file, or name their class (--type)."
        )

    def limited(self, memory: int) -> Self:
        view = copy.copy(self)
        view._memory = memory
        return view

    def listed(self, name: str) -> pl.DataFrame:
        """The "predicates" or the "classes" with their counts, or the "index"."""
        return _table(_Version(self.folder.url, self._checksums[name], self.folder), name)

    def to_graph(self) -> Graph:
        """All of the store in memory, if it fits."""
        index, memory = self._index(BY_SUBJECT), budget(self._memory)
        if (need := loading_bytes(self.size, int(index["bytes"].sum()))) > memory:
            raise LodfeatError(
                f"All of the store {self.folder} needs {size_text(need)}, and the memory budget "
                f"is {size_text(memory)}. Follow predicates only forwards (--direction out), or "
                "raise memory (--memory)."
            )
        chunks = [
            as_chunk(some)
            for groups in by_part(index, index["group"] >= 0)
            for table in read_groups(self.folder, groups, BY_SUBJECT)
            for some in table.to_batches()
        ]
        graph = build_graph(chunks, self.prefixes)
        named = pl.Series(graph.predicates, dtype=pl.String)
        return replace(graph, hidden=frozenset(named.filter(is_among(named, self.hidden))))

    def census(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The classes and the predicates by name, the largest first."""
        classes = self.listed("classes").filter(terms.is_iri(pl.col("class")))
        iris, predicates = _bare(classes["class"]), self.listed("predicates")
        classes = classes.with_columns(shorten(iris, self.prefixes).alias("class"))
        triples, links = pl.col("triples"), pl.col("links")
        to = pl.when(links == 0).then(pl.lit("literals")).when(links < triples).then(pl.lit("both"))
        predicates = predicates.select(
            predicate=shorten(_bare(predicates["predicate"]), self.prefixes),
            to=to.otherwise(pl.lit("nodes")),
            triples=triples,
        )
        return (
            classes.sort("instances", descending=True, maintain_order=True),
            predicates.sort("triples", descending=True, maintain_order=True),
        )

    def gathering(self) -> Gathering:
        return StoreGathering(self, budget(self._memory))

    def present(self, nodes: pl.Series) -> pl.Series:
        nodes = rest = nodes.cast(pl.String)
        for order, (column, *_) in ORDERS.items():
            # The index vouches for the nodes that start a group, so no hub is read.
            known = self._index(order)["first_node"].drop_nulls()
            rest = rest.filter(~rest.is_in(known.implode()))
            found = [
                some[column].unique() for some in self.scan(rest, Selection(order == BY_OBJECT))
            ]
            rest = rest.filter(~rest.is_in(pl.concat([rest[:0], *found]).implode()))
        return nodes.filter(~nodes.is_in(rest.implode()))

    def has_predicate(self, iri: str) -> bool:
        return f"<{iri}>" in self.listed("predicates")["predicate"]

    def has_class(self, iri: str) -> bool:
        return f"<{iri}>" in self.listed("classes")["class"]

    def all_predicates(self) -> list[str]:
        return _bare(self.listed("predicates")["predicate"]).to_list()

    def all_classes(self) -> list[str]:
        return _bare(self.listed("classes")["class"]).to_list()

    def match_predicates(self, name: str, check: bool = True) -> list[str]:
        # An IRI that no query could name is no trouble here.
        return [name] if self.has_predicate(name) else super().match_predicates(name, check)

    def witnesses(self) -> pl.DataFrame:
        table = self.listed("predicates")
        kinds = {"_:witness": pl.col("links") > 0, _ZERO: pl.col("links") < pl.col("triples")}
        return pl.concat(
            table.filter(has).select(
                subject=pl.lit("_:witness"), predicate="predicate", object=pl.lit(end)
            )
            for end, has in kinds.items()
        )

    def scan(self, nodes: pl.Series, selection: Selection) -> Iterator[pl.DataFrame]:
        """The selected edges of some nodes, some row groups at a time."""
        predicates = self.listed("predicates")["predicate"]
        kept = predicates.filter(selection.keeps(_bare(predicates)))
        if kept.is_empty() or nodes.is_empty():
            return
        order = BY_OBJECT if selection.inverse else BY_SUBJECT
        index, nodes = self._index(order), nodes.unique().sort()

        def spans(wanted: pl.Series, what: str) -> list[np.ndarray]:
            return [
                wanted.search_sorted(index[f"first_{what}"], "left").to_numpy(),
                wanted.search_sorted(index[f"last_{what}"], "right").to_numpy(),
            ]

        # Within a hub the groups go by predicate, so those that are not wanted are passed over.
        (starts, stops), (least, most) = spans(nodes, "node"), spans(kept, "predicate")
        is_mixed = (index["first_node"] != index["last_node"]).fill_null(False).to_numpy()
        index = index.with_columns(nodes_from=starts, nodes_to=stops)
        is_whole = len(kept) == len(predicates) and selection.language is None
        parts = by_part(index, (starts < stops) & (is_mixed | (least < most)))

        def edges(groups: pl.DataFrame) -> list[pl.DataFrame]:
            near = nodes[groups["nodes_from"][0] : groups["nodes_to"][-2]]
            tables = read_groups(self.folder, groups, order)
            found = [_rows_of(table, ORDERS[order][0], near) for table in tables]
            return found if is_whole else list(map(selection.apply, found))

        threads = min(pl.thread_pool_size(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            for start in range(0, len(parts), threads):
                yield from chain.from_iterable(pool.map(edges, parts[start : start + threads]))

    def _index(self, order: str) -> pl.DataFrame:
        return self.listed("index").filter(pl.col("part").str.starts_with(order))


@dataclass(eq=False)
class StoreGathering:
    store: Store
    memory: int
    _parts: list[pl.DataFrame] = field(default_factory=lambda: [pl.DataFrame(schema=TRIPLE)])
    _need: float = 0

    def add(self, nodes: pl.Series, selection: Selection) -> None:
        earlier = len(self._parts)
        for triples in self.store.scan(nodes, selection):
            self._parts.append(triples)
            self._need += TEXT_COPIES * triples.estimated_size() + BYTES_PER_TRIPLE * len(triples)
            if self._need > self.memory:
                raise self._refusal(pl.concat(self._parts[earlier:]), selection.inverse)

    def triples(self) -> pl.DataFrame:
        return pl.concat(self._parts)

    def _refusal(self, last: pl.DataFrame, inverse: bool) -> LodfeatError:
        most = last["predicate"].value_counts(sort=True).row(0)[0][1:-1]
        turn = (
            " Follow predicates only forwards (--direction out), or leave" if inverse else " Leave"
        )
        return LodfeatError(
            f"The triples around these entities need more than the memory budget of "
            f"{size_text(self.memory)}. The predicate {most} brings most"
            f"{', backwards' * inverse}.{turn} it out (--exclude {most}); or take fewer entities "
            "at a time, lower depth, or raise min_support or memory (--batch-size, --depth, "
            "--min-support, --memory)."
        )


@dataclass(frozen=True)
class _Version:
    url: str
    checksum: int
    folder: Folder = field(compare=False)


@lru_cache(maxsize=6)  # A worker gets the store anew with each task.
def _table(version: _Version, name: str) -> pl.DataFrame:
    return read_table(version.folder, name, version.checksum)


def _rows_of(table: pa.Table, column: str, nodes: pl.Series) -> pl.DataFrame:
    """The rows that have one of the nodes. Each is looked up once, and not for each of its rows."""
    chunks = table[column].chunks
    known = pl.Series(pa.concat_arrays([chunk.dictionary for chunk in chunks]))
    is_wanted = known.is_in(nodes.implode()).to_numpy()
    firsts = np.cumsum([0, *(len(chunk.dictionary) for chunk in chunks)])
    codes = [chunk.indices.to_numpy() + first for chunk, first in zip(chunks, firsts, strict=False)]
    return pl.DataFrame(
        table.filter(is_wanted[np.concatenate(codes)]).cast(_SPELLED).combine_chunks()
    )


def _bare(spelled: pl.Series) -> pl.Series:
    return spelled.str.strip_prefix("<").str.strip_suffix(">")
