"""Learn rules from a table of made-up loans, read them, and ask why."""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import cross_val_score

from lodfeat.learn import AutoClassifier, FoldClassifier

loans = pd.read_csv(Path(__file__).parent / "data" / "borrowers.csv")
X, y = loans.drop(columns="outcome"), loans["outcome"]

model = FoldClassifier(variant="fold-se", tail=0.01, positive="defaulted").fit(X, y)
print(model.rules_, end="\n\n")
print(model.explain(X[y == "defaulted"])[0], end="\n\n")
print(model.rules_.to_prolog())

for learner in (model, AutoClassifier()):
    accuracy = cross_val_score(learner, X, y, cv=3).mean()
    print(f"{type(learner).__name__}: cross-validated accuracy {accuracy:.2f}")
