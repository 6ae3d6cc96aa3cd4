"""Semantic Feature Nets: how alike datasets are, by what their columns mean."""

from lodfeat.sefnet.annotations import holds_annotations
from lodfeat.sefnet.annotator import Annotator
from lodfeat.sefnet.collection import compare
from lodfeat.sefnet.columns import Values
from lodfeat.sefnet.export import features_to_rdf
from lodfeat.sefnet.net import SeFNet
from lodfeat.sefnet.ontology import Ontology, Term

__all__ = [
    "Annotator",
    "Ontology",
    "SeFNet",
    "Term",
    "Values",
    "compare",
    "features_to_rdf",
    "holds_annotations",
]
