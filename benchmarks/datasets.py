"""The labelled data sets that the accuracy benchmarks share, read from a data folder.

The folder has `databases/` and `graphs/`, each with a `tasks.json` that names files and labels.
"""

import json
from pathlib import Path

import pandas as pd

import lodfeat

DATABASES = ["mutagenesis188", "mutagenesis42", "carcinogenesis", "imdb_top", "trains"]
GRAPHS = ["aifb", "mutag"]


def load_task(folder: Path, name: str) -> tuple[lodfeat.Graph, pd.DataFrame, pd.Series]:
    """A view without the label and the task's exclusions, the entities, and their labels."""
    databases = json.loads((folder / "databases/tasks.json").read_text())
    if task := databases.get(name):
        times = dict(column.split(".") for column in task.get("time_columns", ()))
        graph = lodfeat.load(folder / "databases" / task["file"], time_columns=times)
        if times:
            graph = graph.with_times(
                dict.fromkeys(task["rows"].keys() - {*times, task["target_table"]})
            )
        graph, entities, labels = graph.target(
            task["target_table"], task["target_column"], cutoff=task["cutoff_column"]
        )
        return graph.without(task["exclude"]), entities, labels.replace(task.get("label_map", {}))
    task = _graph_task(folder, name)
    graph = lodfeat.load(folder / "graphs" / task["file"]).without(task["label_predicates"])
    files = [folder / "graphs" / file for file in task["label_files"].values()]
    rows = pd.concat([pd.read_csv(file, sep="\t") for file in files], ignore_index=True)
    return graph, rows[task["entity_column"]].to_frame("entity"), rows[task["label_column"]]


def published_split(folder: Path, name: str) -> tuple[range, range]:
    """The places of a graph's training and test entities among those of `load_task`."""
    sizes = _graph_task(folder, name)["split_sizes"]
    return range(sizes["train"]), range(sizes["train"], sizes["train"] + sizes["test"])


def _graph_task(folder: Path, name: str) -> dict:
    return json.loads((folder / "graphs/tasks.json").read_text())["tasks"][name]
