import json

import numpy as np
import pandas as pd


def rule_table(folder, name):
    """One of the reference's tables: categorical columns first, and "?" kept as a symbol."""
    schema = json.loads((folder / "schema.json").read_text())[name]
    text = pd.read_csv(folder / schema["file"], dtype=str, keep_default_na=False)
    X = text[schema["categorical"]].copy()
    for column in schema["numeric"]:
        numbers = pd.to_numeric(text[column], errors="coerce")
        X[column] = numbers.astype(object).fillna("?") if numbers.isna().any() else numbers
    return X, text[schema["label"]], schema["positive"]


def mixed(rows, seed=0):
    """A table of every kind of column, and a number that depends on three of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "sum(orders/price)": rng.lognormal(3, 2, rows),
            "town": rng.choice(np.array(["Ulm", "Bonn", None]), rows),
            "age": np.where(rng.random(rows) < 0.25, np.nan, rng.integers(18, 80, rows)),
            "member": rng.random(rows) < 0.5,
            "grade": pd.Categorical(rng.integers(3, size=rows)),
            "visits": pd.array(rng.choice(np.array([1, 2, None]), rows), dtype="Int64"),
            "empty": np.nan,
        }
    )
    return X, 2.0 * (X["town"] == "Ulm") + 2.0 * X["age"].isna() + X["member"]
