"""How a net's terms hang together: their clusters, and their tree of common ancestors."""

from typing import TYPE_CHECKING

import numpy as np

from lodfeat.errors import LodfeatError
from lodfeat.sefnet.ontology import Ontology

if TYPE_CHECKING:
    import networkx


def cluster(similarity: np.ndarray, min_cluster_size: int) -> np.ndarray:
    """HDBSCAN's cluster for each term, numbered from the largest; -1 for a term in none."""
    from sklearn.cluster import HDBSCAN

    if min_cluster_size < 2:
        raise LodfeatError(f"min_cluster_size must be 2 or more; got {min_cluster_size!r}.")
    if len(similarity) <= min_cluster_size:
        return np.full(len(similarity), -1)
    # Most similarities are tiny, so that 1 - similarity would put all terms equally far apart.
    distance = -np.log(np.clip((similarity + similarity.T) / 2, 1e-4, 1 - 1e-9))
    np.fill_diagonal(distance, 0)
    model = HDBSCAN(min_cluster_size=min_cluster_size, metric="precomputed", copy=True)
    labels = model.fit_predict(distance)
    if np.bincount(labels + 1)[1:].max(initial=0) > len(labels) * 2 / 3:  # That tells nothing.
        labels = model.set_params(cluster_selection_method="leaf").fit_predict(distance)
    ranks = np.argsort(np.argsort(-np.bincount(labels[labels >= 0]), kind="stable"))
    return np.append(ranks, -1)[labels]


def concepts(ontology: Ontology, terms: list[str], clusters: np.ndarray) -> dict[int, str]:
    """For each cluster, the ancestor that best tells its terms from the others, by F1."""
    above = ontology.hierarchy.ancestors(ontology.numbers(terms))
    covered, named = above.sum(axis=0), {}
    for number in range(clusters.max(initial=-1) + 1):
        members = np.flatnonzero(clusters == number)
        found, inside = np.unique(above[members].indices, return_counts=True)
        fit = inside / (len(members) + covered[found])
        best = np.lexsort((ontology.hierarchy.depths[found], fit))[-1]
        named[number] = ontology.iris[found[best]]
    return named


def tree(ontology: Ontology, columns: dict[str, dict[str, list[str]]]) -> "networkx.DiGraph":
    """The terms in `columns`, each under the nearest ancestor that it shares with another."""
    import networkx

    hierarchy, iris = ontology.hierarchy, ontology.iris
    covered = hierarchy.ancestors(ontology.numbers(columns)).sum(axis=0)
    nodes = np.flatnonzero(covered)
    above = hierarchy.ancestors(nodes)
    parents = {}
    for node, ancestors in zip(nodes, np.split(above.indices, above.indptr[1:-1]), strict=True):
        if len(wider := ancestors[covered[ancestors] > covered[node]]):
            parents[node] = wider[np.lexsort((-hierarchy.depths[wider], covered[wider]))[0]]

    graph = networkx.DiGraph()
    for node in ontology.numbers(columns):
        graph.add_node(node)
        while node in parents:
            graph.add_edge(parents[node], node)
            node = parents[node]
    for node in list(graph):  # A term with several parents can leave an ancestor joining nothing.
        if iris[node] not in columns and graph.out_degree(node) == 1:
            [child] = graph.successors(node)
            graph.add_edges_from([(parent, child) for parent in graph.predecessors(node)])
            graph.remove_node(node)
    for node, data in graph.nodes(data=True):
        data.update(label=ontology.labels[node], columns=columns.get(iris[node], {}))
    for parent, child, data in graph.edges(data=True):
        data["direct"] = bool(hierarchy.up[child, parent])
    return networkx.relabel_nodes(graph, {node: iris[node] for node in graph})
