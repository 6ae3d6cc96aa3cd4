"""Local processes and a Dask cluster on loopback give what one process gives."""

import os
import signal
from pathlib import Path

import pytest
from scipy.sparse import load_npz

import lodfeat
from lodfeat import BinaryVector, LodfeatError, LodfeatWarning
from lodfeat.sources.store.folder import Folder
from lodfeat.workers import Workers, workers
from tests.endpoint.compare import assert_same, assert_same_table
from tests.store.test_building import stored, town_triples

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "2GB"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def no_part_is_read_here(monkeypatch):
    monkeypatch.setattr(Folder, "read_ranges", None)


def kill_a_worker_during(function, client, monkeypatch):
    """When the first result of a function is in, kill a worker. Gives the list of the killed."""
    original, killed = Workers.map, []

    def mapping(team, mapped, *arguments, **options):
        for result in original(team, mapped, *arguments, **options):
            if mapped.__name__ == function and not killed:
                client.wait_for_workers(2)
                processes, busy = client.run(os.getpid), client.processing()
                killed.append(processes[max(processes, key=lambda worker: len(busy[worker]))])
                os.kill(killed[0], signal.SIGKILL)
            yield result

    monkeypatch.setattr(Workers, "map", mapping)
    return killed


def test_local_processes(town, town_file, people, tmp_path, small_parts, no_part_is_read_here):
    lodfeat.build_store(town_file, path := tmp_path / "t.store", n_jobs=2, memory="2GB")
    assert stored(path) == town_triples(town_file)
    assert_same(BinaryVector, town, lodfeat.load(path, n_jobs=2, batch_size=30), people)
    with pytest.raises(LodfeatError, match="A worker died"), workers(2) as team:
        list(team.map(os._exit, [1]))


def test_a_build_outlives_a_worker(client, town_file, tmp_path, small_parts, monkeypatch):
    killed = kill_a_worker_during("make_runs", client, monkeypatch)
    lodfeat.build_store(town_file, path := tmp_path / "t.store", scheduler=client)
    assert killed and stored(path) == town_triples(town_file)


def test_a_fit_outlives_a_worker(
    client, town, town_store, people, monkeypatch, no_part_is_read_here
):
    killed = kill_a_worker_during("_count", client, monkeypatch)
    store = lodfeat.load(town_store, scheduler=client, batch_size=12)
    assert_same(lodfeat.RelVals, town, store, people, depth=2, weighting="tfidf", min_support=9)
    assert killed


def test_a_whole_fit_stays_on_its_worker(client, town, town_store, people, no_part_is_read_here):
    labels = [int(iri[-1]) % 2 for iri in people]
    local, remote = map(lodfeat.AutoFeatures, (town, lodfeat.load(town_store, scheduler=client)))
    with pytest.warns(LodfeatWarning, match="left out as a leak"):
        expected = local.fit_transform(people, labels)
    with pytest.warns(LodfeatWarning, match="left out as a leak"):
        assert_same_table(remote.fit_transform(people, labels), expected)
    assert list(remote.get_feature_names_out()) == list(local.get_feature_names_out())
    assert len(remote.context_.graph) < 20  # only labels
    with pytest.raises(LodfeatError, match="1 of 1 entity is not in the graph"):
        remote.transform(["urn:absent"])


def test_commands(cli, client, town, town_file, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers stay in another folder.
    Path("people.txt").write_text("\n".join(people))
    cluster = "--scheduler", client.scheduler.address
    assert cli("convert", os.path.relpath(town_file), "-o", "t.store", *cluster).code == 0
    task = "--entities", "people.txt", "--method", "binary-vector", "--batch-size", 30
    assert cli("extract", "t.store", *task, *cluster, "-o", "x.npz").code == 0
    assert_same_table(load_npz("x.npz"), BinaryVector(town).fit_transform(people))


def test_a_store_that_only_the_workers_see(client, town_file):
    with pytest.raises(LodfeatError, match="where all machines see it"):
        lodfeat.build_store(town_file, "memory://own.store", scheduler=client)
