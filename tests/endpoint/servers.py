"""Real Virtuoso and Oxigraph on loopback, and a proxy that adds faults or delay."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import httpx

import lodfeat
from lodfeat.output.triples import write_triples

VIRTUOSO_INI = """\
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
DirsAllowed = .
NumberOfBuffers = 10000
[HTTPServer]
ServerPort = 127.0.0.1:{port}
ServerThreads = 10
[SPARQL]
ResultSetMaxRows = {row_limit}
"""


def program(name):
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=folders)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Server:
    """Holds each graph that it is given as a named graph."""

    name: str
    url: str
    folder: Path
    load_file: object

    def __post_init__(self):
        self.names = {}
        self.numbers = itertools.count()

    def load(self, graph):
        if graph not in self.names:
            self.names[graph] = f"urn:test:{next(self.numbers)}"
            write_triples(graph, self.folder / "data.nt")
            self.load_file(self.names[graph])
        return self.names[graph]

    def endpoint(self, graph, url=None, **options):
        options = {"graphs": self.load(graph), "prefixes": graph.prefixes} | options
        return lodfeat.load(url or self.url, **options)


@contextmanager
def _running(command, folder, url):
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _answers(url):
                alive = process.poll() is None and time.monotonic() < deadline
                assert alive, (folder / "log").read_text()
                time.sleep(0.1)
            yield
        finally:
            process.kill()


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.post(url, data={"query": "ASK {}"}, verify=False).is_success
    return False


@contextmanager
def virtuoso(row_limit=10_000):
    port, sql_port = free_port(), free_port()
    url = f"http://127.0.0.1:{port}/sparql"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def load(graph):
            statement = f"DB.DBA.TTLP_MT(file_to_string_output('data.nt'), '', '{graph}', 255);"
            command = ["isql-vt", f"127.0.0.1:{sql_port}", "dba", "dba", f"exec={statement}"]
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            assert "*** Error" not in done.stdout + done.stderr, done.stdout + done.stderr

        settings = VIRTUOSO_INI.format(port=port, sql_port=sql_port, row_limit=row_limit)
        (folder / "virtuoso.ini").write_text(settings)
        with _running(["virtuoso-t", "+foreground", "+configfile", "virtuoso.ini"], folder, url):
            yield Server("virtuoso", url, folder, load)


@contextmanager
def oxigraph():
    address = f"127.0.0.1:{free_port()}"
    url = f"http://{address}/query"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def load(graph):
            httpx.post(
                f"http://{address}/store",
                params={"graph": graph, "lenient": ""},
                content=(folder / "data.nt").read_bytes(),
                headers={"Content-Type": "application/n-triples"},
                timeout=300,
            ).raise_for_status()

        with _running([program("oxigraph"), "serve", "--bind", address], folder, url):
            yield Server("oxigraph", url, folder, load)


class Proxy(ThreadingHTTPServer):
    """Passes queries on to `target`. `fault(request, body)` may answer in its own way.

    It returns None to send the server's `body`, other bytes to send those, or True if it has
    answered by itself.
    """

    daemon_threads = True

    def __init__(self, target, fault=None, delay=0):
        super().__init__(("127.0.0.1", 0), _Request)
        self.target, self.fault, self.delay = target, fault, delay
        self.url = f"http://127.0.0.1:{self.server_port}/sparql"
        self.queries, self.lock = [], threading.Lock()
        self.onward = httpx.Client(timeout=300, verify=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gives up is what several tests are about."""


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        proxy, form = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        with proxy.lock:
            self.query = parse_qs(form.decode()).get("query", [""])[0]
            proxy.queries.append(self.query)
            self.number = len(proxy.queries)
        headers = {name: self.headers[name] for name in ("Accept", "Content-Type")}
        reply = proxy.onward.post(proxy.target, content=form, headers=headers)
        time.sleep(proxy.delay)
        outcome = proxy.fault(self, reply.content) if proxy.fault else None
        if outcome is not True:
            kind = {"Content-Type": reply.headers["Content-Type"]}
            self.answer(reply.status_code, outcome or reply.content, kind)

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass
