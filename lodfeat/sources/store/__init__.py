"""Graphs larger than memory, as sorted Parquet files."""
