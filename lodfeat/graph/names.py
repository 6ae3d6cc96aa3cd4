"""Finding predicates and classes by the names people type, and naming IRIs for people to read."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from lodfeat.errors import LodfeatError, did_you_mean, listing
from lodfeat.graph import terms
from lodfeat.graph.prefixes import expand, local_name, shorten

if TYPE_CHECKING:
    from lodfeat.graph.graph import Graph

LONGEST_NAME = 60
LABEL_PREDICATES = (terms.LABEL, terms.SKOS + "prefLabel")
NAME_PREDICATES = "[/#](name|title)$"
_WIKIDATA_PROPERTY = r"^http://www\.wikidata\.org/prop/direct(-normalized)?/"


def match_iris(
    name: str, iris: Sequence[str], prefixes: Mapping[str, str], what: str, check: bool = True
) -> list[int]:
    """The places in `iris` that a name means: an IRI, a prefixed name or a unique local name.

    A final `*` matches any ending. With `check`, a name that means nothing is an error.
    """
    iri = expand(name, prefixes)
    if iri in iris:
        return [iris.index(iri)]
    candidates = pl.Series(iris, dtype=pl.String)
    local = pl.select(local_name(pl.lit(candidates))).to_series()
    if iri.endswith("*"):
        found = candidates.str.starts_with(iri[:-1]) | local.str.starts_with(iri[:-1])
    else:
        found = local == iri
        if check and found.sum() > 1:
            raise LodfeatError(
                f'"{name}" is the local name of more than one {what}: '
                f"{listing(candidates.filter(found))}. Give the full IRI or a prefixed name."
            )
    if check and not found.any():
        prefixed = ":" in name and "//" not in name
        choices = (
            shorten(candidates, prefixes) if prefixed else candidates if "/" in name else local
        )
        raise LodfeatError(f'The graph has no {what} "{name}". {did_you_mean(name, choices)}')
    return found.arg_true().to_list()


def match_predicates(graph: "Graph", name: str, check: bool = True) -> list[int]:
    """The predicates that a name means. In a database it names a column or a whole table."""
    name = name.strip().removeprefix("^")
    if name in graph.predicate_numbers:
        return [graph.predicate_numbers[name]]
    if graph.rows:
        return graph.rows.match_predicates(name, check)
    return match_iris(name, graph.predicates, graph.prefixes, "predicate", check)


def readable_iris(graph: "Graph", iris: pl.Series, language: str = "en") -> pl.Series:
    """Short, distinct names for distinct IRIs. One that is opaque (Q42) goes by its label."""
    name, short, label = pl.col("name"), pl.col("short"), pl.col("label")
    frame = pl.DataFrame({"iri": iris, "short": shorten(iris, graph.prefixes)})
    opaque = frame["short"].str.contains(r"\d[^:]*$")
    frame = frame.with_columns(label=_labels(graph, iris, opaque, language))
    frame = frame.with_columns(name=pl.coalesce(label, short))
    # "Paris", then "Paris (wd:Q90)", or else "Paris", then "fr/Paris", and at last the IRI.
    tail = pl.col("iri").str.extract(r"([^/#]+[/#]+[^/#]+)[/#]*$")
    for longer in (pl.coalesce(label + " (" + short + ")", tail, name), "<" + pl.col("iri") + ">"):
        if frame["name"].n_unique() == len(frame):
            break
        frame = frame.with_columns(name=pl.when(name.is_duplicated()).then(longer).otherwise(name))
    return frame["name"]


def abridged(text: pl.Expr) -> pl.Expr:
    """Text on one line, cut to the length of a name."""
    line = text.str.replace_all(r"[\s\x00-\x1f]+", " ").str.strip_chars()
    cut = line.str.head(LONGEST_NAME - 1) + "…"
    return pl.when(line.str.len_chars() > LONGEST_NAME).then(cut).otherwise(line)


def _labels(graph: "Graph", iris: pl.Series, wanted: pl.Series, language: str) -> pl.Series:
    """The best label of each wanted IRI: in `language`, else with none, else in English.

    A long opaque IRI that has no label makes do with a name or a title.
    """
    labels = pl.Series(dtype=pl.String).extend_constant(None, len(iris))
    predicates = pl.Series(graph.predicates, dtype=pl.String)
    is_label = predicates.is_in(LABEL_PREDICATES)
    naming = (is_label | predicates.str.contains(NAME_PREDICATES)).arg_true()
    if naming.is_empty() or not wanted.any():
        return labels
    places = wanted.arg_true()
    # Wikidata labels a property's entity, not the predicates that are made from it.
    owner = iris.gather(places).str.replace(_WIKIDATA_PROPERTY, "http://www.wikidata.org/entity/")
    nodes = graph.nodes.find("<" + owner + ">")
    is_long = owner.str.contains("[^/#:]{6}$")
    found = []
    for predicate in naming:
        owners, codes = graph.spelled.edges.join(predicate, nodes)
        texts = {"place": places.gather(owners), "term": graph.spelled.literals.texts.gather(codes)}
        frame = pl.DataFrame(texts).with_columns(makeshift=not is_label[predicate])
        found.append(frame if is_label[predicate] else frame.filter(is_long.gather(owners)))
    term, wish = pl.col("term"), language.lower()
    tag = terms.language(term).fill_null("")
    rank = pl.when(tag == wish).then(0).when(tag.str.starts_with(wish + "-")).then(1)
    rank = rank.when(tag.is_in(["", "mul"])).then(2).when(tag == "en").then(3)
    best = (
        pl.concat(found)
        .select("place", "makeshift", rank=rank, text=abridged(terms.lexical(term)))
        .filter(pl.col("rank").is_not_null(), pl.col("text") != "")
        .sort("makeshift", "rank", "text")
        .unique("place", keep="first")
    )
    return labels.scatter(best["place"], best["text"])
