"""Real C4.5 on lodfeat's ARFF files: `python -m benchmarks.j48 FOLDER binary-vector|dara`.

It needs Debian's weka package. As in the two studies, one file holds all the entities, with
features made without the labels, and Weka cross-validates J48 on it.
"""

import argparse
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl

import lodfeat
from benchmarks.datasets import GRAPHS, load_task
from lodfeat.output.tables import write_table

WEKA = "/usr/share/java/weka.jar"
BINS = (3, 5, 9)
BONDS = """
    SELECT bonds.drug_id, one.element AS element_1, other.element AS element_2,
        't' || one.atom_type AS type_1, 't' || other.atom_type AS type_2,
        'b' || bond_type AS bond_type, one.charge AS charge_1, other.charge AS charge_2
    FROM bonds JOIN atoms one ON one.id = atom1_id JOIN atoms other ON other.id = atom2_id
"""


def j48(features, entities, labels, folds: int, kept: pl.DataFrame | None = None) -> float:
    """J48's cross-validated accuracy with its default options."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        write_table(path, features.fit_transform(entities), features, entities, labels, kept)
        command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-o", "-v"]
        said = subprocess.run(
            [*command, "-t", path, "-x", str(folds)], capture_output=True, text=True, check=True
        )
    if not (found := re.search(r"Correctly Classified Instances\s+(\d+)", said.stdout)):
        raise RuntimeError(said.stderr)
    return int(found[1]) / len(entities)


def binary_vector(folder: Path) -> None:
    print("| data | rel-vals out |", *(f"depth {depth} |" for depth in range(1, 5)))
    print("|---" * 6 + "|")
    for name in GRAPHS:
        graph, entities, labels = load_task(folder, name)
        methods = [
            lodfeat.RelVals(graph),
            *(lodfeat.BinaryVector(graph, depth=d, layout="nominal") for d in range(1, 5)),
        ]
        print(f"| {name} |", *(f"{j48(m, entities, labels, 10):.3f} |" for m in methods))


def dara(folder: Path, clusters: int | None) -> None:
    """B1 has each bond with its atoms' elements and types, B2 their charges, B3 logP and LUMO."""
    path = folder / "databases/mutagenesis188/mutagenesis188.sqlite"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        bonds = pd.read_sql(BONDS, database)
        drugs = pd.read_sql("SELECT id, logp, lumo, active FROM drugs ORDER BY id", database)
    own = pl.from_pandas(drugs[["logp", "lumo"]])
    backgrounds = {"B1": (bonds.iloc[:, :-2], None), "B2": (bonds, None), "B3": (bonds, own)}
    print("| background | bins |", *(f"p = {p} |" for p in range(1, 8)))
    print("|---" * 9 + "|")
    for name, (rows, kept) in backgrounds.items():
        tables = {"drugs": drugs[["id", "active"]], "bonds": rows}
        graph, entities, labels = lodfeat.load(tables).target("drugs", "active")
        for bins in BINS if "charge_1" in rows else [None]:
            options = {"depth": 1, "n_clusters": clusters} | ({"bins": bins} if bins else {})
            methods = (lodfeat.DARA(graph, p=p, **options) for p in range(1, rows.shape[1]))
            cells = [f"{j48(m, entities, labels, len(labels), kept):.3f}" for m in methods]
            cells += [""] * (7 - len(cells))
            print(f"| {name} | {bins or ''} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("study", choices=["binary-vector", "dara"])
    parser.add_argument("--clusters", type=int, help="for DARA; by default the best silhouette")
    arguments = parser.parse_args()
    if arguments.study == "dara":
        dara(arguments.folder, arguments.clusters)
    else:
        binary_vector(arguments.folder)
