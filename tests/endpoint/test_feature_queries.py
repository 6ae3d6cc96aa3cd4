"""A feature's own query returns its column on real servers."""

import numpy as np
import pytest
from SPARQLWrapper import JSON, POST, SPARQLWrapper

import lodfeat
from tests.endpoint.compare import dense

KINDS = {
    "terms": (lodfeat.BinaryVector, {"include": ["P17", "likes", "knows", "colour"]}),
    "texts": (lodfeat.BinaryVector, {"include": ["says", "code"]}),
    "booleans": (lodfeat.BinaryVector, {"include": ["keen"]}),
    "numbers": (lodfeat.BinaryVector, {"include": ["age", "height", "share", "weight"]}),
    "dates": (lodfeat.BinaryVector, {"include": ["born", "seen"]}),
    "bins": (lodfeat.RelVals, {"include": ["age", "born"], "bins": 2, "weighting": "count"}),
    "means": (lodfeat.DataProperties, {"include": ["age", "height", "born", "seen"]}),
    "counts": (lodfeat.Relations, {"include": ["home", "in"], "depth": 2, "direction": "both"}),
    "tfidf": (lodfeat.RelVals, {"include": ["home", "in"], "depth": 2, "weighting": "tfidf"}),
    "relative": (lodfeat.RelVals, {"include": ["knows", "age", "keen"], "weighting": "relative"}),
    "relative counts": (lodfeat.Relations, {"include": ["knows", "home"], "weighting": "relative"}),
    "qualified": (lodfeat.QualifiedRelations, {"include": ["works", "knows"]}),
    "hierarchy": (lodfeat.Types, {"hierarchy": True}),
    "relative hierarchy": (lodfeat.Types, {"hierarchy": True, "weighting": "relative"}),
    "aggregates": (lodfeat.Aggregates, {"include": ["knows", "age", "born", "home", "in"]}),
    "keep_nodes": (lodfeat.BinaryVector, {"include": ["home", "in", "works"], "keep_nodes": True}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_to_sparql(server, awkward, people, kind):
    method, options = KINDS[kind]
    features = method(awkward, min_support=1, **options)
    table = np.asarray(dense(features.fit_transform(people)), float)
    assert table.shape[1]
    wrapper = SPARQLWrapper(server.url, returnFormat=JSON, defaultGraph=server.load(awkward))
    wrapper.setMethod(POST)
    for feature, column in zip(features.features_, table.T, strict=True):
        for entities in (people, None):
            wrapper.setQuery(feature.to_sparql(entities))
            rows = wrapper.queryAndConvert()["results"]["bindings"]
            values = {row["entity"]["value"]: float(row["value"]["value"]) for row in rows}
            absent = np.nan if feature.can_be_missing else 0
            found = [values.get(person, absent) for person in people]
            # Virtuoso writes six digits of a double.
            np.testing.assert_allclose(found, column, rtol=1e-5, err_msg=feature.name)
