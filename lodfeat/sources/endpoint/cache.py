"""Whole replies on disk, found again by each node that they answer for."""

import hashlib
import io
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError

VERSION = 1
_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (
    id INTEGER PRIMARY KEY AUTOINCREMENT, question TEXT, scope TEXT, time REAL, rows BLOB);
CREATE INDEX IF NOT EXISTS by_question ON replies (question, scope, time);
CREATE TABLE IF NOT EXISTS answers (
    node TEXT, reply INTEGER REFERENCES replies ON DELETE CASCADE, PRIMARY KEY (reply, node)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_node ON answers (node, reply);
PRAGMA foreign_keys = ON;
"""
_LATEST = """
SELECT node, MAX(reply) FROM json_each(:nodes) AS wanted
CROSS JOIN answers ON node = wanted.value CROSS JOIN replies ON replies.id = reply
WHERE question = :question AND time >= :since AND scope IN (SELECT value FROM json_each(:scopes))
GROUP BY node
"""


class Cache:
    """A SQLite file that threads and processes share; in memory if there is no `path`.

    A reply answers a `question` about some nodes, within a `scope` such as some predicates.
    It counts if it is at most `max_age` seconds old and was got after `not_before`.
    """

    def __init__(self, path: Path | None, max_age: float, not_before: float) -> None:
        self.path, self.max_age, self.not_before = path, max_age, not_before
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.path, self.max_age, self.not_before)

    def __del__(self) -> None:
        if self._connection:
            self._connection.close()

    def scopes(self, question: str) -> list[str]:
        with self._open() as database:
            sql = "SELECT DISTINCT scope FROM replies WHERE question = ?"
            return [scope for (scope,) in database.execute(sql, [_digest(question)])]

    def get(
        self, question: str, scopes: Sequence[str], nodes: Sequence[str]
    ) -> list[tuple[list[str], pl.DataFrame]]:
        """The latest replies about `nodes`, each with the nodes that it is the latest for."""
        wanted = {
            "question": _digest(question),
            "scopes": json.dumps(scopes),
            "nodes": json.dumps(nodes),
            "since": max(time.time() - self.max_age, self.not_before),
        }
        answered: dict[int, list[str]] = {}
        with self._open() as database:
            for node, reply in database.execute(_LATEST, wanted):
                answered.setdefault(reply, []).append(node)
            sql = "SELECT id, rows FROM replies WHERE id IN (SELECT value FROM json_each(?))"
            stored = database.execute(sql, [json.dumps(list(answered))])
            return [(answered[reply], pl.read_ipc(io.BytesIO(rows))) for reply, rows in stored]

    def put(self, question: str, scope: str, nodes: Sequence[str], rows: pl.DataFrame) -> None:
        packed = rows.write_ipc(None, compression="zstd").getvalue()
        with self._open() as database:
            reply = _digest(question), scope, time.time(), packed
            added = database.execute("INSERT INTO replies VALUES (NULL, ?, ?, ?, ?)", reply)
            sql = "INSERT INTO answers SELECT DISTINCT value, ? FROM json_each(?)"
            database.execute(sql, [added.lastrowid, json.dumps(nodes)])

    def forget(self, question: str) -> None:
        with self._open() as database:
            database.execute("DELETE FROM replies WHERE question = ?", [_digest(question)])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
        except (sqlite3.Error, OSError, pl.exceptions.PolarsError) as error:
            raise LodfeatError(
                f"Cannot use the cache {self.path}: {error}. Delete it, or name another folder "
                "with cache (--cache)."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # The replies may be for this user's eyes alone.
        connection = sqlite3.connect(self.path or ":memory:", timeout=60, check_same_thread=False)
        connection.executescript(_SETUP)
        with connection:
            connection.execute("DELETE FROM replies WHERE time < ?", [time.time() - self.max_age])
        return connection


def _digest(question: str) -> str:
    return hashlib.sha256(question.encode()).hexdigest()[:32]
