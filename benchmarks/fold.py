"""FoldClassifier against the foldrpp package: `python -m benchmarks.fold FOLDER [NAME ...]`.

FOLDER holds the UCI tables and their schema.json. It needs `pip install foldrpp==0.0.2`.
Each side gets the table in its own form, so only `fit` and `predict` are timed.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from foldrpp.foldrpp import Foldrpp

from benchmarks.measure import best_of, compare
from lodfeat.learn import FoldClassifier
from tests.learn.data import rule_table


def race(folder: Path, name: str, schema: dict) -> None:
    X, y, positive = rule_table(folder, name)
    truth = (y == positive).to_numpy()
    rows = X.astype(object).assign(label=truth).rename(columns=str.lower).to_dict("records")
    ours = FoldClassifier(positive=positive)
    theirs = Foldrpp(schema["categorical"], schema["numeric"], "label", positive)

    fit, their_fit = best_of(lambda: ours.fit(X, y)), best_of(lambda: theirs.fit(rows))
    compare(f"fit {name}", fit.seconds, "foldrpp", their_fit.seconds)
    said, they_said = best_of(lambda: ours.predict(X)), best_of(lambda: theirs.predict(rows))
    compare(f"predict {name}", said.seconds, "foldrpp", they_said.seconds)
    accuracy, their_accuracy = np.mean(said.result == y), np.mean(they_said.result == truth)
    print(f"  accuracy on the training rows: lodfeat {accuracy:.4f}, foldrpp {their_accuracy:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every table of two classes")
    arguments = parser.parse_args()
    schemas = json.loads((arguments.folder / "schema.json").read_text())
    for name in arguments.names or [name for name in schemas if schemas[name]["positive"]]:
        race(arguments.folder, name, schemas[name])
