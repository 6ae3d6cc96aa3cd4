"""How long reports take to write and to open, and how large they are.

    python -m benchmarks.reports DATA

DATA has sefnet/ (the SeFNet paper's files), tables/ and ontologies/hp.obo.gz. A command is timed
in a new process, as a user runs it. A page counts as open when its last chart is drawn in Chromium,
and that is set against a page that holds Plotly and one bar.
"""

import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from benchmarks.measure import best_of
from lodfeat.sefnet import Ontology, SeFNet

DATASETS, TERMS, COLUMNS = 200, 5000, 40
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def large_net(ontology: Ontology, datasets: int = DATASETS, terms: int = TERMS) -> SeFNet:
    """Datasets that share out the terms by branch, and each have some popular ones too."""
    choose, net = random.Random(0), SeFNet(ontology)
    used = choose.sample(ontology.iris, terms)
    by_branch = sorted(used, key=lambda term: ontology.ancestors(term)[::-1])
    share = terms // datasets
    for number in range(datasets):
        own = by_branch[number * share : (number + 1) * share]
        own += choose.choices(used, [1 / (rank + 1) for rank in range(terms)], k=COLUMNS - share)
        table = {
            ontology.label(term): [choose.lognormvariate(3, 1) for _ in range(3)] for term in own
        }
        net.add(f"study_{number + 1}", table, annotations={ontology.label(t): t for t in own})
    return net


def seconds_to_open(browser: Any, path: Path) -> float:
    def open_page() -> None:
        with browser.new_page() as page:
            page.goto(path.as_uri())
            page.evaluate("typeof drawn === 'undefined' || drawn")
            page.evaluate("new Promise(requestAnimationFrame)")

    return best_of(open_page).seconds


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        page, saved = Path(scratch, "page.html"), Path(scratch, "net.json")
        go.Figure(go.Bar(y=[1])).write_html(page)
        least = seconds_to_open(browser, page)
        large_net(Ontology.load(data / "ontologies/hp.obo.gz")).save(saved)
        matrix = ["--similarities", data / "sefnet/term_similarities.csv"]
        for job, arguments in {
            "The paper's 16 datasets": [data / "sefnet/annotations", *matrix],
            "Eight tables": [data / "tables"],
            f"{DATASETS} datasets with {TERMS:,} terms": [saved],
        }.items():
            command = [sys.executable, "-m", "lodfeat", "compare", *arguments, "-o", page]
            written = best_of(
                lambda c=command: subprocess.run(c, check=True, capture_output=True), 1
            )
            opened = seconds_to_open(browser, page)
            print(
                f"{job}: written in {written.seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB, "
                f"opened in {opened:.1f} s ({opened / least:.1f} times a page with one bar)"
            )
        demo = [sys.executable, "-m", "lodfeat", "demo"]
        toured = best_of(
            lambda: subprocess.run(demo, check=True, capture_output=True, cwd=scratch), 1
        )
        print(f"lodfeat demo: {toured.seconds:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
