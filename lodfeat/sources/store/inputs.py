"""What a store is made from, cut into pieces that can be read apart."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, inf
from pathlib import Path
from typing import Any, Protocol

import polars as pl
import pyarrow.compute as pc

from lodfeat.errors import LodfeatError
from lodfeat.files import OPENERS, reading
from lodfeat.graph.builder import Chunk, encode
from lodfeat.graph.direct_mapping import direct_triples
from lodfeat.graph.graph import Graph
from lodfeat.graph.rows import BASE
from lodfeat.memory import size_text
from lodfeat.sources import rdf
from lodfeat.sources.database import is_database, read_database
from lodfeat.sources.loading import load
from lodfeat.sources.table_sets import table_files

# A file of lines is cut into this many pieces, unless they would be smaller or larger than these.
PIECES, LEAST_BYTES, MOST_BYTES = 16, 32_000_000, 400_000_000
GRAPH_ROWS = 65_536
DATABASE_OPTIONS = {"base", "schema", "tables", "around", "depth"}


class Piece(Protocol):
    @property
    def key(self) -> str | None:
        """Names just this content, so that work on it can be used again; or None."""

    def chunks(self, place: int, prefixes: dict[str, str]) -> Iterator[tuple[Chunk, int]]:
        """The triples from a place on, each chunk with the place to go on from after it.

        Place 0 is the start, and is given where there is no other to go on from.
        """


@dataclass(frozen=True)
class FilePiece:
    """The lines of a file that start within a range of bytes, or else the whole file."""

    path: Path
    number: int  # keeps its blank nodes apart from those of the other files
    stamp: tuple[int, int] | None  # its size and time; None for a pipe
    format: str | None
    base: str | None
    start: int = 0
    stop: float = inf

    @property
    def key(self) -> str | None:
        return digest(self) if self.stamp else None

    def chunks(self, place: int, prefixes: dict[str, str]) -> Iterator[tuple[Chunk, int]]:
        how = self.path, self.format, self.base
        with reading(self.path) as stream:
            if not self.stamp or rdf.syntax_of(self.path, self.format) not in rdf.LINE_FORMATS:
                for lines in rdf.parse(stream, *how, prefixes, keep_labels=True):
                    yield self._with_own_blanks(rdf.encode_lines(lines, self.path)), 0
                return
            if place := place or self.start:
                stream.seek(place - 1)
                place += len(stream.readline()) - 1
            while place < self.stop and (
                block := stream.read(int(min(rdf.CHUNK_BYTES, self.stop - place)))
            ):
                block += b"" if block.endswith(b"\n") else stream.readline()
                chunk = rdf.encode_block(block, place, *how)
                yield self._with_own_blanks(chunk), (place := place + len(block))

    def _with_own_blanks(self, chunk: Chunk) -> Chunk:
        if not pc.any(is_blank := pc.starts_with(chunk[0], "_:")).as_py():
            return chunk
        own = pc.utf8_replace_slice(chunk[0], 0, 2, f"_:f{self.number}_")
        return pc.if_else(is_blank, own, chunk[0]), chunk[1]


@dataclass(frozen=True, repr=False)
class LoadedPiece:
    """A database, or a graph in memory. It may have changed by the next build, so it has no key.

    A column's type and a table's keys depend on all the rows, so the tables are read whole. Their
    triples, which are many times larger, are made a chunk at a time.
    """

    source: Any
    options: dict[str, Any]
    memory: float = inf  # for the tables
    key = None

    def chunks(self, place: int, prefixes: dict[str, str]) -> Iterator[tuple[Chunk, int]]:
        for triples in self._triples(prefixes):
            yield from ((encode(some), 0) for some in triples.iter_slices(GRAPH_ROWS))

    def _triples(self, prefixes: dict[str, str]) -> Iterator[pl.DataFrame]:
        options = dict(self.options)
        if options.keys() - DATABASE_OPTIONS or not is_database(self.source):
            graph: Graph = load(self.source, **options)
            prefixes.update(graph.prefixes)
            return graph.triple_chunks()
        base = options.pop("base", BASE)
        if isinstance(self.source, str) and not options:
            path = Path(self.source)
            files = table_files(path) if os.path.isdir(path) else [path] * os.path.isfile(path)
            self._afford(sum(map(rdf.file_size, files)))
        database = read_database(self.source, **options)
        self._afford(sum(table.rows.estimated_size() for table in database.tables.values()))
        return direct_triples(database, base)

    def _afford(self, size: float) -> None:
        if size > self.memory:
            raise LodfeatError(
                f"The tables take about {size_text(size)}, and the memory budget leaves them "
                f"{size_text(self.memory)}. Raise memory (--memory), or convert fewer tables."
            )


def file_pieces(paths: Sequence[Path], format: str | None, base: str | None) -> Iterator[Piece]:
    for number, path in enumerate(paths):
        stamp = None
        if path.is_file() or path.is_dir() or not path.exists():
            with reading(path) as stream:
                facts = os.fstat(stream.fileno())
            stamp = facts.st_size, facts.st_mtime_ns
        has_lines = rdf.syntax_of(path, format) in rdf.LINE_FORMATS
        starts: list[float] = [0]
        if stamp and has_lines and path.suffix.lower() not in OPENERS:
            size = stamp[0]
            count = min(ceil(size / LEAST_BYTES), max(PIECES, ceil(size / MOST_BYTES)))
            starts += [size * place // count for place in range(1, count)]
        for start, stop in pairwise([*starts, inf]):
            yield FilePiece(path.absolute(), number, stamp, format, base, int(start), stop)


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
