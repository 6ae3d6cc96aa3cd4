"""Readable features and models from RDF, SPARQL endpoints and relational databases."""

from lodfeat.errors import LodfeatError, LodfeatWarning

__all__ = ["LodfeatError", "LodfeatWarning"]
