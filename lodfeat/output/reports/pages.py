"""Filling in the templates. All text is escaped, and data for scripts is packed."""

import base64
import gzip
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from lodfeat.errors import counted, listing

# Okabe and Ito's colours, which colour-blind readers can tell apart; less their faint yellow.
COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#3a3a3a"
GREY = "#b4bcc6"


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def packed(data: Any) -> Markup:
    """Bytes, or else JSON, as gzip in base64: small, and with no character that ends a script."""
    raw = data if isinstance(data, bytes) else json.dumps(data, allow_nan=False).encode()
    return Markup(base64.b64encode(gzip.compress(raw, 6, mtime=0)).decode())


def breakable(name: str) -> Markup:
    """A name that may wrap after a slash or an underscore, and so not within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[/_])", name))


def colour(number: int) -> str:
    """The colour of a class. Those past the palette share a grey."""
    return COLOURS[number] if number < len(COLOURS) else GREY


def percent(share: float) -> str:
    """A share that is rounded to none or to all only if it is.

    >>> percent(0.25), percent(0.001), percent(0.999), percent(1)
    ('25%', '<1%', '>99%', '100%')
    """
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, colour=colour, grey=GREY)
    environment.filters.update(
        breakable=breakable,
        counted=counted,
        listing=listing,
        packed=packed,
        percent=percent,
        number="{:,}".format,
        fixed="{:.2f}".format,
        width=lambda share: f"{100 * share:.2f}%",
    )
    return environment
