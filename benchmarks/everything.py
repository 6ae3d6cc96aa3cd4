"""Time every source, transformer, writer, learner and command, on inputs of awkward shapes.

python -m benchmarks.everything [--shapes NAME…] [--groups NAME…] [--sizes N…] [--cpu] [-o FILE]

Jobs are ranked by how many times longer they take, at the largest size, than just parsing the
input; a command, than parsing it and importing scikit-learn. Labels are random, which is the
hardest case for rules and trees. It needs the `test` extra, PostgreSQL and MariaDB.
"""

import argparse
import gzip
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import polars as pl
import pyoxigraph
import xlsxwriter

import lodfeat
from benchmarks.graphs import RESOURCE
from benchmarks.measure import in_fresh_process
from benchmarks.shapes import SHAPES, Input
from lodfeat.features.methods import METHODS, make_transformer, method_defaults
from lodfeat.learn.registry import LEARNERS, make_learner
from lodfeat.output.tables import write_table
from tests.endpoint.servers import oxigraph
from tests.servers import copy_database, running_mariadb, running_postgres

Jobs = Iterator[tuple[str, Callable[[], Any]]]
MEMORY = "4GB"
FLOOR, START_UP = "just parsing", "just importing scikit-learn"


def sources(given: Input) -> Jobs:
    yield "load", partial(lodfeat.load, given.source)
    yield from _databases(given) if given.table else _graphs(given)


def _databases(given: Input) -> Jobs:
    copy = given.entities.with_suffix
    frames = {path.stem: pl.read_csv(path) for path in given.source.iterdir()}
    yield "load frames", partial(lodfeat.load, frames)
    copy(".parts").mkdir()
    with (
        closing(sqlite3.connect(copy(".sqlite"))) as connection,
        duckdb.connect(copy(".duckdb")) as duck,
        xlsxwriter.Workbook(copy(".xlsx")) as workbook,
    ):
        for name, frame in frames.items():
            frame.to_pandas().to_sql(name, connection, index=False)
            frame.write_parquet(copy(".parts") / f"{name}.parquet")
            frame.write_excel(workbook, name)
            duck.from_arrow(frame.to_arrow()).create(name)
    yield "load Parquet", partial(lodfeat.load, copy(".parts"))
    for suffix in (".sqlite", ".duckdb", ".xlsx"):
        yield f"load {suffix}", partial(lodfeat.load, copy(suffix))
    database = lodfeat.load(frames).rows.database
    for name, running in (("PostgreSQL", running_postgres), ("MariaDB", running_mariadb)):
        with running() as make:
            yield f"load {name}", partial(lodfeat.load, copy_database(database, make()))


def _graphs(given: Input) -> Jobs:
    copy = given.entities.with_suffix
    for suffix in (".ttl", ".rdf", ".jsonld"):
        pyoxigraph.serialize(pyoxigraph.parse(path=given.source), copy(suffix))
        yield f"load {suffix}", partial(lodfeat.load, copy(suffix))
    copy(".nt.gz").write_bytes(gzip.compress(given.source.read_bytes(), 1))
    yield "load .nt.gz", partial(lodfeat.load, copy(".nt.gz"))
    graph, entities, _ = _task(given)
    yield "load rdflib", partial(lodfeat.load, graph.to_rdflib())
    yield "load networkx", partial(lodfeat.load, graph.to_networkx())
    # These two are read as they are needed, so a fit is what costs.
    _python("-m", "lodfeat", "convert", given.source, "-o", copy(".store"))
    store = _transformer("binary-vector", lodfeat.load(copy(".store")), given)
    yield "fit on a store", partial(store.fit_transform, entities)
    with oxigraph() as server:
        remote = _transformer("binary-vector", server.endpoint(graph, cache=False), given)
        yield "fit on an endpoint", partial(remote.fit_transform, entities)


def transformers(given: Input) -> Jobs:
    graph, entities, labels = _task(given)
    saved = given.entities.with_suffix(".json")
    for method in METHODS:
        features = _transformer(method, graph, given)
        yield f"{method}: fit", partial(features.fit_transform, entities, labels)
        if hasattr(features, "columns_"):
            yield f"{method}: names", features.get_feature_names_out
            yield f"{method}: save", partial(features.save, saved)
            yield f"{method}: load_features", partial(lodfeat.load_features, saved, graph)
            yield f"{method}: first entity", partial(features.transform, entities[:1])
            yield f"{method}: next entity", partial(features.transform, entities[1:2])
            features.set_output(transform="pandas")
            yield f"{method}: to pandas", partial(features.transform, entities)


def writers(given: Input) -> Jobs:
    graph, entities, labels = _task(given)
    for method in ("binary-vector", "aggregates"):
        features = _transformer(method, graph, given).set_params(depth=1, max_features=5000)
        table = features.fit_transform(entities)
        for suffix in (".csv", ".parquet", ".arff", ".svm", ".npz"):
            path = given.entities.with_name("table" + suffix)
            write = partial(write_table, path, table, features, entities, labels)
            yield f"{method}: write {suffix}", write


def learners(given: Input) -> Jobs:
    graph, entities, labels = _task(given)
    table = lodfeat.AutoFeatures(graph, memory=MEMORY).fit_transform(entities)
    for name in LEARNERS:
        learner = make_learner(name)
        yield f"{name}: learn", partial(learner.fit, table, labels)
        yield f"{name}: predict", partial(learner.predict, table)


def commands(given: Input) -> Jobs:
    file, run = given.entities.with_name, partial(_python, "-m", "lodfeat")
    listed = [given.source, "--entities", given.entities]
    listed += ["--table", given.table] if given.table else []
    labelled = [*listed, "--label", "label", "--memory", MEMORY]
    yield START_UP, partial(_python, "-c", "import sklearn.base, pandas, polars")
    for command, *arguments in (
        ["inspect", given.source],
        ["convert", given.source, "-o", file("copy.nt")],
        ["extract", *labelled, "-o", file("x.parquet"), "--save", file("features.json")],
        ["apply", file("features.json"), *listed, "-o", file("x.parquet")],
        ["learn", *labelled, "-o", file("model.json")],
        ["predict", file("model.json"), *listed, "-o", file("predicted.csv")],
        ["evaluate", *labelled, "--methods", "binary-vector", "--learners", "linear"],
    ):
        yield f"lodfeat {command}", partial(run, command, *arguments)
    if given.table:
        largest = max(given.source.iterdir(), key=os.path.getsize)
        yield "lodfeat annotate", partial(run, "annotate", largest, "-o", file("terms.csv"))
        yield "lodfeat compare", partial(run, "compare", given.source, "-o", file("report.html"))
        return
    yield "lodfeat convert to a store", partial(run, "convert", given.source, "-o", file("x.store"))
    entities, ids = pl.read_csv(given.entities), file("ids.csv")
    entities.select(id=pl.col("entity").str.strip_prefix(RESOURCE)).write_csv(ids)
    linked = ["--column", "id", "--pattern", RESOURCE + "{}", "--source", given.source]
    yield "lodfeat link", partial(run, "link", ids, *linked, "-o", file("linked.csv"))


GROUPS = {jobs.__name__: jobs for jobs in (sources, transformers, writers, learners, commands)}


def _task(given: Input) -> tuple[Any, pd.Series, pd.Series]:
    graph, listed = lodfeat.load(given.source), pd.read_csv(given.entities)
    graph = graph.target(given.table)[0] if given.table else graph
    return graph, listed["entity"], listed["label"]


def _transformer(method: str, graph: Any, given: Input) -> Any:
    known = method_defaults(method)
    options = {name: value for name, value in given.options.items() if known.get(name)}
    return make_transformer(method, graph, memory=MEMORY, **options)


def _python(*arguments: object) -> None:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise lodfeat.LodfeatError(done.stderr.strip())


def _cpu_time() -> float:
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def measure(shape: str, group: str, sizes: list[int], cpu: bool) -> list[dict[str, Any]]:
    """A row for each job and size. A job that lodfeat refuses has no time."""
    warnings.simplefilter("ignore")
    clock, rows = _cpu_time if cpu else time.perf_counter, []
    for size in sizes[:1] * (group != "commands") + sizes:  # The first pass pays for imports.
        with tempfile.TemporaryDirectory() as folder:
            given = SHAPES[shape](Path(folder), size)
            for jobs in ([(FLOOR, given.read_plainly)], GROUPS[group](given)):
                for job, run in jobs:
                    start = clock()
                    try:
                        run()
                        seconds = clock() - start
                    except lodfeat.LodfeatError as error:
                        seconds = None
                        print(f"{shape}, {size:,}, {job}: {error}", file=sys.stderr)
                    rows.append({"shape": shape, "job": job, "size": size, "seconds": seconds})
    return rows


def ranked(rows: list[dict[str, Any]], sizes: list[int]) -> pd.DataFrame:
    times = pd.DataFrame(rows).groupby(["shape", "job", "size"])["seconds"].min().unstack()
    largest = times[sizes[-1]]
    floors = [
        largest[shape, FLOOR] + (largest[shape, START_UP] if job.startswith("lodfeat") else 0)
        for shape, job in times.index
    ]
    times["growth"], times["× parsing"] = largest / times[sizes[-2:][0]], largest / floors
    return times.sort_values("× parsing", ascending=False)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2_000, 20_000, 200_000])
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("-o", "--output", help="a CSV file of all the times")
    options = parser.parse_args()
    rows = [
        row
        for shape in options.shapes
        for group in options.groups
        for row in in_fresh_process(measure, shape, group, options.sizes, options.cpu)
    ]
    times = ranked(rows, options.sizes)
    if options.output:
        times.to_csv(options.output)
    print(times.head(40).to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
