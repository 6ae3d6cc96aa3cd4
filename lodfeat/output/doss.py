"""What `lodfeat compare` prints and writes."""

import json
import textwrap
from pathlib import Path

import polars as pl

from lodfeat.errors import LodfeatError, check_choice, import_extra
from lodfeat.files import check_folder, write_csv, writing
from lodfeat.output.reports import report
from lodfeat.output.reports.comparison import Comparison
from lodfeat.output.text import printable, text_table
from lodfeat.sefnet.net import SUMMARIES
from lodfeat.sefnet.structure import PROJECTIONS

SUFFIXES = ".html", ".htm", ".csv", ".tsv", ".json"
WIDTH = 96
MOST_COLUMNS = 20


def check_outputs(paths: list[Path], h: str, projection: str) -> None:
    """Refuse what would fail only after the work is done."""
    check_choice("h", h, SUMMARIES)
    check_choice("projection", projection, PROJECTIONS)
    if projection == "umap":
        import_extra("umap", "umap")
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise LodfeatError(
                f"Cannot tell the format of {path}. End it in: {', '.join(SUFFIXES)}."
            )
        check_folder(path)


def write(compared: Comparison, path: Path, projection: str) -> None:
    """The report, or the matrix with its datasets in the order that they were given."""
    doss, suffix = compared.given_order, path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        corner = "" if "dataset" in doss else "dataset"
        table = pl.from_pandas(doss.reset_index(names=corner))
        write_csv(table, path, "," if suffix == ".csv" else "\t")
    elif suffix == ".json":
        with writing(path) as scratch:
            text = json.dumps(doss.to_dict("index"), ensure_ascii=False, indent=1)
            scratch.write_text(text + "\n", encoding="utf-8")
    else:
        report(compared.net, path, h=compared.h, projection=projection)


def as_text(compared: Comparison) -> str:
    """The DOSS table, what each dataset brings to it, and the findings."""
    parts = [matrix_text(compared)] if len(compared.doss) <= MOST_COLUMNS else []
    headings = ["dataset", "columns", "described", "reviewed", "automatic", "no term", "best match"]
    rows = [
        (
            *(row.name, row.columns, row.described, row.reviewed + row.exact, row.automatic),
            row.columns - row.annotated,
            f"{row.doss:.2f} {row.nearest}" if row.nearest else "",
        )
        for row in compared.datasets
    ]
    return "\n\n".join([*parts, text_table(headings, rows), findings_text(compared)])


def findings_text(compared: Comparison) -> str:
    sentences = [compared.headline + ".", *compared.findings]
    return textwrap.fill(printable(" ".join(each.striptags() for each in sentences)), WIDTH)


def matrix_text(compared: Comparison) -> str:
    names = headings = list(compared.doss)
    if max(map(len, names)) + sum(max(len(name), 4) + 2 for name in names) > WIDTH:
        headings = [f"[{number}]" for number in range(1, len(names) + 1)]
        names = [f"{heading:>4} {name}" for heading, name in zip(headings, names, strict=True)]
    rows = [
        [
            name,
            *(
                f"{value:.2f}".rjust(len(heading))
                for value, heading in zip(values, headings, strict=True)
            ),
        ]
        for name, values in zip(names, compared.doss.to_numpy(), strict=True)
    ]
    title = (
        "DOSS: how well the columns of each row's dataset are matched in the others, from 0 to 1"
    )
    return f"{title}\n\n{text_table(['', *(heading.rjust(4) for heading in headings)], rows)}"
