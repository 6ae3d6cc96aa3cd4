"""Mining an endpoint, against one SPARQLWrapper query for each node.

Both ask a real server on loopback, through a proxy that adds 20 ms to every request.

    python -m benchmarks.endpoint [oxigraph|virtuoso] [entities]
"""

import multiprocessing
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from SPARQLWrapper import JSON, POST, SPARQLWrapper

import lodfeat
from benchmarks.graphs import sample_entities, write_dbpedia_like
from benchmarks.measure import best_of, compare
from tests.endpoint import servers

TRIPLES = 200_000
DELAY = 0.02
DEPTH = 2


def a_query_per_node(url, graph, entities):
    """The peers' way, with their cache of visited nodes. It makes no table and fetches no label."""
    wrapper = SPARQLWrapper(url, returnFormat=JSON, defaultGraph=graph)
    wrapper.setMethod(POST)
    edges, frontier = {}, set(entities)
    for _ in range(DEPTH):
        for node in frontier:
            wrapper.setQuery(f"SELECT ?p ?o WHERE {{ <{node}> ?p ?o }}")
            edges[node] = wrapper.queryAndConvert()["results"]["bindings"]
        ends = (row["o"] for node in frontier for row in edges[node])
        frontier = {end["value"] for end in ends if end["type"] == "uri"} - edges.keys()
    return len(edges)


def mine(url, graph, entities, cache):
    endpoint = lodfeat.load(url, graphs=graph, cache=cache)
    table = lodfeat.BinaryVector(endpoint, depth=DEPTH).fit_transform(entities)
    return endpoint.requests, table


def _serve(target, urls):
    proxy = servers.Proxy(target, delay=DELAY)
    urls.put(proxy.url)
    proxy.serve_forever()


@contextmanager
def delayed(target):
    """The proxy, in a process of its own so that it does not share the client's interpreter."""
    context = multiprocessing.get_context("spawn")
    urls = context.Queue()
    process = context.Process(target=_serve, args=(target, urls))
    process.start()
    try:
        yield urls.get()
    finally:
        process.terminate()


def main(name="oxigraph", count=1000):
    with tempfile.TemporaryDirectory() as folder, getattr(servers, name)() as server:
        write_dbpedia_like(Path(folder, "graph.nt"), TRIPLES)
        local = lodfeat.load(Path(folder, "graph.nt"))
        graph, entities = server.load(local), sample_entities(TRIPLES, int(count))
        expected = lodfeat.BinaryVector(local, depth=DEPTH).fit_transform(entities)
        with delayed(server.url) as url:
            ours = best_of(lambda: mine(url, graph, entities, False))
            mine(url, graph, entities, folder)
            again = best_of(lambda: mine(url, graph, entities, folder))
            theirs = best_of(lambda: a_query_per_node(url, graph, entities), repeats=1)
    for _, table in (ours.result, again.result):
        assert table.shape == expected.shape and not (table != expected).nnz
    job = f"{name}, {len(entities):,} entities, depth {DEPTH}"
    compare(job, ours.seconds, "a query per node", theirs.seconds)
    requests = ours.result[0]
    print(
        f"requests: {requests} against {theirs.result}, {theirs.result / requests:.0f} times fewer"
    )
    print(f"second run: {again.result[0]} requests, {again.seconds:.3g} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
