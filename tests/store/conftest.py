import gzip

import numpy as np
import pandas as pd
import pytest

import lodfeat
from lodfeat.sources.store import building, inputs, parts

EX = "http://example.org/"
XSD = "http://www.w3.org/2001/XMLSchema#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"


def town_lines(people, seed=0):
    """People, firms and cities, with hubs, blank nodes, numbers, dates, labels and a leak."""
    random = np.random.default_rng(seed)

    def node(kind, count):
        return f"<{EX}{kind}{int(count ** random.random())}>"

    def number(most):
        return f'"{random.integers(most):02}"^^<{XSD}integer>'

    triples = [(f"<{EX}Class{n}>", f"<{RDFS}subClassOf>", f"<{EX}Class{n // 2}>") for n in range(9)]
    triples += [(f"<{EX}{p}>", f"<{RDFS}label>", f'"{p} by name"') for p in ("P17", "P99")]
    for n in range(1, 12):
        firm, city = f"<{EX}firm{n}>", f"<{EX}Q{n}>"
        triples += [(firm, "P17", node("Q", 12)), (firm, "size", number(50))]
        triples += [(firm, TYPE, node("Class", 9)), (city, f"<{RDFS}label>", f'"Town {n % 9}"@en')]
    for n in range(people):
        person, home = f"<{EX}person{n}>", f"_:home{n}"
        triples += [(person, TYPE, f"<{EX}Person>"), (person, TYPE, node("Class", 9))]
        triples += [(person, "works", node("firm", 12)) for _ in range(random.integers(3))]
        triples += [(person, "knows", node("person", people)) for _ in range(random.integers(3))]
        triples += [(person, "score", number(40)) for _ in range(random.integers(4))]
        triples += [(person, "home", home), (home, "P17", node("Q", 12))]
        triples += [(person, "born", f'"19{random.integers(50, 99)}-05-01"^^<{XSD}date>')]
        triples += [(person, "team", f'"{"ab"[n % 2]}"'), (person, "P99", f'"{n % 2}"')]
        triples += [(person, "motto", f'"{"long " * 50}{n % (people - 3)}"')]
        triples += [(person, "age", '"old"' if n == people - 1 else number(90))]
    triples.append((f"<{EX}nobody>", "works", '"at home"'))  # So `works` has literals too.
    lines = [f"{s} {p if p[0] == '<' else f'<{EX}{p}>'} {o} .\n" for s, p, o in triples]
    return list(random.permutation(lines + lines[::7]))


def shrink(patch):
    """Make a small graph need many pieces, runs, parts and groups."""
    patch.setattr(inputs, "LEAST_BYTES", 40_000)
    patch.setattr("lodfeat.sources.rdf.CHUNK_BYTES", 8_000)
    patch.setattr(building, "USUAL_SORT", 50_000)
    patch.setattr(parts, "GROUP_ROWS", 16)


@pytest.fixture
def small_parts(monkeypatch):
    shrink(monkeypatch)


@pytest.fixture(scope="session")
def town_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("town") / "town.nt"
    path.write_text("".join(town_lines(90)))
    path.with_suffix(".nt.gz").write_bytes(gzip.compress(path.read_bytes()))
    return path


@pytest.fixture(scope="session")
def town(town_file):
    return lodfeat.load(town_file)


@pytest.fixture(scope="session")
def town_store(town_file):
    """A store of few parts, which is quick to ask."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "GROUP_ROWS", 128)
        lodfeat.build_store(town_file, path := town_file.with_suffix(".store"))
    return path


@pytest.fixture(scope="session")
def people():
    """Out of order, and with one twice."""
    return pd.Series([f"{EX}person{n * 7 % 80}" for n in range(81)], index=range(100, 181))
