import json

import pandas as pd


def rule_table(shared, name):
    """One of the reference's tables: categorical columns first, and "?" kept as a symbol."""
    schema = json.loads((shared / "rules/schema.json").read_text())[name]
    text = pd.read_csv(shared / "rules" / schema["file"], dtype=str, keep_default_na=False)
    X = text[schema["categorical"]].copy()
    for column in schema["numeric"]:
        numbers = pd.to_numeric(text[column], errors="coerce")
        X[column] = numbers.astype(object).fillna("?") if numbers.isna().any() else numbers
    return X, text[schema["label"]], schema["positive"]
