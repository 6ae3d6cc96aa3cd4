"""Readable learners, and their evaluation."""
