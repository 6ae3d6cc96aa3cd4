"""Graphs: integer-coded terms and edges, and the names that people use for them."""
