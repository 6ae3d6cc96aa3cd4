"""The report on a fitted transformer: its paths, its features and what it left out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import polars as pl
from scipy.sparse import issparse

from lodfeat.errors import LodfeatError
from lodfeat.features.base import Propositionalizer
from lodfeat.features.feature import Feature
from lodfeat.output.reports.figures import bars

KIND = "features"
MOST_FEATURES, MOST_PATHS, MOST_BRIEF = 1000, 300, 10
QUERY_LETTERS = 3_000_000  # Of all the queries on a page.
_DESCRIPTION = {"name": pl.String, "path": pl.String, "kind": pl.String, "support": pl.Int64}


def page(features: Propositionalizer, table: Any = None) -> dict[str, Any]:
    described = describe(features)
    if table is not None and tuple(getattr(table, "shape", ()))[1:] != (len(described),):
        raise LodfeatError(
            f"table must be what the transformer returned, with its {len(described):,} columns."
        )
    missing = None if table is None else _missing(table)
    paths = paths_of(described)
    listed = described.join(paths.head(MOST_PATHS), on="path", how="semi", maintain_order="left")
    return {
        **about(features),
        "rows": None if table is None else table.shape[0],
        "missing": None if missing is None else missing.sum() / max(np.prod(table.shape), 1),
        "n_paths": len(paths),
        "paths": paths.head(MOST_PATHS).to_dicts(),
        "most_support": int(described["support"].to_numpy().max(initial=1)),
        "supports": _supports(described),
        "shown": list(_shown(features, listed, missing)),
    }


def brief(features: Propositionalizer) -> dict[str, Any]:
    if not hasattr(features, "columns_"):
        return {"method": type(features).__name__, "options": _options(features), "paths": None}
    paths = paths_of(describe(features))
    return {**about(features), "n_paths": len(paths), "paths": paths.head(MOST_BRIEF).to_dicts()}


def about(features: Propositionalizer) -> dict[str, Any]:
    """What a model's page says of its features too."""
    leaks = getattr(features, "leaks_", [])
    return {
        "method": type(features).__name__,
        "options": _options(features),
        "n_features": len(features.features_),
        "leaks": [vars(leak) for leak in leaks],
        "left_out": features.left_out(),
        "timeless": getattr(features, "timeless_", []),
    }


def describe(features: Propositionalizer) -> pl.DataFrame:
    if not hasattr(features, "columns_"):
        raise LodfeatError("The transformer has no features yet. Call its fit() first.")
    described = pl.from_pandas(features.describe(), schema_overrides=_DESCRIPTION)
    return described.with_row_index("place")


def paths_of(described: pl.DataFrame) -> pl.DataFrame:
    """Each path with its features' number, kinds and best support; the most fruitful first."""
    paths = described.group_by("path", maintain_order=True).agg(
        features=pl.len(),
        kinds=pl.col("kind").unique(maintain_order=True),
        support=pl.col("support").max(),
        example=pl.col("name").get(pl.col("support").arg_max()),
    )
    return paths.sort("features", "support", descending=True, maintain_order=True)


def query_of(feature: Feature) -> str:
    """The feature in its source's own language, or else why it cannot be."""
    try:
        is_database = feature.context and feature.context.graph.rows
        return feature.to_sql() if is_database else feature.to_sparql()
    except LodfeatError as error:
        return str(error)


def _shown(
    features: Propositionalizer, described: pl.DataFrame, missing: np.ndarray | None
) -> Iterator[dict[str, Any]]:
    """The best supported feature of every path, then the second best, and so on."""
    ranked = described.with_columns(
        rank=pl.col("support").rank("ordinal", descending=True).over("path")
    )
    chosen = ranked.bottom_k(MOST_FEATURES, by=["rank", -pl.col("support"), "place"])
    letters = 0
    for row in chosen.sort("rank", -pl.col("support"), "place").iter_rows(named=True):
        query = query_of(features.features_[row["place"]])
        if (letters := letters + len(query)) > QUERY_LETTERS:
            return
        yield row | {
            "query": query,
            "missing": None if missing is None else int(missing[row["place"]]),
        }


def _missing(table: Any) -> np.ndarray:
    if issparse(table):
        table = table.tocsr()
        return np.bincount(table.indices[np.isnan(table.data)], minlength=table.shape[1])
    return np.asarray(pd.isna(table.to_pandas() if isinstance(table, pl.DataFrame) else table)).sum(
        axis=0
    )


def _supports(described: pl.DataFrame) -> dict[str, int]:
    """How many features have a support of 1, of 2 to 4, of 5 to 9, of 10 to 19, and so on."""
    support = described["support"].to_numpy()
    edges = np.append(0, np.outer(10 ** np.arange(12), [1, 2, 5]))
    bins = np.searchsorted(edges, support, side="right") - 1
    counts, found = np.bincount(bins), {}
    for place in range(bins.min(initial=len(counts)), len(counts)):
        low, high = edges[place], min(edges[place + 1] - 1, support.max())
        found[f"{low:,}" if low == high else f"{low:,} to {high:,}"] = int(counts[place])
    return found


def _options(features: Propositionalizer) -> list[str]:
    """The options that are not at their defaults. The source is not one: it may hold a secret."""
    defaults = type(features)(None).get_params(deep=False)
    return [
        f"{name}={value!r:.200}"
        for name, value in features.get_params(deep=False).items()
        if name != "graph" and repr(value) != repr(defaults[name])
    ]


def _paths_chart(features: Propositionalizer, most: int = 30) -> go.Figure:
    paths = paths_of(describe(features)).head(most)
    return bars(paths["path"], {"features": paths["features"]}, "features")


def _support_chart(features: Propositionalizer) -> go.Figure:
    supports = _supports(describe(features))
    figure = bars(supports, {"features": supports.values()}, "features")
    return figure.update_yaxes(title="entities that have the feature")


CHARTS = {"paths": _paths_chart, "support": _support_chart}
