"""Convert a graph to a store, and mine it in batches on two cores.

The same code takes a dump of a billion triples. For a Dask cluster, pass `scheduler=client` in
place of `n_jobs`.
"""

import tempfile
from pathlib import Path

import lodfeat

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "kitchen.store")
    lodfeat.build_store(lodfeat.example_path("kitchen.ttl"), path, memory="1GB")

    store = lodfeat.load(path, batch_size=16, n_jobs=2)
    print(f"{store.size} triples")
    view, dishes, diets = store.target("Dish", "diet")
    features = lodfeat.BinaryVector(view, depth=2)
    for table in features.fit_transform_batches(dishes, diets):
        print(f"a batch of {table.shape[0]} dishes by {table.shape[1]} features")
    print(features.describe().nlargest(5, "support").to_string(index=False))
