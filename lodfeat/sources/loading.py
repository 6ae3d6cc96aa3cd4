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
    **endpoint: Any,
) -> Any:
    """Read linked data as a `Graph`, or make an `Endpoint`, which is read as it is needed.

    Args:
        source: An RDF file or a list of them; an rdflib or networkx graph; a SQLite or DuckDB
            file, a database URL or a SQLAlchemy engine; a folder of tables, a workbook or a
            dict of DataFrames; an endpoint's URL, "dbpedia", "wikidata" or a SPARQLWrapper.
        format: The syntax of RDF files whose suffix does not tell it, such as "ttl".
        base: What relative IRIs resolve against, or what the IRIs of a database start with.
        schema: A schema file or dict that corrects a database's keys and types.
        tables: Read only these tables.
        around: Read only the tables within `depth` joins of this one.
        time_columns: For cutoffs: each table's time column, or None if it is timeless.
        endpoint: The options of `Endpoint`.
    """
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if is_endpoint(source):
        if any((format, base, schema, tables, around, time_columns)):
            raise LodfeatError("An endpoint takes no option that is for files or databases.")
        from lodfeat.sources.endpoint.endpoint import Endpoint
        from lodfeat.sources.rdf import FORMATS

        is_url = isinstance(source, str) and source.count("/") > 2
        if is_url and format_suffix(source.partition("?")[0])[1:] in FORMATS:
            raise LodfeatError("That URL names a file, and not a SPARQL endpoint. Download it.")
        return Endpoint(source, **endpoint)
    if endpoint:
        raise LodfeatError(f"This source is no endpoint, and has no option {listing(endpoint)}.")
    if isinstance(source, Source):
        return source
    if format is None and not isinstance(source, Graph) and is_database(source):
        database = read_database(source, schema=schema, tables=tables, around=around, depth=depth)
        return from_database(database, base, time_columns)
    if schema is not None or tables is not None or around is not None:
        raise LodfeatError("Tables and schema files belong to a database, and this source is RDF.")
    return _load_rdf(source, format, base).with_times(time_columns or {})


def is_endpoint(source: Any) -> bool:
    if not isinstance(source, str):
        return hasattr(source, "queryAndConvert")
    is_preset = source.lower() in PRESETS and not os.path.exists(source)
    return is_preset or source.lower().startswith(("http://", "https://"))


def _load_rdf(source: Any, format: str | None, base: str | None) -> Graph:
    if isinstance(source, Graph):
        return source
    if hasattr(source, "namespace_manager") or hasattr(source, "is_multigraph"):
        from lodfeat.sources.objects import from_networkx, from_rdflib

        return from_networkx(source) if hasattr(source, "is_multigraph") else from_rdflib(source)
    from lodfeat.sources.rdf import FORMATS, read_rdf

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
    return read_rdf(files, format=format, base=base)
