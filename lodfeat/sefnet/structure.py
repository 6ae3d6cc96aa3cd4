"""How a net's terms hang together: their clusters, their map and their tree."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from lodfeat.errors import LodfeatError, check_choice, import_extra
from lodfeat.memory import budget
from lodfeat.sefnet.ontology import Ontology

if TYPE_CHECKING:
    import networkx

PROJECTIONS = "tsne", "umap"
LEAST_SIMILARITY = 1e-4  # Terms that are less alike are taken as unrelated.
MOST_LINKED = 20  # More groups than this cannot be taken in at a glance.
BYTES_PER_PAIR = 48  # Clustering holds about six square matrices at its peak.


def check_size(terms: int) -> None:
    if terms**2 * BYTES_PER_PAIR > budget(None):
        raise LodfeatError(
            f"A matrix of {terms:,} by {terms:,} terms is too large for the free memory. Give "
            'fewer, as in terms=net.common_terms(5000)["term"].'
        )


def distances(similarity: np.ndarray) -> np.ndarray:
    """Most similarities are tiny, so that 1 - similarity would put all terms equally far apart."""
    distance = -np.log(np.clip((similarity + similarity.T) / 2, LEAST_SIMILARITY, 1 - 1e-9))
    np.fill_diagonal(distance, 0)
    return distance


def project(similarity: np.ndarray, projection: str) -> np.ndarray:
    """A place in the plane for each term, near the terms that are like it."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    check_choice("projection", projection, PROJECTIONS)
    count = len(similarity)
    if count < 4:
        return np.array([[0.0, 0.0], [1, 0], [0.5, 1]])[:count]
    shared = {"metric": "precomputed", "random_state": 0}
    if projection == "umap":
        umap = import_extra("umap", "umap")
        model = umap.UMAP(n_neighbors=min(15, count - 1), min_dist=0.5, **shared)
    else:
        model = TSNE(perplexity=min(20, (count - 1) / 3), init="random", max_iter=500, **shared)
    # Siblings are all equally far apart, and with more ties than its perplexity t-SNE scatters.
    distance = distances(similarity)
    distance *= 1 + np.random.default_rng(0).random(distance.shape, np.float32) / 20
    # One thread gives the same map on every run. UMAP warns that a seed means just that.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return model.fit_transform(distance)


def cluster(similarity: np.ndarray, min_cluster_size: int | None, method: str) -> np.ndarray:
    """Each term's cluster, numbered from the largest; -1 for a term in none."""
    check_choice("method", method, ("hdbscan", "linkage"))
    usual = max(3, round(len(similarity) ** 0.5 / 2)) if method == "hdbscan" else 2
    least = usual if min_cluster_size is None else min_cluster_size
    if least < 2:
        raise LodfeatError(f"min_cluster_size must be 2 or more; got {least!r}.")
    if len(similarity) <= least:
        return np.full(len(similarity), -1)
    labels = (_by_density if method == "hdbscan" else _by_linkage)(distances(similarity), least)
    ranks = np.argsort(np.argsort(-np.bincount(labels[labels >= 0]), kind="stable"))
    return np.append(ranks, -1)[labels]


def _by_density(distance: np.ndarray, least: int) -> np.ndarray:
    from sklearn.cluster import HDBSCAN

    model = HDBSCAN(min_cluster_size=least, metric="precomputed", copy=True)
    labels = model.fit_predict(distance)
    if np.bincount(labels + 1)[1:].max(initial=0) > len(labels) * 2 / 3:  # That tells nothing.
        labels = model.set_params(cluster_selection_method="leaf").fit_predict(distance)
    return labels


def _by_linkage(distance: np.ndarray, least: int) -> np.ndarray:
    """Average linkage, cut into about √n groups for n terms. Unrelated terms stay apart."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    merges = linkage(squareform(distance, checks=False), "average")
    wanted = min(round(len(distance) ** 0.5), MOST_LINKED)
    height = min(merges[-wanted, 2], -np.log(LEAST_SIMILARITY) - 1e-6)
    labels = fcluster(merges, height, "distance")
    return np.where(np.bincount(labels)[labels] >= least, labels, -1)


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
