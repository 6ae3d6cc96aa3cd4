"""RDF files, parsed by pyoxigraph a chunk at a time."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph
from pyoxigraph import RdfFormat

from lodfeat.errors import LodfeatError, listing
from lodfeat.files import PathLike, format_suffix, reading
from lodfeat.graph.arrays import Array
from lodfeat.graph.builder import Chunk, build_graph
from lodfeat.graph.graph import Graph
from lodfeat.memory import budget, size_text
from lodfeat.progress import task

FORMATS = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    **dict.fromkeys(("rdf", "rdfs", "owl", "xml"), RdfFormat.RDF_XML),
    **dict.fromkeys(("jsonld", "json"), RdfFormat.JSON_LD),
}
LINE_FORMATS = (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)  # These can be cut between any two lines.
CHUNK_TRIPLES = 32_768
CHUNK_BYTES = 4_000_000  # Long literals make chunks shorter.
# What loading and indexing need at their peak: copies of the chunks' terms, and bytes a triple.
TERM_COPIES, BYTES_PER_TRIPLE = 4, 170
DEEPEST_JSON, DEEPEST_TERM = 200, 1000  # Many more levels would overflow the parser's stack.
SMALL = 100_000_000  # A file that needs fewer bytes than this is read under any budget.


def read_rdf(
    paths: PathLike | Iterable[PathLike],
    *,
    format: str | None = None,
    base: str | None = None,
    memory: int | str | None = None,
) -> Graph:
    """Read files into one graph. Named graphs are merged; the files' blank nodes stay apart.

    `format` is the suffix that the files ought to have. Relative IRIs resolve against `base`,
    by default the file's own URL.
    """
    files = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    prefixes: dict[str, str] = {}
    chunks: list[Future[Chunk]] = []
    forecast = _Forecast(files, budget(memory))
    with ThreadPoolExecutor(1) as coder:  # codes one chunk while the next is parsed
        for path in files:
            with reading(path) as stream, task(f"Reading {path.name}", file_size(path)) as report:
                for lines in parse(stream, path, format, base, prefixes):
                    if len(chunks) > 2:
                        forecast.add(chunks[-2].result())  # Do not let text pile up.
                    chunks.append(coder.submit(encode_lines, lines, path))
                    with suppress(OSError):  # A pipe has no position.
                        report(completed=(done := os.lseek(stream.fileno(), 0, os.SEEK_CUR)))
                        forecast.check(done)
            forecast.done += file_size(path)
    return build_graph([chunk.result() for chunk in chunks], prefixes)


def file_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def loading_bytes(triples: int, term_bytes: int) -> int:
    return BYTES_PER_TRIPLE * triples + TERM_COPIES * term_bytes


@dataclass
class _Forecast:
    """The memory that some files will need, going by what their start has needed."""

    files: list[Path]
    memory: int
    need: int = 0
    done: int = 0  # the bytes of the files that have been read whole

    def __post_init__(self) -> None:
        self.size = sum(map(file_size, self.files))

    def add(self, chunk: Chunk) -> None:
        self.need += loading_bytes(len(chunk[1]), chunk[0].nbytes)

    def check(self, position: int) -> None:
        need = self.need * self.size / max(self.done + position, 1)
        if self.need > SMALL / 4 and need > max(self.memory, SMALL):
            many = len(self.files) > 1
            raise LodfeatError(
                f"Loading {listing(self.files, 3)} needs about {size_text(need)}, and the memory "
                f"budget is {size_text(self.memory)}. Make a store once, with `lodfeat convert "
                f"{'FILES' if many else self.files[0]} -o graph.store`, and give that in "
                f"{'their' if many else 'its'} place; or raise memory (--memory)."
            )


def syntax_of(path: Path, format: str | None) -> RdfFormat:
    suffix = (format or format_suffix(path)).lower().removeprefix(".")
    if suffix not in FORMATS:
        raise LodfeatError(
            f"Cannot tell the format of {path}. Give it one of the suffixes "
            f"{', '.join(FORMATS)}, or pass one as format (--format)."
        )
    return FORMATS[suffix]


def parse(
    stream: Any,
    path: Path,
    format: str | None,
    base: str | None,
    prefixes: dict[str, str],
    keep_labels: bool = False,
) -> Iterator[bytes]:
    """Chunks of canonical N-Triples. The file's prefixes are added to `prefixes`.

    Blank nodes get labels that no other file has, unless `keep_labels`.
    """
    with _parsing(stream, path, format, base, prefixes, keep_labels) as triples:
        size = min(1024, CHUNK_TRIPLES)
        # Each triple is dropped once it is written. Keeping them would double the time.
        while lines := pyoxigraph.serialize(islice(triples, size), format=RdfFormat.N_TRIPLES):
            size = min(CHUNK_BYTES * size // len(lines) + 1, CHUNK_TRIPLES)
            yield lines


def encode_block(
    block: bytes, offset: int, path: Path, format: str | None, base: str | None
) -> Chunk:
    """The whole lines that lie at an offset in a file. Blank nodes keep their labels."""
    with _parsing(block, path, format, base, {}, True, offset) as triples:
        lines = pyoxigraph.serialize(triples, format=RdfFormat.N_TRIPLES)
    return encode_lines(lines or b"", path)


@contextmanager
def _parsing(
    stream: Any,
    path: Path,
    format: str | None,
    base: str | None,
    prefixes: dict[str, str],
    keep_labels: bool,
    offset: int = 0,
) -> Iterator[Iterator[Any]]:
    syntax, base = syntax_of(path, format), base or path.resolve().as_uri()
    try:
        readers = {RdfFormat.RDF_XML: _WellFormed, RdfFormat.JSON_LD: _shallow}
        reader = readers.get(syntax, _ShallowTerms)
        triples = parser = _parser(stream, syntax, base, reader, keep_labels)
        if syntax.supports_datasets:
            triples = map(attrgetter("triple"), parser)
        if syntax == RdfFormat.JSON_LD:  # A key that the context does not define is no IRI.
            triples = (triple for triple in triples if ":" in triple.predicate.value)
        yield triples
    except (SyntaxError, expat.ExpatError) as error:
        raise _syntax_error(path, syntax, base, error, offset) from error
    except (ValueError, RuntimeError, MemoryError) as error:
        raise LodfeatError(f"{path} cannot be read as {syntax.name}: {error}.") from error
    for name, namespace in parser.prefixes.items():
        prefixes.setdefault(name, namespace)


def _parser(
    stream: Any, syntax: RdfFormat, base: str, reader: Any, keep_labels: bool = True
) -> Any:
    if isinstance(stream, bytes):
        stream = io.BufferedReader(io.BytesIO(stream))
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    # Lenient parsing keeps the invalid IRIs and language tags that real dumps hold.
    return pyoxigraph.parse(
        reader(stream), syntax, base_iri=base, lenient=True, rename_blank_nodes=not keep_labels
    )


class _WellFormed:
    """Checks XML on its way to pyoxigraph, which would take a file cut short for a whole one."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.checker, self.ended = stream, expat.ParserCreate(), False

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        if not self.ended:
            self.ended = size > 0 and not data
            self.checker.Parse(data, self.ended)
        return data


class _ShallowTerms:
    """Counts the triple terms that open, with no close or literal between, on their way."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.depth = stream, 0

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        if b'"' in data or b")" in data:
            self.depth = 0
        elif b"(" in data:
            self.depth += data.count(b"<<(")
        if self.depth > DEEPEST_TERM:
            raise ValueError(f"a triple term is nested more than {DEEPEST_TERM:,} levels deep")
        return data


def _shallow(stream: Any) -> bytes:
    """JSON that is not nested too deep. The parser holds a JSON-LD document whole anyway."""
    text = stream.read()
    marks = np.frombuffer(re.sub(rb'"(?:[^"\\]++|\\.)*+"?|[^"[\]{}]+', b"", text), np.uint8)
    depths = np.cumsum(np.where(np.isin(marks, list(b"[{")), 1, -1))
    if depths.max(initial=0) > DEEPEST_JSON:
        raise ValueError(f"it is nested more than {DEEPEST_JSON} levels deep. Flatten it")
    return text


def _syntax_error(
    path: Path, syntax: RdfFormat, base: str, error: Exception, offset: int
) -> LodfeatError:
    line = getattr(error, "lineno", None)
    problem = re.sub(r" \(line \d+\)$", "", str(error))
    line = line + _lines_before(path, offset) if line else _failing_line(path, syntax, base)
    if problem.startswith("Parser error"):
        problem = problem.partition(": ")[2]
    if "LoadDocumentCallback" in problem:
        return LodfeatError(
            f"{path}, line {line}: the JSON-LD context is in another document, and lodfeat "
            "fetches nothing. Copy that context into the file."
        )
    return LodfeatError(
        f"{path}, line {line}: not valid {syntax.name}: {problem}. "
        "Mend the file or, if it is in another syntax, name that with --format."
    )


def _lines_before(path: Path, offset: int) -> int:
    if not offset:
        return 0
    with reading(path) as stream:
        starts = range(0, offset, CHUNK_BYTES)
        return sum(stream.read(min(CHUNK_BYTES, offset - start)).count(b"\n") for start in starts)


def _failing_line(path: Path, syntax: RdfFormat, base: str) -> int:
    """Parse again, a line at a time, for the errors that come with no line."""
    lines = 1

    class ByLine:
        def __init__(self, stream: Any) -> None:
            self.stream, self.last = stream, b""

        def read(self, size: int) -> bytes:
            nonlocal lines
            data = self.stream.readline(size)
            lines += bool(data) and self.last.endswith(b"\n")
            self.last = data
            return data

    with reading(path) as stream, suppress(SyntaxError):
        for _ in _parser(stream, syntax, base, ByLine):
            pass
    return lines


def encode_lines(lines: bytes, path: Path) -> Chunk:
    """Cut canonical N-Triples into terms where they lie, making no string for any of them.

    An invalid IRI may hold spaces and line breaks, so a cut needs the right marks on both sides.
    """
    text = np.frombuffer(lines, np.uint8)
    breaks = np.flatnonzero(text == ord("\n"))
    ends = breaks[(text[breaks - 1] == ord(".")) & (text[breaks - 2] == ord(" "))] + 1
    starts = np.append(0, ends)[:-1]
    after_space = np.flatnonzero(text == ord(" ")) + 1
    openings = after_space[np.isin(text[after_space], list(b'<"_'))]
    after_iri = openings[text[openings - 2] == ord(">")]

    def first(places: Array, after: Array) -> Array:
        return np.append(places, len(text))[np.searchsorted(places, after, "right")]

    predicates = first(after_iri, starts)
    blank = text[starts] == ord("_")
    predicates[blank] = first(openings, starts[blank])
    objects = first(after_iri, predicates)
    if len(unclear := np.flatnonzero(objects >= ends)):
        near = lines[starts[unclear[0]] : ends[unclear[0]]].decode()[:80]
        raise LodfeatError(
            f"{path}: an IRI holds a full stop and a line break, near {near!r}. Mend that IRI."
        )
    # Four pieces a line: each term with the space after it, then the full stop, masked as null.
    cuts = np.append(np.stack([starts, predicates, objects, ends - 2], axis=1), len(text))
    buffers = (pa.py_buffer(part) for part in (cuts, lines, b"\x77" * len(ends)))
    pieces = pa.LargeStringArray.from_buffers(len(cuts) - 1, *buffers)
    coded = pieces.dictionary_encode()
    terms = pc.binary_slice(coded.dictionary.view(pa.large_binary()), 0, -1)
    return terms.view(pa.large_string()), coded.indices.drop_null().to_numpy().reshape(-1, 3)
