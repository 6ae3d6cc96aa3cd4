"""Where an endpoint is and who asks it. The secrets stay in this process."""

import hashlib
import logging
import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, quote_plus

import httpx

from lodfeat.errors import LodfeatError, check_choice

SECRET_NAME = re.compile("auth|cookie|key|pass|secret|sig|token", re.IGNORECASE)
type Pairs = list[tuple[str, str]]


@dataclass(repr=False)
class Access:
    """`url` holds no secret: one that comes in it is moved to `password` or `parameters`."""

    url: str
    graphs: list[str] = field(default_factory=list)
    user: str | None = None
    password: str | None = None
    token: str | None = None
    auth: str = "basic"
    headers: Pairs = field(default_factory=list)
    parameters: Pairs = field(default_factory=list)  # of the URL
    lost: tuple[str, ...] = ()  # the secrets that a pickle left behind

    def __post_init__(self) -> None:
        check_choice("auth", self.auth, ("basic", "digest"))
        try:
            url = httpx.URL(self.url)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise LodfeatError(
                "An endpoint is a valid http:// or https:// URL, dbpedia or wikidata. "
                "In a URL, percent-encode a password's special characters."
            )
        self.user = self.user or url.username or None
        self.password = self.password or url.password or None
        given = [*self.parameters, *url.params.multi_items()]
        self.graphs = self.graphs or [v for name, v in given if name == "default-graph-uri"]
        self.parameters = [pair for pair in given if pair[0] not in ("default-graph-uri", "query")]
        self.url = str(url.copy_with(userinfo=b"", query=None, fragment=None))

    @classmethod
    def of_wrapper(cls, wrapper: Any) -> Access:
        """The address, credentials, headers and graphs of a configured SPARQLWrapper."""
        return cls(
            wrapper.endpoint,
            user=wrapper.user,
            password=wrapper.passwd,
            auth=wrapper.http_auth.lower(),
            headers=list(wrapper.customHttpHeaders.items()),
            parameters=[(name, v) for name, values in wrapper.parameters.items() for v in values],
        )

    def read_environment(self) -> None:
        """Fill in from LODFEAT_USER, LODFEAT_PASSWORD and LODFEAT_TOKEN what was not given."""
        if self.token or self.password:
            return
        self.user = self.user or os.environ.get("LODFEAT_USER")
        self.password = os.environ.get("LODFEAT_PASSWORD") if self.user else None
        self.token = None if self.user else os.environ.get("LODFEAT_TOKEN")

    def identity(self) -> str:
        """The same for all who get the same replies. No password goes into it, even hashed."""
        parts = self.url, self.graphs, self.user, self.token, self.headers, self.parameters
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def client_options(self) -> dict[str, Any]:
        if missing := [name for name in self.lost if not getattr(self, name, None)]:
            raise LodfeatError(
                f"This copy of {self.url} came from a pickle, which holds no secret, and lacks "
                f"its {missing[0]}. Set LODFEAT_PASSWORD or LODFEAT_TOKEN, or make it anew."
            )
        headers = dict(self.headers)
        if self.token:
            headers["Authorization"] = f"Bearer {self.token.strip()}"
        if not all(text.isascii() and text.isprintable() for text in headers.values()):
            raise LodfeatError("A token or a header holds a character that HTTP does not allow.")
        scheme = httpx.DigestAuth if self.auth == "digest" else httpx.BasicAuth
        auth = scheme(self.user, self.password or "") if self.user else None
        return {"headers": headers, "auth": auth}

    def redacted(self, text: str) -> str:
        """A server's words without any secret that it echoes."""
        secrets = [v for name, v in self.headers + self.parameters if SECRET_NAME.search(name)]
        basic = b64encode(f"{self.user}:{self.password}".encode()).decode()
        for secret in filter(None, [basic, self.password, self.token, *secrets]):
            for spelling in (
                secret.strip(),
                secret.split(" ")[-1],
                quote(secret),
                quote_plus(secret),
            ):
                text = text.replace(spelling, "***") if spelling else text
        return text

    def redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.redacted(record.getMessage()), ()
        return True

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = self.__dict__ | {"password": None, "token": None}
        lost = [*self.lost, *(name for name in ("password", "token") if getattr(self, name))]
        for kind in ("headers", "parameters"):
            lost += [name for name, _ in state[kind] if SECRET_NAME.search(name)]
            state[kind] = [pair for pair in state[kind] if pair[0] not in lost]
        return state | {"lost": tuple(lost)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        if self.lost:
            self.read_environment()
