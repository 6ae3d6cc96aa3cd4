"""Reading a clean CSV file and a SQLite file: `python -m benchmarks.reading_tables [ROWS]`."""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl

from benchmarks.measure import best_of, compare
from lodfeat.sources.database import read_database
from lodfeat.sources.tables import read_table

FILL = """
    WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ?)
    INSERT INTO sales
    SELECT n, n % 1000, n % 9973 / 100.0, 'kind ' || (n % 7), date(2459000 + n % 900)
    FROM counter"""


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database, text = Path(folder, "sales.sqlite"), Path(folder, "sales.csv")
        with closing(sqlite3.connect(database)) as connection:
            columns = "id INTEGER PRIMARY KEY, shop INTEGER, amount REAL, kind TEXT, day DATE"
            connection.execute(f"CREATE TABLE sales ({columns})")
            connection.execute(FILL, [rows])
            connection.commit()
            ours = best_of(lambda: read_database(database).tables["sales"].rows)
            query = "SELECT * FROM sales"
            theirs = best_of(lambda: pd.read_sql(query, connection, parse_dates=["day"]))
        compare(f"SQLite, {rows:,} rows", ours.seconds, "pandas", theirs.seconds)

        ours.result.write_csv(text)
        ours = best_of(lambda: read_table(text))
        theirs = best_of(lambda: pl.read_csv(text, try_parse_dates=True))
        assert ours.result.equals(theirs.result)
        compare(f"CSV, {rows:,} rows", ours.seconds, "Polars", theirs.seconds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
