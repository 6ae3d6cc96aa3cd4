"""The one place where users' IRIs and text are spelled for SPARQL, so that they stay text."""

import re

from lodfeat.errors import LodfeatError

_SAFE_IRI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"{}|^`\\]*')
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def is_safe_iri(text: str) -> bool:
    """Whether an IRI can stand between `<` and `>`. Real data holds some that cannot."""
    return _SAFE_IRI.fullmatch(text) is not None


def iri(text: str) -> str:
    if not is_safe_iri(text):
        raise LodfeatError(f"{text!r} is not a full, valid IRI, so a query cannot name it.")
    return f"<{text}>"


def string(text: str) -> str:
    r"""A string literal.

    >>> print(string('say "hi"\n'))
    "say \"hi\"\n"
    """
    # Some servers expand \uXXXX before they parse, so no backslash of the text may start one.
    escaped = re.sub(r"(?<=\\)[uU]", lambda u: f"\\U{ord(u[0]):08X}", text.translate(_ESCAPES))
    return f'"{escaped}"'
