"""What is particular to the public services: their limits, and their bookkeeping."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from lodfeat.graph import terms
from lodfeat.graph.prefixes import WELL_KNOWN
from lodfeat.graph.source import NAMING

SAME_AS = terms.OWL + "sameAs"


@dataclass(frozen=True)
class Preset:
    """The names of queries are those of files in `queries/`."""

    url: str | None = None
    connections: int = 4
    most_connections: int = 50
    interval: float = 0  # the least seconds between two requests
    timeout: float = 60
    pause: float = 0  # the least seconds to wait after a 429 that names no time
    needs_contact: bool = False
    typing: str = terms.TYPE
    subclass: str = terms.RDFS + "subClassOf"
    redirect: str = WELL_KNOWN["dbo"] + "wikiPageRedirects"
    naming: frozenset[str] = NAMING
    edges_out: str = "edges_out"
    predicates: str = "predicates"
    classes: str | None = "classes"
    not_bookkeeping: str | None = None
    only_for_names: frozenset[str] = frozenset()  # bookkeeping that is fetched to name things


PRESETS = {
    # Published limits: 50 connections, 100 requests a second, 120 s and 10,000 rows a query.
    "dbpedia": Preset(
        "https://dbpedia.org/sparql",
        interval=0.05,
        timeout=130,
        predicates="dbpedia_predicates",
        classes="dbpedia_classes",
        not_bookkeeping="dbpedia_not_bookkeeping",
    ),
    # Published limits: 60 s a query, 60 s of work and 30 errors a minute. Its operators ask for
    # one request at a time, a contact in the User-Agent, and a minute's rest after a 429.
    "wikidata": Preset(
        "https://query.wikidata.org/sparql",
        connections=1,
        most_connections=5,
        interval=0.2,
        timeout=70,
        pause=60,
        needs_contact=True,
        typing=WELL_KNOWN["wdt"] + "P31",
        subclass=WELL_KNOWN["wdt"] + "P279",
        redirect=SAME_AS,
        naming=frozenset({terms.LABEL}),
        edges_out="wikidata_edges_out",
        predicates="wikidata_predicates",
        classes=None,
        not_bookkeeping="wikidata_not_bookkeeping",
        only_for_names=frozenset({terms.LABEL}),
    ),
}


def preset_of(url: str) -> str | None:
    """The preset that a public service's URL stands for."""
    hosts = {urlsplit(preset.url or "").hostname: name for name, preset in PRESETS.items()}
    return hosts.get(urlsplit(url).hostname)
