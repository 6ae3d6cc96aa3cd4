"""Readable features and models from RDF, SPARQL endpoints and relational databases."""

import importlib
from typing import TYPE_CHECKING, Any

from lodfeat.errors import LodfeatError as LodfeatError
from lodfeat.errors import LodfeatWarning as LodfeatWarning

if TYPE_CHECKING:
    from lodfeat.features.aggregates import Aggregates as Aggregates
    from lodfeat.features.auto import AutoFeatures as AutoFeatures
    from lodfeat.features.dara import DARA as DARA
    from lodfeat.features.path_transformers import BinaryVector as BinaryVector
    from lodfeat.features.path_transformers import DataProperties as DataProperties
    from lodfeat.features.path_transformers import QualifiedRelations as QualifiedRelations
    from lodfeat.features.path_transformers import Relations as Relations
    from lodfeat.features.path_transformers import RelVals as RelVals
    from lodfeat.features.path_transformers import Types as Types
    from lodfeat.features.saving import load_features as load_features
    from lodfeat.features.snapshots import snapshot as snapshot
    from lodfeat.features.wordification import Wordification as Wordification
    from lodfeat.graph.graph import Graph as Graph
    from lodfeat.output.reports import chart as chart
    from lodfeat.output.reports import report as report
    from lodfeat.resources import example_path as example_path
    from lodfeat.sources.endpoint.endpoint import Endpoint as Endpoint
    from lodfeat.sources.linking import link as link
    from lodfeat.sources.loading import load as load
    from lodfeat.sources.selects import select as select
    from lodfeat.sources.store.building import build_store as build_store
    from lodfeat.sources.store.store import Store as Store

# Each name is imported when it is first used, so that the command line starts at once.
_HOMES = {
    "Aggregates": "features.aggregates",
    "AutoFeatures": "features.auto",
    "DARA": "features.dara",
    "Wordification": "features.wordification",
    "BinaryVector": "features.path_transformers",
    "DataProperties": "features.path_transformers",
    "QualifiedRelations": "features.path_transformers",
    "Relations": "features.path_transformers",
    "RelVals": "features.path_transformers",
    "Types": "features.path_transformers",
    "chart": "output.reports",
    "report": "output.reports",
    "example_path": "resources",
    "load_features": "features.saving",
    "Graph": "graph.graph",
    "Endpoint": "sources.endpoint.endpoint",
    "link": "sources.linking",
    "select": "sources.selects",
    "snapshot": "features.snapshots",
    "load": "sources.loading",
    "Store": "sources.store.store",
    "build_store": "sources.store.building",
}
__all__ = ["LodfeatError", "LodfeatWarning", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lodfeat' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lodfeat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
