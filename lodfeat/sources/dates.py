"""Dates and times as people spell them."""

import re

import polars as pl

from lodfeat.sources.spelling import SAMPLE, Origin, lossless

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
    r"\s?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<east>\d\d):?(?P<east_minute>\d\d)?)?)?$"
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S", 26: "%Y-%m-%d %H:%M:%S%.f"}
SERIAL_DAY_OF_1970 = 25_569


def as_dates(column: pl.Series, origin: Origin, frame: pl.DataFrame | None) -> pl.Series | None:
    """The dates or times that `column` spells, if all of it does. `frame` may show their order."""
    first = column.head(SAMPLE).drop_nulls().to_list()
    if first and ISO_DATE.match(first[0]) and len(first[0]) in ISO_FORMATS:
        dtype = pl.Date() if len(first[0]) == 10 else pl.Datetime("us")
        spelling = ISO_FORMATS[len(first[0])].replace(" ", first[0][10:11])
        dates = column.str.strptime(dtype, spelling, strict=False, cache=False)
        if lossless(column, dates) is not None:
            return dates
    parts = _date_parts(column)
    if lossless(column, parts["first"]) is None:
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


def are_serial_days(column: pl.Series) -> bool:
    """Whether numbers could be a spreadsheet's count of days, from 1927 to 2119."""
    return column.dtype.is_numeric() and column.is_between(10_000, 80_000).all()


def serial_dates(days: pl.Series) -> pl.Series:
    """The dates, or times to the second, that a spreadsheet's count of days stands for."""
    seconds = ((days - SERIAL_DAY_OF_1970) * 86_400).round().cast(pl.Int64)
    times = (seconds * 1_000_000).cast(pl.Datetime("us"))
    return times if (seconds % 86_400 > 0).any() else times.cast(pl.Date)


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
