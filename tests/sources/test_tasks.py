import pytest

import lodfeat
from lodfeat.sources.tasks import read_task


def test_labels_that_differ_in_case_are_one(tmp_path):
    typed = ["yes", "Yes", "yes", "NO", "no", "no", "A", "a"]
    meant = ["yes", "yes", "yes", "no", "no", "no", "A", "a"]
    path = tmp_path / "labels.csv"
    path.write_text("dish,liked\n" + "".join(f":Dal,{label}\n" for label in typed))
    kitchen = lodfeat.load(lodfeat.example_path("kitchen.ttl"))
    for graph, options in ((kitchen, {"entities": path}), (lodfeat.load(path), {})):
        with pytest.warns(lodfeat.LodfeatWarning, match='"Yes" as "yes"'):
            assert list(read_task(graph, label="liked", **options).labels) == meant
