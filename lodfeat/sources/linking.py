"""From a column of names or ids to IRIs. A row is linked only if one candidate is left."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

import networkx
import pandas as pd
import polars as pl

from lodfeat.errors import LodfeatError, did_you_mean
from lodfeat.graph import sparql, terms
from lodfeat.graph.literals import parse_values
from lodfeat.graph.names import LABEL_PREDICATES
from lodfeat.graph.prefixes import expand, local_name
from lodfeat.graph.source import Selection
from lodfeat.sources.endpoint.presets import SAME_AS
from lodfeat.sources.lookups import EndpointLookup, GraphLookup, lookup_for, unaccented
from lodfeat.sources.tables import read_table

NAMES = frozenset({*LABEL_PREDICATES, terms.SKOS + "altLabel"})
ADDED = ("entity", "link", "candidates")
MOST_REDIRECTS = 10
MOST_SHOWN = 20


def link(
    source: Any,
    table: Any,
    column: str,
    *,
    type: str | None = None,
    property: str | None = None,
    pattern: str | None = None,
    context: Mapping[str, str] | Sequence[str] | None = None,
    language: str = "en",
) -> pd.DataFrame:
    """The table with three more columns: `entity`, `link` and `candidates`.

    `link` is "linked", "ambiguous" or "unmatched". Only a linked row has an `entity`; the others
    list their `candidates`. By default a name is compared with labels, but for case and accents.

    Args:
        source: An endpoint or an RDF graph, from `lodfeat.load`.
        table: A DataFrame, or a table file.
        column: Its column of names or ids.
        type: Take only instances of this class, or of one below it.
        property: Compare with the values of this identifying predicate, and not with labels.
        pattern: Make the IRI by putting the value in place of `{}`, and check that it is there.
        context: Other columns, each with the predicate that has its values. In a list, an item
            is "column=predicate", or a column that has the name of its predicate.
        language: Labels in this language count, beside those in English or in none.
    """
    if isinstance(table, str | os.PathLike):
        table = read_table(table)
    frame = table.to_pandas() if isinstance(table, pl.DataFrame) else pd.DataFrame(table)
    if property and pattern:
        raise LodfeatError("Link either by a property or by a pattern, not by both.")
    if taken := [name for name in ADDED if name in frame.columns]:
        raise LodfeatError(f'The table has a column "{taken[0]}", and linking adds one. Rename it.')
    sparql.tagged("", language)  # refuses what is no language tag
    lookup = lookup_for(source)
    linker = _Linker(lookup, language, lookup.classes(type) if type else [])
    clues = [(_texts(frame, name), lookup.predicates(p)) for name, p in _pairs(context)]
    names = _texts(frame, column)
    texts = names.drop_nulls().unique().sort()
    if pattern:
        found = linker.by_pattern(texts, expand(pattern, source.prefixes))
    else:
        found = linker.by_value(texts, lookup.predicates(property) if property else None)
    rows = names.to_frame("text").with_row_index("row").join(linker.resolved(found), on="text")
    verdicts = [linker.verdicts(rows, *clue) for clue in clues]
    decided = _decided(rows, verdicts, len(names))
    return frame.assign(**{name: decided[name].to_pandas().array for name in ADDED})


@dataclass
class _Linker:
    lookup: GraphLookup | EndpointLookup
    language: str
    classes: list[str]

    def by_value(self, texts: pl.Series, predicates: list[str] | None) -> pl.DataFrame:
        """Each text with the nodes that have it as a label, or as a value of `predicates`."""
        selection = Selection.of(predicates) if predicates else self._naming
        held = self.lookup.holders(selection, texts, self.classes).select(
            node="subject", value=terms.plain(pl.col("object")).str.normalize("NFC")
        )
        text, value = pl.col("text"), pl.col("value")
        pairs = texts.to_frame("text").with_columns(key=_folded(text))
        pairs = pairs.join(held.with_columns(key=_folded(value)), on="key")
        # An id that matches exactly, or a name that matches with its accents, rules out the rest.
        lower = text.str.to_lowercase()
        accented = (lower != unaccented(lower)) & (lower == value.str.to_lowercase())
        exact = text == value if predicates else accented
        kept = (exact | ~exact.any().over("text")) & terms.is_iri(pl.col("node"))
        return pairs.filter(kept).select("text", "node").unique()

    def by_pattern(self, texts: pl.Series, pattern: str) -> pl.DataFrame:
        if pattern.count("{}") != 1 or not sparql.is_safe_iri(pattern.replace("{}", "x")):
            raise LodfeatError(f"pattern must be an IRI with one {{}} in it; got {pattern!r}.")
        pairs = set()
        for text in texts:
            joined = text.replace(" ", "_")
            spellings = text, joined, quote(text, ""), quote(joined, ""), quote(joined, "(),':/")
            pairs |= {(text, f"<{pattern.replace('{}', spelling)}>") for spelling in spellings}
        made = pl.DataFrame(sorted(pairs), dict.fromkeys(("text", "node"), pl.String), orient="row")
        return made.filter(pl.col("node").is_in(self.lookup.present(made["node"]).implode()))

    def resolved(self, found: pl.DataFrame) -> pl.DataFrame:
        """For each `text`, each `entity` that it may mean, and each `node` that is that entity."""
        for _ in range(MOST_REDIRECTS):
            moves = self._links(found["node"], self.lookup.preset.redirect)
            if moves.is_empty():
                break
            found = found.join(moves, on="node", how="left")
            found = found.select("text", node=pl.coalesce("end", "node")).unique()
        twins = pl.concat([self._links(found["node"], SAME_AS, back) for back in (False, True)])
        fitting = self._fitting(pl.concat([found["node"], twins["end"]]))
        # A node of no class, or of another, gives way to one that is the same and fits.
        better = twins.filter(~pl.col("node").is_in(fitting), pl.col("end").is_in(fitting))
        found = found.join(better, on="node", how="left")
        same = networkx.Graph(twins.rows())
        entities = []
        for text, nodes in found.group_by("text").agg(pl.coalesce("end", "node")).iter_rows():
            groups = [{node} for node in set(nodes) if node not in same]
            if len(groups) < len(set(nodes)):
                groups += networkx.connected_components(same.subgraph(nodes))
            for group in groups:
                if (best := group & fitting) or not self.classes:
                    entities += [(text, min(best or group), node) for node in group]
        schema = dict.fromkeys(("text", "entity", "node"), pl.String)
        return pl.DataFrame(entities, schema, orient="row")

    def verdicts(self, rows: pl.DataFrame, cells: pl.Series, predicates: list[str]) -> pl.DataFrame:
        """For each row and candidate: whether a column `agrees`, where both have a value."""
        edges = self.lookup.edges(rows["node"].unique(), Selection.of(predicates))
        values = edges.select(node="subject", term="object")
        linked = values.filter(terms.is_iri(pl.col("term")))
        labels = self.lookup.edges(linked["term"].unique(), self._naming)
        labelled = linked.join(labels, left_on="term", right_on="subject")
        plain = terms.plain(pl.col("term"))
        readings = pl.concat(
            [
                values.select("node", reading=plain),
                linked.select("node", reading=local_name(plain)),
                labelled.select("node", reading=terms.plain(pl.col("object"))),
            ]
        ).with_columns(number=pl.lit(None, pl.Float64))
        numbers = values.select(
            "node", reading=plain, number=parse_values(values["term"])["number"]
        )
        stated = rows.with_columns(cell=cells.gather(rows["row"])).drop_nulls("cell")
        pairs = stated.join(pl.concat([readings, numbers.drop_nulls()]), on="node")
        cell = pl.col("cell")
        equal = pl.col("number") == cell.cast(pl.Float64, strict=False)
        agrees = (_folded(cell) == _folded(pl.col("reading"))) | equal.fill_null(False)
        return pairs.with_columns(agrees=agrees).group_by("row", "entity").agg(pl.any("agrees"))

    @cached_property
    def _naming(self) -> Selection:
        return Selection(include=NAMES, language=self.language)

    def _links(self, nodes: pl.Series, predicate: str, inverse: bool = False) -> pl.DataFrame:
        edges = self.lookup.edges(nodes.unique().sort(), Selection.of([predicate], inverse))
        node, end = ("object", "subject") if inverse else ("subject", "object")
        return edges.select(node=node, end=end).filter(terms.is_iri(pl.col("end")))

    def _fitting(self, nodes: pl.Series) -> set[str]:
        """The nodes of the wanted class or, if none is wanted, of any."""
        typed = self._links(nodes, self.lookup.preset.typing)
        if not self.classes:
            return set(typed["node"])
        above, frontier = networkx.DiGraph(), set(typed["end"])
        wanted = {f"<{iri}>" for iri in self.classes}
        above.add_nodes_from(frontier | wanted)
        while frontier := frontier - wanted:
            steps = self._links(pl.Series(list(frontier)), self.lookup.preset.subclass)
            frontier = set(steps["end"]) - set(above)
            above.add_edges_from(steps.rows())
        below = wanted.union(*(networkx.ancestors(above, kind) for kind in wanted))
        return set(typed.filter(pl.col("end").is_in(below))["node"])


def _decided(rows: pl.DataFrame, verdicts: list[pl.DataFrame], height: int) -> pl.DataFrame:
    """A candidate that a column contradicts is out, and of the others the best borne out stay."""
    unknown = rows.select("row", "entity", agrees=pl.lit(None, pl.Boolean))
    agrees, score, entity = pl.col("agrees"), pl.col("score"), terms.bare(pl.col("entity"))
    scored = pl.concat([unknown, *verdicts]).group_by("row", "entity")
    candidates = scored.agg(score=pl.when(agrees.all()).then(agrees.sum()))
    left = entity.filter(score == score.max()).sort()
    by_row = candidates.group_by("row").agg(left=left, seen=entity.sort())
    every = pl.select(row=pl.int_range(height, dtype=pl.UInt32))
    count = pl.col("left").list.len().fill_null(0)
    shown = pl.when(count > 1).then("left").when(count == 0).then("seen")
    more = pl.when(shown.list.len() > MOST_SHOWN).then(pl.lit(" …")).otherwise(pl.lit(""))
    return every.join(by_row, on="row", how="left", maintain_order="left").select(
        entity=pl.when(count == 1).then(pl.col("left").list.first()),
        link=count.replace_strict({0: "unmatched", 1: "linked"}, default="ambiguous"),
        candidates=shown.list.head(MOST_SHOWN).list.join(" ") + more,
    )


def _folded(text: pl.Expr) -> pl.Expr:
    return unaccented(text.str.to_lowercase()).str.replace_all(r"[\s_]+", " ").str.strip_chars()


def _texts(frame: pd.DataFrame, column: str) -> pl.Series:
    """A column as trimmed text, with null for an empty cell. Its name may be in any letter case."""
    names = {str(name).lower(): name for name in frame.columns}
    own = column if column in frame.columns else names.get(column.strip().lower())
    if own is None:
        choices = map(str, frame.columns)
        raise LodfeatError(f'The table has no column "{column}". {did_you_mean(column, choices)}')
    # A column of ids that has gaps comes as floats, and 75056.0 is no id.
    texts = pl.Series(frame[own].convert_dtypes().astype("string")).cast(pl.String)
    return texts.str.normalize("NFC").str.strip_chars().replace("", None)


def _pairs(context: Mapping[str, str] | Sequence[str] | None) -> list[tuple[str, str]]:
    if isinstance(context, Mapping):
        return list(context.items())
    items = [
        item.partition("=") for item in ([context] if isinstance(context, str) else context or [])
    ]
    return [(column.strip(), (predicate or column).strip()) for column, _, predicate in items]
