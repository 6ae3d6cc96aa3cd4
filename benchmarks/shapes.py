"""Inputs of awkward shapes, each with about a given number of triples or cells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyoxigraph

from benchmarks.graphs import ONTOLOGY, RESOURCE, write_dbpedia_like

PER_ENTITY = 100  # triples


@dataclass
class Input:
    source: Path
    entities: Path  # with a column of labels
    table: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def read_plainly(self) -> object:
        """The least that any tool must do: parse the files."""
        if self.table:
            return [pl.read_csv(path) for path in self.source.iterdir()]
        quads = pyoxigraph.parse(path=self.source, lenient=True)
        return pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.N_TRIPLES)


def dbpedia(folder: Path, size: int) -> Input:
    write_dbpedia_like(folder / "graph.nt", size)
    return Input(folder / "graph.nt", _nodes(folder, size // PER_ENTITY))


def chain(folder: Path, size: int) -> Input:
    """One list, walked for 20 steps."""
    number = pl.col("number")
    link = pl.format(f"<{ONTOLOGY}next> <{RESOURCE}{{}}>", number // 2 + 1)
    colour = pl.format(f'<{ONTOLOGY}colour> "{{}}"', number.hash() % 7)
    edge = pl.when(number % 2 == 0).then(link).otherwise(colour)
    return _graph(folder, size, number // 2, edge, depth=20)


def hub(folder: Path, size: int) -> Input:
    """Every node links to one node, which links back to every node."""
    number = pl.col("number")
    subject = pl.when(number % 3 == 0).then(0).otherwise(number // 3)
    edge = (
        pl.when(number % 3 == 0)
        .then(pl.format(f"<{ONTOLOGY}holds> <{RESOURCE}{{}}>", number // 3))
        .when(number % 3 == 1)
        .then(pl.lit(f"<{ONTOLOGY}within> <{RESOURCE}0>"))
        .otherwise(pl.format(f'<{ONTOLOGY}colour> "{{}}"', number.hash() % 7))
    )
    return _graph(folder, size, subject, edge)


def predicates(folder: Path, size: int) -> Input:
    """10,000 predicates, equally frequent."""
    number = pl.col("number")
    predicate = pl.format(f"<{ONTOLOGY}p{{}}>", number.hash() % 10_000)
    link = pl.format(f"<{RESOURCE}{{}}>", number.hash(1) % (size // 20))
    end = pl.when(number.hash() % 4 == 0).then(link).otherwise(pl.format('"{}"', number % 3))
    return _graph(folder, size, number // 20, predicate + " " + end)


def long_texts(folder: Path, size: int) -> Input:
    """One triple in ten holds 2,000 characters that no other has."""
    number = pl.col("number")
    text = pl.format(f'<{ONTOLOGY}about> "{"Many words. " * 166}{{}}"', number)
    link = pl.format(f"<{ONTOLOGY}link{{}}> <{RESOURCE}{{}}>", number % 10, number.hash() % 50)
    return _graph(folder, size, number // 10, pl.when(number % 10 == 0).then(text).otherwise(link))


def wide_table(folder: Path, size: int) -> Input:
    """Customers, and five rows for each in a table of 500 columns."""
    rows = max(size // 500, 200)
    return _database(folder, rows // 5, {"visits": (rows, 500)})


def many_tables(folder: Path, size: int) -> Input:
    """Customers, and 50 tables of four columns that refer to them."""
    rows = max(size // 200, 50)
    return _database(folder, max(rows // 5, 40), {f"log{n}": (rows, 4) for n in range(50)})


SHAPES: dict[str, Callable[[Path, int], Input]] = {
    make.__name__: make
    for make in (dbpedia, chain, hub, predicates, long_texts, wide_table, many_tables)
}


def _graph(folder: Path, size: int, subject: pl.Expr, edge: pl.Expr, **options: Any) -> Input:
    numbers = pl.DataFrame({"number": np.arange(size)})
    lines = numbers.select(pl.format(f"<{RESOURCE}{{}}> {{}} .", subject, edge))
    lines.write_csv(folder / "graph.nt", include_header=False, quote_style="never")
    return Input(folder / "graph.nt", _nodes(folder, size // PER_ENTITY), options=options)


def _nodes(folder: Path, count: int) -> Path:
    return _labelled(folder, [f"{RESOURCE}{number + 1}" for number in range(max(count, 40))])


def _labelled(folder: Path, entities: Any) -> Path:
    labels = np.random.default_rng(1).choice(["yes", "no"], len(entities))
    pl.DataFrame({"entity": entities, "label": labels}).write_csv(folder / "entities.csv")
    return folder / "entities.csv"


def _database(folder: Path, customers: int, shapes: dict[str, tuple[int, int]]) -> Input:
    random = np.random.default_rng(0)
    (source := folder / "tables").mkdir()
    pl.DataFrame({"id": np.arange(customers)}).write_csv(source / "customers.csv")
    for name, (rows, width) in shapes.items():
        columns: dict[str, Any] = {"customer_id": random.integers(customers, size=rows)}
        for number in range(width // 2):
            columns[f"amount{number}"] = random.lognormal(3, 1, rows).round(2)
            columns[f"kind{number}"] = random.choice(["red", "green", "blue"], rows)
        pl.DataFrame(columns).write_csv(source / f"{name}.csv")
    return Input(source, _labelled(folder, np.arange(customers)), "customers")
