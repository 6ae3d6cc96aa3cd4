"""Building a store: an external sort in bounded memory, on any workers."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError, listing
from lodfeat.files import OPENERS, PathLike
from lodfeat.graph.source import Source
from lodfeat.memory import budget, size_text
from lodfeat.progress import task
from lodfeat.sources import loading
from lodfeat.sources.database import is_database
from lodfeat.sources.store import sorting
from lodfeat.sources.store.folder import SUFFIX, Folder, is_store
from lodfeat.sources.store.inputs import LEAST_BYTES, FilePiece, LoadedPiece, Piece, file_pieces
from lodfeat.sources.store.manifest import BUILDING, MANIFEST, TABLES, write_manifest
from lodfeat.sources.store.parts import ORDERS
from lodfeat.sources.store.store import Store
from lodfeat.workers import PROCESS_BYTES, Workers, core_count, workers

LEAST_MEMORY = 500_000_000  # for each process
USUAL_MEMORY = 750_000_000  # No process is added by default that would get less.
# Small sorts are the quickest, but every part reads from every run. So they grow with the input.
USUAL_SORT, MOST_SORTS = 250_000_000, 150
PACKING = 10  # how many times larger a compressed file is likely to be
LEAST_PART = 50_000_000  # A part is not cut smaller than this just to keep workers busy.
HEADROOM = 0.6  # Allocators keep some of what is freed.
_OWN_FILE = re.compile(
    rf"({'|'.join([BUILDING, *ORDERS])})/.*|({'|'.join(TABLES)})\.parquet|{MANIFEST}|\..*"
)


def build_store(
    source: Any,
    path: PathLike,
    *,
    memory: int | str | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Store:
    """Convert RDF files or a database to a store. A build that was stopped goes on.

    Args:
        source: What `load` takes, but for an endpoint.
        path: A folder or an fsspec URL that ends in `.store`. A store there is replaced.
        memory: The budget of all the processes together; on a cluster, of each task.
        n_jobs: How many processes. By default one for each core, as far as `memory` allows.
        scheduler: A `distributed.Client`, or the address of its scheduler.
        storage_options: For the file system of a URL.
        options: Those of `load`, such as `format` and `base`.
    """
    if not is_store(path):
        raise LodfeatError(f"The name of a store must end in {SUFFIX}; got {Folder.at(path)}.")
    folder, pieces = Folder.at(path, storage_options), _pieces(source, options)
    if foreign := [name for name in folder.names() if not _OWN_FILE.fullmatch(name)]:
        held = f"holds {listing(foreign, 3)}" if any(foreign) else "is a file"
        raise LodfeatError(f"{folder} {held}, so it is no store. Choose another name.")
    if n_jobs is None:
        n_jobs = _usual_jobs(pieces, folder, budget(memory))
    with workers(n_jobs, scheduler, memory) as team:
        own = team.memory - PROCESS_BYTES // team.count * (scheduler is None and team.count > 1)
        if own < LEAST_MEMORY:
            raise LodfeatError(
                f"A build needs {size_text(LEAST_MEMORY)} for each process, and has "
                f"{size_text(max(own, 0))}. Raise memory or lower n_jobs (--memory, --n-jobs)."
            )
        room = HEADROOM * (own - PROCESS_BYTES)
        if isinstance(pieces[0], LoadedPiece):
            pieces = [replace(pieces[0], memory=room)]
        # What lies in this process's memory is read here, and not sent to a worker.
        readers = team if all(map(_is_portable, pieces)) else Workers(1, own)
        run = int(min(room, max(USUAL_SORT, 2 * _text_bytes(pieces) / MOST_SORTS)))
        read = _all(readers, "Sorting", sorting.make_runs, pieces, folder, run)
        _check_shared(folder, runs := sorting.gathered(read, "index"))
        total = float(sorting.merge_bytes(runs).sum())
        shared = min(max(total / (4 * team.count), LEAST_PART), USUAL_SORT)
        part = min(room, max(shared, total / MOST_SORTS))
        ranges = [span for order in ORDERS for span in sorting.cut_ranges(runs, order, part)]
        folder.remove(MANIFEST)  # Until here an earlier store stays whole.
        merged = _all(team, "Merging", sorting.merge_range, ranges, folder)

    tables = {"index": sorting.gathered(merged, "index").drop("first_other")}
    for name, (key, *_) in sorting.COUNTS.items():
        tables[name] = sorting.gathered(merged, name).group_by(key).sum().sort(key)
    parts = set(tables["index"]["part"])
    for name in folder.names():
        if name.partition("/")[0] in ORDERS and name not in parts:
            folder.remove(name)
    prefixes = {name: iri for each in reversed(read) for name, iri in each["prefixes"].items()}
    write_manifest(folder, tables, prefixes)
    folder.remove(BUILDING)
    return Store(path, scheduler=scheduler, storage_options=storage_options)


def _pieces(source: Any, options: dict[str, Any]) -> list[Piece]:
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, Source) or loading.is_endpoint(source) or is_store(source):
        raise LodfeatError(
            "A store is made from files or a database. Of an endpoint or another store, take a "
            "snapshot first (`lodfeat convert SOURCE --entities FILE -o snapshot.nt`)."
        )
    is_listed = isinstance(source, str | os.PathLike | list | tuple)
    options = {name: value for name, value in options.items() if value is not None}
    stated = options.keys()
    if (
        not is_listed
        or stated - {"format", "base"}
        or ("format" not in stated and is_database(source))
    ):
        if isinstance(source, str | os.PathLike) and "://" not in str(source):
            source = os.path.abspath(source)  # A worker has another working directory.
        return [LoadedPiece(source, options)]
    return list(file_pieces(loading.rdf_files(source), options.get("format"), options.get("base")))


def _is_portable(piece: Piece) -> bool:
    if isinstance(piece, LoadedPiece):
        return isinstance(piece.source, str)
    return piece.key is not None


def _text_bytes(pieces: Sequence[Piece]) -> int:
    """About how much there is to parse."""
    sizes = {p.path: p.stamp[0] for p in pieces if isinstance(p, FilePiece) and p.stamp}
    return sum(size * PACKING ** (path.suffix.lower() in OPENERS) for path, size in sizes.items())


def _usual_jobs(pieces: Sequence[Piece], folder: Folder, memory: int) -> int:
    """Processes take a while to start, so a small file gets none."""
    if _text_bytes(pieces) < 2 * LEAST_BYTES or folder.url.startswith("memory://"):
        return 1
    return max(min(core_count(-1), (memory - PROCESS_BYTES) // USUAL_MEMORY), 1)


def _check_shared(folder: Folder, runs: pl.DataFrame) -> None:
    if set(runs["part"].unique()) - set(folder.names()):
        raise LodfeatError(
            f"What the workers wrote is not in {folder}. Put the store where all machines see "
            "it: on a shared disk, or at a URL such as s3://bucket/graph.store."
        )


def _all(
    team: Workers, doing: str, function: Callable[..., Any], items: Sequence[Any], *shared: Any
) -> list[sorting.Receipt]:
    receipts = []
    with task(doing, len(items)) as report:
        for receipt in team.map(function, items, *shared, ahead=len(items)):
            receipts.append(receipt)
            report(advance=1)
    return receipts
