"""Generated graphs for the benchmarks."""

from pathlib import Path

import numpy as np
import polars as pl

RESOURCE = "http://example.org/resource/Thing_"
ONTOLOGY = "http://example.org/ontology/"
XSD = "http://www.w3.org/2001/XMLSchema#"


def write_dbpedia_like(path: Path, triples: int, seed: int = 0) -> None:
    """N-Triples with a node per ten triples, hubs, and 200 predicates of Zipfian frequency.

    Half of the triples link nodes; the rest hold a class, a number or a text.
    """
    random = np.random.default_rng(seed)
    nodes = triples // 10
    frequency = 1 / np.arange(1, 101)
    drawn = pl.DataFrame(
        {
            "subject": np.sort(random.integers(nodes, size=triples)),
            "predicate": random.choice(100, size=triples, p=frequency / frequency.sum()),
            "kind": random.random(triples),
            "hub": (nodes ** random.random(triples)).astype(int) - 1,  # Zipfian too
            "any": random.integers(nodes, size=triples),
        }
    )
    kind = pl.col("kind")
    line = (
        pl.when(kind < 0.3)
        .then(pl.format(f"<{ONTOLOGY}link{{}}> <{RESOURCE}{{}}>", "predicate", "hub"))
        .when(kind < 0.5)
        .then(pl.format(f"<{ONTOLOGY}link{{}}> <{RESOURCE}{{}}>", "predicate", "any"))
        .when(kind < 0.6)
        .then(pl.format(f"<{ONTOLOGY}type> <{ONTOLOGY}Class{{}}>", pl.col("hub") % 300))
        .when(kind < 0.8)
        .then(pl.format(f'<{ONTOLOGY}value{{}}> "{{}}"^^<{XSD}integer>', "predicate", "hub"))
        .otherwise(
            pl.format(f'<{ONTOLOGY}value{{}}> "Some text number {{}}"@en', "predicate", "any")
        )
    )
    lines = drawn.select(pl.format(f"<{RESOURCE}{{}}> {{}} .", "subject", line))
    lines.write_csv(path, include_header=False, quote_style="never")


def sample_entities(triples: int, count: int, seed: int = 0) -> list[str]:
    """Some nodes of the graph that `write_dbpedia_like` makes."""
    chosen = np.random.default_rng(seed).choice(triples // 10, size=count, replace=False)
    return [f"{RESOURCE}{number}" for number in chosen]
