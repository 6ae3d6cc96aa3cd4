import os
from pathlib import Path

import pytest

import lodfeat
from tests.endpoint import servers


def _started(name, start, *arguments):
    if not servers.program(name):
        pytest.skip(f"{name} is not installed")
    with start(*arguments) as server:
        yield server


@pytest.fixture(scope="session")
def oxigraph():
    yield from _started("oxigraph", servers.oxigraph)


@pytest.fixture(scope="session")
def virtuoso():
    yield from _started("virtuoso-t", servers.virtuoso)


@pytest.fixture(scope="session")
def capped():
    """Virtuoso, cutting every reply at 100 rows."""
    yield from _started("virtuoso-t", servers.virtuoso, 100)


@pytest.fixture(params=["oxigraph", "virtuoso"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("LODFEAT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LODFEAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("lodfeat.sources.endpoint.client.BACKOFF", 0.001)


@pytest.fixture(scope="session")
def kitchen():
    return lodfeat.load(lodfeat.example_path("kitchen.ttl"))


@pytest.fixture(scope="session")
def dishes(kitchen):
    return kitchen.target("Dish")[1]["entity"].tolist()


@pytest.fixture(scope="session")
def awkward():
    return lodfeat.load(Path(__file__).with_name("awkward.ttl"))


@pytest.fixture(scope="session")
def people(awkward):
    return awkward.target("Person")[1]["entity"].tolist()
