"""A damaged file either works or gets a `LodfeatError`: the formats that lodfeat parses itself."""

import json
import os
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

import lodfeat
from benchmarks.sefnet_release import write_release
from lodfeat.learn import load_model, train
from lodfeat.sefnet import Ontology, SeFNet

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.LodfeatWarning")

ROOT = Path(__file__).parents[1]
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
ODD_VALUES = [None, True, -1, 0, 10**9, 1.5, "", "x", [], [None], [[]], [10**9], {}, {"x": 1}]
ODD_BYTES = [b"\n", b"\t", b'"', b"[", b":", b"\\", b"\0", b"\xff", b"9" * 30, b"{", b"!", b","]


def damaged_json(text, chance):
    """The document with one value, at a random depth, dropped or replaced."""
    document = json.loads(text)
    holder = document
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or chance.random() < 0.15:
            break
        holder = holder[key]
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD_VALUES)
    return json.dumps(document).encode()


def damaged_bytes(data, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        stop = start + chance.choice([0, 1, 10, 200, len(data)])
        other = data[(place := chance.randrange(len(data) + 1)) : place + 40]
        data = data[:start] + chance.choice([b"", other, *ODD_BYTES]) + data[stop:]
    return data


def survives(use, path, original, damage):
    """`use` takes the whole file, and nothing but a `LodfeatError` comes of a damaged one."""
    path.write_bytes(original)
    use(path)
    refused = 0
    for seed in range(ROUNDS):
        path.write_bytes(damage(original, random.Random(seed)))
        refused += 1
        with suppress(lodfeat.LodfeatError):
            use(path)
            refused -= 1
    assert refused


@pytest.fixture(scope="module")
def shop():
    return lodfeat.load(ROOT / "examples/data/shop").target("customers", "churned")


@pytest.mark.parametrize(
    "method", ["BinaryVector", "Wordification", "Aggregates", "DARA", "AutoFeatures"]
)
def test_saved_features(shop, tmp_path, method):
    graph, customers, _ = shop
    path = tmp_path / "features.json"
    getattr(lodfeat, method)(graph, max_features=30).fit(customers).save(path)

    def use(path):
        features = lodfeat.load_features(path, graph)
        assert features.transform(customers[:3]).shape == (3, len(features.describe()))

    survives(use, path, path.read_bytes(), damaged_json)


@pytest.mark.parametrize("learner", ["rules", "tree", "linear"])
def test_saved_models(shop, tmp_path, learner):
    graph, customers, churned = shop
    path = tmp_path / "model.json"
    train(graph, customers, churned, lodfeat.RelVals(graph), learner).save(path)

    def use(path):
        assert len(load_model(path, graph).predict(customers[:3], explain=True)) == 3

    survives(use, path, path.read_bytes(), damaged_json)


def test_saved_nets(tmp_path):
    original = (ROOT / "tests/fixtures/net-v1.json").read_bytes()
    survives(lambda path: SeFNet.load(path).doss(), tmp_path / "net.json", original, damaged_json)


def compare_terms(path):
    ontology = Ontology.load(path)
    terms = list(ontology)[:5]
    assert ontology.similarity(terms, terms).shape == (len(terms), len(terms))


def test_obo(tmp_path):
    original = (ROOT / "ontologies/starter.obo").read_bytes()[:3000].rpartition(b"[Term]")[0]
    survives(compare_terms, tmp_path / "terms.obo", original, damaged_bytes)


@pytest.mark.parametrize("part", ["Concept", "Relationship", "Description"])
def test_rf2(tmp_path, part):
    with zipfile.ZipFile(write_release(tmp_path, concepts=20)) as release:
        release.extractall(folder := tmp_path / "release")
    (path,) = folder.rglob(f"sct2_{part}_*")
    survives(lambda _: compare_terms(folder), path, path.read_bytes(), damaged_bytes)


def test_tables(tmp_path):
    original = (ROOT / "examples/data/shop/customers.csv").read_bytes()[:600].rpartition(b"\n")[0]
    survives(lodfeat.load, tmp_path / "customers.csv", original, damaged_bytes)


def test_schema_files(tmp_path):
    original = (ROOT / "tests/fixtures/schema-v1.toml").read_bytes()
    shop = ROOT / "examples/data/shop"
    survives(
        lambda path: lodfeat.load(shop, schema=path), tmp_path / "s.toml", original, damaged_bytes
    )
