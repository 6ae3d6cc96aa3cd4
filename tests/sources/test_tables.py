import csv
import gzip
import subprocess
import sys
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lodfeat import LodfeatError, LodfeatWarning
from lodfeat.sources.tables import read_table, type_columns

CLEAN = "id,name,price\n1,tea,2.5\n2,milk,\n3,rye bread,1250.75\n"
ROWS = [(1, "tea", 2.5), (2, "milk", None), (3, "rye bread", 1250.75)]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def typed(*cells, kind=None):
    frame = pl.DataFrame({"value": cells}, schema={"value": pl.String})
    return type_columns(frame, types=kind and {"value": kind})["value"].to_list()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace("2.5", "2,5").replace("1250.75", "1.250,75"),
        CLEAN.replace("1250.75", '"1,250.75"'),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",tea,", ', "tea" ,'),
        CLEAN.replace("rye bread", "rye\xa0bread"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace("milk,", "milk,N/A"),
        CLEAN.rstrip(),
        "Prices\nin euros\n\n" + CLEAN,
        "Prices,,\n,,\n" + CLEAN,
        "# exported on Monday, by the shop\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    frame = read(content)
    assert frame.columns == ["id", "name", "price"]
    assert frame.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN + "4,salt,1,5\n", "line 5, has 4 cells"),
        (CLEAN + "4,sa", "line 5, has 2 cells"),
        ("Prices\n" + CLEAN + "4\n", "line 6, has 1 cell"),
        (CLEAN.replace("milk", '"milk'), "line 3, has a quote"),
        (CLEAN + CLEAN, "line 5, repeats the header"),
        (CLEAN + "Total,,1253.25\n", "line 5, is a row of totals"),
        (CLEAN.replace("price\n", "price\n,,EUR\n"), "line 2, looks like units"),
        ("*,a\n1,2\n", "cannot be named"),
        ("a,a\n1,2\n", '2 columns named "a"'),
        (CLEAN.replace("tea", "thé").encode("cp1252"), "line 2, is not UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        ("a;b\n\nx;850\ny;1.234\n", 'line 4, column "b": "1.234" may have a decimal mark'),
        ('a,b\n"x\ny",\nz,01/02/2024\n', 'line 4, column "b": "01/02/2024" may have its day'),
        ("a,b\nx,13/01/2024\ny,01/13/2024\n", "may have its day or its month first"),
        ("a,b\nx,1/25/55\n", "has no century"),
        ("a,b\nx,2024-02-01\ny,2024-02-30\n", '"2024-02-30" is not a date in the calendar'),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused_with_its_place(read, content, message):
    with pytest.raises(LodfeatError, match=message):
        read(content)


def test_a_fault_far_into_a_file_is_found(read):
    start = b"a,b\n" + b"1,some text\n" * 40_000
    with pytest.raises(LodfeatError, match="line 40002, is not UTF-8"):
        read(start + b"2,\xe9\n")
    with pytest.raises(LodfeatError, match="line 40002, has 1 cell"):
        read(start + b"2\n\n3,x\n")
    assert read(start + b"007,x\n")["a"][-2:].to_list() == ["1", "007"]
    assert read(start + b"2.5,x\n")["a"][-2:].to_list() == [1, 2.5]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "12"], ["007", "12"]),
        (["+442079460000", "12"], ["+442079460000", "12"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["1.2.3", "1.2.10"], ["1.2.3", "1.2.10"]),
        (["1,2,3", "4,5"], ["1,2,3", "4,5"]),
        (["NA", "DE", "?"], ["NA", "DE", "?"]),
        (["NA", "0", "?", "-3"], [None, 0, None, -3]),
        (["0.5", "1e3", "NaN"], [0.5, 1000.0, None]),
        (["1 200", "1'500'000", "7"], [1200, 1500000, 7]),
        (["$1,200.50", "($3.00)", "4.5-", "−2"], [1200.5, -3.0, -4.5, -2.0]),
        (["12,5 %", "7%"], [0.125, 0.07]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["13/02/2024", "1/2/2024", "?"], [date(2024, 2, 13), date(2024, 2, 1), None]),
        (["02/13/2024", "1/2/2024"], [date(2024, 2, 13), date(2024, 1, 2)]),
        (["01.02.2024", "2024/2/1", "1 Feb 2024", "February 1st, 2024"], [date(2024, 2, 1)] * 4),
        (
            ["2024-02-01T14:00:00+02:00", "2024-02-01 12:00Z", "Feb 1, 2024 12:00 PM"],
            [datetime(2024, 2, 1, 12)] * 3,
        ),
    ],
)
def test_types_are_found(cells, values):
    found = typed(*cells)
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


def test_other_columns_settle_what_one_leaves_open(read):
    frame = read("a;b;c;d\n1.234;0,5;01/02/2024;25/12/2024\n")
    assert frame.row(0) == (1234, 0.5, date(2024, 2, 1), date(2024, 12, 25))


def test_a_slip_among_numbers_is_pointed_out(read):
    with pytest.warns(LodfeatWarning, match='line 3, column "kg": "about 70" is not a number'):
        frame = read("id,kg\n1,61\n2,about 70\n3,82\n4,75\n")
    assert frame["kg"].to_list() == ["61", "about 70", "82", "75"]


def test_stated_types(read):
    assert typed("01/02/24", kind="%d/%m/%y") == [date(2024, 2, 1)]
    assert typed("007", "NA", kind="integer") == [7, None]
    assert typed("yes", "N", kind="boolean") == [True, False]
    assert typed("45323", kind="date") == [date(2024, 2, 1)]
    assert read("id,order_date\n1,45323\n").row(0) == (1, date(2024, 2, 1))
    for kind in ("integer", "number", "boolean", "date", "%Y"):
        with pytest.raises(LodfeatError, match='row 2, column "value": "soon"'):
            typed(None, "soon", kind=kind)


@pytest.mark.parametrize(
    "lines",
    [
        ["http://example.org/Paris,_Texas"],
        ["http://example.org/Paris,_Texas", "http://example.org/Rome,_Ohio"],
        ["http://example.org/a", "http://example.org/b;c,d", "http://example.org/e;f,g"],
        ["city", "<http://example.org/a,b>", "<http://example.org/c,d>"],
        ["city", "ex:Paris,_Texas", "ex:Rome,_Ohio"],
        ["name", "Smith, Jo", "Jones, Al", "Kim, Bo"],
    ],
)
def test_a_file_of_one_column_is_not_split(read, lines):
    assert read("\n".join(lines), header=False).to_dict(as_series=False) == {"column_1": lines}


def test_rows_without_a_header_are_all_kept(read):
    frame = read("http://example.org/a,\nhttp://example.org/b,1\nhttp://x.org/c,0\n", header=False)
    assert frame["column_2"].to_list() == [None, 1, 0]


def test_a_header_with_gaps_is_no_title(read):
    assert read("a,,\n1,2,3\n4,5,6\n").columns == ["a", "column_2", "column_3"]
    assert read("Sales,,\nshop,2023,2024\nx,5,6\n").columns == ["shop", "2023", "2024"]


def test_the_guard_against_formulas_is_undone(read):
    assert read("'=a,b\n'=1+1,'tis\n").to_dicts() == [{"=a": "=1+1", "b": "'tis"}]


CELL = st.text('ab1 ,;\t"\né', min_size=1, max_size=8).map("x{}x".format)


@given(st.lists(st.tuples(CELL, CELL, st.none() | CELL), min_size=1), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(tmp_path, rows, separator):
    with open(tmp_path / "table.csv", "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("a", "b", "c"), *rows])
    assert read_table(tmp_path / "table.csv", text=True).rows() == rows


def test_a_quote_inside_a_cell_swallows_no_row(read):
    frame = read('id,item\n1,5" disk\n2,tape\n3,8" disk\n')
    assert frame["item"].to_list() == ['5" disk', "tape", '8" disk']


@given(
    st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.floats(allow_nan=False),
            st.datetimes(datetime(1000, 1, 1)),
        ),
        min_size=1,
    )
)
def test_values_survive_a_file(tmp_path, rows):
    text = "".join(f"{a},{b!r},{c.isoformat()}\n" for a, b, c in rows)
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(f"a,b,c\n{text}".encode()))
    assert read_table(tmp_path / "table.csv.gz").rows() == rows


def test_a_workbook_keeps_its_values(tmp_path):
    row = ["007", "NA", 1 / 3, 1e-12, 12, True, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30)]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Read me").write(0, 0, "Notes")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, "abcdefgh")
        sheet.write_row(5, 1, row)
    assert read_table(tmp_path / "book.xlsx").to_dicts() == [
        dict(zip("abcdefgh", row, strict=True))
    ]
    with pytest.raises(LodfeatError, match='Did you mean "Data"'):
        read_table(tmp_path / "book.xlsx", sheet="Date")


def test_parquet_gets_plain_types(tmp_path):
    schema = {"a": pl.UInt8, "b": pl.Float32, "c": pl.Categorical}
    pl.DataFrame([(1, 0.1, "007")], schema, orient="row").write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").rows() == [(1, 0.1, "007")]
    assert read_table(tmp_path / "t.parquet", text=True).rows() == [("1", "0.1", "007")]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(LodfeatError, match=name):
        read_table(tmp_path / name)


def test_reading_files_imports_neither_pandas_nor_sqlalchemy(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    program = (
        "import sqlite3, sys; from lodfeat.sources.database import read_database;"
        "sqlite3.connect('t.db').execute('CREATE TABLE t (a)');"
        "read_database('t.csv'); read_database('t.db');"
        "print({'pandas', 'sqlalchemy'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"set()"
    )
