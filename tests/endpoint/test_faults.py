"""Through a faulty proxy: the same matrix, or a clear error. And what is cached, for whom."""

import base64
import hashlib
import json
import pickle
import re
import subprocess
import sys
import threading
import time

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from SPARQLWrapper import DIGEST, SPARQLWrapper

import lodfeat
from lodfeat import BinaryVector, LodfeatError
from lodfeat.graph import sparql
from tests.endpoint.compare import assert_same
from tests.endpoint.servers import Proxy

SECRET = "hunter2-s3cret"


def cut(request, body):
    request.close_connection = True
    return request.answer(200, body[: len(body) // 2], {"Content-Length": len(body)})


def dribble(request, body):
    request.answer(200, b"", {"Content-Length": 10_000})
    for _ in range(100):
        request.wfile.write(b" ")
        time.sleep(0.05)
    return True


def keeping(rows):
    def fault(request, body):
        reply = json.loads(body)
        reply["results"]["bindings"] = reply["results"]["bindings"][rows]
        return json.dumps(reply).encode()

    return fault


FAULTS = {
    "429": (lambda r, _: r.answer(429, b"", {"Retry-After": 0}), "answered 429"),
    "503": (lambda r, _: r.answer(503, b"<h1>Back soon</h1>"), '503 .*"Back soon"'),
    "500": (lambda r, _: r.answer(500, b"Transaction timed out"), "answered 500"),
    "206": (lambda r, body: r.answer(206, body), "answered 206"),
    "anytime": (lambda r, body: r.answer(200, body, {"X-SQL-State": "S1TAT"}), "partial result"),
    "html": (lambda *_: b"<!DOCTYPE html><p>Sign in</p>", "HTML"),
    "cut connection": (cut, "cut the connection"),
    "half a body": (lambda _, body: body[: len(body) // 2], "cut short"),
    "late failure": (lambda _, body: body + b"\n## Query cancelled", "cut short"),
    "other json": (lambda *_: b'{"error": "busy"}', "not SPARQL results"),
    "empty body": (lambda r, _: r.answer(200), "cut short"),
    "stall": (lambda *_: time.sleep(2), "did not answer within"),
    "dribble": (dribble, "did not answer within"),
    "no rows": (keeping(slice(0)), "does not count"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_passing_fault_changes_nothing(oxigraph, kitchen, dishes, name):
    def sometimes(request, body):
        return FAULTS[name][0](request, body) if request.number in (1, 3) else None

    with Proxy(oxigraph.url, sometimes) as proxy:
        timeout = 0.5 if name in ("stall", "dribble") else 60
        endpoint = oxigraph.endpoint(kitchen, proxy.url, timeout=timeout)
        assert_same(BinaryVector, kitchen, endpoint, dishes)
        assert len(proxy.queries) > 3


@pytest.mark.parametrize("name", FAULTS)
def test_a_lasting_fault_is_an_error(oxigraph, kitchen, dishes, name):
    fault, message = FAULTS[name]
    with Proxy(oxigraph.url, fault) as proxy:
        timeout = 0.2 if name in ("stall", "dribble") else 60
        endpoint = oxigraph.endpoint(kitchen, proxy.url, timeout=timeout, retries=1)
        with pytest.raises(LodfeatError, match=message):
            BinaryVector(endpoint, on_missing="empty").fit(dishes[:2])


@pytest.mark.parametrize("rows", [slice(5), slice(-5, None)])
def test_rows_dropped_in_silence(oxigraph, kitchen, dishes, rows):
    """With the last five the count is lost too, and pages start in the wrong place."""
    with Proxy(oxigraph.url, keeping(rows)) as proxy:
        endpoint = oxigraph.endpoint(kitchen, proxy.url)
        assert_same(BinaryVector, kitchen, endpoint, dishes[:3])


def test_pages_that_repeat_rows_are_an_error(oxigraph, kitchen, dishes):
    first = {}

    def same_page(request, body):
        body = keeping(slice(4))(request, body)
        return first.setdefault("page", body) if "OFFSET" in request.query else body

    with Proxy(oxigraph.url, same_page) as proxy, pytest.raises(LodfeatError, match="incomplete"):
        BinaryVector(oxigraph.endpoint(kitchen, proxy.url)).fit(dishes[:1])


def test_retry_after(oxigraph, kitchen, dishes):
    times, waits = [], iter([1, None, 86_400])

    def busy(request, body):
        times.append(time.monotonic())
        return (wait := next(waits)) and request.answer(429, b"", {"Retry-After": wait})

    with Proxy(oxigraph.url, busy) as proxy, pytest.raises(LodfeatError, match="1,440 minutes"):
        BinaryVector(oxigraph.endpoint(kitchen, proxy.url)).fit(dishes)
    assert times[1] - times[0] >= 1


def test_redirects(oxigraph, kitchen, dishes):
    def moved(request, _):
        return request.answer(301, b"", {"Location": "/new"}) if request.path != "/new" else None

    with Proxy(oxigraph.url, moved) as proxy:
        assert_same(BinaryVector, kitchen, oxigraph.endpoint(kitchen, proxy.url), dishes)
        with Proxy(oxigraph.url, lambda r, _: r.answer(302, b"", {"Location": proxy.url})) as other:
            sent = len(proxy.queries)
            with pytest.raises(LodfeatError, match=f"redirects to {proxy.url}"):
                BinaryVector(oxigraph.endpoint(kitchen, other.url, token=SECRET)).fit(dishes)
            assert len(proxy.queries) == sent


def test_a_server_that_has_stopped(oxigraph, cli, tmp_path):
    with Proxy(oxigraph.url) as proxy:
        url = proxy.url.replace("//", f"//ann:{SECRET}@") + f"?apikey={SECRET}"
    outcome = cli("extract", url, "--type", "Dish", "-o", tmp_path / "x.csv")
    assert outcome.code == 1 and "cannot be reached" in outcome.err
    assert SECRET not in outcome.err and not (tmp_path / "x.csv").exists()


def demanding(header):
    def guard(request, _):
        sent = request.headers.get("Authorization", "")
        return None if sent == header else request.answer(401, f"Bad: {sent}".encode())

    return guard


def digest(request, _):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    sent = dict(re.findall(r'(\w+)="([^"]*)"', request.headers.get("Authorization", "")))
    if sent.get("response") == md5(md5("ann", "kg", SECRET), "n", md5("POST", request.path)):
        return None
    return request.answer(401, b"", {"WWW-Authenticate": 'Digest realm="kg", nonce="n"'})


BASIC = demanding("Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode())


@pytest.mark.parametrize(
    ("guard", "options", "secret"),
    [
        (BASIC, {"user": "ann"}, "password"),
        (digest, {"user": "ann", "auth": "digest"}, "password"),
        (demanding(f"Bearer {SECRET}"), {}, "token"),
    ],
)
def test_credentials(oxigraph, kitchen, dishes, tmp_path, monkeypatch, guard, options, secret):
    with Proxy(oxigraph.url, guard) as proxy:
        wrong = oxigraph.endpoint(kitchen, proxy.url, **options, **{secret: SECRET + "x"})
        with pytest.raises(LodfeatError, match="401") as refusal:
            BinaryVector(wrong).fit(dishes)
        endpoint = oxigraph.endpoint(kitchen, proxy.url, **options, **{secret: SECRET})
        features = assert_same(BinaryVector, kitchen, endpoint, dishes[:5])
        features.save(tmp_path / "features.json")
        pickled = pickle.dumps(features)
        files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        for kept in (pickled, repr(features).encode(), str(refusal.value).encode(), *files):
            assert SECRET.encode() not in kept
        with pytest.raises(LodfeatError, match="401"):  # The cache is not for another identity.
            BinaryVector(oxigraph.endpoint(kitchen, proxy.url)).fit(dishes[:5])
        with pytest.raises(LodfeatError, match=f"lacks its {secret}"):
            pickle.loads(pickled).transform(dishes)
        monkeypatch.setenv(f"LODFEAT_{secret.upper()}", SECRET)
        assert pickle.loads(pickled).transform(dishes).shape[0] == len(dishes)
        fresh = oxigraph.endpoint(kitchen, proxy.url, cache=False, **options)
        assert_same(BinaryVector, kitchen, fresh, dishes)


def test_a_key_in_the_url_stays_out_of_logs_and_pickles(oxigraph, kitchen, dishes, caplog):
    caplog.set_level("INFO")
    with Proxy(oxigraph.url, lambda r, _: None if SECRET in r.path else r.answer(403)) as proxy:
        endpoint = oxigraph.endpoint(kitchen, f"{proxy.url}?apikey={SECRET}")
        assert_same(BinaryVector, kitchen, endpoint, dishes)
    assert "apikey" in caplog.text and SECRET not in caplog.text + repr(endpoint)
    assert SECRET.encode() not in pickle.dumps(endpoint)


def test_a_sparqlwrapper_as_the_source(oxigraph, kitchen, dishes):
    def guard(request, body):
        return digest(request, body) if request.headers["X-Team"] == "a" else request.answer(403)

    with Proxy(oxigraph.url, guard) as proxy:
        wrapper = SPARQLWrapper(proxy.url, defaultGraph=oxigraph.load(kitchen))
        wrapper.setCredentials("ann", SECRET)
        wrapper.setHTTPAuth(DIGEST)
        wrapper.addCustomHttpHeader("X-Team", "a")
        assert_same(BinaryVector, kitchen, lodfeat.load(wrapper, prefixes=kitchen.prefixes), dishes)


def test_the_cache(oxigraph, kitchen, dishes):
    def requests(**options):
        endpoint = oxigraph.endpoint(kitchen, **options)
        assert_same(BinaryVector, kitchen, endpoint, dishes, dishes[::2], exclude=["diet"])
        return endpoint.requests

    first = requests()
    assert first and requests() == 0
    assert requests(refresh=True) == requests(max_age=0) == requests(cache=False) == first


def test_a_killed_run_resumes(oxigraph, kitchen, dishes, tmp_path):
    stalled = threading.Event()

    def stall(*_):
        if sum("?there" in query for query in proxy.queries) == 3 and not stalled.is_set():
            stalled.set()
            time.sleep(5)

    (tmp_path / "dishes.txt").write_text("\n".join(dishes))
    with Proxy(oxigraph.url, stall) as proxy:
        command = [sys.executable, "-m", "lodfeat", "extract", proxy.url, "--connections", "1"]
        command += ["--graph", oxigraph.load(kitchen), "--batch-size", "5"]
        command += ["--method", "binary-vector"]
        command += ["--entities", tmp_path / "dishes.txt", "-o", tmp_path / "x.csv"]
        with subprocess.Popen(command) as run:
            assert stalled.wait(60)
            run.kill()
        assert_same(BinaryVector, kitchen, oxigraph.endpoint(kitchen, proxy.url), dishes)
    for_edges = [query for query in proxy.queries if "?there" in query]
    asked = [set(re.findall(r"kitchen/(\w+)>", query)) for query in for_edges]
    had = set().union(*asked[:2])
    assert had and not had & set().union(*asked[3:])


@given(st.text(st.characters(codec="utf-8") | st.sampled_from('"\\u{}#\n$')))
def test_text_stays_text(oxigraph, text):
    query = f"SELECT ?x {{ BIND({sparql.string(text)} AS ?x) }}"
    reply = httpx.post(oxigraph.url, data={"query": query}, verify=False).json()
    assert [row["x"]["value"] for row in reply["results"]["bindings"]] == [text]


@pytest.mark.parametrize(
    "options",
    [{"timeout": 0}, {"retries": -1}, {"batch_size": 1.5}, {"auth": "ntlm"}, {"preset": "yago"}],
)
def test_bad_options(oxigraph, options):
    with pytest.raises(LodfeatError, match=f"{next(iter(options))} must be"):
        lodfeat.load(oxigraph.url, **options)
