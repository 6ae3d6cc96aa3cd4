import polars as pl
import pytest

from lodfeat.sources.database import read_database

TEN = list(range(1, 11))
SOME = [1, 2, 2, 3, 5, 5, 8, 9, 9, 10]
CODES = [f"K-{number:03}" for number in TEN]


def read(**tables):
    return read_database({name: pl.DataFrame(columns) for name, columns in tables.items()})


def links(database):
    return {f"{key.table}.{'+'.join(key.columns)}>{key.parent}" for key in database.foreign_keys}


@pytest.mark.parametrize(
    ("name", "missed", "added"),
    [
        ("carcinogenesis", [], []),
        ("chinook", ["Customer.SupportRepId>Employee"], []),  # its name does not tell
        ("financial", [], []),
        ("hepatitis", [], []),
        ("imdb_top", [], []),
        ("mutagenesis188", [], []),
        ("mutagenesis42", [], []),
        ("sakila", [], ["film_text.film_id>film"]),  # true, though not declared
        ("trains", [], []),
        ("uwcse", [], []),
    ],
)
def test_the_keys_of_real_databases_are_found_in_their_csv_files(
    shared, tmp_path, name, missed, added
):
    declared = read_database(shared / "databases" / name / f"{name}.sqlite")
    for table in declared.tables.values():
        table.rows.drop(pl.col(pl.Binary)).write_csv(tmp_path / f"{table.name}.csv")
    inferred = read_database(tmp_path)
    assert links(declared)
    assert links(inferred) == links(declared).difference(missed).union(added)
    for table in declared.tables.values():
        assert set(inferred.tables[table.name].primary_key) == set(table.primary_key)


@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [
        ("customers", "id", "customer_id"),
        ("Customers", "ID", "CustomerID"),
        ("customers", "id", "customerid"),
        ("customers", "id", "id_customer"),
        ("customers", "id", "cust_id"),
        ("customers", "id", "customer"),
        ("dim_customer", "customer_key", "customer_key"),
        ("categories", "id", "main_category_id"),
        ("movies", "id", "movie_id"),
        ("addresses", "id", "address_id"),
        ("warehouses", "id", "warehouse_id"),
        ("order_statuses", "id", "status_id"),
        ("people", "id", "person2_id"),
        ("clients", "kunde_nr", "kunde_nr"),
    ],
)
def test_names_that_refer(parent, key, column):
    database = read(orders={"id": TEN, column: SOME}, **{parent: {key: TEN}})
    assert links(database) == {f"orders.{column}>{parent}"}


def test_small_integers_that_overlap_make_no_key():
    columns = ["quantity", "users", "num_users", "max_user", "type_id", "paid", "owner_id"]
    database = read(
        users={"id": TEN},
        media_types={"id": TEN},
        owner_roles={"id": TEN},
        ratings={"id": range(1, 100)},
        posts={"id": TEN, "rating": [1, 2] * 5, "user_id": range(50, 60)}
        | dict.fromkeys(columns, SOME),
    )
    assert links(database) == set()
    assert database.tables["posts"].identifiers == ("user_id", "type_id", "owner_id")


def test_text_keys_self_references_and_composite_keys():
    database = read(
        products={"sku": CODES, "parent_id": [None, *CODES[:9]]},
        orders={"order_id": TEN},
        lines={"order_id": [1, 1, 2, 2], "line_no": [1, 2, 1, 2], "sku": CODES[:4]},
        returns={"id": [1, 2, 3], "order_id": [1, 2, 2], "line_no": [2, 1, 1], "swap": CODES[5:8]},
    )
    assert database.tables["lines"].primary_key == ("order_id", "line_no")
    assert links(database) == {
        "products.parent_id>products",
        "lines.order_id>orders",
        "lines.sku>products",
        "returns.order_id>orders",
        "returns.order_id+line_no>lines",
        "returns.swap>products",
    }


def test_both_ends_of_a_key_get_one_type(tmp_path):
    (tmp_path / "agents.csv").write_text("id,name\n007,a\n12,b\n")
    (tmp_path / "desks.csv").write_text("id,name\n1,a\n2,b\n")
    (tmp_path / "jobs.csv").write_text(",agent_id,desk_id\n0,12,2.0\n1,12,\n")
    database = read_database(tmp_path)
    assert links(database) == {"jobs.agent_id>agents", "jobs.desk_id>desks"}
    jobs = database.tables["jobs"]
    assert jobs.rows.dtypes == [pl.Int64, pl.String, pl.Int64]
    assert jobs.identifiers == ("column_1",)
