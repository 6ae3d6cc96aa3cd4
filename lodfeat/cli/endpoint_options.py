"""The options of a SPARQL endpoint. Secrets are read from the environment, never from these."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lodfeat.errors import LodfeatError


def _option(help: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=f"Endpoint: {help}", metavar=metavar, show_default=False)


@dataclass
class EndpointOptions:
    preset: Annotated[str | None, _option("treat a mirror as dbpedia or wikidata.", "NAME")] = None
    graphs: Annotated[
        list[str] | None, _option("a named graph. Repeatable.", "IRI", "--graph", "--graphs")
    ] = None
    prefixes: Annotated[
        list[str] | None, _option("a prefix. Repeatable.", "NAME=IRI", "--prefix", "--prefixes")
    ] = None
    user: Annotated[str | None, _option("whose password LODFEAT_PASSWORD is.", "NAME")] = None
    auth: Annotated[str | None, _option("how it is sent. [default: basic]", "basic|digest")] = None
    contact: Annotated[str | None, _option("how its operator can reach you.", "ADDRESS")] = None
    bookkeeping: Annotated[
        bool | None, _option("keep wiki links and external ids.", None, "--bookkeeping")
    ] = None
    all_languages: Annotated[
        bool | None, _option("take texts in any language.", None, "--all-languages/--one-language")
    ] = None
    cache: Annotated[Path | None, _option("where replies are kept.", "FOLDER")] = None
    no_cache: Annotated[bool, _option("keep no reply on disk.", None, "--no-cache")] = False
    max_age: Annotated[float | None, _option("how long they are used. [default: 7]", "DAYS")] = None
    refresh: Annotated[bool | None, _option("ask for everything anew.", None, "--refresh")] = None
    timeout: Annotated[float | None, _option("for one request. [default: 60]", "SECONDS")] = None
    retries: Annotated[int | None, _option("of a failed request. [default: 4]", "N")] = None
    connections: Annotated[int | None, _option("requests at a time. [default: 4]", "N")] = None
    batch_size: Annotated[int | None, _option("nodes in a request. [default: 100]", "N")] = None
    max_rows: Annotated[
        int | None, _option("refuse a node with more edges. [default: 200000]", "N")
    ] = None

    def given(self) -> dict[str, Any]:
        """The arguments of `lodfeat.Endpoint`."""
        options = {name: value for name, value in asdict(self).items() if value not in (None, [])}
        if options.pop("no_cache"):
            options["cache"] = False
        if self.prefixes:
            pairs = [prefix.partition("=") for prefix in self.prefixes]
            if not all(iri for _, _, iri in pairs):
                raise LodfeatError("--prefix takes NAME=IRI, such as ex=http://example.org/.")
            options["prefixes"] = {name.removesuffix(":"): iri for name, _, iri in pairs}
        return options
