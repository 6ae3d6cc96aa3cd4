"""A net as a versioned JSON document that needs no other file."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lodfeat.files import PathLike, writing
from lodfeat.sefnet.annotations import Annotation
from lodfeat.sefnet.columns import Values
from lodfeat.sefnet.facts import Facts
from lodfeat.sefnet.measures import Measure
from lodfeat.sefnet.ontology import Ontology
from lodfeat.sefnet.similarity_table import SimilarityTable

if TYPE_CHECKING:
    from lodfeat.sefnet.annotations import Terms

KIND, VERSION = "net", 1


def save_net(
    path: PathLike, terms: "Terms", measure: Measure, datasets: dict[str, list[Annotation]]
) -> None:
    used = [each.term for dataset in datasets.values() for each in dataset if each.term]
    document = {
        "format": f"lodfeat-{KIND}",
        "version": VERSION,
        "measure": dataclasses.asdict(measure),
        "datasets": {name: [*map(dataclasses.asdict, rows)] for name, rows in datasets.items()},
    }
    if isinstance(terms, Ontology):
        document["ontology"] = excerpt(terms, used)
    else:
        document["matrix"] = {"terms": terms.iris, "similarities": terms.values.tolist()}
    with writing(path) as scratch:
        scratch.write_text(json.dumps(document, ensure_ascii=False, indent=1), encoding="utf-8")


def excerpt(ontology: Ontology, terms: list[str]) -> dict[str, Any]:
    """As much of an ontology as every measure needs for `terms`: they and their ancestors."""
    hierarchy = ontology.hierarchy
    kept = np.unique(hierarchy.ancestors(np.unique(ontology.numbers(terms))).indices)
    up = hierarchy.up[kept]
    described = {
        ontology.iris[number]: {
            "label": ontology.labels[number],
            "parents": [ontology.iris[parent] for parent in up.indices[start:stop]],
            "information": information,
        }
        for number, start, stop, information in zip(
            kept, up.indptr, up.indptr[1:], hierarchy.information(kept), strict=False
        )
    }
    used = {p: base for p, base in ontology.prefixes.items() if any(base in t for t in described)}
    return {"name": ontology.name, "prefixes": used, "terms": described}


def saved_terms(document: dict[str, Any]) -> "Terms":
    if "matrix" in document:
        terms = document["matrix"]["terms"]
        return SimilarityTable(pd.DataFrame(document["matrix"]["similarities"], terms, terms))
    saved = document["ontology"]
    rows = []
    for iri, term in saved["terms"].items():
        rows += [(iri, "kind", "class"), (iri, "label", str(term["label"]))]
        rows += [(iri, "parent", str(parent)) for parent in term["parents"]]
    name = f"the saved part of {saved['name'].removeprefix('the saved part of ')}"
    ontology = Ontology(Facts.of(rows, saved["prefixes"]), name)
    ontology.hierarchy.known_information[:] = [saved["terms"][t]["information"] for t in ontology]
    return ontology


def saved_annotation(saved: dict[str, Any], terms: "Terms") -> Annotation:
    values = saved["values"]
    if values is not None:
        values = Values(**{**values, "categories": tuple(values["categories"])})
    term = saved["term"] and terms.resolve(saved["term"])
    return Annotation(**{**saved, "term": term, "values": values})
