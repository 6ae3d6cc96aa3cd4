import base64
import contextlib
import copy
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from lodfeat import LodfeatError
from lodfeat.learn import LEARNERS, REGRESSORS, learner_from_data, learner_to_data, make_learner
from tests.learn.data import mixed

pytestmark = pytest.mark.filterwarnings("ignore::lodfeat.errors.LodfeatWarning")

# For each kind of model, what version 1 saved and what it predicted for `mixed(3, seed=1)`.
SAVED = json.loads((Path(__file__).parents[1] / "fixtures/learners-v1.json").read_text())
NEW = mixed(3, seed=1)[0]


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def through_json(model):
    return learner_from_data(json.loads(json.dumps(learner_to_data(model), allow_nan=False)))


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, "classification") for name in LEARNERS] + [(name, "regression") for name in REGRESSORS],
)
def test_a_loaded_learner_is_the_same(name, task):
    (X, y), (new, _) = mixed(60), mixed(40, seed=1)
    model = make_learner(name, task).fit(X, y if task == "regression" else y.astype(str))
    loaded = through_json(model)
    np.testing.assert_allclose(outputs(loaded, new), outputs(model, new), rtol=1e-12)
    assert loaded.get_params() == model.get_params()
    assert loaded.top_features().equals(model.top_features())
    assert learner_to_data(loaded) == learner_to_data(model)


@pytest.mark.parametrize("labels", [(False, True), (0.5, 1.5), (1, 2), ("a", "b")])
def test_labels_and_options_keep_their_types(labels):
    options = {"ratio": np.int64(1), "positive": labels[1], "class_weight": {labels[0]: 2}}
    model = make_learner("rules", **options).fit([[0], [1]], labels)
    loaded = through_json(model)
    assert repr(loaded.predict([[0], [1]]).tolist()) == repr(list(labels))
    assert loaded.get_params() == model.get_params()
    assert str(loaded.rules_) == str(model.rules_)


@pytest.mark.parametrize("name", SAVED)
def test_version_1_still_opens(name):
    loaded = learner_from_data(SAVED[name]["learner"])
    np.testing.assert_allclose(outputs(loaded, NEW), SAVED[name]["outputs"], rtol=1e-4)


def places(data):
    """Every (container, key) in the data."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def other_values(value):
    yield from (None, -1, 10**12, "os.system", [], {"type": "Learner"})
    if isinstance(value, dict) and "base64" in value:
        for number in (0, -5, 10**9):
            array = np.full(value["shape"], number, value["dtype"])
            yield value | {"base64": base64.b64encode(array.tobytes()).decode()}
        yield value | {"dtype": "|O"}
        yield value | {"shape": [0, 10**12], "base64": ""}


@pytest.mark.parametrize("name", SAVED)
def test_any_one_change_is_refused_or_leaves_a_learner_that_works(name):
    data = copy.deepcopy(SAVED[name]["learner"])
    for container, key in places(data):
        original = container[key]
        for container[key] in other_values(original):
            with contextlib.suppress(LodfeatError):
                loaded = learner_from_data(data)
                assert len(loaded.predict(NEW)) == 3
                assert repr(loaded.model_)
        container[key] = original


def test_a_tree_with_a_loop_is_refused():
    data = copy.deepcopy(SAVED["random-forest"]["learner"])
    children = data["model"]["predictor"]["children"]
    children["base64"] = base64.b64encode(np.zeros(children["shape"], "<i4").tobytes()).decode()
    with pytest.raises(LodfeatError, match="do not form trees"):
        learner_from_data(data)


def test_refusals():
    saved = SAVED["rules"]["learner"]
    with pytest.raises(LodfeatError, match="Upgrade lodfeat"):
        learner_from_data(saved | {"version": 2})
    with pytest.raises(LodfeatError, match="damaged"):
        learner_from_data(saved | {"learner": "make_learner"})
    with pytest.raises(LodfeatError, match="not a learner"):
        learner_from_data([])
    with pytest.raises(LodfeatError, match="DummyClassifier cannot be saved"):
        learner_to_data(DummyClassifier())
