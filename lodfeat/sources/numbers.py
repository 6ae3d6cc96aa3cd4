"""Numbers as people spell them: decimal commas, thousands separators, currencies, per cent."""

import polars as pl

from lodfeat.sources.spelling import SAMPLE, Origin, lossless, without_missing

NUMBER = (
    r"^[-+−－(]?(?:[$€£¥₹]\s?-?)?[.,]?\d[\d.,．\s'’]*(?:e[-+]?\d+)?\s?[$€£¥₹%]?[-)]?$"  # noqa: RUF001
    r"|^[-+]?inf(?:inity)?$"
)
GROUPING = "[ '’]"
CURRENCY = r"\s?[$€£¥₹]\s?"
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
IDENTIFIER = r"^(0\d|\+\d{8,}$)"  # 007, or a telephone number


def as_numbers(
    column: pl.Series, origin: Origin, frame: pl.DataFrame | None, stated: bool = False
) -> pl.Series | None:
    """The numbers that `column` spells, if all of it does. `frame` may show the decimal mark."""
    plain = _plain_numbers(column, stated)
    if plain is not None and (plain.dtype == pl.Int64 or origin.separator in (",", None)):
        return plain
    if plain is not None and _decimal_marks(column.head(SAMPLE)) == {"."}:
        return plain
    text = (
        without_missing(column)
        .str.normalize("NFKC")
        .str.replace(r"^\((.*)\)$|^([^-]+)-$", "-$1$2")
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
        others = (pl.DataFrame() if frame is None else frame).select(pl.col(pl.String)).head(10_000)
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
        if lossless(head, head.cast(dtype, strict=False)) is None:
            continue
        numbers = lossless(column, column.cast(dtype, strict=False))
        if numbers is None:
            continue
        if not stated and column.filter(column < "1").str.contains(IDENTIFIER).any():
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
    values = without_missing(column).str.normalize("NFKC")
    fits = {mark for mark in ".," if values.str.contains(_number_pattern(mark)).all()}
    return fits if len(fits) == 1 else set()
