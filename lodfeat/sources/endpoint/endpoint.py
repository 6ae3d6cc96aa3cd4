"""A SPARQL endpoint as a source."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import polars as pl

from lodfeat.errors import LodfeatError, check_choice, listing
from lodfeat.files import PathLike
from lodfeat.graph import sparql
from lodfeat.graph.prefixes import expand
from lodfeat.graph.source import Gathering, Source
from lodfeat.resources import query
from lodfeat.sources.endpoint import cache as caching
from lodfeat.sources.endpoint.access import Access
from lodfeat.sources.endpoint.client import Client
from lodfeat.sources.endpoint.complete import VALUES, Asker, Question
from lodfeat.sources.endpoint.gathering import EndpointGathering
from lodfeat.sources.endpoint.presets import PRESETS, Preset, preset_of

DAY = 86_400
LONGEST_RUN = 3600  # However low `max_age` is, a run may use the replies of its last hour.


class Endpoint(Source):
    """A SPARQL endpoint, which any transformer takes in place of a graph.

    Making one sends nothing.

    Args:
        url: The endpoint's URL, "dbpedia", "wikidata", or a configured SPARQLWrapper.
        preset: Treat a mirror as "dbpedia" or "wikidata".
        graphs: Read only these named graphs.
        prefixes: Prefixes for names in options and features, beside the well-known ones.
        user: With `password`; by default LODFEAT_USER and LODFEAT_PASSWORD.
        token: A bearer token; by default LODFEAT_TOKEN.
        auth: How the password is sent: "basic" or "digest".
        contact: An address for the server's operator; by default LODFEAT_CONTACT.
        bookkeeping: With a preset, keep wiki links, external ids and the like.
        all_languages: Whether texts in any language are features. With a preset they are not.
        cache: The folder for replies; by default LODFEAT_CACHE, or the user's cache folder.
            False keeps them in memory.
        max_age: The days for which a cached reply is used.
        refresh: Use no reply from before now.
        timeout: The seconds that one request may take.
        retries: How often a failed request is sent again.
        connections: How many requests run at a time.
        batch_size: The most nodes in a request.
        max_rows: Refuse a node with more edges than this, and a query with more rows.
    """

    def __init__(
        self,
        url: Any,
        *,
        preset: str | None = None,
        graphs: str | Sequence[str] | None = None,
        prefixes: Mapping[str, str] | None = None,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
        auth: str | None = None,
        contact: str | None = None,
        bookkeeping: bool = False,
        all_languages: bool | None = None,
        cache: PathLike | bool = True,
        max_age: float = 7,
        refresh: bool = False,
        timeout: float | None = None,
        retries: int = 4,
        connections: int | None = None,
        batch_size: int = 100,
        max_rows: int = 200_000,
    ) -> None:
        if hasattr(url, "queryAndConvert"):
            access = Access.of_wrapper(url)
        else:
            access = Access(PRESETS.get(str(url).lower(), Preset()).url or str(url))
        public = preset_of(access.url)
        if (preset := preset or public) is not None:
            check_choice("preset", preset, PRESETS)
        self.preset = known = PRESETS[preset] if preset else Preset()
        self.prefixes, self.bookkeeping = dict(prefixes or {}), bookkeeping
        self.typing, self.naming = known.typing, known.naming
        self.hidden = frozenset() if bookkeeping else known.only_for_names
        self.all_languages = not preset if all_languages is None else all_languages

        listed = [graphs] if isinstance(graphs, str) else graphs or []
        named = [expand(name, self.prefixes) for name in listed] or access.graphs
        stated = {"user": user, "password": password, "token": token, "auth": auth}
        access = replace(
            access,
            graphs=named,
            **{name: value for name, value in stated.items() if value},  # type: ignore[arg-type]
        )
        if not public:  # A company's password is not for a public service.
            access.read_environment()
        contact = contact or os.environ.get("LODFEAT_CONTACT")
        if public and known.needs_contact and not contact:
            raise LodfeatError(
                f"{access.url} asks every program for a way to reach its user. Give an e-mail "
                "address or a URL as contact (--contact), or set LODFEAT_CONTACT."
            )
        timeout = known.timeout if timeout is None else timeout
        connections = known.connections if connections is None else connections
        _check("timeout", timeout, 0.001, DAY, whole=False)
        _check("max_age", max_age, 0, 100_000, whole=False)
        _check("retries", retries, 0, 100)
        _check("connections", connections, 1, known.most_connections if public else 64)
        _check("batch_size", batch_size, 1, 1000)
        _check("max_rows", max_rows, 1, 2**31 - 1)

        oldest = time.time() - (0 if refresh else max_age * DAY)
        replies = caching.Cache(_cache_file(cache, access), max(max_age * DAY, LONGEST_RUN), oldest)
        client = Client(
            access, timeout, retries, known.interval * bool(public), known.pause, contact
        )
        self.asker = Asker(client, replies, connections, batch_size, max_rows)

    def __repr__(self) -> str:
        return f"<Endpoint {self.url}>"

    @property
    def url(self) -> str:
        return self.asker.client.access.url

    @property
    def requests(self) -> int:
        """How many requests this endpoint and its views have sent."""
        return self.asker.client.requests

    def cost(self, nodes: int, triples: int) -> tuple[int, float | None]:
        """About how many requests and seconds a fetch takes, at the pace of the replies so far."""
        asker, client = self.asker, self.asker.client
        requests = ceil(max(nodes / asker.batch_size, 1.3 * triples / asker.row_limit))
        if not client.timings:
            return requests, None
        seconds, rows = np.array(client.timings).T
        latency = seconds.min()
        work = requests * latency + triples * (seconds - latency).sum() / max(rows.sum(), 1)
        return requests, max(
            work / min(asker.connections, requests or 1), requests * client.interval
        )

    def entity_terms(self, names: pl.Series) -> pl.Series:
        nodes = super().entity_terms(names)
        # These may well have triples, so they must not pass for missing ones.
        if invalid := [node for node in nodes if "://" in node and not sparql.is_nameable(node)]:
            raise LodfeatError(
                f"No query can name an invalid IRI: {listing(invalid, 3)}. "
                "Correct those entities, or take them out."
            )
        return nodes

    def gathering(self) -> Gathering:
        return EndpointGathering(self.asker, self.preset, self.bookkeeping)

    def present(self, nodes: pl.Series) -> pl.Series:
        found, rest = [], list(filter(sparql.is_nameable, nodes))
        for triple in ("?node ?p ?o", "?s ?p ?node"):
            question = Question(query("present", values=VALUES, triple=triple), ("node",), "node")
            found.append(self.asker.ask(question, rest)["node"])
            rest = sorted(set(rest) - set(found[-1]))
        return pl.concat(found)

    def has_predicate(self, iri: str) -> bool:
        return self._matches(sparql.iri(iri), "?o")

    def has_class(self, iri: str) -> bool:
        return self._matches(sparql.iri(self.typing), sparql.iri(iri))

    def all_predicates(self) -> list[str]:
        return self._listed(self.preset.predicates, "predicate")

    def all_classes(self) -> list[str]:
        return self._listed(self.preset.classes, "class")

    def _matches(self, predicate: str, end: str) -> bool:
        pattern = query("any_triple", predicate=predicate, object=end)
        return not self.asker.ask(Question(pattern, ("s",))).is_empty()

    def _listed(self, name: str | None, what: str) -> list[str]:
        remedy = f"Give the {what} as a full IRI or a prefixed name, and check its spelling."
        if name is None:
            raise LodfeatError(f"{self.url} has no such {what}. {remedy}")
        self._matches("?p", "?o")  # If it does not answer at all, the error should say that.
        try:
            found = self.asker.ask(Question(query(name), ("iri",)))["iri"]
        except LodfeatError as error:
            raise LodfeatError(f"Cannot list every {what}. {remedy} The cause: {error}") from None
        return found.filter(found.str.starts_with("<")).str.strip_chars("<>").sort().to_list()


def _cache_file(cache: PathLike | bool, access: Access) -> Path | None:
    if cache is False:
        return None
    usual = os.environ.get("LODFEAT_CACHE") or platformdirs.user_cache_path("lodfeat") / "endpoints"
    folder = Path(usual if cache is True else cache).expanduser().absolute()
    return folder / f"{access.identity()}.v{caching.VERSION}.sqlite"


def _check(option: str, value: Any, least: float, most: float, whole: bool = True) -> None:
    if not isinstance(value, Real) or not least <= float(value) <= most or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise LodfeatError(f"{option} must be {kind} from {least} to {most:,}; got {value!r}.")
