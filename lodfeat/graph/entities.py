"""From the entities that a user lists to the nodes of a graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from lodfeat.errors import LodfeatError, check_choice, counted
from lodfeat.graph.arrays import Array, factorize
from lodfeat.graph.graph import Graph
from lodfeat.graph.nodes import TermNodes
from lodfeat.graph.prefixes import NETWORKX, expand, networkx_iri
from lodfeat.graph.times import check_time_columns, read_cutoffs


@dataclass(frozen=True, eq=False)
class Entities:
    """The rows of a feature table: a node each (-1 if it is missing), and perhaps a cutoff."""

    nodes: Array
    cutoffs: Array | None = None  # seconds since 1970

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Array | slice) -> Entities:
        return Entities(self.nodes[rows], None if self.cutoffs is None else self.cutoffs[rows])

    @cached_property
    def identities(self) -> Array:
        """A number from 0 up for each row, the same for rows of the same entity."""
        return factorize(self.nodes + 1)[1]

    @cached_property
    def distinct(self) -> int:
        return int(self.identities.max(initial=-1)) + 1


def entity_columns(entities: Any) -> tuple[pl.Series, pl.Series | None]:
    """The names and the cutoffs in a list, an array, a Series or a DataFrame."""
    if isinstance(entities, str) or not hasattr(entities, "__iter__"):
        raise LodfeatError(f"entities must be a list, Series or DataFrame; got {entities!r}.")
    if hasattr(entities, "columns"):
        columns = list(entities.columns)
        others = [column for column in columns if column != "cutoff"]
        if "entity" not in columns and len(others) != 1:
            raise LodfeatError(
                f'A DataFrame of entities needs a column "entity"; its columns are {columns}.'
            )
        names = entities["entity" if "entity" in columns else others[0]]
        return _series(names), _series(entities["cutoff"]) if "cutoff" in columns else None
    if isinstance(entities, np.ndarray) and entities.ndim == 2:
        if entities.shape[1] != 1:
            raise LodfeatError(
                'entities must be one column, or a DataFrame with an "entity" column.'
            )
        entities = entities[:, 0]
    return _series(entities), None


def find_entities(graph: Graph, names: pl.Series) -> Array:
    """The node of each IRI, in any spelling, or of each key of the target table; or -1."""
    if graph.rows and graph.table:
        nodes = graph.rows.find_keys(graph.rows.table(graph.table), names)
        if (nodes >= 0).all() or names.dtype != pl.String:
            return nodes
        return np.maximum(nodes, graph.nodes.find("<" + names.fill_null("") + ">"))
    names = names.cast(pl.String).fill_null("")
    nodes = graph.nodes.find("<" + names + ">")
    if len(rest := np.flatnonzero(nodes < 0)):
        iris = [expand(name, graph.prefixes) for name in names.gather(rest)]
        if graph.prefixes.get("") == NETWORKX:
            iris = [
                networkx_iri(iri) if iri == name.strip() else iri
                for iri, name in zip(iris, names.gather(rest), strict=True)
            ]
        spelled = [iri if iri.startswith("_:") else f"<{iri}>" for iri in iris]
        nodes[rest] = graph.nodes.find(pl.Series(spelled))
    return nodes


def resolve_entities(graph: Graph, entities: Any, on_missing: str = "error") -> Entities:
    """Find entities in a graph, keeping their order and their duplicates."""
    check_choice("on_missing", on_missing, ("error", "empty"))
    names, cutoffs = entity_columns(entities)
    nodes = find_entities(graph, names)
    if on_missing == "error" and (nodes < 0).any():
        raise _missing(graph, names, nodes)
    if cutoffs is not None and not graph.rows:
        raise LodfeatError(
            "Cutoffs need a database with time columns. Leave out the cutoff column."
        )
    if cutoffs is None and graph.cutoff is not None:
        return Entities(nodes, view_cutoffs(graph, nodes))
    return Entities(
        nodes, None if cutoffs is None else read_cutoffs(cutoffs) if len(nodes) else np.empty(0)
    )


def view_cutoffs(graph: Graph, nodes: Array) -> Array:
    """The cutoffs that a view from `target` gives its entities: a column's, or one for all."""
    if not isinstance(graph.cutoff, str):
        return np.full(len(nodes), graph.cutoff)
    assert graph.rows and graph.table
    stated = check_time_columns(graph.rows, {graph.table: graph.cutoff})
    cutoffs = np.where(nodes < 0, 0, graph.times(stated)[nodes])
    if len(undated := np.flatnonzero(np.isinf(cutoffs))):
        key = graph.rows.keys(graph.rows.table(graph.table))[
            int(nodes[undated[0]]) - graph.rows.first[graph.table]
        ]
        raise LodfeatError(
            f"{graph.table}.{graph.cutoff} is empty in {counted(len(undated), 'row')}, such as "
            f"{key}, and every entity needs a cutoff. Fill it in, or list the other rows as "
            "entities."
        )
    return cutoffs


def _series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc") and values.dtype != object:
        return pl.Series(values.reset_index(drop=True))
    if isinstance(values, np.ndarray) and values.dtype.kind in "iufUM":
        return pl.Series(values)
    # rdflib's terms are subclasses of str, and a missing value may be NaN.
    items = [
        str(item) if isinstance(item, str) else item if item == item else None for item in values
    ]
    series = pl.Series(items, strict=False, dtype=None if items else pl.String)
    return (
        series
        if series.dtype != pl.Object and not series.dtype.is_nested()
        else pl.Series(map(str, items))
    )


def _missing(graph: Graph, names: pl.Series, nodes: Array) -> LodfeatError:
    missing = names.filter(nodes < 0)
    lines = []
    for name in missing.unique(maintain_order=True)[:5]:
        near = _near_match(graph, expand(str(name), graph.prefixes))
        lines.append(
            f"  {'(empty)' if name is None else name}"
            + (f"  (the graph has {near})" if near else "")
        )
    place = f"table {graph.table}" if graph.table else "the graph"
    hint = (
        "" if graph.table or not graph.rows else "For keys to name rows, use graph.target(table). "
    )
    return LodfeatError(
        f"{len(missing):,} of {counted(len(names), 'entity', 'entities')} "
        f"{'is' if len(missing) == 1 else 'are'} not in {place}:\n" + "\n".join(lines) + "\n"
        f'{hint}Correct them, or pass on_missing="empty" (--on-missing empty) to get empty rows.'
    )


def _near_match(graph: Graph, iri: str) -> str | None:
    """A node that is the IRI but for its scheme, percent-encoding, letter case or a typo."""
    from rapidfuzz import fuzz, process

    if not isinstance(graph.nodes, TermNodes) or not iri:
        return None
    rest = (
        unquote(iri).replace(" ", "_").removeprefix("https://").removeprefix("http://").strip("/")
    )
    spellings = [spelling.lower() for spelling in (rest, quote(rest), quote(rest, safe="/#:(),'"))]
    named = graph.nodes.ordered[: graph.nodes.named]
    lower = named.str.to_lowercase()
    endings = [
        f"{start}{spelling}{end}" for spelling in spellings for start in "/#" for end in (">", "/>")
    ]
    if len(alike := named.filter(lower.str.contains_any(endings))):
        return str(alike[0][1:-1])
    place = int(named.search_sorted(f"<{iri}>"))
    around = named[max(place - 500, 0) : place + 500].to_list()
    best = process.extractOne(f"<{iri}>", around, scorer=fuzz.ratio, score_cutoff=93)
    return best[0][1:-1] if best else None
