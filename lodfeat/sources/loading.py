"""One way in for every source."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lodfeat.errors import LodfeatError, listing
from lodfeat.files import format_suffix
from lodfeat.graph.graph import Graph
from lodfeat.graph.relational import from_database
from lodfeat.graph.source import Source
from lodfeat.sources.database import is_database, read_database
from lodfeat.sources.endpoint.presets import PRESETS
from lodfeat.sources.store.folder import is_store

STORE_OPTIONS = {"batch_size", "n_jobs", "scheduler", "storage_options"}


def load(
    source: Any,
    *,
    format: str | None = None,
    base: str | None = None,
    schema: Any = None,
    tables: Sequence[str] | None = None,
    around: str | None = None,
    depth: int | None = None,
    time_columns: Mapping[str, str | None] | None = None,
    memory: int | str | None = None,
    **remote: Any,
) -> Any:
    """Read linked data as a `Graph`, or open an `Endpoint` or a `Store`, read as it is needed.

    Args:
        source: An RDF file or a list of them; an rdflib or networkx graph; a SQLite or DuckDB
            file, a database URL or a SQLAlchemy engine; a folder of tables, a workbook or a
            dict of DataFrames; an endpoint's URL, "dbpedia", "wikidata" or a SPARQLWrapper;
            the path or URL of a store.
        format: The syntax of RDF files whose suffix does not tell it, such as "ttl".
        base: What relative IRIs resolve against, or what the IRIs of a database start with.
        schema: A schema file or dict that corrects a database's keys and types.
        tables: Read only these tables.
        around: Read only the tables within `depth` joins of this one.
        time_columns: For cutoffs: each table's time column, or None if it is timeless.
        memory: RDF files that would need more are refused. By default 60% of the free memory.
        remote: The options of `Endpoint`, or of `Store`.
    """
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if is_store(source):
        if any((format, base, schema, tables, around, time_columns)):
            raise LodfeatError("A store takes no option that is for files or databases.")
        if unknown := sorted(remote.keys() - STORE_OPTIONS):
            raise LodfeatError(f"A store has no option {listing(unknown)}.")
        from lodfeat.sources.store.store import Store

        return Store(source, **remote)
    if misplaced := sorted(remote.keys() & STORE_OPTIONS - {"batch_size"}):
        raise LodfeatError(
            f"Only a store has the option {listing(misplaced)}. Make one with "
            "`lodfeat convert SOURCE -o graph.store`."
        )
    if is_endpoint(source):
        if any((format, base, schema, tables, around, time_columns)):
            raise LodfeatError("An endpoint takes no option that is for files or databases.")
        from lodfeat.sources.endpoint.endpoint import Endpoint
        from lodfeat.sources.rdf import FORMATS

        is_url = isinstance(source, str) and source.count("/") > 2
        if is_url and format_suffix(source.partition("?")[0])[1:] in FORMATS:
            raise LodfeatError("That URL names a file, and not a SPARQL endpoint. Download it.")
        return Endpoint(source, **remote)
    if remote:
        raise LodfeatError(f"This source is no endpoint, and has no option {listing(remote)}.")
    if isinstance(source, Source):
        return source
    if format is None and not isinstance(source, Graph) and is_database(source):
        database = read_database(source, schema=schema, tables=tables, around=around, depth=depth)
        return from_database(database, base, time_columns)
    if schema is not None or tables is not None or around is not None:
        raise LodfeatError("Tables and schema files belong to a database, and this source is RDF.")
    return _load_rdf(source, format, base, memory).with_times(time_columns or {})


def is_endpoint(source: Any) -> bool:
    if not isinstance(source, str):
        return hasattr(source, "queryAndConvert")
    is_preset = source.lower() in PRESETS and not os.path.exists(source)
    return is_preset or source.lower().startswith(("http://", "https://"))


def _load_rdf(source: Any, format: str | None, base: str | None, memory: int | str | None) -> Graph:
    if isinstance(source, Graph):
        return source
    if hasattr(source, "namespace_manager") or hasattr(source, "is_multigraph"):
        from lodfeat.sources.objects import from_networkx, from_rdflib

        return from_networkx(source) if hasattr(source, "is_multigraph") else from_rdflib(source)
    from lodfeat.sources.rdf import read_rdf

    return read_rdf(rdf_files(source), format=format, base=base, memory=memory)


def rdf_files(source: Any) -> list[Path]:
    """The files that a path or a list of them means. A folder means the RDF files in it."""
    from lodfeat.sources.rdf import FORMATS

    paths = source if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise LodfeatError(
            f"Cannot load a {type(source).__name__}. Give a file, a list of files, a URL, a dict "
            "of DataFrames, or an rdflib or networkx graph."
        )
    files: list[Path] = []
    for path in map(Path, paths):
        inside = sorted(file for file in path.glob("*") if format_suffix(file)[1:] in FORMATS)
        files += inside or [path]
    return files
