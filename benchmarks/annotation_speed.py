"""Annotating 1,000 names against EFO, against text2term.

    python -m benchmarks.annotation_speed DATA [PYTHON]

DATA is as for annotation_accuracy. PYTHON is an interpreter that has text2term, by default this
one. Both sides start from an ontology in memory, with the same names, and build their index.
"""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from benchmarks.measure import best_of, compare
from lodfeat.sefnet import Annotator, Ontology

PEER = """
import json, sys, time
from text2term.term import OntologyTerm
from text2term.tfidf_mapper import TFIDFMapper

names, rows = json.load(sys.stdin)
terms = {iri: OntologyTerm(iri, {label}, synonyms=set(others)) for iri, label, others in rows}
start = time.perf_counter()
TFIDFMapper(terms).map(names, [str(number) for number in range(len(names))], max_mappings=5)
print(time.perf_counter() - start)
"""


def main(data: Path, python: str) -> None:
    names = pd.read_csv(data / "annotation/ukb_efo.csv")["text"].head(1000).tolist()
    copies = [Ontology.load(data / "ontologies/efo.obo.gz") for _ in range(4)]
    rows = [(term.iri, term.label, term.synonyms) for term in copies.pop().values()]
    ours = best_of(lambda: Annotator(copies.pop()).suggest(names, top_k=5))
    peer = subprocess.run(
        [python, "-c", PEER],
        input=json.dumps([names, rows]),
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    compare("Annotate 1,000 names", ours.seconds, "text2term", float(peer.stdout.split()[-1]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else sys.executable)
