"""The edges of nodes, also of those that no query can name: blank nodes and invalid IRIs."""

import json
from dataclasses import dataclass, field, replace

import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.graph import sparql
from lodfeat.graph.graph import TRIPLE
from lodfeat.graph.source import Selection
from lodfeat.resources import query
from lodfeat.sources.endpoint.complete import VALUES, Asker, Question, TooMany
from lodfeat.sources.endpoint.presets import Preset
from lodfeat.sources.endpoint.replies import SCOPED, scoped

MOST_LISTED = 500  # More predicates than this are told apart here, and not in the query.
IS_BLANK = pl.any_horizontal(pl.col("subject", "object").str.starts_with("_:"))

type Hop = tuple[str, bool, str]  # a predicate, whether it is inverse, and an invalid IRI or "_:"
type Route = tuple[Hop, ...]


@dataclass(eq=False)
class EndpointGathering:
    """A node that has no name is asked about by a route to it from one that has."""

    asker: Asker
    preset: Preset
    bookkeeping: bool
    _parts: list[pl.DataFrame] = field(default_factory=lambda: [pl.DataFrame(schema=TRIPLE)])
    _routes: dict[str, tuple[str, Route]] = field(default_factory=dict)
    _with_blanks: dict[tuple[Route, Selection], set[str]] = field(default_factory=dict)
    _labels_last: bool = True  # whether a blank label means the same in every reply
    _blank_triples: pl.DataFrame | None = None

    def add(self, nodes: pl.Series, selection: Selection) -> None:
        starts: dict[Route, set[str]] = {}
        for node in nodes:
            if node in self._routes or sparql.is_nameable(node):
                start, route = self._routes.get(node, (node, ()))
                starts.setdefault(route, set()).add(start)
        for route, named in starts.items():
            rows = self._rows(sorted(named), route, selection)
            blanks = rows.filter(IS_BLANK)
            if blanks.height:
                self._with_blanks.setdefault((route, selection), set()).update(blanks["node"])
                self._labels_last &= self._are_lasting(blanks, route, selection)
                self._blank_triples = None
            self._parts.append(rows.select(*TRIPLE))
            self._note_routes(rows, route, selection.inverse)

    def triples(self) -> pl.DataFrame:
        triples = pl.concat(self._parts)
        if self._labels_last:
            return triples
        if self._blank_triples is None:
            self._blank_triples = self._all_blanks()
        return pl.concat([triples.filter(~IS_BLANK), self._blank_triples])

    def _rows(self, starts: list[str], route: Route, selection: Selection) -> pl.DataFrame:
        """The selected triples at the end of a route, each with the `node` that it starts from."""
        question = self._question(route, selection)
        scopes = [
            scope
            for scope in self.asker.cache.scopes(question.name)
            if _selection(scope).covers(selection)
        ]
        is_naming = selection.include == self.preset.naming
        try:
            rows = self.asker.ask(
                question,
                starts,
                scopes=scopes,
                batches=4 if is_naming else 1,
                what="Fetching labels" if is_naming else "Fetching nodes",
            )
        except TooMany as error:
            raise self._hub_error(question, error.value, selection.inverse) from None
        return _as_triples(rows, selection)

    def _question(self, route: Route, selection: Selection) -> Question:
        lines, here = [], "?node"
        for place, (predicate, inverse, end) in enumerate(route, 1):
            there = "?here" if place == len(route) else f"?between{place}"
            subject, target = (there, here) if inverse else (here, there)
            tests = [sparql.is_node(f"?step{place}", predicate)]
            tests.append(f"isBlank({there})" if end == "_:" else sparql.is_node(there, end))
            parts = {"subject": subject, "step": f"?step{place}", "object": target}
            lines.append(query("hop", tests=" && ".join(tests), **parts))
            here = there
        template = "edges_in" if selection.inverse else self.preset.edges_out
        start = query("route", values=VALUES, hops="\n".join(lines))
        pattern = query(template, start=start, here=here) + self._not_bookkeeping(selection)
        variables = ("node", *(["here"] if route else []), "p", "there")
        filters = "".join(f"\nFILTER({test})" for test in _tests(selection))
        literals = () if selection.inverse else ("there",)
        return Question(
            pattern + filters, variables, "node", literals, family=pattern, scope=_scope(selection)
        )

    def _not_bookkeeping(self, selection: Selection) -> str:
        """A filter that keeps a service's own records out, but for those that are named."""
        named = sorted(name for name in selection.include or () if "*" not in name)
        if self.bookkeeping or not self.preset.not_bookkeeping:
            return ""
        if len(named) > MOST_LISTED:
            named = []
        elif selection.include is not None and len(named) == len(selection.include):
            return ""
        return "\n" + query(self.preset.not_bookkeeping, named=sparql.is_among("?p", named))

    def _note_routes(self, rows: pl.DataFrame, route: Route, inverse: bool) -> None:
        end = "subject" if inverse else "object"
        odd = rows.filter(~pl.col(end).str.contains(f'^"|{sparql.PLAIN_TERM}')).unique(end)
        for start, predicate, node in odd.select("node", "predicate", end).iter_rows():
            if not node.startswith("<<(") and not sparql.is_nameable(node):
                hop = predicate, inverse, "_:" if node.startswith("_:") else node
                self._routes.setdefault(node, (start, (*route, hop)))

    def _are_lasting(self, blanks: pl.DataFrame, route: Route, selection: Selection) -> bool:
        """Whether a reply calls its blank nodes what the earlier ones did."""
        if any(blanks[side].str.starts_with(SCOPED).any() for side in ("subject", "object")):
            return False
        asked = blanks["object" if selection.inverse else "subject"].unique()
        return not route or all(node in self._routes for node in asked)

    def _all_blanks(self) -> pl.DataFrame:
        """Every triple with a blank node again, in one reply, since labels hold only within one."""
        asked = list(self._with_blanks.items())
        alternatives = []
        for part, ((route, selection), starts) in enumerate(asked):
            pattern = self._question(route, selection).pattern
            pattern = pattern.replace(VALUES, " ".join(sorted(starts)))
            here = "?here" if route else "?node"
            alternatives.append(query("blank_edges", pattern=pattern, here=here, part=part))
        variables = ("part", "node", "here", "p", "there")
        rows = self.asker.at_once(
            Question(" UNION ".join(alternatives), variables, None, ("there",))
        )
        if rows is None:
            raise self.asker.client.error(
                "changes the labels of blank nodes between replies, and cuts short a reply with "
                "all of them. If it was reloaded, pass refresh=True (--refresh); or else exclude "
                "the predicates that lead to blank nodes, or take fewer entities."
            )
        rows, parts = scoped(rows), []
        for part, ((route, selection), _) in enumerate(asked):
            own = rows.filter(pl.col("part") == f'"{part}"').drop([] if route else ["here"])
            parts.append(_as_triples(own, selection))
            self._note_routes(parts[-1], route, selection.inverse)
        return pl.concat(parts).select(*TRIPLE)

    def _hub_error(self, question: Question, hub: str, inverse: bool) -> LodfeatError:
        text = question.text("largest_fan", [hub])
        predicate, size = self.asker.client.select(text, ["p", "size"]).row(0)
        return LodfeatError(
            f"{hub[1:-1]} has more than {self.asker.max_rows:,} {'incoming ' * inverse}edges, "
            f"{int(size.split(chr(34))[1]):,} of them by {predicate[1:-1]}. Leave those out with "
            f"exclude (--exclude {predicate[1:-1]}), or raise max_rows (--max-rows)."
        )


def _as_triples(rows: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    here = "here" if "here" in rows.columns else "node"
    subject, end = ("there", here) if selection.inverse else (here, "there")
    return selection.apply(rows.select("node", subject=subject, predicate="p", object=end))


def _tests(selection: Selection) -> list[str]:
    """A selection in SPARQL. It may let more through, which `Selection.apply` then drops."""
    tests, include = [], selection.include
    exclude = sorted(selection.exclude, key=lambda name: ("*" not in name, name))[:MOST_LISTED]
    if include is not None and len(include) <= MOST_LISTED:
        tests.append(sparql.is_among("?p", sorted(include)))
    if exclude:
        tests.append(f"!({sparql.is_among('?p', exclude)})")
    if selection.language:
        wish = sparql.string(selection.language.lower())
        tests.append(query("language", term="?there", language=wish))
    return tests


def _scope(selection: Selection) -> str:
    return json.dumps(vars(selection), default=sorted)


def _selection(scope: str) -> Selection:
    saved = Selection(**json.loads(scope))
    include = None if saved.include is None else frozenset(saved.include)
    return replace(saved, include=include, exclude=frozenset(saved.exclude))
