"""Converting generated graphs to stores and mining them, in bounded memory.

    python -m benchmarks.store 10M 100M

Each size is converted and mined. At the first size, converting is compared with pyoxigraph's
on-disk `bulk_load`, and one Dask worker with two. It needs 130 bytes of disk for each triple.
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

import lodfeat
from benchmarks.graphs import ONTOLOGY, RESOURCE, XSD, sample_entities
from benchmarks.measure import Measured, compare, in_fresh_process

SLICE = 1_000_000


def write_graph(path: Path, triples: int) -> None:
    """A graph like that of `write_dbpedia_like`, made a slice at a time."""
    random, nodes = np.random.default_rng(0), triples // 10
    # Each of the 401 ways for a line to go on after its subject, and to end.
    middles = [f"> <{ONTOLOGY}link{number}> <{RESOURCE}" for number in range(100)] * 2
    middles += [f'> <{ONTOLOGY}value{number}> "' for number in range(100)]
    middles += [f"{middle}Some text number " for middle in middles[200:]]
    middles += [f"> <{ONTOLOGY}type> <{ONTOLOGY}Class"]
    endings = pl.Series([">", ">", f'"^^<{XSD}integer>', '"@en', ">"])
    frequency = 1 / np.arange(1, 101)
    shares = np.append(np.outer([0.3, 0.2, 0.2, 0.2], frequency / frequency.sum()), 0.1)
    ways = np.searchsorted(np.cumsum(shares), (np.arange(2**18) + 0.5) / 2**18)
    with path.open("wb") as stream:
        for start in range(0, triples, SLICE):
            size = min(SLICE, triples - start)
            way = ways[random.integers(len(ways), size=size)]
            kind, hub = way // 100, (nodes ** random.random(size)).astype(int) - 1
            end = np.where(kind % 2, random.integers(nodes, size=size), hub)
            parts = {
                "subject": np.arange(start, start + size) // 10,
                "middle": pl.Series(middles).gather(way),
                "end": np.where(kind == 4, end % 300, end),
                "ending": endings.gather(kind),
            }
            lines = pl.DataFrame(parts).select(pl.concat_str(pl.lit(f"<{RESOURCE}"), pl.all()))
            lines.write_csv(
                stream, include_header=False, quote_style="never", line_terminator=" .\n"
            )


def watched(job: Callable[..., Any], *arguments: Any) -> Measured:
    """Run a job, with the peak memory of this process and all that it starts."""
    own, peak, done = psutil.Process(), 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [own, *own.children(True)]))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = job(*arguments)
    done.set()
    return Measured(time.perf_counter() - start, peak / 1e6, result)


def convert(file: Path, memory: str) -> int:
    return lodfeat.build_store(file, file.with_suffix(".store"), memory=memory).size


def mine(file: Path, entities: list[str], memory: str | None, **options: Any) -> tuple[int, int]:
    store = lodfeat.load(file.with_suffix(".store"), **options)
    table = lodfeat.BinaryVector(store, depth=3, memory=memory).fit_transform(entities)
    return table.shape[1], table.nnz


def bulk_load(file: Path) -> None:
    import pyoxigraph

    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        store = pyoxigraph.Store(folder)
        store.bulk_load(path=file, format=pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
        del store


def on_cluster(count: int, file: Path, entities: list[str]) -> tuple[float, float, Any]:
    """The seconds to convert, and to mine in four batches, on workers that have one core each."""
    from distributed import Client, LocalCluster

    os.environ |= {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1"}
    options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, memory_limit="2GB", **options) as ours,
        Client(ours) as client,
    ):
        client.run(lambda: repr((lodfeat.build_store, lodfeat.BinaryVector)))  # imports them
        start = time.perf_counter()
        lodfeat.build_store(file, file.with_suffix(".store"), scheduler=client)
        built = time.perf_counter()
        result = mine(file, entities, None, scheduler=client, batch_size=-(-len(entities) // 4))
        return built - start, time.perf_counter() - built, result


def count_of(text: str) -> int:
    return int(float(text.upper().replace("M", "e6").replace("K", "e3")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=count_of, default=[10**7, 10**8], help="triples")
    parser.add_argument("--entities", type=count_of, default=10_000)
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--folder", help="where the files go")
    parser.add_argument("--skip", nargs="*", choices=["pyoxigraph", "dask"], default=[])
    options = parser.parse_args()
    paces = []
    for size in options.sizes:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            write_graph(file := Path(folder, "graph.nt"), size)
            entities = sample_entities(size, options.entities)
            built = in_fresh_process(watched, convert, file, options.memory)
            mined = in_fresh_process(watched, mine, file, entities, options.memory)
            disk = sum(part.stat().st_size for part in Path(folder).rglob("*.parquet"))
            print(
                f"{built.result:,} triples, {file.stat().st_size / 1e9:.2f} GB of N-Triples:\n"
                f"  convert: {built.seconds:.1f} s, peak {built.peak_megabytes:,.0f} MB, "
                f"{disk / 1e6:,.0f} MB on disk\n"
                f"  mine {len(entities):,} entities at depth 3: {mined.seconds:.1f} s, peak "
                f"{mined.peak_megabytes:,.0f} MB, {mined.result[0]:,} features",
                flush=True,
            )
            paces.append(
                np.array([built.seconds, mined.seconds, built.seconds + mined.seconds]) / size
            )
            if len(paces) > 1:
                ratios = paces[-1] / paces[0]
                print(
                    f"  time for each triple, against the first size: convert {ratios[0]:.2f}, "
                    f"mine {ratios[1]:.2f}, both {ratios[2]:.2f}"
                )
                continue
            if "pyoxigraph" not in options.skip:
                peer = in_fresh_process(watched, bulk_load, file)
                compare("  convert", built.seconds, "pyoxigraph's bulk_load", peer.seconds)
            if "dask" not in options.skip:
                one, two = (in_fresh_process(on_cluster, count, file, entities) for count in (1, 2))
                assert one[2] == two[2] == mined.result
                for place, job in enumerate(("convert", "mine")):
                    compare(f"  {job} on two Dask workers", two[place], "one worker", one[place])


if __name__ == "__main__":
    main()
