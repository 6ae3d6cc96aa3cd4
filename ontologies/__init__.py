"""The ontologies that ship with lodfeat."""
