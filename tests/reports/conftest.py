import shutil

import pandas as pd
import pytest

import lodfeat
from benchmarks.reports import chromium
from lodfeat.learn.model import train
from lodfeat.sefnet import compare

MARKUP = "</script><img src=x>"


@pytest.fixture(scope="session")
def tables():
    return lodfeat.example_path("tables")


@pytest.fixture(scope="session")
def net(tables):
    return compare(tables)


@pytest.fixture(scope="session")
def loans():
    """A table whose label needs an exception, with a leak, gaps, and markup in names and cells."""
    rows = range(120)
    frame = pd.DataFrame(
        {
            MARKUP: [number % 10 for number in rows],
            "guarantor": [MARKUP if number % 7 == 0 else "nobody" for number in rows],
            "years": [None if number % 4 == 0 else number % 3 for number in rows],
        }
    )
    bad = (frame[MARKUP] < 4) & (frame["guarantor"] == "nobody")
    frame["outcome"] = bad.map({True: "<b>bad", False: "good"})
    frame["letter"] = bad.map({True: "reminder", False: "thanks"})
    return lodfeat.load({"loans": frame}).target("loans", "outcome")


@pytest.fixture(scope="session")
def model(loans):
    with pytest.warns(lodfeat.LodfeatWarning, match="leak"):
        return train(*loans, folds=3)


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Open a page offline. The test fails if the page logs an error or asks for anything."""
    context, trouble = browser.new_context(offline=True), []

    def open_page(path, width=1200):
        def asked(request):
            if request.url != path.as_uri() and not request.url.startswith("data:"):
                trouble.append(request.url)

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", asked)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.goto(path.as_uri())
        page.evaluate("typeof drawn === 'undefined' || drawn")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("img").count() == 0
        return page

    yield open_page
    context.close()
    assert not trouble
