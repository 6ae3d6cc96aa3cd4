import polars as pl

from lodfeat.output.schema import describe_schema, schema_file
from lodfeat.sources.database import read_database

FRAMES = {
    "teams": pl.DataFrame({"id": [1, 2]}),
    'odd "staff"': pl.DataFrame(
        {"id": [1, 2, 3, 4], "team_id": [1, 2, 9, None], "manager_id": [None, 1, 1, 2]}
    ).with_columns(pl.date(2024, 1, 1).alias("since\x1b")),
}


def test_the_description_shows_keys_and_their_faults():
    text = describe_schema(read_database(FRAMES))
    assert text.startswith("2 tables, 6 rows, 2 foreign keys")
    assert "team_id     integer   → teams.id (inferred), 1 dangling, 1 null" in text
    assert 'teams\n└─< odd "staff" (team_id)\n    └─< odd "staff" (manager_id)\n' in text
    assert "\x1b" not in text


def test_the_diagram_has_a_line_for_each_key(shared):
    sakila = read_database(shared / "databases/sakila/sakila.sqlite")
    assert describe_schema(sakila).count("─<") == len(sakila.foreign_keys) == 22


def test_the_schema_file_reads_back_and_can_be_edited(tmp_path):
    database = read_database(FRAMES, schema={"time_columns": {"teams": None}})
    path = tmp_path / "schema.toml"
    path.write_text(schema_file(database).replace("# types", "types"), encoding="utf-8")
    again = read_database(FRAMES, schema=path)
    assert again.time_columns == {"teams": None}
    assert all(again.tables[name].rows.equals(each.rows) for name, each in database.tables.items())
    assert [key.columns for key in again.foreign_keys] == [("manager_id",), ("team_id",)]

    kept = [line for line in schema_file(database).splitlines() if '["team_id"]' not in line]
    path.write_text("\n".join(kept), encoding="utf-8")
    assert [key.columns for key in read_database(FRAMES, schema=path).foreign_keys] == [
        ("manager_id",)
    ]
