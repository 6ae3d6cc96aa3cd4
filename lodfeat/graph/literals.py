"""The dictionary of literals, and the value that each spelling stands for."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lodfeat.graph import terms
from lodfeat.graph.arrays import Array, lookup_series
from lodfeat.graph.edges import Edges

DAY = 86_400
EXACT_INTEGERS = 2**53  # A float cannot tell larger integers apart, so those are kept as text.

# The SPARQL of a feature uses these same lists and patterns, so that both agree on what is what.
INTEGER_TYPES = [
    *("integer", "long", "int", "short", "byte"),
    *("nonNegativeInteger", "positiveInteger", "nonPositiveInteger", "negativeInteger"),
    *("unsignedLong", "unsignedInt", "unsignedShort", "unsignedByte"),
]
NUMBER_TYPES = [*INTEGER_TYPES, "decimal", "float", "double"]
DATE_TYPES = ["date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth"]
NUMBER_PATTERN = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$"
# Groups: year 1, month 3, day 5, hour 7, minute 8, second 9, zone's hours 12 and minutes 13.
DATE_PATTERN = (
    r"^(-?[0-9]{3,9})(-(0[1-9]|1[0-2])(-(0[1-9]|[12][0-9]|3[01])"
    r"(T([0-9]{2}):([0-9]{2}):([0-9]{2}([.][0-9]+)?))?)?)?(Z|([+-][0-9]{2}):([0-9]{2}))?$"
)
NO_SUCH_DAY = r"^-?[0-9]+-(02-3[01]|(04|06|09|11)-31)"


@dataclass(frozen=True, eq=False)
class Literals:
    """Distinct literals, numbered in order: the texts, then the numbers, then the dates.

    So any test of a value, be it an equality or an interval, is a range of those numbers.
    """

    texts: pl.Series  # as terms; all that is neither a number nor a date
    numbers: Array = field(default_factory=lambda: np.empty(0))
    dates: Array = field(default_factory=lambda: np.empty(0))  # seconds since 1970, UTC

    def __len__(self) -> int:
        return len(self.texts) + len(self.numbers) + len(self.dates)

    def span(self, dates: bool) -> tuple[int, Array]:
        """The code of the first date or number, and all their values."""
        if dates:
            return len(self.texts) + len(self.numbers), self.dates
        return len(self.texts), self.numbers

    def plain(self, codes: Array) -> pl.Series:
        """Each literal as the text that a table would show."""
        text = pl.Series([None] * len(codes), dtype=pl.String)
        places = np.flatnonzero(codes < len(self.texts))
        spelled = pl.lit(self.texts.gather(codes[places]))
        text.scatter(places, pl.select(terms.lexical(spelled)).to_series())
        for dates in (False, True):
            first, values = self.span(dates)
            places = np.flatnonzero((codes >= first) & (codes < first + len(values)))
            shown = (date_text if dates else number_text)(pl.lit(values[codes[places] - first]))
            text.scatter(places, pl.select(shown).to_series())
        return text


@dataclass(frozen=True, eq=False)
class Attributes:
    """The edges that end in a literal, and the dictionary that their objects refer to."""

    edges: Edges
    literals: Literals

    def by_value(self) -> Attributes:
        """The same attributes with the spellings of one value merged: `1`, `01` and `1.0`."""
        parsed = parse_values(self.literals.texts)
        number, date = parsed["number"].to_numpy(), parsed["date"].to_numpy()
        texts = parsed["text"].drop_nulls().unique().sort()
        literals = Literals(texts, *(np.unique(v[~np.isnan(v)]) for v in (number, date)))
        codes = lookup_series(texts, parsed["text"].fill_null(""))
        for dates, values in ((False, number), (True, date)):
            first, known = literals.span(dates)
            found = ~np.isnan(values)
            codes[found] = first + np.searchsorted(known, values[found])
        edges = self.edges
        count = len(edges.sizes)
        merged = Edges.from_triples(edges.subjects, edges.predicates, codes[edges.objects], count)
        return Attributes(merged, literals)


def parse_values(spelled: pl.Series) -> pl.DataFrame:
    """For each literal one of `number`, `date` (in seconds) and `text` (a term); null the rest.

    An ill-typed literal, NaN and the infinities stay texts.
    """
    term, kind, text = pl.col("term"), pl.col("kind"), pl.col("lexical")
    frame = pl.DataFrame({"term": spelled}).with_row_index()
    typed = frame.filter(term.str.ends_with(">")).with_columns(
        kind=terms.datatype(term).str.strip_prefix(terms.XSD),
        lexical=terms.lexical(term).str.strip_chars(" "),
    )
    number = text.cast(pl.Float64, strict=False) + 0.0  # makes -0 into 0
    is_number = kind.is_in(NUMBER_TYPES) & text.str.contains(NUMBER_PATTERN) & number.is_finite()
    is_huge = kind.is_in(INTEGER_TYPES) & (number.abs() >= EXACT_INTEGERS)
    is_date = kind.is_in(DATE_TYPES) & ~text.str.contains(NO_SUCH_DAY)
    truth = text.replace({"1": "true", "0": "false"})
    values = typed.select(
        "index",
        number=pl.when(is_number & ~is_huge).then(number),
        date=_seconds(pl.when(is_date).then(text).str.extract_groups(DATE_PATTERN)),
        respelled=pl.when(kind == "boolean").then(terms.typed(truth, "boolean")),
    )
    is_text = pl.col("number").is_null() & pl.col("date").is_null()
    return frame.join(values, on="index", how="left", maintain_order="left").select(
        "number", "date", text=pl.when(is_text).then(pl.coalesce("respelled", "term"))
    )


def _seconds(groups: pl.Expr) -> pl.Expr:
    def part(group: int, absent: int | None = 0) -> pl.Expr:
        value = groups.struct.field(str(group)).cast(pl.Float64)
        return value if absent is None else value.fill_null(absent)

    # Days of the Gregorian calendar, in years that start in March so that leap days come last.
    month = part(3, 1)
    year = part(1, None) - (month < 3)
    days = 365 * year + year // 4 - year // 100 + year // 400 - 719_469
    days += (153 * ((month + 9) % 12) + 2) // 5 + part(5, 1)
    west = groups.struct.field("12").str.starts_with("-")
    zone = 60 * part(12) + pl.when(west).then(-part(13)).otherwise(part(13))
    return 60 * (60 * (24 * days + part(7)) + part(8) - zone) + part(9)


def number_text(number: pl.Expr) -> pl.Expr:
    """The shortest text that reads back as the number, with no `.0` after a whole one."""
    return number.cast(pl.String).str.strip_suffix(".0")


def date_text(seconds: pl.Expr) -> pl.Expr:
    """A time in ISO spelling, with no clock after a midnight."""
    moment = (seconds * 1e6).round().cast(pl.Int64, strict=False)
    calendar = moment.abs() < 8e18  # The calendar ends some 260,000 years from now.
    text = pl.when(calendar).then(moment).cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %T%.f")
    years = pl.format(
        "year {}", (1970 + seconds / (365.2425 * DAY)).round().cast(pl.Int64, strict=False)
    )
    return pl.coalesce(text.str.strip_suffix(" 00:00:00"), years)
