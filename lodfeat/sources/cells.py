"""Finding the header and the cells of a text file or a sheet, as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from lodfeat.errors import LodfeatError, counted, listing
from lodfeat.files import PathLike, reading
from lodfeat.sources.dates import DATE
from lodfeat.sources.numbers import NUMBER
from lodfeat.sources.spelling import MISSING, Origin

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 200
SAMPLE_BYTES = 1 << 18
FENCE = "```"  # round a table that was pasted from Markdown
IRI = re.compile(r"<?(?:[a-zA-Z][\w+.-]*://|urn:)")
BLANK_LINE = re.compile(rb"\n(?=\r?\n)")
TOTAL = r"(?i)^(grand )?totals?:?$"

type Rows = tuple[pl.DataFrame, pl.Series]  # cells, and the line on which each row starts
type Record = tuple[int, list[str]]  # the line on which a row starts, and its cells


def text_cells(path: PathLike, header: bool) -> tuple[pl.DataFrame, Origin]:
    """The cells of a file of separated values, as text."""
    with reading(path) as stream:
        return separated_cells(stream.read(), path, header)


def separated_cells(data: bytes, path: PathLike, header: bool) -> tuple[pl.DataFrame, Origin]:
    """The same, from what was read of the file."""
    head = _decoded(path, data[: data.find(b"\n", SAMPLE_BYTES) + 1 or None])
    separator, sample = _separator(head)
    if not sample:
        raise LodfeatError(f"{path} is empty.")
    first_line, first = sample[_first_row([cells for _, cells in sample])]
    # Polars takes a quote after a space, and a lone CR, as text.
    regular = f'{separator} "' not in head and "\n" in head and not head.startswith(FENCE)
    rows = _regular_rows(data, separator, first_line, len(first)) if regular else None
    frame, lines = rows or _checked_rows(path, data, separator, first_line, len(first))
    origin = Origin(str(path), "line", lines[int(header) :], separator)
    return _named(_trimmed(frame, hard_spaces=b"\xa0" in data), origin, header)


def _decoded(path: PathLike, data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LodfeatError(f'{path}, line {line}, is not UTF-8. Save it as "CSV UTF-8".') from error
    if "\0" in text:
        raise LodfeatError(f'{path} holds NUL bytes, so it is not text. Save it as "CSV UTF-8".')
    return text


def sheet_cells(path: PathLike, header: bool) -> dict[str, tuple[pl.DataFrame, Origin]]:
    """The cells of each visible sheet of a workbook that holds any, as text."""
    import fastexcel

    with reading(path) as stream:
        data = stream.read()
    sheets = {}
    try:
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible != "visible" or not sheet.width:
                continue
            numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            frame = _trimmed(
                pl.DataFrame(
                    list(map(_exact, pl.DataFrame(sheet), pl.DataFrame(numbers), strict=True))
                )
            )
            rows = [[cell or "" for cell in row] for row in frame.head(SAMPLE_ROWS).rows()]
            filled = [number for number, row in enumerate(rows) if any(row)]
            if not filled:
                continue
            start = filled[_first_row([rows[number] for number in filled])]
            lines = pl.int_range(start + header + 1, frame.height + 1, eager=True)
            origin = Origin(f'{path}, sheet "{name}"', "row", lines, None)
            sheets[name] = _named(frame[start:], origin, header)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise LodfeatError(f"{path} is not a workbook ({reason}). Save it again.") from error
    if not sheets:
        raise LodfeatError(f"{path} is empty.")
    return sheets


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a sheet's number comes rounded to nine places, and its date with a midnight."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = numbers.cast(pl.String).zip_with(rounded, text.cast(pl.String))
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")


def _records(text: str, separator: str, strict: bool = False) -> Iterator[Record]:
    """The rows that are not empty."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip() and not (len(cells) == 1 and cells[0].startswith(FENCE)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(line) from error


def _separator(head: str) -> tuple[str, list[Record]]:
    """The separator that splits the first rows most evenly, and those rows."""
    stated = re.match(r'"?sep=(.)"?\r?\n', head)
    if stated:
        return stated[1], list(islice(_records(head, stated[1]), 1, SAMPLE_ROWS))
    best, best_score = NO_SEPARATOR, (0.0, False, 0)
    for separator in filter(head.__contains__, SEPARATORS):
        rows = [cells for _, cells in islice(_records(head, separator), SAMPLE_ROWS)]
        if not rows:
            continue
        start = _first_row(rows)
        width = len(rows[start])
        even = sum(len(row) == width for row in rows[start:]) / len(rows[start:])
        if ":" in rows[start][0] and rows[start][-1].startswith("_") and separator == ",":
            continue  # dbr:Paris,_Texas
        if separator != "\t" and IRI.match(rows[start][0]):
            # Commas inside IRIs, unless there is no header and they split every row alike.
            if start or even < 1 or len(rows) == 1:
                continue
        elif start and len(rows[0]) == 1 and not _under_title(head, separator, rows[start:], even):
            continue
        score = (even * (len(rows) - start) / len(rows), separator != ",", width)
        if width > 1 and score > best_score:
            best, best_score = separator, score
    return best, list(islice(_records(head, best), SAMPLE_ROWS))


def _under_title(head: str, separator: str, rows: list[list[str]], even: float) -> bool:
    """Whether rows below a line of one cell are a table, and not values such as `Smith, Jo`."""
    if len(rows) < 2 or all(re.match(NUMBER, cell) for cell in rows[0]):
        return False
    return separator == "\t" or (even > 0.5 and f"{separator} ".join(rows[0]) not in head)


def _first_row(rows: Sequence[list[str]]) -> int:
    """Where the table starts, below any titles and notes."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(rows) // 2]
    for number, row in enumerate(rows):
        unnamed_index = not row[0].strip() and filled[number] == len(row) - 1
        wide = filled[number] > usual / 2 and (filled[number] > 1 or usual == 1)
        comment = row[0].startswith("# ") and (len(row) != width or width == 1)
        if (wide or unnamed_index or IRI.match(row[0])) and not comment:
            # A row of numbers is data, so the sparse row above it is a header with gaps.
            numbers = sum(bool(re.match(NUMBER, cell)) for cell in row)
            under_header = number and numbers and len(rows[number - 1]) == len(row) > 1
            gaps = under_header and (filled[number - 1] > 1 or numbers == filled[number])
            return number - bool(gaps)
    return 0


def _regular_rows(data: bytes, separator: str, line: int, width: int) -> Rows | None:
    """The rows from `line` on, or None unless every line and separator is accounted for."""
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=line - 1,
            schema=_text_schema(width),
        )
    except pl.exceptions.PolarsError:
        return None
    lines = pl.int_range(line, line + frame.height, eager=True)
    quoted = b'"' in data
    if quoted and (inner := data.count(b"\n") + (data[-1:] != b"\n") + 1 - line - frame.height):
        breaks = _counts(frame, "\n")
        if breaks.sum() != inner:
            return None
        lines += breaks.cum_sum() - breaks
    if width > 1 and frame[:, -1].has_nulls():  # Polars fills a short row with nulls
        start = sum(map(len, islice(io.BytesIO(data), line - 1)))
        missing = frame.height * (width - 1) - data.count(separator.encode(), start)
        missing += int(_counts(frame, separator).sum()) if quoted else 0
        if missing and missing != (width - 1) * len(BLANK_LINE.findall(data, start)):
            return None
    return frame, lines


def _text_schema(width: int) -> dict[str, pl.DataType]:
    return {f"column_{number + 1}": pl.String() for number in range(width)}


def _counts(frame: pl.DataFrame, character: str) -> pl.Series:
    return frame.select(pl.all().str.count_matches(character, literal=True)).sum_horizontal()


def _checked_rows(path: PathLike, data: bytes, separator: str, first_line: int, width: int) -> Rows:
    """Read row by row, so that a fault has a line."""
    rows, lines, text = [], [], _decoded(path, data)
    text = re.sub(f'" +(?=[{separator}\r\n]|$)', '"', text) if f'{separator} "' in text else text
    try:
        for line, cells in _records(text, separator, strict=True):
            if line < first_line:
                continue
            if len(cells) < width or "".join(cells[width:]).strip():
                raise LodfeatError(
                    f"{path}, line {line}, has {counted(len(cells), 'cell')} where line "
                    f"{first_line} has {width}: {separator.join(cells)[:60]!r}. Complete or "
                    f"remove the line, and put quotes round a value that holds {separator!r}."
                )
            rows.append(cells[:width])
            lines.append(line)
    except csv.Error as error:
        raise LodfeatError(
            f"{path}, line {error}, has a quote that does not close at the end of its cell. "
            'Close it, and write a quote inside a quoted value as "".'
        ) from error
    return pl.DataFrame(rows, schema=_text_schema(width), orient="row"), pl.Series(lines)


def _trimmed(frame: pl.DataFrame, hard_spaces: bool = True) -> pl.DataFrame:
    """Without padding, nor the apostrophe that keeps a spreadsheet from running a formula."""
    columns = []
    for column in frame.select(pl.all().str.strip_chars()):
        if str(column.min()) < "(":  # an empty text and an apostrophe sort before it
            column = column.set(column == "", None)
            if column.str.starts_with("'").any():
                column = column.str.replace("^'([-=+@\t\r])", "$1")
        if hard_spaces and not column.str.contains("://", literal=True).any():
            column = column.str.replace_all("\xa0", " ", literal=True)
        columns.append(column)
    return pl.DataFrame(columns)


def _named(frame: pl.DataFrame, origin: Origin, header: bool) -> tuple[pl.DataFrame, Origin]:
    """Name the columns, and drop the rows and the unnamed columns that are empty."""
    names = frame.row(0) if header else [None] * frame.width
    kept = [
        column.alias(name or f"column_{number + 1}")
        for number, (name, column) in enumerate(zip(names, frame[int(header) :], strict=True))
        if name or column.count()
    ]
    for name, times in Counter(column.name for column in kept).items():
        if times > 1:
            raise LodfeatError(f'{origin.place} has {times} columns named "{name}". Rename them.')
    frame = pl.DataFrame(kept)
    origin.check_names(frame.columns)
    if all(column.has_nulls() for column in frame):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame, origin = frame.filter(filled), origin.of_rows(filled)
    if header and frame.width > 1 and frame.height > 1:
        _refuse_other_rows(frame, origin)
    return frame, origin


def _refuse_other_rows(frame: pl.DataFrame, origin: Origin) -> None:
    """More header, or a row of units or totals, would be taken for data."""
    for row in (frame[:, 0] == frame.columns[0]).arg_true():
        if list(frame.row(row)) == frame.columns:
            raise LodfeatError(f"{origin.at(row)}, repeats the header. Remove it.")
    is_total = frame[-SAMPLE_ROWS:, 0].str.contains(TOTAL)
    if is_total[-1] and is_total.sum() == 1:
        raise LodfeatError(f"{origin.at(frame.height - 1)}, is a row of totals. Remove it.")

    def is_value(cell: str) -> bool:
        return bool(re.match(NUMBER, cell.lower()) or re.match(DATE, cell.lower()))

    # The first row holds no value, and has a word above nothing but numbers or dates.
    first = [cell or "" for cell in frame.row(0)]
    if frame.height < 4 or any(
        re.search(r"\d\d|^\W*\d", cell) or IRI.match(cell) for cell in first
    ):
        return
    below = [column[1:20].drop_nulls().to_list() for column in frame]
    above_values = [
        cell
        for cell, rest in zip(first, below, strict=True)
        if cell and rest and all(map(is_value, rest))
    ]
    worded = any(cell.lower() not in MISSING for cell in above_values)
    if worded or ("-" in above_values and not first[0]):
        raise LodfeatError(
            f"{origin.at(0)}, looks like units or a second header: {listing(above_values)}. "
            "Keep one row of column names, and correct any word that stands for a number."
        )
