"""Real PostgreSQL and MariaDB servers on loopback, and a way to fill them."""

import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

SQL_TYPES = {
    pl.Int64: sa.BigInteger(),
    pl.Float64: sa.Double(),
    pl.Boolean: sa.Boolean(),
    pl.String: sa.Text().with_variant(mysql.TEXT(collation="utf8mb4_nopad_bin"), "mysql"),
    pl.Binary: sa.LargeBinary(),
    pl.Date: sa.Date(),
    pl.Datetime: sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql"),
}
KEY_TEXT = sa.Text().with_variant(mysql.VARCHAR(200, collation="utf8mb4_nopad_bin"), "mysql")


def engine_for(url):
    """An engine for a URL as users write it, which keeps no connection open."""
    url = sa.make_url(url)
    drivers = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
    url = url.set(drivername=drivers.get(url.drivername, url.drivername))
    return sa.create_engine(url, poolclass=sa.NullPool)


def run_sql(url, *statements):
    """Run statements, each in a transaction of its own."""
    options = {"isolation_level": "AUTOCOMMIT", "no_parameters": True}
    with engine_for(url).connect().execution_options(**options) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def copy_database(database, url):
    """Write a `Database` with its keys, dangling ones too, to an empty database. Returns `url`."""
    metadata = sa.MetaData()
    keys = database.foreign_keys
    for name, table in database.tables.items():
        own = [key for key in keys if key.table == name]
        referred = {key.parent_columns for key in keys if key.parent == name}
        indexed = set(table.primary_key).union(*referred, *(key.columns for key in own))
        columns = [
            sa.Column(
                column,
                KEY_TEXT if dtype == pl.String and column in indexed else SQL_TYPES[type(dtype)],
                autoincrement=False,
            )
            for column, dtype in table.rows.schema.items()
        ]
        unique = [sa.UniqueConstraint(*each) for each in referred - {table.primary_key}]
        sa.Table(name, metadata, *columns, sa.PrimaryKeyConstraint(*table.primary_key), *unique)
    for key in keys:
        parents = [metadata.tables[key.parent].c[name] for name in key.parent_columns]
        constraint = sa.ForeignKeyConstraint(key.columns, parents, use_alter=True)
        metadata.tables[key.table].append_constraint(constraint)

    unchecked = {
        "postgresql": "SET session_replication_role = replica",
        "mysql": "SET foreign_key_checks = 0",
    }
    with engine_for(url).begin() as connection:
        if connection.dialect.name in unchecked:
            connection.exec_driver_sql(unchecked[connection.dialect.name])
        metadata.create_all(connection)
        for name, table in database.tables.items():
            if table.rows.height:
                connection.execute(metadata.tables[name].insert(), table.rows.to_dicts())
    return url


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as make:
        yield make


@pytest.fixture(scope="session")
def mariadb():
    with running_mariadb() as make:
        yield make


def running_postgres():
    """Gives a function that makes an empty PostgreSQL database and returns its URL."""
    server = _program("postgres", *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True))
    port = _free_port()
    setup = [server.with_name("initdb"), "-D", "data", "-U", "lodfeat", "-A", "trust"]
    setup += ["-E", "UTF8", "--locale=C", "--no-sync"]
    start = [server, "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
    address = f"postgresql://lodfeat@127.0.0.1:{port}/"
    return _running(setup, start, signal.SIGQUIT, address, "postgres")


def running_mariadb():
    """Gives a function that makes an empty MariaDB database and returns its URL."""
    port = _free_port()
    common = ["--no-defaults", "--datadir={folder}/data", "--innodb-log-file-size=16M"]
    setup = [_program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"]
    start = [_program("mariadbd", "/usr/sbin"), *common, "--bind-address=127.0.0.1"]
    start += [f"--port={port}", "--socket={folder}/socket", "--character-set-server=utf8mb4"]
    start += ["--innodb-flush-log-at-trx-commit=0"]
    address = f"mysql://root@127.0.0.1:{port}/"
    return _running([*setup, "--skip-test-db"], start, signal.SIGKILL, address, "mysql")


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]]))
    if not found:
        pytest.skip(f"{name} is not installed")
    return Path(found).resolve()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _running(setup, start, stop_signal, address, first_database):
    numbers = itertools.count()

    def make():
        name = f"test{next(numbers)}"
        run_sql(address + first_database, f"CREATE DATABASE {name}")
        return address + name

    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as log:
        options = {"cwd": folder, "stdout": log, "stderr": log}
        if os.geteuid() == 0:  # neither server runs as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        setup, start = (
            [str(word).format(folder=folder) for word in each] for each in (setup, start)
        )
        assert subprocess.run(setup, **options).returncode == 0, Path(log.name).read_text()
        with subprocess.Popen(start, **options) as server:
            try:
                deadline = time.monotonic() + 90
                while not _answers(address + first_database):
                    alive = server.poll() is None and time.monotonic() < deadline
                    assert alive, Path(log.name).read_text()
                    time.sleep(0.1)
                yield make
            finally:
                server.send_signal(stop_signal)


def _answers(url):
    try:
        run_sql(url, "SELECT 1")
    except sa.exc.OperationalError:
        return False
    return True
