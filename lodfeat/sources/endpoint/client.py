"""One query over HTTP: politely, with retries, and never mistaking a failure for no rows."""

import logging
import random
import re
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any

import httpx
import polars as pl

from lodfeat.errors import LodfeatError, counted
from lodfeat.sources.endpoint.access import Access
from lodfeat.sources.endpoint.replies import read_reply

BACKOFF = 0.5  # seconds before the first retry; each later one waits twice as long
LONGEST_WAIT = 600
LARGEST_REPLY = 2**30
MOST_REDIRECTS = 5


class Setback(LodfeatError):
    """A request failed in a way that may pass."""


class TooMuch(Setback):
    """A request failed in a way that a smaller one may not."""


@dataclass(eq=False, repr=False)
class Client:
    access: Access
    timeout: float
    retries: int
    interval: float = 0
    pause: float = 0
    contact: str | None = None
    requests: int = 0  # sent so far
    timings: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=100))
    _not_before: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _http: httpx.Client | None = None
    _moved: httpx.URL | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        options = self.timeout, self.retries, self.interval, self.pause, self.contact
        return Client, (self.access, *options)

    def __del__(self) -> None:
        if self._http:
            self._http.close()

    def select(self, query: str, variables: Sequence[str], divisible: bool = False) -> pl.DataFrame:
        """The rows of one reply. For a `divisible` query, `TooMuch` is raised without a retry."""
        for attempt in range(self.retries + 1):
            try:
                return self._attempt(query, variables)
            except Setback as setback:
                if divisible and isinstance(setback, TooMuch):
                    raise
                problem = str(setback)
                if attempt < self.retries:
                    self._hold(min(BACKOFF * 2**attempt, 60) * random.uniform(0.75, 1.25))
        raise self.error(
            f"{problem} ({counted(self.retries + 1, 'attempt')}). Check the URL, or run this again "
            "later: it resumes where it stopped. See also --timeout and --retries."
        )

    def error(self, problem: str) -> LodfeatError:
        return LodfeatError(f"{self.access.url} {problem}")

    def _attempt(self, query: str, variables: Sequence[str]) -> pl.DataFrame:
        for _ in range(MOST_REDIRECTS):
            response, body = self._post(query)
            if not response.has_redirect_location:
                break
            self._follow(response)
        status = response.status_code
        if status != 200:
            raise self._refusal(response, body)
        if "x-sql-state" in response.headers:
            raise TooMuch("ran out of time and sent a partial result")
        if body.lstrip()[:1] == b"<":
            raise Setback("sent an HTML or XML page in place of SPARQL results in JSON")
        try:
            rows = read_reply(body, variables)
        except ValueError:
            raise TooMuch("sent a reply that is cut short or is not SPARQL results") from None
        self.timings.append((response.elapsed.total_seconds(), rows.height))
        return rows

    def _post(self, query: str) -> tuple[httpx.Response, bytes]:
        http = self._take_turn()
        url = self._moved or httpx.URL(self.access.url)
        form = {"query": query, "default-graph-uri": self.access.graphs}
        deadline, body = time.monotonic() + self.timeout, bytearray()
        try:
            with http.stream("POST", url, params=tuple(self.access.parameters), data=form) as reply:
                for piece in reply.iter_bytes():
                    body += piece
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(body) > LARGEST_REPLY:
                        raise self.error("sent a reply of more than 1 GB. Ask for less.")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Setback(f"cannot be reached: {self.access.redacted(str(error))}") from None
        except httpx.TimeoutException:
            raise TooMuch(f"did not answer within {self.timeout:g} s") from None
        except httpx.HTTPError:
            raise TooMuch("cut the connection before its reply was whole") from None
        return reply, bytes(body)

    def _take_turn(self) -> httpx.Client:
        """Wait until the server may be asked. All threads keep to one schedule."""
        while True:
            with self._lock:
                if (wait := self._not_before - time.monotonic()) <= 0:
                    self._http = self._http or self._connect()
                    self._not_before = time.monotonic() + self.interval
                    self.requests += 1
                    return self._http
            time.sleep(wait)

    def _hold(self, seconds: float) -> None:
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _connect(self) -> httpx.Client:
        options = self.access.client_options()
        if self.access.parameters:  # httpx logs each URL, with any key that is in it.
            logging.getLogger("httpx").addFilter(self.access.redact_record)
        agent = f"lodfeat/{version('lodfeat')}" + (f" ({self.contact})" if self.contact else "")
        headers = httpx.Headers({"User-Agent": agent.encode("ascii", "replace").decode()})
        headers.update(options["headers"])
        headers["Accept"] = "application/sparql-results+json"
        return httpx.Client(headers=headers, auth=options["auth"], timeout=self.timeout)

    def _follow(self, response: httpx.Response) -> None:
        """Take a redirect, unless it would carry the query and the credentials elsewhere."""
        here = response.url
        there = here.join(response.headers["location"]).copy_with(query=None, userinfo=b"")
        is_upgrade = (here.scheme, there.scheme) == ("http", "https")
        stays = (here.scheme, here.port) == (there.scheme, there.port)
        if here.host != there.host or not (stays or is_upgrade):
            shown = self.access.redacted(str(there))
            raise self.error(f"redirects to {shown}. If that is the endpoint, give its URL.")
        self._moved = there

    def _refusal(self, response: httpx.Response, body: bytes) -> LodfeatError:
        status = response.status_code
        text = re.sub(r"<[^>]*>|[\x00-\x1f\x7f-\x9f]", " ", body[:20_000].decode(errors="replace"))
        words = " ".join(self.access.redacted(text).split())[:200]
        problem = f"answered {status} {httpx.codes.get_reason_phrase(status)}"
        problem += f': "{words}"' if words and status != 206 else ""
        if status in (401, 403):
            wants_digest = "digest" in response.headers.get("www-authenticate", "").lower()
            remedy = (
                'It takes digest credentials: pass auth="digest" (--auth digest).'
                if wants_digest and self.access.auth != "digest"
                else "Check the credentials: LODFEAT_USER and LODFEAT_PASSWORD, or LODFEAT_TOKEN."
            )
            return self.error(f"{problem}. {remedy}")
        if status in (408, 429, 502, 503):
            wait = _seconds(response.headers.get("retry-after", ""), self.pause * (status == 429))
            if wait > LONGEST_WAIT:
                return self.error(
                    f"{problem}, and asks for a rest of {wait / 60:,.0f} minutes. "
                    "Run this again then: it resumes where it stopped."
                )
            self._hold(wait)
            return Setback(problem)
        if status in (206, 413) or status >= 500:
            return TooMuch(problem)
        return self.error(f"{problem}. Check {'the query and ' * (status == 400)}the URL.")


def _seconds(retry_after: str, default: float) -> float:
    """The wait that a Retry-After header asks for, in seconds or until a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return default
