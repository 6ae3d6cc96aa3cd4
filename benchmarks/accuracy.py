"""`make_pipeline(AutoFeatures(graph), AutoClassifier())` on labelled databases and graphs.

    python -m benchmarks.accuracy FOLDER [NAME ...] [--seeds 0 1 2] [--shuffled] [--published]

FOLDER is as for `benchmarks.datasets`. Nothing is set for a data set but its task's exclusions.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline

from benchmarks.datasets import DATABASES, GRAPHS, load_task, published_split
from lodfeat import AutoFeatures
from lodfeat.errors import LodfeatWarning
from lodfeat.features.sharing import sharing_walks
from lodfeat.learn import AutoClassifier


def scores(graph, entities, labels, folds, seed: int = 0) -> tuple[float, float]:
    """The mean accuracy and ROC AUC over the folds."""
    pipeline = make_pipeline(AutoFeatures(graph), AutoClassifier(random_state=seed))
    metrics = ["accuracy", "roc_auc" if labels.nunique() == 2 else "roc_auc_ovr"]
    with sharing_walks(graph, entities):
        found = cross_validate(
            pipeline, entities, labels, cv=folds, scoring=metrics, error_score="raise"
        )
    accuracy, auc = (found[f"test_{metric}"].mean() for metric in metrics)
    return accuracy, auc


def row(arguments: argparse.Namespace, name: str) -> str:
    graph, entities, labels = load_task(arguments.folder, name)
    graph = graph.without(arguments.exclude)
    runs = []
    for seed in arguments.seeds:
        if arguments.published:
            split = [tuple(map(np.array, published_split(arguments.folder, name)))]
            runs.append(scores(graph, entities, labels, split, seed))
            continue
        if arguments.shuffled:
            labels = labels.sample(frac=1, random_state=seed, ignore_index=True)
        folds = StratifiedKFold(10, shuffle=True, random_state=seed)
        runs.append(scores(graph, entities, labels, folds))
    cells = [f"{accuracy:.3f} / {auc:.3f}" for accuracy, auc in [*runs, np.mean(runs, axis=0)]]
    return f"| {name} | {labels.value_counts(normalize=True).max():.3f} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the folds")
    parser.add_argument("--exclude", nargs="+", default=[], help="more to leave out")
    parser.add_argument("--shuffled", action="store_true", help="shuffle the labels first")
    parser.add_argument(
        "--published", action="store_true", help="the graphs' own splits; seeds are the learner's"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", LodfeatWarning)
    print("| data | majority |", *(f"seed {seed} |" for seed in arguments.seeds), "mean |")
    print("|---" * (len(arguments.seeds) + 3) + "|")
    for name in arguments.names or (GRAPHS if arguments.published else DATABASES + GRAPHS):
        print(row(arguments, name), flush=True)
