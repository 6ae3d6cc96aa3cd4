"""What the page's scripts need to show any pair of datasets."""

from typing import Any

import numpy as np
import pandas as pd

from lodfeat.output.reports.comparison import Comparison
from lodfeat.sefnet.annotations import Annotation
from lodfeat.sefnet.columns import Values
from lodfeat.sefnet.ontology import Ontology
from lodfeat.sefnet.ranking import TELLS_NOTHING


def net_data(compared: Comparison, mapped: list[str]) -> dict[str, Any]:
    """Datasets are in the matrix's order. Terms are numbered, the `mapped` ones first."""
    terms = pd.Index([*dict.fromkeys([*mapped, *compared.labels])])
    numbers = {term: number for number, term in enumerate(terms)}
    names = list(compared.doss)
    similarity, match = (frame.loc[terms, names] for frame in compared.net.best_matches())
    ontology = compared.net.ontology
    return {
        "net": {
            "datasets": [
                {"name": name, "columns": [_column(each, numbers) for each in rows]}
                for name, rows in compared.columns.items()
            ],
            "doss": compared.doss.to_numpy().astype(float).round(6).tolist(),
            "first": [names.index(each.name) for each in compared.closest or ()] or [0, 1],
            "terms": [{"label": compared.labels[t], "id": compared.short_id(t)} for t in terms],
            "hierarchy": None if ontology is None else _hierarchy(ontology, list(terms)),
        },
        # For each dataset and each term: its best match there (-1 for none), and how good that is.
        "matches": np.stack([terms.get_indexer(match[name]) for name in names])
        .astype("<i4")
        .tobytes(),
        "similarities": similarity.to_numpy().T.astype("<f4").tobytes(),
    }


def _column(annotation: Annotation, numbers: dict[str, int]) -> dict[str, Any]:
    known = vars(annotation) | {
        "term": numbers.get(annotation.term or ""),
        "blank": annotation.reason == TELLS_NOTHING or None,
        "values": annotation.values and _values(annotation.values),
    }
    return {name: value for name, value in known.items() if value is not None}


def _values(values: Values) -> dict[str, Any]:
    ends = [values.minimum, values.median, values.maximum]
    has_range = values.kind == "number" and values.minimum is not None
    return {"kind": values.kind, "text": str(values), "range": ends if has_range else None}


def _hierarchy(ontology: Ontology, terms: list[str]) -> dict[str, list[Any]]:
    """The terms' ancestors as nodes, in the ontology's own order, which is what breaks ties."""
    hierarchy, own = ontology.hierarchy, ontology.numbers(terms)
    kept = np.unique(hierarchy.ancestors(own).indices)
    up = hierarchy.up[kept][:, kept]
    return {
        "nodes": np.searchsorted(kept, own).tolist(),
        "labels": [ontology.labels[number] for number in kept],
        "depths": hierarchy.depths[kept].astype(int).tolist(),
        "parents": [each.tolist() for each in np.split(up.indices, up.indptr[1:-1])],
    }
