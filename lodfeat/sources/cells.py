"""Finding the header and the cells of a text file or a sheet, as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from lodfeat.errors import LodfeatError, counted
from lodfeat.files import PathLike, reading
from lodfeat.sources.columns import Origin

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1 << 20
IRI = re.compile(r"<?(?:[a-zA-Z][\w+.-]*://|urn:)|[\w.-]*:[^\s,;]+,_")
TOTAL = r"(?i)^(grand )?totals?:?$"

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells


def text_cells(path: PathLike, header: bool) -> tuple[pl.DataFrame, Origin]:
    """The cells of a file of separated values, as text."""
    with reading(path) as stream:
        data = stream.read()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LodfeatError(f'{path}, line {line}, is not UTF-8. Save it as "CSV UTF-8".') from error
    if "\0" in text:
        raise LodfeatError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')

    head = text[:SAMPLE_CHARACTERS]
    separator, sample = _separator(head)
    if not sample:
        raise LodfeatError(f"{path} is empty.")
    rows = [cells for _, cells in sample]
    start = _first_row(rows)
    names = rows[start] if header else [""] * len(rows[start])
    first_line = sample[start][0]
    # Polars reads regular files; it takes a quote after a space as text, and a lone CR too.
    regular = f'{separator} "' not in head and "\n" in head
    frame = _regular_rows(data, separator, first_line, len(names)) if regular else None
    if frame is None:
        frame, lines = _checked_rows(path, text, separator, first_line, len(names))
    else:
        lines = pl.int_range(first_line, first_line + frame.height, eager=True)
    origin = Origin(str(path), "line", lines[int(header) :], separator)
    return _tidy(frame[int(header) :], names, origin, header)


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
            frame = pl.DataFrame(sheet).select(pl.all().cast(pl.String))
            rows = [[cell or "" for cell in row] for row in frame.head(SAMPLE_ROWS).rows()]
            filled = [number for number, row in enumerate(rows) if "".join(row).strip()]
            if not filled:
                continue
            start = filled[_first_row([rows[number] for number in filled])]
            names = rows[start] if header else [""] * frame.width
            start += header
            lines = pl.int_range(start + 1, frame.height + 1, eager=True)
            origin = Origin(f'{path}, sheet "{name}"', "row", lines, None)
            sheets[name] = _tidy(_plain_dates(frame[start:]), names, origin, header)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise LodfeatError(f"{path} is not a workbook ({reason}). Save it again.") from error
    if not sheets:
        raise LodfeatError(f"{path} is empty.")
    return sheets


def _plain_dates(frame: pl.DataFrame) -> pl.DataFrame:
    """A sheet keeps a date as its midnight."""
    return frame.select(pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))


def _records(text: str, separator: str, strict: bool = False) -> Iterator[Record]:
    """The rows that are not empty."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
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
        if separator != "\t" and IRI.match(rows[start][0]):
            # Commas inside IRIs, unless there is no header and they split every row alike.
            if start or even < 1 or len(rows) == 1 or rows[0][-1].startswith("_"):
                continue
        elif start and (even < 0.9 or len(rows) - start <= start):
            continue  # some cells of a single column hold this character
        score = (even * (len(rows) - start) / len(rows), separator != ",", width)
        if width > 1 and score > best_score:
            best, best_score = separator, score
    return best, list(islice(_records(head, best), SAMPLE_ROWS))


def _first_row(rows: Sequence[list[str]]) -> int:
    """Where the table starts, below any titles and notes."""
    width = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(rows) // 2]
    for number, row in enumerate(rows):
        unnamed_index = not row[0].strip() and filled[number] == len(row) - 1
        wide = filled[number] > usual / 2 and (filled[number] > 1 or usual == 1)
        comment = row[0].startswith("# ") and len(row) != width
        if (wide or unnamed_index) and not comment:
            return number
    return 0


def _regular_rows(data: bytes, separator: str, line: int, width: int) -> pl.DataFrame | None:
    """The rows from `line` on, or None unless each is one line of `width` cells."""
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=line - 1,
            schema={f"column_{number + 1}": pl.String for number in range(width)},
        )
    except pl.exceptions.PolarsError:
        return None
    quoted = b'"' in data
    if quoted and frame.height + line - 1 != data.count(b"\n") + (not data.endswith(b"\n")):
        return None
    if width > 1 and frame[:, -1].has_nulls():  # Polars fills a short row with nulls
        above = b"".join(islice(io.BytesIO(data), line - 1))
        found = data.count(separator.encode(), len(above))
        if quoted:
            inside = pl.all().str.count_matches(separator, literal=True).sum()
            found -= sum(frame.select(inside).row(0))
        if found != frame.height * (width - 1):
            return None
    return frame


def _checked_rows(
    path: PathLike, text: str, separator: str, first_line: int, width: int
) -> tuple[pl.DataFrame, pl.Series]:
    """Read row by row, so that a fault has a line."""
    rows, lines = [], []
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
    schema = {f"column_{number + 1}": pl.String for number in range(width)}
    return pl.DataFrame(rows, schema=schema, orient="row"), pl.Series(lines)


def _tidy(
    frame: pl.DataFrame, names: list[str], origin: Origin, header: bool
) -> tuple[pl.DataFrame, Origin]:
    """Name the columns, trim the cells and drop the rows and unnamed columns that are empty."""
    frame = pl.DataFrame([_trimmed(column) for column in frame])
    names = [name or "" for name in _trimmed(pl.Series(names, dtype=pl.String))]
    kept = [
        column.alias(name or f"column_{number + 1}")
        for number, (name, column) in enumerate(zip(names, frame, strict=True))
        if name or column.count()
    ]
    for name, times in Counter(column.name for column in kept).items():
        if times > 1:
            raise LodfeatError(f'{origin.place} has {times} columns named "{name}". Rename them.')
    frame = pl.DataFrame(kept)
    if all(column.has_nulls() for column in frame):
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame, origin = frame.filter(filled), origin.of_rows(filled)
    if header and frame.width > 1 and frame.height:
        _refuse_other_rows(frame, origin)
    return frame, origin


def _trimmed(column: pl.Series) -> pl.Series:
    """Without padding, nor the apostrophe that keeps a spreadsheet from running a formula."""
    column = column.str.strip_chars()
    if str(column.min()) < "(":  # an empty text and an apostrophe sort before it
        column = column.str.replace("^'([-=+@\t\r])", "$1").replace("", None)
    return column


def _refuse_other_rows(frame: pl.DataFrame, origin: Origin) -> None:
    """A repeated header or a row of totals would be taken for data."""
    repeated = frame[:, 0] == frame.columns[0]
    for row in repeated.arg_true():
        if list(frame.row(row)) == frame.columns:
            raise LodfeatError(f"{origin.at(row)}, repeats the header. Remove it.")
    is_total = frame[-SAMPLE_ROWS:, 0].str.contains(TOTAL)
    if is_total[-1] and is_total.sum() == 1:
        raise LodfeatError(f"{origin.at(frame.height - 1)}, is a row of totals. Remove it.")
