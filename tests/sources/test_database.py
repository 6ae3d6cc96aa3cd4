import shutil
import sqlite3
import traceback
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lodfeat import LodfeatError, LodfeatWarning
from lodfeat.sources import servers, sqlite
from lodfeat.sources.database import is_database, read_database
from tests.servers import copy_database, engine_for, run_sql

SHOP = Path(__file__).parents[2] / "examples" / "data" / "shop"


def content(database):
    keys = [
        (key.table, key.columns, key.parent, key.parent_columns) for key in database.foreign_keys
    ]
    tables = database.tables.values()
    return keys, [
        (each.name, each.primary_key, each.rows.schema, each.rows.rows()) for each in tables
    ]


@pytest.fixture
def sqlite_file(tmp_path):
    def make(script):
        path = tmp_path / "my data #1?.sqlite"
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return path

    return make


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def empty_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/copy.db"
    return request.getfixturevalue(request.param)()


def test_the_shop_is_the_same_in_every_sql_database(empty_url):
    shop = read_database(SHOP)
    copy_database(shop, empty_url)
    assert content(read_database(empty_url)) == content(shop)
    assert content(read_database(engine_for(empty_url))) == content(shop)


def test_a_real_database_with_cycles_is_the_same_everywhere(shared, empty_url):
    tables = ["staff", "store", "address", "customer", "film", "language"]
    sakila = read_database(shared / "databases/sakila/sakila.sqlite", tables=tables)
    assert content(read_database(copy_database(sakila, empty_url))) == content(sakila)


def test_the_shop_is_the_same_from_files_and_frames(tmp_path):
    shop = read_database(SHOP)
    frames = {name: table.rows.reverse() for name, table in shop.tables.items()}
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx") as book:
        for name, frame in frames.items():
            frame.write_excel(book, name)
            frame.write_parquet(tmp_path / f"{name}.parquet")
    in_pandas = {name: frame.to_pandas(date_as_object=True) for name, frame in frames.items()}
    in_pandas["customers"] = in_pandas["customers"].set_index("customer_id")
    for source in (frames, in_pandas, tmp_path / "shop.xlsx", list(tmp_path.glob("*.parquet"))):
        assert is_database(source)
        assert content(read_database(source)) == content(shop)


TYPED = [
    """CREATE TABLE "Odd %s ""name"":x" (id INTEGER PRIMARY KEY, code VARCHAR(9) UNIQUE,
       whole NUMERIC(9, 0), price NUMERIC(9, 2), ratio {float32}, flag BOOLEAN, "a:b %" DATE,
       seen {instant}, noted TEXT, nothing_yet INTEGER, clock TIME)""",
    """INSERT INTO "Odd %s ""name"":x" VALUES
       (2, '007', 5, 3, 0.1, TRUE, '2024-02-01', '2024-02-01 12:30:00{zone}', '2024-03-01', NULL,
        '09:30:00'), (1, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)""",
    """CREATE TABLE child (code VARCHAR(9), FOREIGN KEY (code)
       REFERENCES "Odd %s ""name"":x"(code))""",
]


def check_typed(database):
    rows = database.tables['Odd %s "name":x'].rows
    day, seen = date(2024, 2, 1), datetime(2024, 2, 1, 10, 30)
    assert rows.rows() == [
        (1, "", *[None] * 9),
        (2, "007", 5, 3.0, 0.1, True, day, seen, date(2024, 3, 1), None, "09:30:00"),
    ]
    assert rows.dtypes[2:6] == [pl.Int64, pl.Float64, pl.Float64, pl.Boolean]
    assert rows.schema["nothing_yet"] == pl.Int64
    assert content(database)[0] == [("child", ("code",), 'Odd %s "name":x', ("code",))]


def test_declared_types_mean_the_same_everywhere(empty_url):
    words, settings = {"float32": "REAL", "instant": "TIMESTAMPTZ", "zone": "+02:00"}, []
    if empty_url.startswith("mysql"):
        words = {"float32": "FLOAT", "instant": "TIMESTAMP NULL", "zone": ""}
        settings = ["SET sql_mode = 'ANSI_QUOTES', time_zone = '+02:00'"]
    run_sql(empty_url, *settings, *(statement.format(**words) for statement in TYPED))
    check_typed(read_database(empty_url))


def test_duckdb(tmp_path):
    with duckdb.connect(tmp_path / "typed.db") as connection:
        for statement in TYPED:
            connection.execute(statement.format(float32="REAL", instant="TIMESTAMPTZ", zone="+02"))
    check_typed(read_database(tmp_path / "typed.db"))


def test_types_and_tables_of_postgresql_alone(postgres):
    url = postgres()
    run_sql(
        url,
        "CREATE TYPE mood AS ENUM ('1', '2')",
        "CREATE DOMAIN age AS int",
        "CREATE TABLE t (a mood, b age, c int[], d money, e point, f timestamp, g float8)"
        " PARTITION BY LIST (a)",
        "CREATE TABLE t_rest PARTITION OF t DEFAULT",
        "INSERT INTO t VALUES ('1', 4, '{1,2}', 1200.5, '(1,2)', 'infinity', 'NaN')",
    )
    ((name, table),) = read_database(url.replace("postgresql:", "postgres:")).tables.items()
    assert (name, table.rows.rows()) == ("t", [("1", 4, "{1,2}", 1200.5, "(1,2)", None, None)])
    assert table.rows.dtypes[-2:] == [pl.Datetime("us"), pl.Float64]


def test_types_and_keys_of_mysql_alone(mariadb):
    url = mariadb()
    run_sql(
        url,
        "SET sql_mode = ''",
        "CREATE TABLE p (code varchar(5) PRIMARY KEY)",
        "CREATE TABLE t (a tinyint(1), b bit(1), c year, d date, e int(4) zerofill, f enum('1'),"
        " code varchar(5), FOREIGN KEY (code) REFERENCES p (CODE))",
        "INSERT INTO p VALUES ('abc')",
        "INSERT INTO t VALUES (3, 1, 2006, '0000-00-00', 7, '1', 'ABC')",
    )
    table = read_database(url.replace("mysql:", "mariadb:")).tables["t"]
    assert table.rows.rows() == [(3, True, 2006, None, 7, "1", "abc")]


def test_tables_are_read_in_one_snapshot(empty_url, monkeypatch):
    wal = ["PRAGMA journal_mode = wal"] * empty_url.startswith("sqlite")
    run_sql(empty_url, *wal, "CREATE TABLE a (n int)", "CREATE TABLE b (n int)")
    module = sqlite if wal else servers
    conformed = module.conformed

    def write_meanwhile(*arguments):
        run_sql(empty_url, "INSERT INTO b VALUES (1)")
        return conformed(*arguments)

    with engine_for(empty_url).connect() as other:
        other.exec_driver_sql("SELECT * FROM a").all()
        monkeypatch.setattr(module, "conformed", write_meanwhile)
        assert read_database(empty_url).tables["b"].rows.height == 0
        other.rollback()
        assert other.exec_driver_sql("SELECT count(*) FROM b").scalar() == 2


@pytest.mark.parametrize(
    "values", [[None, "", ' a,"b"\r\n\\ ', "😀", None], [b"", None, b'\0"\xff']]
)
def test_any_text_or_bytes_come_through(empty_url, values):
    copy_database(read_database({"t": pl.DataFrame({"a": values})}), empty_url)
    assert read_database(empty_url).tables["t"].rows["a"].to_list() == values


def test_reading_cannot_write(postgres):
    url = postgres()
    run_sql(url, "CREATE SEQUENCE s", "CREATE VIEW v AS SELECT nextval('s')")
    with pytest.raises(LodfeatError, match="read-only"):
        read_database(url, tables=["v"])


@pytest.mark.parametrize("login", ["nobody:hunter2@", "nobody:a@hunter2@", "nobody:hunter2:"])
def test_no_error_holds_the_password(postgres, login):
    url = postgres().replace("lodfeat@", login) + "?password=hunter2"
    with pytest.raises(LodfeatError) as caught:
        read_database(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_loose_typing_in_sqlite(sqlite_file):
    path = sqlite_file("""
        CREATE TABLE t (a REAL, b INT, c, d DATE, e DATETIME, f DATETIME, g BOOLEAN, h INT);
        INSERT INTO t VALUES
          (0.30000000000000004, 1, 123456789, '2024-02-01', 1706745600, 2460341.5, 't', 1),
          ('', 2.5, 'x', '2024-02-01 09:30', NULL, NULL, 'f', 'NA');
    """)
    day = datetime(2024, 2, 1)
    assert read_database(path).tables["t"].rows.rows() == [
        (0.1 + 0.2, 1.0, "123456789", day, day, day, True, 1),
        (None, 2.5, "x", datetime(2024, 2, 1, 9, 30), None, None, False, None),
    ]


VALUES = st.none() | st.integers(-(2**53), 2**53) | st.floats(-1e15, 1e15, allow_subnormal=False)


@given(st.dictionaries(st.integers(-(2**63), 2**63 - 1), VALUES | st.just(""), max_size=30))
def test_pieces_of_a_large_table_add_up(sqlite_file, monkeypatch, rows):
    monkeypatch.setattr(sqlite, "ROWS_PER_READER", 2)
    monkeypatch.setattr(sqlite, "ROWS_PER_PIECE", 3)
    path = sqlite_file("CREATE TABLE t (id INTEGER PRIMARY KEY, value NUMERIC)")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany("INSERT INTO t VALUES (?, ?)", rows.items())
    expected = [(key, None if rows[key] == "" else rows[key]) for key in sorted(rows)]
    assert read_database(path).tables["t"].rows.rows() == expected


def test_keys_as_sqlite_allows_them(sqlite_file):
    path = sqlite_file("""
        CREATE TABLE Parent (A INT, B TEXT, kind TEXT, PRIMARY KEY (B, A)) WITHOUT ROWID;
        CREATE TABLE child (x TEXT, y TEXT, gone INT REFERENCES lost, kind REFERENCES PARENT(KIND),
                            FOREIGN KEY (X, y) REFERENCES parent);
        CREATE VIRTUAL TABLE words USING fts5(text);
        CREATE VIEW kinds AS SELECT kind, count(*) AS n FROM Parent GROUP BY 1;
        INSERT INTO Parent VALUES (1, 'b', 'k'), (2, 'a', 'k');
        INSERT INTO child VALUES ('a', '2', 1, 'k');
    """)
    with pytest.warns(LodfeatWarning, match=r"child\(kind\) does not refer to unique"):
        database = read_database(path)
    assert list(database.tables) == ["Parent", "child"]
    assert content(database)[0] == [("child", ("x", "y"), "Parent", ("B", "A"))]
    assert database.tables["child"].rows["y"].to_list() == [2]
    assert database.tables["Parent"].rows["A"].to_list() == [2, 1]
    assert read_database(path, tables=["kinds"]).tables["kinds"].rows.rows() == [("k", 2)]


def test_text_that_is_not_utf8_is_refused(sqlite_file):
    path = sqlite_file("CREATE TABLE t (a TEXT); INSERT INTO t VALUES (CAST(x'636166e9' AS TEXT))")
    with pytest.raises(LodfeatError, match='column "a", holds text that is not UTF-8'):
        read_database(path)


def test_pandas_columns_of_mixed_objects_are_text():
    frame = pd.DataFrame({"a": [1, "x", None], 2: [0.5, float("nan"), 1]})
    rows = read_database({"t": frame}).tables["t"].rows
    assert rows.to_dict(as_series=False) == {"a": ["1", "x", None], "2": [0.5, None, 1]}


def test_an_engine_in_memory():
    engine = sa.create_engine("sqlite://")
    pd.DataFrame({"a": [1, 2]}).to_sql("t", engine, index=False)
    assert read_database(engine).tables["t"].rows.rows() == [(1,), (2,)]


def test_only_the_tables_that_are_needed(tmp_path):
    url = copy_database(read_database(SHOP), f"sqlite:///{tmp_path}/shop.db")
    for source in (url, SHOP):
        assert list(read_database(source, around="customers", depth=0).tables) == ["customers"]
        near = read_database(source, around="products", depth=2)
        assert list(near.tables) == ["order_lines", "orders", "products"]
        assert len(near.foreign_keys) == 2
        with pytest.raises(LodfeatError, match='Did you mean "orders"'):
            read_database(source, tables=["order"])


def test_what_is_not_a_database(tmp_path, sqlite_file):
    (tmp_path / "graphs").mkdir()
    for name in ("kg.ttl", "labels.csv", "notes.db"):
        (tmp_path / "graphs" / name).write_text("<a> <b> <c> .")
    for source in (
        tmp_path / "graphs",
        tmp_path / "graphs/kg.ttl",
        "https://example.org/x.csv",
        ["a.ttl"],
        [],
        3,
    ):
        assert not is_database(source)
    path = sqlite_file("CREATE TABLE t (a); INSERT INTO t VALUES (zeroblob(90000))")
    assert is_database(shutil.copy(path, tmp_path / "no suffix"))
    path.write_bytes(path.read_bytes()[:5000])
    for source, message in {
        path: "Cannot read the SQLite file",
        tmp_path / "graphs/notes.db": "is not a SQLite or DuckDB file",
        tmp_path / "absent.sqlite": "There is no file",
    }.items():
        with pytest.raises(LodfeatError, match=message):
            read_database(source)


def test_a_schema_file_corrects_keys_and_types():
    shop = read_database(SHOP, schema=Path(__file__).parents[1] / "fixtures" / "schema-v1.toml")
    assert shop.time_columns == {"orders": "order_date", "products": None}
    lines, customers = shop.tables["order_lines"], shop.tables["customers"]
    assert (lines.primary_key, lines.identifiers, customers.identifiers) == ((), (), ("city",))
    assert customers.rows.dtypes[-3:] == [pl.String, pl.Date, pl.Boolean]
    assert [(key.columns, key.parent, key.inferred) for key in shop.foreign_keys[:2]] == [
        (("line",), "products", False),
        (("order_id",), "orders", True),
    ]


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ({"primary_keys": "order_id"}, 'Did you mean "primary_key"'),
        ({"primary_key": "customer_id"}, "is missing or repeated"),
        ({"primary_key": 3}, "must be a name or a list of names"),
        ({"types": {"chanel": "text"}}, 'Did you mean "channel"'),
        ({"types": {"channel": "txt"}}, 'Did you mean "text"'),
        ({"types": {"channel": "date"}}, 'line 2, column "channel"'),
        ({"foreign_keys": [{"columns": "channel"}]}, 'needs "columns" and "parent"'),
        ({"foreign_keys": [{"columns": "channel", "parent": "order_lines"}]}, "parent_columns"),
    ],
)
def test_a_faulty_schema_is_explained(orders, message):
    with pytest.raises(LodfeatError, match=message):
        read_database(SHOP, schema={"tables": {"orders": orders}})
