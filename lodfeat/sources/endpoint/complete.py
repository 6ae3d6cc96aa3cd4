"""Complete answers. Each reply carries its own row count, and a short one is split or paged."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from queue import SimpleQueue
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError, counted
from lodfeat.progress import task
from lodfeat.resources import query
from lodfeat.sources.endpoint.cache import Cache
from lodfeat.sources.endpoint.client import Client, TooMuch
from lodfeat.sources.endpoint.replies import DIGITS, plain_strings

MOST_ROWS = 50_000  # in one reply, if the server has no lower limit
COUNT = "lodfeat_count"
VALUES = "\0values\0"  # where a pattern takes a batch of terms


@dataclass(frozen=True)
class Question:
    """A pattern, and the variables whose distinct rows are wanted.

    Attributes:
        key: The variable that takes the `VALUES`, if the server returns those as it got them.
        literals: The variables that may hold a number.
        family: What the questions share that differ only in their `scope`. By default none do.
    """

    pattern: str
    variables: tuple[str, ...]
    key: str | None = None
    literals: tuple[str, ...] = ()
    prologue: str = ""
    dataset: str = ""
    family: str = ""
    scope: str = ""

    def text(self, template: str, values: Sequence[str] = (), **parts: object) -> str:
        variables = " ".join(f"?{name}" for name in self.variables)
        digits = (query("digits", term=f"?{n}", digits=f"?{n}{DIGITS}") for n in self.literals)
        return query(
            template,
            prologue=self.prologue,
            dataset=self.dataset,
            variables=variables,
            projection=" ".join([variables, *digits]),
            pattern=self.pattern.replace(VALUES, " ".join(values)),
            count=f"?{COUNT}",
            **parts,
        ).strip()

    @property
    def name(self) -> str:
        return self.family or self.text("count")


class TooMany(LodfeatError):
    """One value, or a question with none, has more rows than the limit."""

    def __init__(self, message: str, value: str = "") -> None:
        super().__init__(message)
        self.value = value


@dataclass(eq=False, repr=False)
class Asker:
    client: Client
    cache: Cache
    connections: int
    batch_size: int
    max_rows: int
    row_limit: int = MOST_ROWS  # the server's, as its short replies have shown it

    def ask(
        self,
        question: Question,
        values: Sequence[str] = ("",),
        *,
        scopes: Sequence[str] | None = None,
        batches: int = 1,
        what: str = "Querying",
    ) -> pl.DataFrame:
        """All rows for all `values`. Cached replies in any of `scopes` serve too.

        `batches` of the usual size go in one request, for a question with few rows a value.
        """
        parts = [pl.DataFrame(schema=dict.fromkeys(question.variables, pl.String))]
        missing = dict.fromkeys(values)
        for nodes, rows in self.cache.get(question.name, scopes or [question.scope], list(missing)):
            parts.append(rows.filter(pl.col(question.key).is_in(nodes)) if question.key else rows)
            for node in nodes:
                del missing[node]
        size = self.batch_size * batches
        pending = _divided(list(missing), ceil(len(missing) / size))
        with task(what, len(missing)) as report:
            done, before = 0, self.client.requests
            for batch, rows in self._in_parallel(partial(self._answer, question), pending):
                parts.append(rows)
                done += len(batch)
                sent = counted(self.client.requests - before, "request")
                report(completed=done, description=f"{what}: {done:,} of {len(missing):,}, {sent}")
        return pl.concat(parts)

    def at_once(self, question: Question) -> pl.DataFrame | None:
        """All rows in a single reply, or None if the server cuts that short."""
        for _, rows in self.cache.get(question.name, ["at once"], [""]):
            return rows
        rows, total = self._counted(question, [], limit=2**31 - 1)
        if total != rows.height:
            return None
        self.cache.put(question.name, "at once", [""], rows := plain_strings(rows))
        return rows

    def _answer(self, question: Question, batch: list[str]) -> pl.DataFrame | list[list[str]]:
        """The rows of a batch, or else smaller batches to ask in its place."""
        try:
            rows, total = self._counted(question, batch, MOST_ROWS, divisible=len(batch) > 1)
        except TooMuch:
            return _divided(batch, 2)
        is_whole = total == rows.height
        shown = rows.height + (total is not None)
        if not is_whole and shown > 1:
            self.row_limit = shown
        if len(batch) > 1 and not is_whole:
            return _divided(batch, max(2, ceil(1.3 * (total or 0) / self.row_limit)))
        if total is None:
            total = _total(self.client.select(question.text("count", batch), [COUNT]))
        if total is None:
            raise self.client.error(
                "does not count the rows of its replies, so none can be trusted."
            )
        if question.key and not rows[question.key].is_in(batch).all():
            raise self.client.error("answered about other nodes than it was asked about.")
        if total > self.max_rows and len(batch) > 1:
            return _divided(batch, 2)
        if total > self.max_rows:
            raise TooMany(
                f"{self.client.access.url} has {total:,} rows for one query, and the limit is "
                f"{self.max_rows:,}. Ask for less, or raise max_rows (--max-rows).",
                batch[0],
            )
        rows = plain_strings(rows if is_whole else self._paged(question, batch, total))
        self.cache.put(question.name, question.scope, batch, rows)
        return rows

    def _counted(
        self, question: Question, batch: list[str], limit: int, divisible: bool = False
    ) -> tuple[pl.DataFrame, int | None]:
        """The rows of one reply, and how many the server says that there are."""
        text = question.text("counted_rows", batch, limit=limit)
        reply = self.client.select(text, [*question.variables, COUNT], divisible)
        return reply.filter(pl.col(COUNT).is_null()).drop(COUNT), _total(reply)

    def _paged(self, question: Question, batch: list[str], total: int) -> pl.DataFrame:
        """Page after page. Whatever their order, they are whole if the distinct rows add up."""
        name, pages, offset = question.text("count", batch), [], 0
        while offset < total:
            stored = self.cache.get(name, ["page"], [str(offset)])
            text = question.text("page", batch, offset=offset, limit=self.row_limit)
            page = stored[0][1] if stored else self.client.select(text, question.variables)
            if page.is_empty():
                break
            if not stored:
                self.cache.put(name, "page", [str(offset)], page)
            pages.append(page)
            offset += page.height
        self.cache.forget(name)
        rows = pl.concat(pages).unique(maintain_order=True) if pages else pl.DataFrame()
        if rows.height != total:
            raise self.client.error(
                f"counts {total:,} rows {'for ' * bool(batch[0])}{batch[0]} but sent "
                f"{rows.height:,}, so the result would be incomplete. Its data may be changing; "
                "run this again."
            )
        return rows

    def _in_parallel(
        self, answer: Callable[[list[str]], Any], batches: list[list[str]]
    ) -> Iterator[tuple[list[str], pl.DataFrame]]:
        """A few batches at a time, the latest splits first, so that a lasting fault shows soon."""
        outcomes: SimpleQueue[tuple[list[str], Any]] = SimpleQueue()

        def work(batch: list[str]) -> None:
            try:
                outcomes.put((batch, answer(batch)))
            except BaseException as error:
                outcomes.put((batch, error))

        stack, running = batches[::-1], 0
        while stack or running:
            while stack and running < self.connections:
                # A pool's threads would hold up Ctrl-C until their requests had timed out.
                threading.Thread(target=work, args=[stack.pop()], daemon=True).start()
                running += 1
            batch, outcome = outcomes.get()
            running -= 1
            if isinstance(outcome, BaseException):
                raise outcome
            if isinstance(outcome, list):
                stack += outcome[::-1]
            else:
                yield batch, outcome


def _total(reply: pl.DataFrame) -> int | None:
    counts = reply[COUNT].drop_nulls().str.extract(r'^"(\d+)"').cast(pl.Int64, strict=False)
    return counts[0] if len(counts) == 1 else None


def _divided(values: list[str], parts: int) -> list[list[str]]:
    parts = min(parts, len(values))
    return [values[len(values) * n // parts : len(values) * (n + 1) // parts] for n in range(parts)]
