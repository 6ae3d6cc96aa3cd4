"""Finding the types of columns of text: numbers, truth values and dates as people spell them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from lodfeat.errors import LodfeatError

SAMPLE = 64
MISSING = [
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "nat", "missing", "unknown"),
    *("?", "-", "--", "–", "—", ".", "\\n", "<na>", "(null)", "0000-00-00", "0000-00-00 00:00:00"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
]
TRUTH = {"true": True, "false": False}
TYPES = ("text", "integer", "number", "boolean", "date", "datetime")

GROUPING = "[ \u00a0\u202f\u2009'’]"
CURRENCY = r"\s?[$€£¥₹]\s?"
NUMBER_LIKE = re.compile(
    r"[-+−(]?[$€£¥₹]?\s?-?[.,]?\d[\d.,\s'’]*(e[-+]?\d+)?\s?[$€£¥₹%]?\)?|[-+]?inf(inity)?"
)
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
IDENTIFIER = r"^(0\d|\+\d{8,}$)"  # 007, or a telephone number

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{MONTH})(?:st|nd|rd|th)?(?:[-/]|\.? |\.)"
    rf"(?P<second>\d\d?|{MONTH})(?:st|nd|rd|th)?(?:[-/]|[.,]? |\.)(?P<third>\d{{4}}|\d\d?)"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?"
    r"\s?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<east>\d\d):?(?P<east_minute>\d\d)?)?)?$"
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S", 26: "%Y-%m-%d %H:%M:%S%.f"}


@dataclass(frozen=True)
class Origin:
    """Where cells came from, for messages, and the separator that stood between them."""

    place: str
    unit: str = "row"
    lines: pl.Series | None = None
    separator: str | None = None

    def at(self, row: int) -> str:
        return f"{self.place}, {self.unit} {row + 1 if self.lines is None else self.lines[row]}"

    def of_rows(self, kept: pl.Series) -> "Origin":
        return replace(self, lines=None if self.lines is None else self.lines.filter(kept))

    def refuse(self, column: pl.Series, bad: pl.Series, reason: str) -> None:
        """Raise at the first row that is `bad`, if there is one."""
        if bad.any():
            row = bad.arg_true()[0]
            raise LodfeatError(f'{self.at(row)}, column "{column.name}": "{column[row]}" {reason}')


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
    found = None
    if not sample:
        return column
    if all(NUMBER_LIKE.fullmatch(value) for value in sample):
        found = _numbers(column, origin, frame)
    if found is None and all(value in TRUTH for value in sample):
        found = _whole(column, _truth(column, TRUTH))
    if found is None and all(re.match(DATE, value) for value in sample):
        found = _dates(column, origin, frame)
    return column if found is None else found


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
    text = column.cast(pl.String)
    if kind == "text":
        return text
    text = _without_missing(text.str.strip_chars())
    typed: pl.Series | None
    if kind == "boolean":
        typed = _truth(
            text, TRUTH | {word: word in "1 t y yes" for word in "0 1 t f y n yes no".split()}
        )
    elif kind in ("integer", "number"):
        typed = _numbers(text, origin, frame, stated=True)
        typed = text.cast(pl.Float64, strict=False) if typed is None else typed
        if kind == "integer":
            origin.refuse(column, typed % 1 != 0, "is not a whole number. Correct it.")
        typed = typed.cast(pl.Int64 if kind == "integer" else pl.Float64, strict=False)
    elif kind in ("date", "datetime"):
        typed = _dates(text, origin, frame)
        if typed is None:
            typed = _dates(text.set(~text.str.contains(f"(?i){DATE}"), None), origin, frame)
        assert typed is not None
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


def _sample(column: pl.Series) -> list[str]:
    """The first values that are not missing, in lower case."""
    for part in (column.head(SAMPLE), column):
        values = part.drop_nulls().str.to_lowercase()
        values = values if len(part) <= SAMPLE else values.filter(~values.is_in(MISSING))
        if sample := [value for value in values.head(SAMPLE).to_list() if value not in MISSING]:
            return sample
    return []


def _without_missing(column: pl.Series) -> pl.Series:
    return column.set(column.str.to_lowercase().is_in(MISSING), None)


def _whole(column: pl.Series, typed: pl.Series) -> pl.Series | None:
    """`typed`, if it lost nothing of `column` but marks of a missing value."""
    if typed.null_count() == column.null_count():
        return typed
    lost = column.filter(typed.is_null()).drop_nulls()
    return (
        None
        if _without_missing(lost.head(SAMPLE)).count() or _without_missing(lost).count()
        else typed
    )


def _truth(column: pl.Series, words: Mapping[str, bool]) -> pl.Series:
    return column.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


def _numbers(
    column: pl.Series, origin: Origin, frame: pl.DataFrame | None, stated: bool = False
) -> pl.Series | None:
    plain = _plain_numbers(column, stated)
    if plain is not None and (plain.dtype == pl.Int64 or origin.separator in (",", None)):
        return plain
    if plain is not None and _decimal_marks(column.head(SAMPLE)) == {"."}:
        return plain
    text = (
        _without_missing(column)
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace("−", "-", literal=True)
        .str.replace(CURRENCY, "")
    )
    percent = text.str.ends_with("%")
    text = text.str.strip_suffix("%").str.strip_chars_end()
    fits = [mark for mark in ".," if text.str.contains(_number_pattern(mark)).all()]
    if (
        not fits
        or percent.any() != percent.all()
        or column.str.extract("([$€£¥₹])").drop_nulls().n_unique() > 1
    ):
        return plain
    if len(fits) == 2 and (unclear := text.str.contains(AMBIGUOUS)).any():
        others = [] if frame is None else frame.select(pl.col(pl.String)).head(10_000)
        fits = list(set().union(*map(_decimal_marks, others)))
        if len(fits) != 1 and plain is not None and origin.separator != ";":
            return plain
        if len(fits) != 1:
            reason = (
                "may have a decimal mark or a thousands separator. Save the file with commas "
                "between columns, decimal points and no thousands separators."
            )
            origin.refuse(column, unclear, reason)
    grouping = "," if fits[0] == "." else r"\."
    text = text.str.replace_all(f"{grouping}|{GROUPING}", "").str.replace(",", ".", literal=True)
    if percent.any():
        return (text + "e-2").cast(pl.Float64, strict=False)
    return _plain_numbers(text, stated)


def _plain_numbers(column: pl.Series, stated: bool) -> pl.Series | None:
    for dtype in (pl.Int64, pl.Float64):
        head = column.head(SAMPLE)
        if _whole(head, head.cast(dtype, strict=False)) is None:
            continue
        numbers = _whole(column, column.cast(dtype, strict=False))
        if numbers is None:
            continue
        if not stated and str(column.min()) < "1" and column.str.contains(IDENTIFIER).any():
            return None
        if dtype == pl.Int64:
            return numbers
        long_codes = (numbers.abs() >= 2**63).any() and not column.str.contains("[.eEiI]").any()
        return None if long_codes and not stated else numbers.fill_nan(None)
    return None


def _number_pattern(mark: str) -> str:
    grouping = f"(?:[{',' if mark == '.' else '.'}]|{GROUPING})"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+{lakhs})"
    return rf"^[-+]?{whole}(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?$"


def _decimal_marks(column: pl.Series) -> set[str]:
    """The decimal mark of a column of numbers, where it can be only one."""
    values = _without_missing(column)
    fits = {mark for mark in ".," if values.str.contains(_number_pattern(mark)).all()}
    return fits if len(fits) == 1 else set()


def _dates(column: pl.Series, origin: Origin, frame: pl.DataFrame | None) -> pl.Series | None:
    first = column.drop_nulls().head(1).to_list()
    if first and ISO_DATE.match(first[0]) and len(first[0]) in ISO_FORMATS:
        dtype = pl.Date() if len(first[0]) == 10 else pl.Datetime("us")
        spelling = ISO_FORMATS[len(first[0])].replace(" ", first[0][10:11])
        dates = column.str.strptime(dtype, spelling, strict=False, cache=False)
        if _whole(column, dates) is not None:
            return dates
    parts = _date_parts(column)
    if _whole(column, parts["first"]) is None:
        return None
    named = parts["first"].str.contains("[a-z]") | parts["second"].str.contains("[a-z]")
    year_first = parts["first"].str.len_bytes().eq(4) & ~parts["first"].str.contains("[a-z]")
    short_year = ~year_first & (parts["third"].str.len_bytes() < 4)
    if short_year.any() and not column.str.contains(r"/\d\d\b|[a-zA-Z]|^\d\d.\d\d.\d\d").all():
        return None  # version numbers and the like
    fix = "Write dates as 2024-02-01, or give the column's format in a schema file."
    origin.refuse(column, short_year, f"has no century. {fix}")

    orders = _day_orders(parts)
    numeric = ~year_first & ~named
    if len(orders) != 1 and numeric.any():
        if not orders and frame is not None:
            others = frame.select(pl.col(pl.String)).head(10_000)
            orders = set().union(*(_day_orders(_date_parts(other)) for other in others))
        if not orders and column.filter(numeric).str.contains(r"^\d+\.").all():
            orders = {"day"}  # nobody writes month.day.year
        if len(orders) != 1:
            differ = parts["first"].cast(int, strict=False) != parts["second"].cast(
                int, strict=False
            )
            origin.refuse(column, numeric & differ, f"may have its day or its month first. {fix}")
    month_first = pl.col("first").str.contains("[a-z]") | (numeric & (orders == {"month"}))
    dates = parts.select(_moment(pl.lit(year_first), month_first)).to_series().alias(column.name)
    impossible = dates.is_null() & parts["first"].is_not_null()
    if impossible.sum() > parts["first"].count() / 2:
        return None  # codes that only look like dates
    origin.refuse(column, impossible, "is not a date in the calendar. Correct it.")
    return dates if parts["hour"].count() else dates.cast(pl.Date)


def _date_parts(column: pl.Series) -> pl.DataFrame:
    return column.str.to_lowercase().str.extract_groups(DATE).struct.unnest()


def _day_orders(parts: pl.DataFrame) -> set[str]:
    """What comes first, "day" or "month", as far as numbers above 12 tell."""
    first, second = (parts[name].cast(pl.Int64, strict=False) for name in ("first", "second"))
    shown = {
        "day": first.is_between(13, 31) & (second <= 12),
        "month": (first <= 12) & (second > 12),
    }
    return {order for order, rows in shown.items() if rows.any()}


def _moment(year_first: pl.Expr, month_first: pl.Expr) -> pl.Expr:
    """The time in UTC that the parts of a date spell."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    year = pl.when(year_first).then("first").otherwise("third")
    month = pl.when(month_first).then("first").otherwise("second")
    month = month.str.head(3).replace(MONTHS, [str(number + 1) for number in range(12)])
    day = pl.when(year_first).then("third").when(month_first).then("second").otherwise("first")
    midnight = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "pm"))
    )
    east = (number("east") * 60 + number("east_minute")) * pl.when(sign="-").then(-1).otherwise(1)
    seconds = pl.col("seconds").cast(pl.Float64).fill_null(0)
    clock = pl.duration(
        minutes=hour * 60 + number("minute") - east,
        microseconds=(seconds * 1e6 + 1e-4).cast(pl.Int64),
    )
    possible = (hour <= 24) & (number("minute") < 60) & (seconds < 61)
    return pl.when(possible).then(midnight.cast(pl.Datetime("us")) + clock)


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
