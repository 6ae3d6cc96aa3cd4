"""The parts of feature names that all kinds of features share."""

import polars as pl

from lodfeat.graph.literals import date_text, number_text

_WORDS = {"<": " lt ", ">=": " ge ", "^": " inv ", " -": " minus ", "[-": " minus "}


def interval_names(low: pl.Series, high: pl.Series, dates: pl.Series) -> pl.Series:
    """What follows a path's name for each interval: ` = 3`, ` < 3`, ` >= 3` or ` in [3, 5)`."""
    frame = pl.DataFrame({"low": low, "high": high, "dates": dates})
    start, end = (
        pl.when("dates").then(date_text(pl.when("dates").then(side))).otherwise(number_text(side))
        for side in (pl.col("low"), pl.col("high"))
    )
    name = (
        pl.when(pl.col("low") == pl.col("high"))
        .then(" = " + start)
        .when(pl.col("low").is_infinite())
        .then(" < " + end)
        .when(pl.col("high").is_infinite())
        .then(" >= " + start)
        .otherwise(" in [" + start + ", " + end + ")")
    )
    return frame.select(name).to_series()


def made_unique(names: pl.Series, joint: str = " #") -> pl.Series:
    """The names, with a number after each repeat of an earlier one.

    >>> made_unique(pl.Series(["a", "b", "a"])).to_list()
    ['a', 'b', 'a #2']
    """
    name = pl.col("name")
    while not all_distinct(names):
        repeat = pl.int_range(1, pl.len() + 1).over(name)
        numbered = pl.when(repeat > 1).then(name + joint + repeat.cast(pl.String)).otherwise(name)
        names = names.to_frame("name").select(numbered).to_series()
    return names


def all_distinct(names: pl.Series) -> bool:
    return names.hash().n_unique() == len(names) or names.n_unique() == len(names)


def plain_names(names: pl.Series) -> pl.Series:
    """Unique identifiers of ASCII letters, digits and `_`, as XGBoost and LightGBM need.

    >>> plain_names(pl.Series(["^worksAt/größe < -3.5"])).to_list()
    ['inv_worksAt_gro_e_lt_minus_3_5']
    """
    words = names.str.replace_many(_WORDS).str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    joined = words.str.replace_all("[^A-Za-z0-9]+", "_").str.strip_chars("_")
    return made_unique(joined.str.replace("^([0-9]|$)", "x${1}"), "_")
