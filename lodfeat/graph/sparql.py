"""The one place where users' IRIs and text are spelled for SPARQL, so that they stay text."""

import re
from collections.abc import Iterable

from pyoxigraph import NamedNode

from lodfeat.errors import LodfeatError

_SAFE_IRI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"{}|^`\\]*')
# Most IRIs are plainly valid, and need no parser to say so.
PLAIN_TERM = r"^<https?://[A-Za-z0-9.-]+/[A-Za-z0-9_./:(),~-]*(#[A-Za-z0-9_.-]*)?>$"
_PLAIN_TERM = re.compile(PLAIN_TERM.replace("$", r"\Z"))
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


def is_nameable(term: str) -> bool:
    """Whether a term is an IRI that every server takes in a query.

    >>> [is_nameable(term) for term in ("<urn:café>", "<urn:a b>", "<urn:100%>", "_:b")]
    [True, False, False, False]
    """
    if _PLAIN_TERM.match(term):
        return True
    try:
        return term.startswith("<") and is_safe_iri(NamedNode(term[1:-1]).value)
    except ValueError:
        return False


def is_node(variable: str, term: str) -> str:
    """The test that a variable holds an IRI, valid or not, which is given as a term."""
    if is_nameable(term):
        return f"{variable} = {term}"
    return f"isIRI({variable}) && STR({variable}) = {string(term[1:-1])}"


def is_among(variable: str, iris: Iterable[str]) -> str:
    """The test that a variable holds one of some IRIs, which may start or end with `*`.

    >>> print(is_among("?p", ["urn:a", "urn:b*"]))
    ?p IN (<urn:a>) || STRSTARTS(STR(?p), "urn:b")
    """
    listed, tests = [], []
    for name in iris:
        if name.endswith("*"):
            tests.append(f"STRSTARTS(STR({variable}), {string(name[:-1])})")
        elif name.startswith("*"):
            tests.append(f"STRENDS(STR({variable}), {string(name[1:])})")
        elif is_nameable(f"<{name}>"):
            listed.append(iri(name))
        else:
            tests.append(f"STR({variable}) = {string(name)}")
    return " || ".join([f"{variable} IN ({', '.join(listed)})"] * bool(listed) + tests) or "1 = 0"


def tagged(text: str, language: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{1,8}(-[A-Za-z0-9]{1,8})*", language):
        raise LodfeatError(f"language must be a tag such as en or pt-BR; got {language!r}.")
    return f"{string(text)}@{language}"
