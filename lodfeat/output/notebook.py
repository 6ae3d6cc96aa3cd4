"""Objects as they show in a notebook: a little HTML, with no script and nothing to fetch."""

from typing import Any

from lodfeat.output.reports import view_of
from lodfeat.output.reports.pages import render


def to_html(subject: Any) -> str:
    """Draw a graph, a transformer, a model, a learner, rules, a tree, a net or scores."""
    view = view_of(subject)
    return render("notebook.html", kind=view.KIND, **view.brief(subject))
