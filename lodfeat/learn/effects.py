"""Why a learner with no rules predicts as it does: what each feature's value changes."""

from typing import Any

import numpy as np
from scipy import sparse

from lodfeat.learn.conditions import Condition, Justification, quoted
from lodfeat.learn.numeric import NumericLearner

TRIED = 25  # the features that matter most to the whole model,
SHOWN = 5  # and of those, the ones that matter most to a row


def explain_by_effects(learner: NumericLearner, X: Any) -> list[Justification]:
    """For each row, the features whose values move its prediction most, and by how much.

    An effect is what the prediction would lose if that one feature had its usual value.
    """
    table, encoder, predictor = learner._read(X), learner.model_.encoder, learner.model_.predictor
    matrix, rows = encoder.transform(table), np.arange(len(table))
    outputs = predictor.predict(matrix)
    best = outputs.argmax(axis=1)
    columns = np.argsort(-learner.feature_importances_, kind="stable")[:TRIED]
    effects = np.empty((len(rows), len(columns)))
    for place, column in enumerate(columns):
        usual = matrix @ sparse.diags_array((encoder.sources != column).astype(matrix.dtype))
        effects[:, place] = (outputs - predictor.predict(usual))[rows, best]
    largest = np.argsort(-abs(effects), axis=1, kind="stable")[:, :SHOWN]
    labels = getattr(learner, "_labels", None)

    slight = abs(effects) <= abs(effects).max(axis=1, keepdims=True) / 50 + 1e-9
    wordings = [Condition.on(table, column, ">", 0.0) for column in columns.tolist()]

    def reason(row: int, place: int) -> Justification:
        wording, cell = wordings[place], table.cell(row, columns[place])
        is_amount = isinstance(cell, float) and wording.wording not in ("date", "days")
        value = f"{cell:.6g}" if is_amount else wording.show(cell)
        name = wording.name if wording.name.isprintable() else repr(wording.name)
        return Justification(True, f"{effects[row, place]:+.2g} for {name} (the value is {value})")

    def justification(row: int) -> Justification:
        verdict = quoted(labels[best[row]]) if labels else f"{outputs[row, 0]:.6g}"
        reasons = tuple(reason(row, place) for place in largest[row] if not slight[row, place])
        moved = "its probability" if labels else "it"
        why = f"; against their usual values, these features move {moved} most"
        return Justification(True, verdict + (why if reasons else ""), reasons)

    return list(map(justification, range(len(rows))))
