"""Saved features: versioned JSON, which holds no code and no secret."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from lodfeat.errors import LodfeatError, listing
from lodfeat.features.base import Propositionalizer, fitted_view
from lodfeat.features.columns import load_columns, save_columns
from lodfeat.features.feature import Context
from lodfeat.features.leaks import Leak
from lodfeat.features.methods import METHODS, make_transformer, method_of
from lodfeat.files import PathLike, reading_saved, write_saved
from lodfeat.graph.graph import Graph
from lodfeat.graph.schema import ForeignKey
from lodfeat.graph.source import Source

VERSION = 1


def save_features(features: Propositionalizer, path: PathLike) -> None:
    write_saved(path, "features", VERSION, features_document(features))


def load_features(path: PathLike, graph: Any) -> Propositionalizer:
    """The transformer that `save` wrote, fitted, and ready to transform entities of `graph`."""
    with reading_saved(path, "features", VERSION) as document:
        return features_from_document(document, graph)


def needed_tables(path: PathLike) -> dict[str, Any]:
    """The options with which `load` reads just the tables that saved features need."""
    with reading_saved(path, "features", VERSION) as document:
        return {"tables": document["tables"], "base": document["base"]}


def features_document(features: Propositionalizer) -> dict[str, Any]:
    """A fitted transformer as plain data and arrays."""
    context = features.context_
    view = context.graph
    # The budget belongs to the machine, not to the features.
    options = {
        name: value
        for name, value in features.get_params(deep=False).items()
        if name not in ("graph", "memory")
    }
    return {
        "method": method_of(features),
        "options": options,
        "table": view.table,
        "tables": _tables(view, features.columns_.vocabulary.predicates),
        "base": view.rows and view.rows.base,
        "cutoff": view.cutoff,
        "cutoffs": context.cutoffs,
        "time_columns": view.time_columns,
        "timeless": features.timeless_,
        "leaks": [asdict(leak) for leak in features.leaks_],
        "hidden": sorted(view.hidden),
        "label_values": features.label_values_,
        "columns": save_columns(features.columns_),
    }


def features_from_document(document: dict[str, Any], graph: Any) -> Propositionalizer:
    if document["method"] not in METHODS:
        raise LodfeatError(
            f"These features are of a method that this lodfeat lacks: {document['method']}. "
            "Upgrade it."
        )
    source = graph.hiding(document["hidden"]) if isinstance(graph, Source) else None
    if source:  # Loading asks it nothing, so the features' own predicates stand in for it.
        graph = source.assemble(predicates=document["columns"]["vocabulary"]["predicates"])
    if not isinstance(graph, Graph):
        raise LodfeatError(f"graph must come from lodfeat.load; got a {type(graph).__name__}.")
    # What the fit went without stays hidden, also from a later fit.
    graph = replace(graph, hidden=graph.hidden | set(document["hidden"]))
    features = make_transformer(document["method"], graph, **document["options"])
    columns = features.columns_ = load_columns(document["columns"])
    cutoff = document["cutoff"]
    fitted = replace(
        graph,
        table=document["table"],
        cutoff=cutoff if isinstance(cutoff, str | None) else float(cutoff),
        time_columns=document["time_columns"],
    )
    view = fitted_view(graph, fitted, columns)
    features.graph = source or view
    if columns.vocabulary.predicates and not np.any(columns.vocabulary.numbers(view) >= 0):
        raise LodfeatError(
            f"The graph has none of the predicates of these features "
            f"({listing(columns.vocabulary.predicates, 3)}). Check that it is the right one; "
            "if its IRIs are relative, load it with the same base (--base)."
        )
    cutoffs = document["cutoffs"]
    features.context_ = Context(
        view,
        features.literals,
        tuple(map(float, cutoffs)) if isinstance(cutoffs, list) else cutoffs,
    )
    features.timeless_, features.label_values_ = (
        list(document["timeless"]),
        list(document["label_values"]),
    )
    features.leaks_ = [Leak(**leak) for leak in document["leaks"]]
    features._views, features._plain_names = (view, view), None
    return features


def _tables(view: Graph, predicates: list[str]) -> list[str] | None:
    if not view.rows:
        return None
    meanings = [view.rows.meanings[iri] for iri in predicates]
    parents = (meaning.parent for meaning in meanings if isinstance(meaning, ForeignKey))
    return sorted({str(view.table), *(meaning.table for meaning in meanings), *parents})
