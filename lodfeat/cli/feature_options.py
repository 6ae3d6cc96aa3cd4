"""The options of the transformers. One that is not given keeps the method's own default."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Option

from lodfeat.cli.options import Memory, OnMissing, Text, Texts, text
from lodfeat.features.methods import (
    AUTO_DEPTH,
    DEFAULT_METHOD,
    METHODS,
    make_transformer,
    method_defaults,
)

Number = int | None
Flag = bool | None
Method = Annotated[str, Option(help=f"One of: {', '.join(METHODS)}.", metavar="NAME")]


@dataclass
class WalkOptions:
    depth: Annotated[Number, text("The most steps in a path; in a database, joins.", "N")] = None
    direction: Annotated[Text, text("Which way to follow predicates.", "out|in|both")] = None
    include: Annotated[Texts, text("Follow only this predicate, column or table. Repeatable.")] = (
        None
    )
    exclude: Annotated[Texts, text("Leave out this predicate, column or table. Repeatable.")] = None
    min_support: Annotated[Number, text("Keep what this many entities have. [default: 2]", "N")] = (
        None
    )
    siblings: Annotated[Flag, Option(help="Let a step be followed at once by its inverse.")] = None
    literals: Annotated[
        Text, text("Compare by value or by spelling. [default: auto]", "auto|terms")
    ] = None
    language: Annotated[Text, text("The language of labels in names. [default: en]", "TAG")] = None
    on_missing: OnMissing = None
    memory: Memory = None


@dataclass
class MethodOptions:
    max_features: Annotated[Number, text("Keep only the features with the most support.", "N")] = (
        None
    )
    keep_leaks: Annotated[
        Flag, Option("--keep-leaks", help="Keep what only restates the label.")
    ] = None
    names: Annotated[Text, text("Plain names suit XGBoost and LightGBM.", "readable|plain")] = None
    weighting: Annotated[Text, text("What a cell holds: binary, count, relative or tfidf.")] = None
    bins: Annotated[Number, text("How many bins to cut numbers and dates into.", "N")] = None
    layout: Annotated[
        Text, text("binary-vector: by default nominal in a dense file.", "binary|nominal")
    ] = None
    keep_nodes: Annotated[
        Flag, Option("--keep-nodes", help="binary-vector: keep the nodes on the way.")
    ] = None
    predicate: Annotated[Text, text("types: what gives the classes. [default: rdf:type]")] = None
    hierarchy: Annotated[
        Texts, text("types: add the classes above, by rdfs:subClassOf, say.", "PREDICATE")
    ] = None
    binning: Annotated[
        Text, text("wordification, dara: what bins have equal.", "frequency|width")
    ] = None
    ngrams: Annotated[
        Number, text("wordification: combine up to this many items of a row.", "N")
    ] = None
    max_categories: Annotated[
        Number, text("aggregates: count this many values of a column.", "N")
    ] = None
    max_conditions: Annotated[
        Number, text("aggregates: restrict sums to this many categories.", "N")
    ] = None
    nested: Annotated[Flag, Option(help="aggregates: also aggregate aggregates.")] = None
    windows: Annotated[
        Texts, text("aggregates: a last span of time, such as 30d. Repeatable.", "DURATION")
    ] = None
    p: Annotated[
        Number, Option("--p", help="dara: how many columns make a pattern.", metavar="N")
    ] = None
    n_clusters: Annotated[
        Number, text("dara: clusters for each table. [default: the best]", "N")
    ] = None


@dataclass
class FeatureOptions:
    walk: WalkOptions
    particular: MethodOptions
    method: Method = DEFAULT_METHOD

    def depth(self) -> int:
        return depth_of(self.method, self.walk)

    def make(self, graph: Any, **suited: Any) -> Any:
        """The transformer, with those of the `suited` options that it has and were not given."""
        known = method_defaults(self.method)
        suited = {name: value for name, value in suited.items() if name in known}
        return make_transformer(
            self.method, graph, **suited | given(self.walk) | given(self.particular)
        )


def depth_of(method: str | None, walk: WalkOptions) -> int:
    """How many joins of a database may be needed."""
    usual = method_defaults(method or DEFAULT_METHOD).get("depth", 1) or AUTO_DEPTH
    return usual if walk.depth is None else walk.depth


def given(options: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value not in (None, [])}
