"""The walk, and the transformers that make columns of it."""
