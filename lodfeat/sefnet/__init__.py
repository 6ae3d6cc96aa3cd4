"""Semantic Feature Nets: how alike datasets are, by what their columns mean."""
