"""The peers' side of `benchmarks.relational`, which runs this in each peer's own environment."""

import json
import sqlite3
import sys
import tempfile
from typing import Any

import pandas as pd

from benchmarks.measure import best_of

Tables = dict[str, pd.DataFrame]


def read(path: str, task: dict[str, Any]) -> Tables:
    connection = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    tables = {
        name: pd.read_sql(
            f'SELECT * FROM "{name}"', connection, parse_dates=task["times"].get(name)
        )
        for name in task["keys"]
    }
    target = tables[task["target"]].drop(columns=task["exclude"])
    target[task["label"]] = (target[task["label"]] == target[task["label"]][0]).astype(int)
    return tables | {task["target"]: target}


def with_featuretools(tables: Tables, task: dict[str, Any]) -> int:
    import featuretools

    keys, target = task["keys"], task["target"]
    entities = featuretools.EntitySet()
    for name, table in tables.items():
        categories = dict.fromkeys(table.select_dtypes("object"), "Categorical")
        table = table.drop(columns=[task["label"]] * (name == target))
        entities.add_dataframe(
            table, name, keys[name], categories, time_index=task["times"].get(name)
        )
    for child, column, parent in task["joins"]:
        entities.add_relationship(parent, keys[parent], child, column)
    cutoffs = None
    if task["cutoff"]:
        cutoffs = tables[target][[keys[target], task["cutoff"]]].set_axis(
            [keys[target], "time"], axis=1
        )
    matrix, _ = featuretools.dfs(
        entityset=entities, target_dataframe_name=target, max_depth=2, cutoff_time=cutoffs
    )
    return matrix.shape[1]


def with_getml(tables: Tables, task: dict[str, Any]) -> int:
    import getml

    keys, times, target = task["keys"], task["times"], task["target"]
    frames = {}
    for name, table in tables.items():
        joining = {keys[name], *(column for child, column, _ in task["joins"] if child == name)}
        roles = {"join_key": sorted(joining), "target": [task["label"]] * (name == target)}
        roles["time_stamp"] = [times[name]] if name in times else []
        rest = table.drop(columns=[column for some in roles.values() for column in some])
        roles["unused_float"] = [column for column in rest if column.endswith("_id")]
        rest = rest.drop(columns=roles["unused_float"])
        roles["categorical"] = list(rest.select_dtypes("object"))
        roles["numerical"] = list(rest.select_dtypes("number"))
        frames[name] = getml.DataFrame.from_pandas(table, name, roles=roles)

    places = {name: frame.to_placeholder(name) for name, frame in frames.items()}
    many_to_one = getml.data.relationship.many_to_one
    if task["cutoff"]:  # The tables that share the account's key join the loan directly, by time.
        places[target].join(places["trans"], on="account_id", time_stamps=("date", "date"))
        for name in ("order", "disp"):
            places[target].join(places[name], on="account_id")
        places[target].join(places["account"], on="account_id", relationship=many_to_one)
        places["account"].join(places["district"], on="district_id", relationship=many_to_one)
    else:
        for child, column, parent in task["joins"]:
            places[parent].join(places[child], on=(keys[parent], column))
    model = getml.data.DataModel(places[target])
    learner = getml.feature_learning.FastProp(num_features=10_000, loss_function="CrossEntropyLoss")
    pipeline = getml.Pipeline(
        data_model=model,
        peripheral=[p for n, p in places.items() if n != target],
        feature_learners=[learner],
    )
    others = {name: frame for name, frame in frames.items() if name != target}
    pipeline.fit(frames[target], others, check=False)
    return pipeline.transform(frames[target], others).shape[1]


def main() -> None:
    peer, path, task = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    module = __import__(peer)
    job = with_getml if peer == "getml" else with_featuretools
    with tempfile.TemporaryDirectory() as folder:
        if peer == "getml":
            module.engine.launch(launch_browser=False, project_directory=folder, quiet=True)
            module.set_project("benchmark")
        try:
            measured = best_of(lambda: job(read(path, task), task), 1)
            if measured.seconds < 15:
                measured = best_of(lambda: job(read(path, task), task))
        finally:
            if peer == "getml":
                module.engine.shutdown()
    reading = best_of(lambda: read(path, task)).seconds
    print(
        json.dumps({"seconds": measured.seconds, "features": measured.result, "reading": reading})
    )


if __name__ == "__main__":
    main()
