"""The queries, ontologies and example data that ship with lodfeat."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template


def ontology_path(name: str) -> Path:
    """Where a file of `ontologies/` is installed."""
    return Path(str(files("lodfeat.ontologies") / name))


def example_path(name: str) -> Path:
    """Where the data of `lodfeat demo` is installed, such as "kitchen.ttl"."""
    return Path(str(files("lodfeat") / "data" / name))


def query(name: str, /, **parts: object) -> str:
    """The text of `queries/<name>.rq` without its comments, each `$part` filled in.

    The parts go in as they are: spell terms with `lodfeat.graph.sparql`.
    """
    return _template(name).substitute(parts)


@cache
def _template(name: str) -> Template:
    text = (files("lodfeat.queries") / f"{name}.rq").read_text(encoding="utf-8")
    return Template(re.sub(r"(?m)^ *#.*\n", "", text).strip())
