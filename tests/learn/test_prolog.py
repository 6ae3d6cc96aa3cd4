"""The printed program, run by SWI-Prolog, gives each row the class of `predict` and no other."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from lodfeat.learn import FoldClassifier
from tests.learn.data import rule_table

pytestmark = [
    pytest.mark.skipif(not shutil.which("swipl"), reason="SWI-Prolog is not installed"),
    pytest.mark.filterwarnings("ignore::lodfeat.errors.LodfeatWarning"),
]

GOAL = "forall(row(X), (setof(C, L^(label(X,L), atom_codes(L,C)), All), print(All), nl))"
TABLES = "acute adult breastw cars credit ecoli heart ionosphere kidney mushroom voting wine"


def assert_agrees(model, X, folder):
    (folder / "rules.pl").write_text(model.rules_.to_prolog() + model.prolog_facts(X))
    run = subprocess.run(
        ["swipl", "-q", "-g", GOAL, "-t", "halt", folder / "rules.pl"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert run.stderr == ""
    answers = [
        ["".join(map(chr, codes)) for codes in json.loads(line)] for line in run.stdout.splitlines()
    ]
    assert answers == [[str(label)] for label in model.predict(X)]


@pytest.mark.parametrize("name", TABLES.split())
def test_real_tables(shared, tmp_path, name):
    X, y, positive = rule_table(shared / "rules", name)
    assert_agrees(FoldClassifier(positive=positive).fit(X[::2], y[::2]), X, tmp_path)


@pytest.mark.parametrize("variant", ["fold-r++", "fold-se"])
@pytest.mark.parametrize("classes", [1, 2, 3])
def test_awkward_names_and_values(tmp_path, variant, classes):
    rng = np.random.default_rng(classes)
    texts = ["it's", "a\\b", "two\nlines", "Zürich 😀", "'). :- halt. %", "", "3"]
    numbers = [-2.0, 0.0, 1e-7, 1e22, 0.1 + 0.2, np.nan]
    X = pd.DataFrame(
        {
            texts[0]: rng.choice(np.array([*texts, None]), 400),
            texts[2]: rng.choice(numbers, 400),
            texts[3]: rng.choice(np.array([*numbers, "?"], dtype=object), 400),
            texts[4]: rng.random(400) < 0.5,
        }
    )
    y = rng.choice(texts[2 : 2 + classes], 400)
    model = FoldClassifier(variant=variant).fit(X[:150], y[:150])
    assert classes == 1 or model.rules_.n_conditions > 1
    assert_agrees(model, X, tmp_path)


def test_the_form_of_the_program():
    animals = pd.DataFrame({"kind": list("bbbbcd"), "kg": [1, 2, 3.5, 90, 2, 1]})
    rules = FoldClassifier(positive="y").fit(animals, list("yyynnn")).rules_
    assert rules.to_prolog().splitlines() == [
        ":- dynamic row/1, value/3.",
        r"label(X,'y') :- row(X), value(X,'kind','b'), \+ ab1(X).",
        r"label(X,'n') :- row(X), \+ label(X,'y').",
        "ab1(X) :- row(X), value(X,'kg',V1), number(V1), V1 > 3.5.",
    ]
    assert "value(X,'kind','b'), not ab1(X)." in rules.to_asp()
