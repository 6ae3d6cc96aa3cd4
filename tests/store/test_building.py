"""A store holds just the triples of its source, or is an error."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import fsspec
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
import rdflib
from hypothesis import given, settings
from rdflib.compare import isomorphic

import lodfeat
from lodfeat import LodfeatError
from lodfeat.graph.source import Selection
from lodfeat.sources import rdf
from lodfeat.sources.store import parts, sorting
from lodfeat.sources.store.folder import Folder
from lodfeat.sources.store.store import _table
from tests.graphs import random_graphs
from tests.store.conftest import EX, TYPE, town_lines

FIXTURE = Path(__file__).parents[1] / "fixtures/kitchen-v1.store"


def stored(path, order="by-subject"):
    """The rows of a store's parts as they lie, read by DuckDB."""
    return duckdb.sql(
        f"SELECT subject, predicate, object FROM '{path}/{order}/*.parquet'"
    ).fetchall()


def town_triples(path):
    lines = path.read_text().replace("_:", "_:f0_").splitlines()
    return sorted({tuple(line[:-2].split(" ", 2)) for line in lines})


def as_rdflib(rows):
    return rdflib.Graph().parse(data="".join(" ".join(row) + " .\n" for row in rows), format="nt")


@pytest.mark.parametrize("suffix", [".nt", ".nt.gz"])
def test_parts_are_sorted_and_free_of_repeats(town_file, tmp_path, small_parts, suffix):
    store = lodfeat.build_store(
        town_file.with_suffix(suffix), path := tmp_path / "t.store", n_jobs=1
    )
    triples = town_triples(town_file)
    assert stored(path) == triples and store.size == len(triples)
    links = [triple for triple in triples if triple[2][0] != '"']
    assert stored(path, "by-object") == sorted(links, key=lambda triple: triple[::-1])
    assert len(list(path.glob("by-subject/*"))) > 5 and not (path / "building").exists()
    assert pq.read_metadata(next(path.glob("by-object/*"))).row_group(0).sorting_columns


def test_edges_read_only_their_groups(town_file, tmp_path, small_parts, monkeypatch):
    store = lodfeat.build_store(town_file, tmp_path / "t.store", n_jobs=1)
    triples, read = town_triples(town_file), []
    original = parts.read_groups

    def counting(*arguments):
        for table in original(*arguments):
            read.append(len(table))
            yield table

    monkeypatch.setattr("lodfeat.sources.store.store.read_groups", counting)
    nodes = sorted({term for s, _, o in triples for term in (s, o) if term[0] != '"'})
    for node in [*nodes[::9], "<urn:absent>", "<a:first>", "_:last"]:
        for inverse, place in ((False, 0), (True, 2)):
            read.clear()
            found = store.edges(pl.Series([node]), Selection(inverse))
            assert sorted(found.rows()) == [triple for triple in triples if triple[place] == node]
            assert sum(read) <= len(found) + 2 * parts.GROUP_ROWS
    assert store.present(pl.Series([*nodes, "<urn:absent>"])).to_list() == nodes
    read.clear()
    others = Selection(True, exclude=frozenset([TYPE[1:-1]]))
    assert store.edges(pl.Series([f"<{EX}Person>"]), others).is_empty()
    assert sum(read) <= 2 * parts.GROUP_ROWS  # of its 90 instances


def test_a_hub_is_spread_over_parts(tmp_path, small_parts):
    lines = [f"<{EX}n{n}> {TYPE} <{EX}Hub> .\n" for n in range(2000)]
    (tmp_path / "hub.nt").write_text("".join(lines + lines[:1] * 2000))
    store = lodfeat.build_store(tmp_path / "hub.nt", tmp_path / "h.store", n_jobs=1)
    sizes = [pq.read_metadata(part).num_rows for part in tmp_path.glob("h.store/by-object/*")]
    assert sum(sizes) == 2000 and max(sizes) < 400
    assert len(store.target("Hub")[1]) == 2000


@settings(max_examples=10)
@given(random_graphs)
def test_random_graphs(tmp_path_factory, graph):
    folder = tmp_path_factory.mktemp("random")
    graph.serialize(folder / "g.nt", format="nt", encoding="utf-8")
    lodfeat.build_store(folder / "g.nt", folder / "g.store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rdflib, "NORMALIZE_LITERALS", False)
        assert isomorphic(as_rdflib(stored(folder / "g.store")), graph)


def test_files_keep_their_blank_nodes_apart_and_their_prefixes(tmp_path):
    (tmp_path / "a.ttl").write_text(f"@prefix : <{EX}> . :a :p _:x, [ :q 1 ] . _:x :q 2 .")
    (tmp_path / "b.nq").write_text(f'\ufeff_:x <{EX}q> "3" <urn:g> .\r\n# end')
    (tmp_path / "c.nt").write_text('<urn:a b> <urn:c\\u000Ad> "_:x" .\n')
    (tmp_path / "d.nt").write_text("# nothing\n")
    store = lodfeat.build_store(tmp_path, tmp_path / "g.store")
    rows = stored(tmp_path / "g.store")
    assert len({s for s, _, _ in rows if s.startswith("_:")}) == 3
    assert ("<urn:a b>", "<urn:c\nd>", '"_:x"') in rows
    assert store.size == 6 and store.prefixes == {"": EX}
    empty = lodfeat.build_store(tmp_path / "d.nt", tmp_path / "g.store")
    assert empty.size == 0 and empty.present(pl.Series(["<urn:a>"])).is_empty()


def test_a_database(tmp_path, monkeypatch):
    shop = lodfeat.example_path("shop")
    lodfeat.build_store(shop, tmp_path / "shop.store", base=EX)
    assert stored(tmp_path / "shop.store") == sorted(lodfeat.load(shop, base=EX).triples().rows())
    monkeypatch.setattr("lodfeat.sources.store.building.HEADROOM", 1e-6)
    with pytest.raises(LodfeatError, match="The tables take about"):
        lodfeat.build_store(shop, tmp_path / "shop.store", memory="500MB")


def test_a_url(town, town_file, people):
    url = "memory://bucket/town.store"
    lodfeat.build_store(town_file, url)
    tables = [lodfeat.BinaryVector(g).fit_transform(people) for g in (town, lodfeat.load(url))]
    assert (tables[0] != tables[1]).nnz == 0
    fsspec.filesystem("memory").rm(url, recursive=True)
    with pytest.raises(LodfeatError, match="There is no store memory://bucket"):
        lodfeat.load(url)
    with pytest.raises(LodfeatError, match=r"Cannot read the store nope://host/x.store") as error:
        lodfeat.load("nope://me:secret@host/x.store")
    assert "secret" not in str(error.value)


def everything(path):
    store = lodfeat.load(path)
    _table.cache_clear()
    nodes = store.listed("index").select(pl.col("first_node").drop_nulls()).to_series()
    return store.census(), [store.edges(nodes, Selection(back)) for back in (False, True)]


def test_every_kind_of_damage_is_an_error(town_store, tmp_path):
    path, random = Path(shutil.copytree(town_store, tmp_path / "t.store")), np.random.default_rng(0)
    for file in sorted(filter(Path.is_file, path.rglob("*"))):
        whole = file.read_bytes()
        changed = [whole[:-9], b""]
        for place in [0, len(whole) - 3, *random.integers(len(whole) - 2, size=8)]:
            changed.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        for data in [*changed, None]:
            file.unlink() if data is None else file.write_bytes(data)
            with pytest.raises(LodfeatError, match=f"is damaged: .*{file.name}|format version"):
                everything(path)
        file.write_bytes(whole)
    store = lodfeat.load(path)
    next(path.glob("by-subject/*")).unlink()
    with pytest.raises(LodfeatError, match="is missing or cut short"):
        store.edges(pl.Series([f"<{EX}person1>"]), Selection())


def test_the_first_format_opens_and_a_later_one_does_not(tmp_path):
    kitchen = lodfeat.load(lodfeat.example_path("kitchen.ttl"))
    frames = []
    for graph in (kitchen, lodfeat.load(FIXTURE)):
        view, dishes, _ = graph.target("Dish", "diet")
        features = lodfeat.BinaryVector(view, direction="both").set_output(transform="polars")
        frames.append(features.fit_transform(dishes))
    assert frames[0].equals(frames[1]) and frames[0].width > 20
    manifest = shutil.copytree(FIXTURE, tmp_path / "k.store") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    with pytest.raises(LodfeatError, match=r"format version 2.*Upgrade"):
        lodfeat.load(manifest.parent)


KILLED = """
import os, signal, sys, pytest, lodfeat
from lodfeat.sources.store.folder import Folder
from tests.store.conftest import shrink

shrink(pytest.MonkeyPatch())
write, left = Folder.write, [int(sys.argv[4])]

def dying(folder, name, data):
    left[0] -= sys.argv[3] in name
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
    write(folder, name, data)

Folder.write = dying
lodfeat.build_store(sys.argv[1], sys.argv[2], n_jobs=1)
"""


@pytest.mark.parametrize(("during", "count"), [(".by-subject", 6), ("by-object/", 2)])
def test_a_killed_build_resumes(town_file, tmp_path, small_parts, monkeypatch, during, count):
    source, path = town_file.with_suffix(".nt.gz"), tmp_path / "t.store"
    command = [sys.executable, "-c", KILLED, source, path, during, str(count)]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], check=False).returncode == -9
    with pytest.raises(LodfeatError, match="not finished"):
        lodfeat.load(path)
    offsets, written, encode, write = [], [], rdf.encode_block, Folder.write
    monkeypatch.setattr(rdf, "encode_block", lambda *a: offsets.append(a[1]) or encode(*a))
    monkeypatch.setattr(Folder, "write", lambda *a: written.append(a[1]) or write(*a))
    lodfeat.build_store(source, path, n_jobs=1)
    assert stored(path) == town_triples(town_file)
    if during == ".by-subject":
        assert min(offsets) > 50_000
    else:
        assert not offsets and not any(name.startswith("by-subject") for name in written)


def test_stale_or_damaged_work_is_done_again(tmp_path, small_parts, monkeypatch):
    source, path = tmp_path / "g.nt", tmp_path / "g.store"
    source.write_text("".join(town_lines(40)))
    for spoil in (
        lambda: next(path.glob("building/*.by-subject")).write_bytes(b"PAR1"),
        lambda: source.write_text("".join(town_lines(40, seed=1))),
    ):
        with monkeypatch.context() as patch, pytest.raises(TypeError):  # noqa: PT012
            patch.setattr(sorting, "merge_range", None)
            lodfeat.build_store(source, path, n_jobs=1)
        spoil()
        lodfeat.build_store(source, path, n_jobs=1)
        assert stored(path) == town_triples(source)


def test_a_syntax_error_has_its_line_and_spares_the_old_store(town_file, tmp_path, small_parts):
    size = lodfeat.build_store(town_file, path := tmp_path / "t.store", n_jobs=1).size
    lines = town_lines(90)
    (tmp_path / "bad.nt").write_text("".join([*lines[:1200], "<urn:a> oops .\n", *lines[1200:]]))
    with pytest.raises(LodfeatError, match=r"bad.nt, line 1201: not valid N-Triples"):
        lodfeat.build_store(tmp_path / "bad.nt", path, n_jobs=1)
    assert lodfeat.load(path).size == size


def test_refusals(town_file, town_store, tmp_path):
    (tmp_path / "mine.store").mkdir()
    (tmp_path / "mine.store/notes.txt").write_text("mine")
    (tmp_path / "file.store").write_text("mine")
    for source, name, options, message in [
        (town_file, "mine.store", {}, "holds notes.txt"),
        (town_file, "file.store", {}, "file.store"),
        (town_file, "g.parquet", {}, "must end in .store"),
        (town_file, "g.store", {"memory": "100MB"}, "needs 500.0 MB"),
        (town_file, "g.store", {"n_jobs": 0}, "n_jobs must be"),
        (town_file, "g.store", {"scheduler": 3}, "scheduler must be"),
        (tmp_path / "absent.nt", "g.store", {}, "There is no file"),
        (town_store, "g.store", {}, "snapshot"),
    ]:
        with pytest.raises(LodfeatError, match=message):
            lodfeat.build_store(source, tmp_path / name, **options)
    assert sorted(file.name for file in tmp_path.rglob("*")) == [
        "file.store",
        "mine.store",
        "notes.txt",
    ]


def test_a_file_too_large_is_refused_early(cli, tmp_path, monkeypatch):
    (big := tmp_path / "big.nt").write_text("".join(town_lines(900)) + "never reached")
    monkeypatch.setattr(rdf, "SMALL", 200_000)
    monkeypatch.setattr(rdf, "CHUNK_TRIPLES", 200)
    done = cli("extract", big, "--type", "Person", "--memory", "1MB", "-o", tmp_path / "x.npz")
    assert done.code == 1 and f"`lodfeat convert {big} -o graph.store`" in done.err
