import numpy as np
import pandas as pd


def dense(table):
    return table.toarray() if hasattr(table, "toarray") else table


def assert_same_table(ours, theirs):
    pd.testing.assert_frame_equal(pd.DataFrame(dense(ours)), pd.DataFrame(dense(theirs)))


def assert_same(method, graph, endpoint, entities, others=None, **options):
    """The endpoint gives the names and the cells that the file gives, at fit and at transform."""
    local, remote = method(graph, **options), method(endpoint, **options)
    expected, table = local.fit_transform(entities), remote.fit_transform(entities)
    assert expected.shape[1]
    np.testing.assert_array_equal(remote.get_feature_names_out(), local.get_feature_names_out())
    assert_same_table(table, expected)
    assert remote.left_out() == local.left_out()
    if others is not None:
        assert_same_table(remote.transform(others), local.transform(others))
    return remote
