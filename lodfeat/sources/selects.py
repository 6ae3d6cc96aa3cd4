"""A user's own SELECT, on an endpoint or a loaded graph: for entities, or for more columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import polars as pl
import pyoxigraph

from lodfeat.errors import LodfeatError, listing
from lodfeat.files import PathLike, reading
from lodfeat.graph import sparql, terms
from lodfeat.graph.entities import entity_columns
from lodfeat.graph.graph import Graph
from lodfeat.graph.literals import parse_values
from lodfeat.graph.prefixes import WELL_KNOWN, expand
from lodfeat.resources import query as template
from lodfeat.sources.endpoint.complete import VALUES, Question
from lodfeat.sources.endpoint.replies import read_reply

# Strings, IRIs and comments, in which a word or a brace means nothing.
_INERT = re.compile(
    r'''"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|'''
    r"""<[^\x00-\x20<>"{}|^`\\]*>|\\.|#[^\n]*""",
    re.DOTALL,
)


def select(source: Any, query: str, entities: Any = None) -> pd.DataFrame:
    """The distinct rows of a SELECT query: all of them, or an error.

    With `entities`, the query must select `?entity`. The result then has a row for each of them,
    in their order, and a column for each other variable.
    """
    return select_rows(source, query, entities).to_pandas()


def read_query(path: PathLike) -> str:
    with reading(path) as stream:
        try:
            return stream.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise LodfeatError(f"{path} is not UTF-8 text. Save it as that.") from None


def predicates_to(variable: str, query: str, prefixes: Mapping[str, str]) -> list[str]:
    """The predicates whose object is a variable in a query.

    >>> predicates_to("y", "PREFIX e: <urn:> SELECT ?y { ?x e:a/e:b ?y ; e:c ?yy }", {})
    ['urn:b']
    """
    declared = {**prefixes, **dict(re.findall(r"(?i)PREFIX\s+([^\s:]*):\s*<([^>]*)>", query))}
    names = re.findall(rf"(<[^\s<>]*>|[\w.-]*:[\w.-]+)\s*[?$]{re.escape(variable)}\b", query)
    return [expand(name, declared) for name in names]


def select_rows(source: Any, query: str, entities: Any = None) -> pl.DataFrame:
    question = _question(query, source.prefixes, for_entities=entities is not None)
    if entities is None:
        rows = _ask(source, question, [""])
        return pl.DataFrame(map(_values, rows.sort(pl.all())))
    names = entity_columns(entities)[0].cast(pl.String).fill_null("")
    nodes = pl.Series("entity", [f"<{expand(name, source.prefixes)}>" for name in names], pl.String)
    rows = _ask(source, question, list(filter(sparql.is_nameable, nodes.unique().sort())))
    if len(repeated := rows["entity"].filter(rows["entity"].is_duplicated()).unique().sort()):
        raise LodfeatError(
            f"The query has several rows for {listing(repeated, 3)}, and a column holds one value "
            "for each entity. Aggregate them, with GROUP BY ?entity."
        )
    aligned = nodes.to_frame().join(rows, on="entity", how="left", maintain_order="left")
    return pl.DataFrame(map(_values, aligned.drop("entity")))


def _question(query: str, prefixes: Mapping[str, str], for_entities: bool) -> Question:
    """A query taken apart, so that it can stand inside the one that counts its rows."""
    code = _INERT.sub(lambda inert: (" " if inert[0][0] == "#" else "~") * len(inert[0]), query)
    head = re.match(r"(?i)(?:\s*(?:PREFIX\s+[^\s:]*:|BASE)\s*~+)*\s*(?=SELECT\b)", code)
    depth, opening, variables = 0, 0, []
    for token in re.finditer(r"(?i)(\bAS\s+)?[?$](\w+)|[(){]", code):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == "{" and not depth:
            opening = token.end()
            break
        if token[2] and depth == bool(token[1]):
            variables.append(token[2])
    if not head or not opening:
        raise LodfeatError("The query must be a SPARQL SELECT, such as SELECT ?entity WHERE { … }.")
    variables = variables or re.findall(r"[?$](\w+)", code)
    if not variables or (for_entities and "entity" not in variables):
        raise LodfeatError("The query must select ?entity.")

    clause = re.search(r"(?i)(?:\bFROM\s*(?:NAMED\s*)?(?:~+|[\w.-]*:[\w.-]*)\s*)+", code[:opening])
    start, stop = clause.span() if clause else (opening, opening)
    values = f" {template('entity_values', values=VALUES)} " if for_entities else ""
    body = query[head.end() : start] + query[stop:opening] + values + query[opening:]
    known = {**WELL_KNOWN, **prefixes}
    used = set(re.findall(r"([\w.-]*):", code)) - set(re.findall(r"([\w.-]*):", head[0]))
    declared = [f"PREFIX {name}: {sparql.iri(known[name])}\n" for name in sorted(used & set(known))]
    names = tuple(dict.fromkeys(variables))
    return Question(
        f"{{ {body}\n}}",
        names,
        key="entity" if for_entities else None,
        literals=tuple(name for name in names if name != "entity"),
        prologue="".join(declared) + query[: head.end()],
        dataset=query[start:stop],
    )


def _ask(source: Any, question: Question, values: list[str]) -> pl.DataFrame:
    if not isinstance(source, Graph):
        return source.asker.ask(question, values)
    if re.search(r"(?i)(?<![\w?$:])SERVICE(?![\w:])", _INERT.sub(" ", question.pattern)):
        raise LodfeatError("A query on a file cannot use SERVICE: it would open a connection.")
    store = pyoxigraph.Store()
    line = pl.concat_str(pl.all(), separator=" ") + " .\n"
    text = source.triples().select(line.str.join()).item()
    try:
        store.load(text, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
        solutions: Any = store.query(replace(question, dataset="").text("rows", values))
        body = solutions.serialize(format=pyoxigraph.QueryResultsFormat.JSON)
    except (SyntaxError, RuntimeError) as error:
        raise LodfeatError(f"The query cannot be run: {str(error)[:200]}") from None
    return read_reply(body, question.variables)


def _values(column: pl.Series) -> pl.Series:
    """Numbers if all the terms are, and else their texts and bare IRIs."""
    numbers = parse_values(column.fill_null(""))["number"].alias(column.name)
    if numbers.null_count() == column.null_count() < len(column):
        is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.cast(pl.Int64) if is_whole else numbers
    return (
        column.to_frame("term").select(terms.plain(pl.col("term"))).to_series().alias(column.name)
    )
