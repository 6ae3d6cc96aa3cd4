"""Readers that turn files, databases and endpoints into graphs."""
