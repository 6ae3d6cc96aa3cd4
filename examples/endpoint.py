"""Link names to IRIs and mine their features from a SPARQL endpoint.

It runs offline: Oxigraph (pip install oxigraph) serves a small graph on loopback.
"""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

import lodfeat

KITCHEN = "http://example.org/kitchen/"


@contextmanager
def serving(file):
    oxigraph = shutil.which("oxigraph") or Path(sys.executable).with_name("oxigraph")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host, port = probe.getsockname()
    with tempfile.TemporaryDirectory() as store:
        load = [oxigraph, "load", "--location", store, "--file", file]
        subprocess.run(load, check=True, capture_output=True)
        serve = [oxigraph, "serve-read-only", "--location", store, "--bind", f"{host}:{port}"]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as server:
            try:
                time.sleep(0.5)  # If it needs longer, lodfeat retries.
                yield f"http://{host}:{port}/query"
            finally:
                server.terminate()


with serving(Path(__file__).parent / "data" / "kitchen.ttl") as url:
    endpoint = lodfeat.load(url, prefixes={"": KITCHEN}, cache=False)

    menu = pd.DataFrame({"dish": ["Pesto", "Gratin", "Dal", "Haggis"], "price": [11, 9, 8, 14]})
    linked = lodfeat.link(endpoint, menu, "dish", pattern=KITCHEN + "{}", type="Dish")
    print(linked[["dish", "entity", "link"]], end="\n\n")

    view, dishes, diets = endpoint.target("Dish", "diet")
    features = lodfeat.BinaryVector(view, include=["ingredient", "group"], max_features=4)
    features.set_output(transform="pandas").fit(dishes, diets)
    known = linked.dropna(subset="entity")
    print(known[["dish", "price"]].join(features.transform(known["entity"])).to_string())
    print(f"\n{endpoint.requests} requests")
