"""`lodfeat learn`, `predict` and `evaluate`."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from lodfeat.learn import LEARNERS

DISHES = "kitchen.ttl --type Dish --label diet"
SHOP = "shop --table customers --time-column orders.order_date --time-column customers.signup_date"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run a command line in a copy of the examples' data, and expect this exit code."""
    shutil.copytree(Path(__file__).parents[2] / "examples/data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        outcome = cli(*line.split())
        assert outcome.code == code, outcome.err
        return outcome

    return run


def test_from_a_graph_to_explained_predictions(run):
    said = run(f"learn {DISHES} -o model.json --prolog rules.pl").out
    assert '1. "omnivore" if count(ingredient/group = Meat) > 0' in said
    assert "(5-fold cross-validation): accuracy 1.000" in said
    assert "commonest class: accuracy 0.529" in said
    assert "label(X,'omnivore') :-" in Path("rules.pl").read_text()
    predict = "predict model.json kitchen.ttl --entities new-dishes.txt"
    assert run(predict).out.splitlines()[1].split() == [":Puttanesca", "omnivore", "0.883", "0.117"]
    assert "yes: count(ingredient/group = Fish) > 0" in run(f"{predict} --explain").out


def test_a_file_with_the_label_gets_it_beside_the_prediction(run):
    run(f"learn {DISHES} -o model.json --folds 0")
    Path("known.tsv").write_text("dish\tdiet\n:Dal\tvegetarian\n:Gyudon\tvegetarian\n")
    run("predict model.json kitchen.ttl --entities known.tsv -o out.parquet")
    found = pd.read_parquet("out.parquet")
    assert list(found["actual"] == found["prediction"]) == [True, False]


def test_a_single_table_and_new_rows_in_another_file(run):
    outcome = run("learn borrowers.csv -o model.json --positive defaulted --folds 2")
    assert "Taking outcome as the label" in outcome.err
    assert '1. "defaulted" if missed_payments > 1' in outcome.out
    run("predict model.json borrowers.csv -o all.csv")
    everyone = pd.read_csv("all.csv").drop(columns="entity")
    rows = pd.read_csv("borrowers.csv")
    assert (everyone["prediction"] == rows["outcome"]).mean() > 0.95
    # In a few rows, columns look like keys, or are empty or constant.
    for few in (rows[:1], rows[4:7], rows[4:7].assign(years_at_address=None)):
        few.drop(columns="outcome").iloc[:, ::-1].to_csv("new.csv", index=False)
        run("predict model.json new.csv -o out.csv")
        assert list(pd.read_csv("out.csv")["prediction"]) == list(everyone["prediction"][few.index])


def test_many_cutoffs_and_a_number_to_predict(run):
    said = run(f"learn {SHOP} --label count(orders) --cutoff-every 90d --folds 2 -o model.json").out
    assert "2 later periods, each predicted from the time before): RMSE" in said
    assert "Taken as timeless" in said
    lines = run("predict model.json shop --cutoff 2024-06-01").out.splitlines()
    assert lines[0].split() == ["entity", "cutoff", "prediction"]
    assert len(lines) == 61


def test_a_horizon_says_when_a_stated_label_is_known(run):
    evaluate = f"evaluate {SHOP} --label churned --cutoff signup_date --folds 2 --horizon"
    assert "later period" in run(f"{evaluate} 1d").out
    assert "no label is known before a later one" in run(f"{evaluate} 9999d", code=1).err


def test_evaluate_crosses_methods_and_learners(run):
    said = run(
        f"evaluate {DISHES} --methods auto,dara --learners rules,tree --folds 2 -o s.csv"
    ).out
    scores = pd.read_csv("s.csv")
    assert list(scores["method"] + " " + scores["learner"]) == [
        *("auto rules", "auto tree", "dara rules", "dara tree")
    ]
    assert f"{scores['accuracy'][2]:.3f} ± {scores['accuracy_std'][2]:.3f}" in said.splitlines()[3]
    assert "ANOVA" in said and "Friedman" in said


def test_all_learners_on_a_given_split(run):
    dishes = pd.read_csv("dishes.csv")
    dishes[::2].to_csv("train.csv", index=False)
    dishes[1::2].to_csv("test.csv", index=False)
    files = "--entities train.csv --test test.csv --label diet"
    assert "the given split" in run(f"evaluate kitchen.ttl {files} --learners all -o s.csv").out
    scores = pd.read_csv("s.csv")
    assert tuple(scores["learner"]) == LEARNERS
    assert (scores["size"] > 0).all()


def test_the_leaks_of_a_real_graph_are_named(run, shared):
    folder = shared / "graphs/aifb"
    files = f"{folder}/aifb.n3.gz --entities {folder}/train.tsv --test {folder}/test.tsv"
    outcome = run(f"evaluate {files} --label label_affiliation --learners linear -o s.csv")
    assert "affiliation gives the label of 176 of 176 entities" in outcome.err
    assert "^member gives the label of 73 of 176 entities" in outcome.err
    assert pd.read_csv("s.csv")["accuracy"][0] > 0.85


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn kitchen.ttl --type Dish", "--label"),
        (f"learn {DISHES} --learner rule", 'Did you mean "rules"'),
        (f"learn {DISHES} --learner tree --ratio 0.2", 'no option "ratio"'),
        (f"learn {DISHES} --learner tree --prolog rules.pl", "needs --learner rules"),
        (f"learn {DISHES} -o nowhere/model.json", "nowhere"),
        ("learn borrowers.csv --label income --learner rules", "classes, not numbers"),
        ("predict kitchen.ttl kitchen.ttl --type Dish", "not a model file"),
        (f"evaluate {DISHES} -o scores.xyz", "Cannot tell the format"),
        (f"evaluate {DISHES} --methods auto --ngrams 2", "no option --ngrams"),
        (f"evaluate {DISHES} --test dishes.csv", "--test goes with --entities"),
        ("evaluate kitchen.ttl --entities dishes.csv --test dishes.csv --label diet", "flatter"),
    ],
)
def test_refusals(run, line, message):
    outcome = run(line, code=1)
    assert message in outcome.err
    assert not outcome.out
