"""The report on a model: its rules or its tree, its scores, and the features that it uses."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from lodfeat.errors import LodfeatError, counted
from lodfeat.learn.base import Learner
from lodfeat.learn.conditions import without_implied
from lodfeat.learn.model import Model
from lodfeat.learn.rules import Rule, RuleSet
from lodfeat.learn.tree import Node
from lodfeat.output.reports import features
from lodfeat.output.reports.figures import Branch, bars, outline
from lodfeat.output.reports.pages import COLOURS
from lodfeat.output.reports.scores import Scored

KIND = "model"
MOST_IMPORTANT = 200
MOST_RULES, MOST_BRIEF = 1000, 30


@dataclass(frozen=True)
class Line:
    """A rule, an exception or a tree's node, with the training rows of each class that it covers.

    `right` counts those of them that have the class that it gives.
    """

    word: str
    tests: list[str]
    counts: tuple[int, ...]
    verdict: str | None = None
    right: int | None = None
    below: tuple[Line, ...] = ()


def page(model: Any) -> dict[str, Any]:
    if not isinstance(model, Model):
        raise LodfeatError("A report needs the whole model, as lodfeat.learn.train returns it.")
    important = _important(model)
    places = {name: place for place, name in enumerate(model.features.get_feature_names_out())}
    shown = [
        {
            "name": name,
            "share": share,
            "query": features.query_of(model.features.features_[places[name]]),
        }
        for name, share in list(important.items())[:MOST_IMPORTANT]
    ]
    return {**features.about(model.features), **brief(model), "most": MOST_RULES, "shown": shown}


def brief(subject: Any) -> dict[str, Any]:
    model = subject if isinstance(subject, Model) else None
    learner, readable = _learner(subject), _readable(subject)
    classes = (
        readable.classes if isinstance(readable, RuleSet) else getattr(learner, "classes_", [])
    )
    return {
        "model": model,
        "learner": type(learner).__name__,
        "classes": list(map(str, classes)),
        "rules": _rule_lines(readable) if isinstance(readable, RuleSet) else None,
        "tree": _node_line(readable, "all rows", []) if isinstance(readable, Node) else None,
        "leaves": readable.n_leaves if isinstance(readable, Node) else 0,
        "scored": Scored(model.scores) if model and model.scores else None,
        "important": _important(subject),
        "most": MOST_BRIEF,
    }


def _learner(subject: Any) -> Any:
    return subject.learner if isinstance(subject, Model) else subject


def _readable(subject: Any) -> RuleSet | Node | None:
    found = getattr(_learner(subject), "model_", subject)
    return found if isinstance(found, RuleSet | Node) else None


def _important(subject: Any) -> dict[str, float]:
    learner = _learner(subject)
    if not isinstance(learner, Learner) or not hasattr(learner, "model_"):
        return {}
    return dict(learner.top_features(learner.n_features_in_).items())


def _rule_lines(rules: RuleSet) -> list[Line]:
    def line(rule: Rule, word: str) -> Line:
        tests = list(map(str, without_implied(rule.conditions)))
        below = tuple(line(exception, "unless") for exception in rule.exceptions)
        if rule.label is None:
            return Line(word, tests, rule.counts, below=below)
        right = rule.counts[rules.classes.index(rule.label)]
        return Line(word, tests, rule.counts, str(rule.label), right, below)

    last = Rule((), (), rules.default, rules.default_counts)
    return [*(line(rule, "if") for rule in rules), line(last, "otherwise" if rules else "always")]


def _node_line(node: Node, word: str, tests: list[str]) -> Line:
    if below := tuple(_node_line(child, "if", [str(test)]) for test, child in node.branches()):
        return Line(word, tests, node.counts, below=below)
    if len(node.counts) == 1 and isinstance(node.label, float):
        return Line(word, tests, node.counts, f"{node.label:.6g}")
    right = node.counts[node.outputs.index(max(node.outputs))]
    return Line(word, tests, node.counts, str(node.label), right)


def _rules_chart(subject: Any) -> go.Figure:
    rules = _readable(subject)
    if not isinstance(rules, RuleSet):
        raise LodfeatError('This model has no rules. Ask for its "tree" or "importance".')
    names = [f"{n}. if {rule} → {rule.label}" for n, rule in enumerate(rules, 1)]
    counts = zip(*(line.counts for line in _rule_lines(rules)), strict=True)
    series = dict(zip(map(str, rules.classes), counts, strict=True))
    return bars([*names, f"otherwise → {rules.default}"], series, "training rows")


def _tree_chart(subject: Any) -> go.Figure:
    root, branches = _readable(subject), list[Branch]()
    if not isinstance(root, Node):
        raise LodfeatError('This model is no tree. Ask for its "rules" or "importance".')

    def add(node: Node, text: str, parent: int | None) -> None:
        row, children = len(branches), node.branches()
        ending = f" [{counted(sum(node.counts), 'row')}]" if children else f"→ {node.summary()}"
        branches.append(Branch(f"{text} {ending}", parent, "split" if children else "leaf"))
        for test, child in children:
            add(child, f"if {test}", row)

    add(root, "all rows", None)
    return outline(branches, {"split": "white", "leaf": COLOURS[0]})


def _importance_chart(subject: Any, most: int = 30) -> go.Figure:
    if not (shares := dict(list(_important(subject).items())[:most])):
        raise LodfeatError(
            "No feature is known to matter here. Give a model or a fitted learner of lodfeat's."
        )
    return bars(shares, {"importance": shares.values()}, "share of the importance")


CHARTS = {"rules": _rules_chart, "tree": _tree_chart, "importance": _importance_chart}
