"""Reports: pages that work offline, and their charts alone.

Each kind of subject has a module with its `KIND`, what its `page` and its notebook `brief` show,
and its `CHARTS`.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

from lodfeat.errors import LodfeatError, check_choice
from lodfeat.files import PathLike, check_folder, writing

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# By the name of a class, so that drawing one kind of subject imports no other.
_VIEWS = {
    "SeFNet": "nets",
    "Propositionalizer": "features",
    "DataFrame": "scores",
    "Graph": "graphs",
    **dict.fromkeys(["Model", "Learner", "RuleSet", "Node"], "models"),
}


def report(subject: Any, path: PathLike, table: Any = None, **options: Any) -> None:
    """Write one self-contained HTML page about `subject`.

    Args:
        subject: A fitted transformer, a `Model`, the scores from `evaluate`, or a `SeFNet`.
        table: What the transformer's `fit_transform` returned. It adds the missing values.
        options: For a net, those of `SeFNet.report`.
    """
    from lodfeat.output.reports.pages import render

    view = view_of(subject)
    check_folder(path)
    if table is not None:
        if view.KIND != "features":
            raise LodfeatError("table goes with a transformer. Leave it out.")
        options["table"] = table
    page = render(f"{view.KIND}.html", **view.page(subject, **options))
    with writing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def chart(subject: Any, name: str, *datasets: str, **options: Any) -> "Figure":
    """One chart of a report, as a Plotly figure.

    A net has "doss", "terms", "map", "coverage", and for two `datasets` "matches" and "tree". A
    transformer has "paths" and "support"; a model "rules" or "tree", and "importance"; scores
    have "scores"; and a graph has "sizes".
    """
    charts = view_of(subject).CHARTS
    check_choice("The chart's name", name, charts)
    return charts[name](subject, *datasets, **options)


def view_of(subject: Any) -> ModuleType:
    for kind in type(subject).__mro__:
        if kind.__name__ in _VIEWS and kind.__module__.partition(".")[0] in ("lodfeat", "pandas"):
            return importlib.import_module(f"{__name__}.{_VIEWS[kind.__name__]}")
    raise LodfeatError(
        f"Cannot draw a {type(subject).__name__}. Give a fitted transformer, a model, the scores "
        "from evaluate, or a SeFNet."
    )
