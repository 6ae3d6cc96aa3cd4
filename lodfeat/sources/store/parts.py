"""Parts: Parquet files of sorted triples, with an index that finds and checks each row group."""

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from lodfeat.graph.arrays import Array, changes, pack, run_bounds, sort_keys
from lodfeat.graph.builder import Chunk
from lodfeat.graph.graph import TRIPLE
from lodfeat.sources.store.folder import Folder

BY_SUBJECT, BY_OBJECT = "by-subject", "by-object"
# The columns that each copy of the triples is sorted by. The first is its node.
ORDERS = {
    BY_SUBJECT: ("subject", "predicate", "object"),
    BY_OBJECT: ("object", "predicate", "subject"),
}
GROUP_ROWS = 4096  # the least that can be read,
GROUP_BYTES = 1_000_000  # and fewer if they hold more text than this
READ_BYTES = 16_000_000  # of text, read and decoded at a time
INDEX = {
    "part": pl.String,
    "group": pl.Int32,  # -1 for the footer
    **dict.fromkeys(("start", "stop", "checksum", "rows", "bytes"), pl.Int64),
    **dict.fromkeys(("first_node", "first_predicate", "first_other"), pl.String),
    **dict.fromkeys(("last_node", "last_predicate"), pl.String),
}


def in_order(terms: pl.Series, triples: Array, order: str) -> Array:
    """Coded triples, sorted and distinct. By object, only those whose object is no literal."""
    if order == BY_OBJECT:
        triples = triples[triples[:, 2] >= terms.search_sorted("<", "left")]
    node, predicate, other = (triples[:, list(TRIPLE).index(name)] for name in ORDERS[order])
    used = np.zeros(len(terms), bool)
    used[predicate] = True
    _, places = sort_keys(other)
    keys = pack(node, (np.cumsum(used) - 1)[predicate], int(used.sum()))
    keys, then = sort_keys(keys[places])
    places = places[then]
    return triples[places[changes(keys, other[places])]]


def write_part(
    folder: Folder, name: str, terms: pl.Series, triples: Array, order: str
) -> pl.DataFrame:
    """Write coded triples that are `in_order`, and give their rows of the index."""
    if not len(triples):
        return pl.DataFrame(schema=INDEX)
    node, _, other = ORDERS[order]
    lengths = terms.str.len_bytes().to_numpy().astype(np.int64)
    nodes, others = (triples[:, list(TRIPLE).index(column)] for column in (node, other))
    text = np.cumsum(lengths[others] + lengths[nodes] * changes(nodes))  # A node is spelled once.
    counted = np.arange(len(text)) // GROUP_ROWS
    bounds = run_bounds(counted, (text - text[::GROUP_ROWS][counted]) // GROUP_BYTES)
    spelled = terms.to_arrow(compat_level=pl.CompatLevel.oldest())
    types = dict.fromkeys(TRIPLE, pa.dictionary(pa.int32(), spelled.type)) | {other: spelled.type}
    schema = pa.schema(pa.field(key, kind, nullable=False) for key, kind in types.items())
    sink, written = pa.BufferOutputStream(), list[pq.FileMetaData]()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        compression_level=1,
        use_dictionary=[node, "predicate"],
        write_statistics=[node],
        sorting_columns=pq.SortingColumn.from_ordering(
            schema, [(column, "ascending") for column in ORDERS[order]]
        ),
        store_schema=False,
        metadata_collector=written,
    ) as writer:
        for start, stop in pairwise(bounds):
            codes = dict(zip(TRIPLE, triples[start:stop].T, strict=True))
            columns = [
                spelled.take(column) if key == other else _as_dictionary(spelled, column)
                for key, column in codes.items()
            ]
            writer.write_table(pa.table(columns, schema=schema))
    del spelled, columns
    data = sink.getvalue().to_pybytes()
    folder.write(name, data)

    groups = map(written[0].row_group, range(len(bounds) - 1))
    firsts = (group.column(0) for group in groups)
    starts = [first.dictionary_page_offset or first.data_page_offset for first in firsts]
    offsets = [0, *starts[1:], len(data) - 8 - int.from_bytes(data[-8:-4], "little"), len(data)]

    def of(rows: Array, column: str) -> pl.Series:
        return terms.gather(triples[rows, list(TRIPLE).index(column)]).extend_constant(None, 1)

    index = {
        "part": [name] * len(bounds),
        "group": np.append(np.arange(len(bounds) - 1), -1),
        "start": offsets[:-1],
        "stop": offsets[1:],
        "checksum": [zlib.crc32(memoryview(data)[a:b]) for a, b in pairwise(offsets)],
        "rows": np.append(np.diff(bounds), 0),
        "bytes": np.append(np.diff(text[bounds[1:] - 1], prepend=0), 0),
        "first_node": of(bounds[:-1], node),
        "first_predicate": of(bounds[:-1], "predicate"),
        "first_other": of(bounds[:-1], other),
        "last_node": of(bounds[1:] - 1, node),
        "last_predicate": of(bounds[1:] - 1, "predicate"),
    }
    # Copied, so that the index does not keep all the terms alive.
    return pl.DataFrame(pl.DataFrame(index, schema=INDEX).to_dict(as_series=False), schema=INDEX)


def _as_dictionary(terms: pa.Array, codes: Array) -> pa.Array:
    coded = pa.array(codes).dictionary_encode()
    return pa.DictionaryArray.from_arrays(coded.indices, terms.take(coded.dictionary), safe=False)


def read_groups(folder: Folder, groups: pl.DataFrame, order: str) -> Iterator[pa.Table]:
    """The triples of some rows of the index: groups of one part in order, and then its footer.

    The node and the predicate come as dictionaries.
    """
    name, footer = groups["part"][0], groups[-1:]
    (tail,) = _checked(folder, footer)
    metadata = pq.read_metadata(pa.BufferReader(tail))
    groups = groups[:-1]
    for start, stop in pairwise(run_bounds(groups["bytes"].cum_sum().to_numpy() // READ_BYTES)):
        some = groups[int(start) : int(stop)]
        # The reader sees a file with holes, so it decodes no byte that was not checked.
        image = np.zeros(footer["stop"][0], np.uint8)
        for offset, data in zip(some["start"], _checked(folder, some), strict=True):
            image[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
        try:
            file = pq.ParquetFile(
                pa.BufferReader(image),
                metadata=metadata,
                pre_buffer=False,
                read_dictionary=ORDERS[order][:2],
            )
            yield file.read_row_groups(some["group"].to_list(), use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise folder.damaged(name, f"cannot be decoded ({error})") from error


def as_chunk(triples: pa.RecordBatch) -> Chunk:
    """A chunk whose terms may repeat, since joining chunks finds those anyway."""
    terms, places, first = [], [], 0
    for column in triples.columns:
        is_coded = pa.types.is_dictionary(column.type)
        terms.append(column.dictionary if is_coded else column)
        places.append(first + (column.indices.to_numpy() if is_coded else np.arange(len(column))))
        first += len(terms[-1])
    return pa.concat_arrays(terms).cast(pa.large_string()), np.stack(places, 1, dtype=np.int32)


def is_intact(folder: Folder, groups: pl.DataFrame) -> bool:
    """Whether all the groups of a part are as they were written."""
    data = memoryview(folder.read(groups["part"][0]) or b"")
    spans = groups.select("start", "stop", "checksum").iter_rows()
    return all(zlib.crc32(data[start:stop]) == checksum for start, stop, checksum in spans)


def _checked(folder: Folder, groups: pl.DataFrame) -> list[memoryview]:
    """The bytes of each group. Groups that touch are fetched together."""
    name, starts, stops = groups["part"][0], groups["start"].to_numpy(), groups["stop"].to_numpy()
    bounds = run_bounds(np.cumsum(starts != np.append(-1, stops[:-1])))
    fetched = folder.read_ranges(name, starts[bounds[:-1]].tolist(), stops[bounds[1:] - 1].tolist())
    pieces = [
        memoryview(data)[starts[place] - starts[first] : stops[place] - starts[first]]
        for data, (first, stop) in zip(fetched, pairwise(bounds), strict=True)
        for place in range(first, stop)
    ]
    if list(map(zlib.crc32, pieces)) != groups["checksum"].to_list():
        raise folder.damaged(name, "has changed" if any(fetched) else "is missing or cut short")
    return pieces


def by_part(index: pl.DataFrame, wanted: pl.Series | Array) -> list[pl.DataFrame]:
    """The wanted groups of each part that has some, as `read_groups` takes them."""
    chosen = index.filter(pl.Series(wanted).fill_null(False) | (index["group"] < 0))
    chosen = chosen.filter(pl.len().over("part") > 1)
    return chosen.partition_by("part", maintain_order=True)
