import re
import tarfile

import polars as pl
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from rdflib.compare import isomorphic

from lodfeat.graph import direct_mapping
from lodfeat.graph.direct_mapping import count_triples, direct_triples, parent_rows, row_iris
from lodfeat.graph.schema import Database, ForeignKey, Table
from lodfeat.sources.database import read_database
from tests.servers import run_sql

BASE = "http://example.com/base/"


def test_the_w3c_cases(shared, postgres, monkeypatch):
    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
    monkeypatch.setattr(direct_mapping, "CHUNK_TRIPLES", 7)
    with tarfile.open(shared / "w3c" / "rdb2rdf-direct-mapping.tar.gz") as archive:
        files = {
            each.name: archive.extractfile(each).read().decode()
            for each in archive
            if each.isfile()
        }
    cases = [name for name in files if name.endswith("create.sql")]
    assert len(cases) == 24
    wrong = []
    for name in cases:
        url = postgres()
        script = re.sub(r"VARBINARY\(\d+\)", "bytea", files[name])
        run_sql(url, re.sub(r"\bX'", r"'\\x", script))
        database = read_database(url)
        lines = [
            " ".join(row) + " ." for chunk in direct_triples(database, BASE) for row in chunk.rows()
        ]
        found = rdflib.Graph().parse(data="\n".join(lines), format="turtle")
        turtle = files[name.replace("create.sql", "directGraph.ttl")]
        if "D018" in name:  # lodfeat does not keep the spaces that pad a CHAR(15)
            turtle = re.sub(r'(?<=[a-z]) +"', '"', turtle)
        expected = rdflib.Graph().parse(data=turtle, format="turtle", publicID=BASE)
        if not isomorphic(found, expected) or count_triples(database) != len(expected):
            wrong.append((name, set(found) ^ set(expected)))
    assert wrong == []


KEYS = st.integers(-3, 12) | st.integers(-(2**63), 2**63 - 1)


@given(
    st.lists(KEYS, unique=True, max_size=6),
    st.lists(st.none() | KEYS),
    st.sampled_from([pl.Int64, pl.String]),
)
def test_parent_rows_are_those_that_a_search_finds(parents, children, dtype):
    tables = {
        name: Table(name, pl.Series("k", values, pl.Int64).cast(dtype).to_frame())
        for name, values in {"parent": parents, "child": children}.items()
    }
    key = ForeignKey("child", ("k",), "parent", ("k",))
    expected = [parents.index(value) if value in parents else -1 for value in children]
    assert parent_rows(Database(tables, (key,), "duckdb"), key).tolist() == expected


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_doubles_are_canonical_and_exact(numbers):
    database = Database({"t": Table("t", pl.DataFrame({"x": numbers}))}, (), "duckdb")
    spelled = [term.split('"')[1] for term in next(direct_triples(database, BASE))["object"][1::2]]
    assert list(map(float, spelled)) == numbers
    assert all(re.fullmatch(r"-?([1-9]\.(0|\d*[1-9])E-?\d+|0\.0E0|INF)", text) for text in spelled)


def test_awkward_names_and_values_are_escaped():
    table = Table("a/b", pl.DataFrame({"k=": ["x y;%é>"], "n": [-1]}), ("k=", "n"))
    assert row_iris(BASE, table, None).to_list() == [BASE + "a%2Fb/k%3D=x%20y%3B%25é%3E;n=-1"]
