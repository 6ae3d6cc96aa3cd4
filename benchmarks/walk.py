"""RDF file to depth-4 matrix, against a breadth-first search on rdflib.

python -m benchmarks.walk [--no-peer]
"""

import hashlib
import subprocess
import sys
import tempfile
from array import array
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.graphs import sample_entities, write_dbpedia_like
from benchmarks.measure import Measured, best_of, compare, in_fresh_process

TRIPLES, ENTITIES, DEPTH = 1_000_000, 2_000, 4


def with_lodfeat(path: Path, entities: list[str]) -> Measured:
    from lodfeat import BinaryVector, load

    def job() -> csr_matrix:
        features = BinaryVector(load(path), depth=DEPTH, literals="terms", min_support=1)
        return features.fit_transform(entities)

    return _with_digest(best_of(job, 1))


def with_rdflib(path: Path, entities: list[str]) -> Measured:
    import rdflib

    def job() -> csr_matrix:
        graph = rdflib.Graph().parse(path)
        columns: dict[object, int] = {}
        indices, bounds = array("i"), [0]
        for entity in entities:
            frontier = {((), rdflib.URIRef(entity))}
            for _ in range(DEPTH):
                frontier = {
                    ((*steps, predicate), end)
                    for steps, node in frontier
                    if not isinstance(node, rdflib.Literal)
                    for predicate, end in graph.predicate_objects(node)
                }
                indices.extend(columns.setdefault(feature, len(columns)) for feature in frontier)
            bounds.append(len(indices))
        return csr_matrix((np.ones(len(indices), np.float32), indices, bounds))

    return _with_digest(best_of(job, 1))


def _with_digest(measured: Measured) -> Measured:
    """Put in place of a matrix its size and a digest that ignores the order of its columns."""
    matrix = measured.result
    marks = np.random.default_rng(0).integers(2**40, size=matrix.shape[0])
    digest = hashlib.sha256(np.sort(marks @ matrix.astype(np.int64)).tobytes()).hexdigest()
    measured.result = matrix.shape[1], matrix.nnz, digest
    return measured


def naming_and_writing(path: Path, entities: list[str]) -> dict[str, float]:
    from lodfeat import BinaryVector, load
    from lodfeat.output.tables import write_table

    features = BinaryVector(load(path), depth=DEPTH, literals="terms", min_support=1)
    made = best_of(lambda: features.fit_transform(entities), 1)
    jobs = {
        "naming": lambda: features.features_,
        "names as Python strings": features.get_feature_names_out,
        "writing .npz": lambda: write_table(
            path.with_suffix(".npz"), made.result, features, entities
        ),
        "writing .svm": lambda: write_table(
            path.with_suffix(".svm"), made.result, features, entities
        ),
        "saving": lambda: features.save(path.with_suffix(".json")),
    }
    times = {name: best_of(job, 1).seconds for name, job in jobs.items()}
    return {
        "the walk alone": made.seconds,
        **times,
        "one entity": best_of(lambda: features.transform(entities[:1])).seconds,
    }


def fastest(path: Path, entities: list[str]) -> Measured:
    return min(
        (in_fresh_process(with_lodfeat, path, entities) for _ in range(3)),
        key=lambda run: run.seconds,
    )


def command(*arguments: object) -> float:
    line = [sys.executable, "-m", "lodfeat", *map(str, arguments)]
    return best_of(lambda: subprocess.run(line, check=True, capture_output=True)).seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, listed = Path(folder) / "graph.nt", Path(folder) / "entities.txt"
        in_fresh_process(write_dbpedia_like, path, TRIPLES)
        entities = sample_entities(TRIPLES, ENTITIES)
        ours = fastest(path, entities)
        print(
            f"{ours.result[0]:,} features, {ours.result[1]:,} cells: {ours.seconds:.2f} s, "
            f"{ours.peak_megabytes:,.0f} MB"
        )
        for name, seconds in in_fresh_process(naming_and_writing, path, entities).items():
            print(f"{name}: {seconds:.3g} s")
        listed.write_text("\n".join(entities))
        options = f"--method binary-vector --depth {DEPTH} --literals terms --min-support 1".split()
        whole = command(
            "extract", path, "--entities", listed, *options, "-o", path.with_suffix(".npz")
        )
        print(
            f"lodfeat extract, start to finish: {whole:.2f} s; lodfeat --help: "
            f"{command('--help'):.2f} s"
        )
        if "--no-peer" not in sys.argv:
            theirs = in_fresh_process(with_rdflib, path, entities)
            assert ours.result == theirs.result, "the matrices differ"
            compare("file to matrix", ours.seconds, "rdflib", theirs.seconds)
            print(
                f"peak memory: {ours.peak_megabytes / theirs.peak_megabytes:.2f} of rdflib's "
                f"{theirs.peak_megabytes:,.0f} MB"
            )

        in_fresh_process(write_dbpedia_like, path, 10 * TRIPLES)
        larger = fastest(path, sample_entities(10 * TRIPLES, ENTITIES))
        print(
            f"ten times the triples: {larger.seconds:.1f} s, {larger.seconds / ours.seconds:.1f} "
            f"times as long, {larger.peak_megabytes:,.0f} MB"
        )


if __name__ == "__main__":
    main()
