"""Table 6 of the wordification study: `python -m benchmarks.wordification_table FOLDER`.

Six learners on Wordification's default features, by stratified 10-fold cross-validation, beside
the study's figures. MovieLens is left out, as it may not be passed on.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.datasets import load_task
from lodfeat.errors import LodfeatWarning
from lodfeat.learn import evaluate, significance

LEARNERS = ["adaboost", "extra-trees", "gradient-boosting", "random-forest", "propdrm", "propstar"]
METRICS = ["accuracy", "f1", "roc_auc"]
PUBLISHED = {  # for each metric, the learners in that order
    "trains": [
        [0.650, 0.550, 0.700, 0.650, 0.550, 0.550],
        [0.693, 0.533, 0.687, 0.627, 0.507, 0.667],
        [0.600, 0.625, 0.725, 0.675, 0.650, 0.650],
    ],
    "carcinogenesis": [
        [0.508, 0.511, 0.541, 0.511, 0.611, 0.562],
        [0.584, 0.622, 0.652, 0.642, 0.692, 0.591],
        [0.442, 0.456, 0.469, 0.424, 0.640, 0.523],
    ],
    "mutagenesis42": [
        [0.717, 0.717, 0.669, 0.667, 0.742, 0.742],
        [0.160, 0.100, 0.067, 0.080, 0.380, 0.267],
        [0.611, 0.767, 0.746, 0.593, 0.729, 0.407],
    ],
    "mutagenesis188": [
        [0.766, 0.767, 0.766, 0.713, 0.792, 0.766],
        [0.828, 0.836, 0.837, 0.804, 0.846, 0.833],
        [0.804, 0.851, 0.843, 0.741, 0.843, 0.692],
    ],
    "imdb_top": [
        [0.724, 0.768, 0.777, 0.768, 0.776, 0.759],
        [0.814, 0.866, 0.856, 0.866, 0.868, 0.862],
        [0.707, 0.747, 0.742, 0.670, 0.845, 0.768],
    ],
}


def print_rows(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    for (name, learner), row in ours.iterrows():
        cells = (f"{row[m]:.3f} ({theirs.loc[(name, learner), m]:.3f})" for m in METRICS)
        print(f"| {name} | {learner} | {' | '.join(cells)} |")


def with_means(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([scores, pd.concat({"mean": scores.groupby(level=1, sort=False).mean()})])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(PUBLISHED))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", LodfeatWarning)
    data = {name: load_task(arguments.folder, name) for name in arguments.names}
    scores = evaluate(data, "wordification", LEARNERS, split="k-fold", random_state=arguments.seed)
    published = pd.concat({n: pd.DataFrame(PUBLISHED[n], METRICS, LEARNERS).T for n in data})
    print("| data | learner | accuracy (published) | F1 (published) | ROC AUC (published) |")
    print("|---" * 5 + "|")
    print_rows(with_means(scores.set_index(["dataset", "learner"])[METRICS]), with_means(published))
    print(pd.concat([significance(scores, metric) for metric in METRICS]).to_string(index=False))
