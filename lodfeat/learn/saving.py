"""A fitted learner as JSON data, and back.

Models are frozen dataclasses of numbers, text and arrays. Reading follows their annotations, so
the data can choose among the types that a field allows and can name nothing else. The arrays go
only to NumPy and SciPy operations that check their indices.
"""

import base64
import dataclasses
import math
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from lodfeat import learn
from lodfeat.errors import LodfeatError
from lodfeat.learn.base import Classifier, Label, Learner, plain_label
from lodfeat.learn.conditions import Condition
from lodfeat.learn.registry import learner_classes
from lodfeat.learn.table import Columns, Table

VERSION = 1
DTYPES = ("<f4", "<f8", "<i4", "<i8")
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

_hints = cache(get_type_hints)


def learner_to_data(learner: Learner) -> dict[str, Any]:
    """Everything that a fitted learner knows, ready for `json.dump`."""
    name = type(learner).__name__
    if name not in learner_classes():
        raise LodfeatError(f"{name} cannot be saved. These can: {', '.join(learner_classes())}.")
    check_is_fitted(learner)
    return {
        "format": "lodfeat-learner",
        "version": VERSION,
        "learner": name,
        "options": {option: _option(value) for option, value in learner.get_params().items()},
        "classes": list(learner._labels) if isinstance(learner, Classifier) else None,
        "columns": _write(learner.columns_),
        "importances": _write(learner.feature_importances_),
        "model": _write(learner.model_),
    }


def learner_from_data(data: Any) -> Learner:
    """The learner that `learner_to_data` described. Damaged data is a `LodfeatError`."""
    if not isinstance(data, dict) or data.get("format") != "lodfeat-learner":
        raise LodfeatError("This is not a learner saved by lodfeat.")
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise LodfeatError(
            f"The learner has format version {version}, and this lodfeat reads up to {VERSION}. "
            "Upgrade lodfeat."
        )
    try:
        learner = _restore(data)
        _try_out(learner)
    except DAMAGE as error:
        raise LodfeatError(
            f"The saved learner is damaged ({type(error).__name__}: {str(error)[:200]}). "
            "Fit it and save it again."
        ) from error
    return learner


def _restore(data: dict[str, Any]) -> Learner:
    if data["version"] != VERSION or data["learner"] not in learner_classes():
        raise ValueError("no such version or learner")
    kind = getattr(learn, data["learner"])
    options = data["options"].items()
    learner = kind(**{name: dict(v) if isinstance(v, list) else v for name, v in options})
    learner.columns_ = columns = _read(Columns, data["columns"], ())
    learner.feature_importances_ = _read(np.ndarray, data["importances"], ())
    learner.model_ = _read(_hints(kind)["model_"], data["model"], columns.names)
    if isinstance(learner, Classifier):
        labels = _read(tuple[Label, ...], data["classes"], ())
        alike = len(set(map(type, labels))) == 1 and not isinstance(labels[0], str)
        learner.classes_ = np.array(labels, dtype=None if alike else object)
        if getattr(learner.model_, "classes", labels) != labels:
            raise ValueError("the rules are for other classes")
    return learner


def _try_out(learner: Learner) -> None:
    """Predict a blank row, so that parts which do not fit together show now and not in use."""
    width = learner.n_features_in_
    with np.errstate(all="ignore"):
        outputs = learner.model_.predict(Table(learner.columns_, sparse.csc_array((1, width))))
    expected = (1, len(learner.classes_) if isinstance(learner, Classifier) else 1)
    if outputs.shape != expected or learner.feature_importances_.shape != (width,):
        raise ValueError("its parts do not fit together")
    if not np.isfinite(outputs).all():
        raise ValueError("it predicts no number")


def _option(value: Any) -> Any:
    if isinstance(value, Mapping):  # As pairs, since JSON's keys can only be text.
        return [[plain_label(label), float(weight)] for label, weight in value.items()]
    return None if value is None or isinstance(value, np.random.RandomState) else plain_label(value)


def _write(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__} | {name: _write(v) for name, v in fields.items()}
    if isinstance(value, np.ndarray):
        array = value.astype(value.dtype.newbyteorder("<"))
        text = base64.b64encode(array.tobytes()).decode()
        return {"dtype": array.dtype.str, "shape": list(array.shape), "base64": text}
    return [_write(item) for item in value] if isinstance(value, tuple) else value


def _read(hint: Any, data: Any, names: tuple[str, ...]) -> Any:
    """`data` as the type `hint`. Conditions must be on the columns with these `names`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        given = data["type"] if isinstance(data, dict) else type(data).__name__
        return _read({choice.__name__: choice for choice in arguments}[given], data, names)
    if origin is tuple and isinstance(data, list):
        return tuple(_read(arguments[0], item, names) for item in data)
    if origin is Literal and data in arguments:
        return data
    if hint is np.ndarray and data["dtype"] in DTYPES:
        array = np.frombuffer(base64.b64decode(data["base64"], validate=True), data["dtype"])
        # An empty array could claim any width, and have memory set aside for it.
        if max(data["shape"]) <= max(array.size, 2**16) and np.isfinite(array).all():
            return array.reshape(data["shape"])
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        value = hint(**{name: _read(of, data[name], names) for name, of in _hints(hint).items()})
        if not isinstance(value, Condition) or names[value.column] == value.name:
            return value
    if type(data) is hint and (hint is not float or math.isfinite(data)):
        return data
    raise ValueError(f"a bad {getattr(hint, '__name__', hint)}")
