"""Database file to aggregates at depth 2, against featuretools and getML's FastProp.

python -m benchmarks.relational DATABASES [--featuretools PYTHON] [--getml PYTHON] [--only JOB]

DATABASES holds mutagenesis188/mutagenesis188.sqlite and financial/financial.sqlite. Each peer
needs an environment of its own: `featuretools "pandas<3" "setuptools<81"`, and `getml>=1.5`.
getML's engine reports usage to its maker, so it is run in a network namespace with loopback alone.
"""

import argparse
import json
import sqlite3
import subprocess
import tempfile
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Measured, best_of, compare, in_fresh_process

MOLECULES = "drugs", "atoms", "bonds", "ring_atom", "ring_strucs", "rings"
BANK = "loan", "account", "district", "disp", "order", "trans"
UNTIMED: dict[str, Any] = {"exclude": [], "cutoff": None, "times": {}}

# What the peers must be told: each table's key and time column, and the joins.
MUTAGENESIS = UNTIMED | {
    "target": "drugs",
    "label": "active",
    "exclude": ["act"],
    "keys": dict.fromkeys(MOLECULES, "id"),
    "joins": [
        *((name, "drug_id", "drugs") for name in ("atoms", "bonds", "ring_strucs")),
        ("ring_atom", "atom_id", "atoms"),
        ("rings", "ring_struc_id", "ring_strucs"),
    ],
}
FINANCIAL = UNTIMED | {
    "target": "loan",
    "label": "status",
    "cutoff": "date",
    "times": dict.fromkeys(("loan", "account", "trans"), "date"),
    "keys": {name: f"{name}_id" for name in BANK},
    "joins": [
        *((name, "account_id", "account") for name in ("loan", "trans", "order", "disp")),
        ("account", "district_id", "district"),
    ],
}
SHOP = UNTIMED | {
    "target": "customers",
    "label": "churned",
    "keys": dict.fromkeys(("customers", "orders", "lines"), "id"),
    "joins": [("orders", "customer_id", "customers"), ("lines", "order_id", "orders")],
}


def write_shop(path: Path, rows: int) -> None:
    """Customers, their orders and those orders' lines, in the ratio 1 : 12 : 37."""
    random = np.random.default_rng(0)
    customers, orders = rows // 50, rows * 12 // 50
    lines = rows - customers - orders

    def words(size: int, kinds: int) -> Any:
        return np.array([f"kind {number}" for number in range(kinds)])[
            random.integers(kinds, size=size)
        ]

    tables = {
        "customers": {
            "age INTEGER": random.integers(18, 90, customers),
            "region TEXT": words(customers, 8),
            "churned INTEGER": random.integers(2, size=customers),
        },
        "orders": {
            "customer_id INTEGER REFERENCES customers": random.integers(customers, size=orders),
            "total REAL": random.lognormal(3, 1, orders).round(2),
            "channel TEXT": words(orders, 4),
        },
        "lines": {
            "order_id INTEGER REFERENCES orders": np.sort(random.integers(orders, size=lines)),
            "price REAL": random.lognormal(2, 1, lines).round(2),
            "quantity INTEGER": random.integers(1, 100, lines),
            "category TEXT": words(lines, 12),
        },
    }
    with sqlite3.connect(path) as connection:
        for name, columns in tables.items():
            connection.execute(
                f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {', '.join(columns)})"
            )
            cells = zip(count(), *(column.tolist() for column in columns.values()))
            connection.executemany(f"INSERT INTO {name} VALUES (?{', ?' * len(columns)})", cells)


def with_lodfeat(path: Path, task: dict[str, Any], repeats: int) -> tuple[Measured, float]:
    from lodfeat import Aggregates, load

    def read() -> Any:
        return load(path, around=task["target"], depth=2, time_columns=task["times"])

    def job() -> int:
        graph, entities, _ = read().target(task["target"], task["label"], cutoff=task["cutoff"])
        return Aggregates(graph, depth=2, exclude=task["exclude"]).fit_transform(entities).shape[1]

    return best_of(job, repeats), best_of(read, repeats).seconds


def with_peer(peer: str, python: str, path: Path, task: dict[str, Any]) -> dict[str, float]:
    command = [
        python,
        "-W",
        "ignore",
        "-m",
        "benchmarks.relational_peers",
        peer,
        str(path),
        json.dumps(task),
    ]
    if peer == "getml":
        command = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(printed[printed.rindex('{"seconds"') :].splitlines()[0])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("databases", type=Path)
    for option in ("--featuretools", "--getml", "--only"):
        parser.add_argument(option)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "mutagenesis188": (
                options.databases / "mutagenesis188/mutagenesis188.sqlite",
                MUTAGENESIS,
                0,
            ),
            "financial": (options.databases / "financial/financial.sqlite", FINANCIAL, 0),
            "1M": (Path(folder) / "small.sqlite", SHOP, 1_000_000),
            "10M": (Path(folder) / "large.sqlite", SHOP, 10_000_000),
        }
        for name, (path, task, rows) in jobs.items():
            if options.only not in (None, name):
                continue
            if rows:
                in_fresh_process(write_shop, path, rows)
            ours, reading = in_fresh_process(with_lodfeat, path, task, 2 if rows else 5)
            print(
                f"{name}: {ours.result} features in {ours.seconds:.3g} s ({reading:.3g} s of it "
                f"reading), {ours.peak_megabytes:,.0f} MB"
            )
            for peer in ("featuretools", "getml") * (name != "10M"):
                if python := getattr(options, peer):
                    theirs = with_peer(peer, python, path, task)
                    compare(
                        f"  {theirs['features']} features ({theirs['reading']:.3g} s reading)",
                        ours.seconds,
                        peer,
                        theirs["seconds"],
                    )


if __name__ == "__main__":
    main()
