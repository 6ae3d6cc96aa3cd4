import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lodfeat import LodfeatError
from lodfeat.sefnet import Ontology, SeFNet
from lodfeat.sefnet.measures import MEASURES, Measure

nodes = st.sampled_from("abcdefghi")
graphs = st.lists(st.tuples(nodes, nodes), min_size=2, max_size=14).map(nx.DiGraph)


def by_definition(graph, measure, x, y):
    a, b = ({term} | nx.descendants(graph, term) for term in (x, y))
    shared, condensed = a & b, nx.condensation(graph)

    def depth(term):
        start = condensed.graph["mapping"][term]
        upward = condensed.subgraph({start} | nx.descendants(condensed, start))
        return nx.dag_longest_path_length(upward) + 1

    def information(term):
        return 1 - math.log(len(nx.ancestors(graph, term)) + 1) / math.log(max(len(graph), 2))

    if measure in ("wu-palmer", "lin"):
        weight = depth if measure == "wu-palmer" else information
        total = weight(x) + weight(y)
        return 2 * max(map(weight, shared), default=0) / total if total > 1e-12 else 1
    return {
        "tversky": len(shared) / (len(shared) + 3.7 * len(a - b) + 7.9 * len(b - a)),
        "paper": len(a) / (len(a) + 7.9 * len(a - b) + 3.9 * len(b - a)),
        "jaccard": len(shared) / len(a | b),
        "dice": 2 * len(shared) / (len(a) + len(b)),
        "resnik": max(map(information, shared), default=0),
    }[measure]


@pytest.mark.parametrize("measure", MEASURES)
@given(graph=graphs)
def test_measures_on_any_graph_with_cycles_and_many_roots(measure, graph):
    rows, columns = list(graph), [*reversed(list(graph)), next(iter(graph))]
    expected = [[by_definition(graph, measure, x, y) for y in columns] for x in rows]
    found = Ontology.load(graph).similarity(rows, columns, measure=measure)
    assert (list(found.index), list(found.columns)) == (rows, columns)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@given(graph=graphs, data=st.data(), h=st.sampled_from(["mean", "median", "min", "max", np.std]))
def test_doss_by_definition(graph, data, h):
    lists = st.lists(st.sampled_from(list(graph)), min_size=1, max_size=5)
    datasets, net = {name: data.draw(lists) for name in "xyz"}, SeFNet(graph)
    for name, terms in datasets.items():
        net.add(name, annotations={"none": None, **dict(enumerate(terms))})
    doss = net.doss(h)
    for i, j in doss.stack().index:
        best = [
            max(by_definition(graph, "tversky", x, y) for y in datasets[j]) for x in datasets[i]
        ]
        assert doss.loc[i, j] == pytest.approx((h if callable(h) else getattr(np, h))(best))
        assert net.matches(i, j)["similarity"].tolist() == pytest.approx(best)


def test_orientation_weights_and_explanation():
    ontology = Ontology.load(nx.DiGraph([("low", "mid"), ("mid", "top"), ("side", "top")]))
    matrix = ontology.similarity(["low", "mid"])
    assert matrix.loc["low", "mid"] == pytest.approx(0.350877, abs=1e-6)
    assert matrix.loc["mid", "low"] == pytest.approx(0.202020, abs=1e-6)
    assert ontology.similarity("low", "mid", alpha=0, beta=0).iloc[0, 0] == 1
    assert ontology.similarity([], ["low"]).shape == (0, 1)
    explained = ontology.explain("low", "side").set_index("label")["of"].to_dict()
    assert explained == {"top": "both", "low": "a", "mid": "a", "side": "b"}
    for options in ({"measure": "cosine"}, {"measure": "dice", "alpha": 1}, {"beta": -1}):
        with pytest.raises(LodfeatError):
            ontology.similarity("low", **options)


def test_published_term_matrix_from_the_inferred_counts(shared):
    counts, published = (
        pd.read_csv(shared / "sefnet" / name, index_col=0).to_numpy()
        for name in ("inferred_shared_ancestors.csv", "term_similarities.csv")
    )
    sizes = counts.diagonal()
    found = Measure().from_counts(counts, sizes[:, None], sizes)
    np.testing.assert_allclose(found, published, rtol=0, atol=1e-12)
    printed = Measure("paper").from_counts(counts, sizes[:, None], sizes)
    assert abs(printed - published).max() == pytest.approx(0.17, abs=0.01)


@pytest.mark.parametrize("read", [str, pd.read_csv, lambda path: pd.read_csv(path, index_col=0)])
def test_published_doss_matrix(shared, tmp_path, read):
    folder = shared / "sefnet"
    net = SeFNet.from_similarities(read(folder / "term_similarities.csv"))
    for number in range(1, 17):
        net.add(str(number), annotations=read(folder / f"annotations/{number}_annotation.csv"))
    net.save(tmp_path / "net.json")
    published = pd.read_csv(folder / "DOSS_matrix.csv", index_col=0)
    for each in (net, SeFNet.load(tmp_path / "net.json")):
        np.testing.assert_allclose(each.doss(), published, rtol=0, atol=1e-12)
    assert net.coverage()[["columns", "annotated"]].sum().tolist() == [514, 474]
    assert net.common_terms(2)[["term", "datasets"]].to_numpy().tolist() == [
        ["397669002", 15],
        ["263495000", 11],
    ]
