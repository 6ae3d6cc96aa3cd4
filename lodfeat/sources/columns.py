"""Finding the types of columns of text: numbers, truth values and dates as people spell them."""

import re
import warnings
from collections.abc import Mapping

import polars as pl

from lodfeat.errors import LodfeatError, LodfeatWarning
from lodfeat.sources.dates import DATE, ISO_DATE, are_serial_days, as_dates, serial_dates
from lodfeat.sources.numbers import NUMBER, as_numbers
from lodfeat.sources.spelling import MISSING, SAMPLE, Origin, lossless, without_missing

TRUTH = {"true": True, "false": False}
STATED_TRUTH = TRUTH | dict.fromkeys(["1", "t", "y", "yes"], True)
STATED_TRUTH |= dict.fromkeys(["0", "f", "n", "no"], False)
DATE_NAME = re.compile(r"(?i:^date$|[_ ]date$|^date[_ ]of)|[a-z]Date$")
NO_DATE = 'is not a date. Correct it, or state a format such as "%Y%m%d" in a schema file.'
TYPES = ("text", "integer", "number", "boolean", "date", "datetime")


def type_columns(
    frame: pl.DataFrame, origin: Origin | str = "the table", types: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """Give each column of text the type that all its values have, or the one stated in `types`.

    >>> cells = pl.DataFrame({"code": ["007", "12"], "price": ["1.250,5", "NA"]})
    >>> type_columns(cells).rows()
    [('007', 1250.5), ('12', None)]
    """
    origin = Origin(origin) if isinstance(origin, str) else origin
    types = types or {}
    return pl.DataFrame(
        [
            as_type(column, types[column.name], origin, frame)
            if column.name in types
            else found_type(column, origin, frame)
            for column in frame
        ]
    )


def found_type(column: pl.Series, origin: Origin, frame: pl.DataFrame | None = None) -> pl.Series:
    """`column` as numbers, truth values or dates if all of it is that, and otherwise as it is."""
    sample = _sample(column) if column.dtype == pl.String else []
    if sample and all(value in TRUTH for value in sample):
        truths = lossless(column, _truth(column, TRUTH))
        return column if truths is None else truths
    for noun, pattern, parse in (("number", NUMBER, as_numbers), ("date", DATE, as_dates)):
        fitting = sum(bool(re.match(pattern, value)) for value in sample)
        if fitting <= len(sample) / 2:
            continue
        found = parse(column, origin, frame) if fitting == len(sample) else None
        if found is None:
            _warn_of_strays(column, noun, pattern, origin)
        elif frame is not None and DATE_NAME.search(column.name) and are_serial_days(found):
            return serial_dates(found)
        else:
            return found
    return column


def _warn_of_strays(column: pl.Series, noun: str, pattern: str, origin: Origin) -> None:
    """A few slips among measurements; `2, 3, 4, more` is a category and passes in silence."""
    fits = without_missing(column).str.to_lowercase().str.contains(pattern)
    strays = (~fits).arg_true()
    if 0 < 2 * len(strays) < column.filter(fits).n_unique():
        warnings.warn(
            f'{origin.at(strays[0])}, column "{column.name}": "{column[strays[0]]}" is not a '
            f"{noun}, so the whole column is text. Correct it, or state the type in a schema file.",
            LodfeatWarning,
            stacklevel=2,
        )


def iso_dates(column: pl.Series, origin: Origin) -> pl.Series:
    """A column that is stored as text stays so, unless it holds ISO dates alone."""
    first = column.head(SAMPLE).drop_nulls().head(1).to_list()
    if first and not ISO_DATE.match(first[0]) and first[0].lower() not in MISSING:
        return column
    sample = _sample(column)
    if sample and all(ISO_DATE.fullmatch(value.upper()) for value in sample):
        return found_type(column, origin)
    return column


def as_type(
    column: pl.Series, kind: str, origin: Origin, frame: pl.DataFrame | None = None
) -> pl.Series:
    """`column` as one of `TYPES` or in a date format. A value that does not fit is an error."""
    text = as_text(column)
    if kind == "text":
        return text
    text = without_missing(text.str.strip_chars())
    typed: pl.Series | None
    if kind == "boolean":
        typed = _truth(text, STATED_TRUTH)
    elif kind in ("integer", "number"):
        typed = as_numbers(text, origin, frame, stated=True)
        typed = text.cast(pl.Float64, strict=False) if typed is None else typed
        if kind == "integer":
            origin.refuse(column, typed % 1 != 0, "is not a whole number. Correct it.")
        typed = typed.cast(pl.Int64 if kind == "integer" else pl.Float64, strict=False)
    elif kind in ("date", "datetime"):
        days = text.cast(pl.Float64, strict=False)
        serial = days.count() == text.count() and are_serial_days(days)
        typed = serial_dates(days) if serial else as_dates(text, origin, frame)
        if typed is None:
            origin.refuse(column, ~text.str.contains(f"(?i){DATE}"), NO_DATE)
            typed = text.clear(len(text))
        typed = typed.cast(pl.Date if kind == "date" else pl.Datetime("us"))
    else:
        try:
            typed = text.str.to_datetime(kind, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise LodfeatError(f'"{kind}" is not a date format, as "%d/%m/%Y" is.') from error
        typed = typed.dt.replace_time_zone(None)
        typed = typed if re.search("%[HIsTRX+c]", kind) else typed.cast(pl.Date)
    reason = f'does not fit "{kind}". Correct the value or the type.'
    origin.refuse(column, typed.is_null() & text.is_not_null(), reason)
    return typed


def as_text(column: pl.Series) -> pl.Series:
    """A column as strings; bytes in hexadecimal."""
    return column.bin.encode("hex") if column.dtype == pl.Binary else column.cast(pl.String)


def _sample(column: pl.Series) -> list[str]:
    """The first values that are not missing, in lower case."""
    for part in (column.head(SAMPLE), column.head(SAMPLE**2), column):
        values = part.drop_nulls().str.to_lowercase()
        values = values if len(part) <= SAMPLE else values.filter(~values.is_in(MISSING))
        if sample := [value for value in values.head(SAMPLE).to_list() if value not in MISSING]:
            return sample
    return []


def _truth(column: pl.Series, words: Mapping[str, bool]) -> pl.Series:
    return column.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


def plain_type(column: pl.Series) -> pl.Series:
    """A typed column in the nearest of the seven types that lodfeat's tables have."""
    dtype = column.dtype
    if dtype == pl.Float64:
        return column.fill_nan(None) if column.is_nan().any() else column
    if dtype in (pl.Int64, pl.String, pl.Boolean, pl.Binary, pl.Date):
        return column
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        whole = column.cast(pl.Int64, strict=False)
        return whole if whole.count() == column.count() else column.cast(pl.String)
    if dtype.is_numeric():  # by way of its digits, so that a float32 0.1 is 0.1
        return column.cast(pl.String).cast(pl.Float64).fill_nan(None)
    if isinstance(dtype, pl.Datetime):
        utc = column.dt.convert_time_zone("UTC") if dtype.time_zone else column
        return utc.dt.replace_time_zone(None).dt.cast_time_unit("us")
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype.is_nested() or dtype == pl.Object:
        text = [None if value is None else str(value) for value in column.to_list()]
        return pl.Series(column.name, text, pl.String)
    return column.cast(pl.String)
