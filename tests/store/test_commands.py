"""The commands give the same files from a store, written in batches, as from its file."""

import polars as pl
import pytest
from scipy.sparse import load_npz

import lodfeat
from tests.store.conftest import EX


def assert_same_files(ours, theirs):
    names = sorted(file.name for file in theirs.iterdir())
    assert names and sorted(file.name for file in ours.iterdir()) == names
    for name in names:
        one, other = ours / name, theirs / name
        if name.endswith(".npz"):
            one, other = load_npz(one), load_npz(other)
            assert one.dtype == other.dtype and one.shape == other.shape and not (one != other).nnz
        elif name.endswith(".parquet"):
            one, other = pl.read_parquet(one), pl.read_parquet(other)
            assert one.schema == other.schema and one.equals(other)
        else:
            assert one.read_bytes() == other.read_bytes()


@pytest.fixture
def both(cli, town_file, town_store, tmp_path):
    """Run a command on the file and on the store, and compare what it writes."""

    def run(before, after, output):
        sources = {"file": [town_file], "store": [town_store, "--batch-size", 32]}
        for name, source in sources.items():
            (tmp_path / name).mkdir(exist_ok=True)
            done = cli(*before, *source, *after, "-o", tmp_path / name / output)
            assert done.code == 0, done.err
        assert_same_files(tmp_path / "store", tmp_path / "file")

    return run


@pytest.mark.parametrize(
    ("method", "output"),
    [
        ("binary-vector", "x.npz"),
        ("relations", "x.svm"),
        ("data-properties", "x.tsv"),
        ("wordification", "x.txt"),
    ],
)
def test_extract(both, method, output):
    both(["extract"], ["--type", "Person", "--label", "team", "--method", method], output)


@pytest.mark.parametrize("output", ["x.csv", "x.parquet", "x.arff"])
def test_apply_meets_new_categories_and_text_among_numbers(both, town, tmp_path, output):
    fitted = [f"{EX}person{n}" for n in range(8)]
    features = lodfeat.BinaryVector(town, layout="nominal", exclude=["motto"]).fit(fitted)
    assert features.transform(fitted)["age"].dtype == float
    features.save(tmp_path / "f.json")
    rows = "".join(f"{EX}person{n},{'xyz'[n // 30]},={n}\n" for n in range(90))
    (tmp_path / "new.csv").write_text("entity,kind,note\n" + rows)
    listed = ["--entities", tmp_path / "new.csv", "--label", "kind", "--keep-columns"]
    both(["apply", tmp_path / "f.json"], listed, output)


def test_convert_inspect_and_learn(cli, tmp_path):
    kitchen, store = lodfeat.example_path("kitchen.ttl"), tmp_path / "k.store"
    size = f"{len(lodfeat.load(kitchen)):,} triples"
    assert cli("convert", kitchen, "-o", store, "--memory", "1GB").out.startswith(f"Wrote {size}")
    shown = cli("inspect", store, "--type", "Dish").out
    assert shown.startswith(size) and "ingredient" in shown and "depth  nodes  triples" in shown
    task = "--type", "Dish", "--label", "diet"
    rules = [cli("learn", source, *task).out.partition("\n\n")[0] for source in (kitchen, store)]
    assert rules[0] and rules[0] == rules[1]
    assert cli("convert", store, "--type", "Dish", "-o", tmp_path / "near.nt").code == 0
    near = set(lodfeat.load(tmp_path / "near.nt").triples().rows())
    assert near and near <= set(lodfeat.load(kitchen).triples().rows())


def test_refusals(cli, town_file, town_store, tmp_path):
    (query := tmp_path / "q.rq").write_text("SELECT ?entity { ?entity ?p ?o }")
    out, person = ("-o", tmp_path / "x.npz"), ("--type", "Person")
    for arguments, message in [
        (
            ("extract", town_file, *person, "--n-jobs", 2, *out),
            "Only a store has the option n_jobs",
        ),
        (("extract", town_store, *person, "--batch-size", 0, *out), "batch_size must be"),
        (("extract", town_store, *person, "--format", "nt", *out), "takes no option"),
        (("extract", town_store, *person, "--exclude", "wroks", *out), 'Did you mean "works"'),
        (("extract", town_store, "--entities-query", query, *out), "runs no SPARQL"),
        (("extract", tmp_path / "no.store", *person, *out), "There is no store"),
        (("convert", town_file, *person, "-o", tmp_path / "g.store"), "holds all of a source"),
    ]:
        done = cli(*arguments)
        assert done.code == 1 and message in done.err
    assert list(tmp_path.iterdir()) == [query]
