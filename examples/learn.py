"""From a graph to rules: learn them, save them, explain new predictions, and compare learners."""

import tempfile
from pathlib import Path

import lodfeat
from lodfeat.learn import evaluate, load_model, train

graph = lodfeat.load(Path(__file__).parent / "data" / "kitchen.ttl")
task = graph.target("Dish", "diet")

model = train(*task)
print(model)
print(f"Accuracy {model.scores['accuracy']:.2f}, guessing {model.scores['baseline']:.2f}\n")

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder) / "model.json")
    loaded = load_model(Path(folder) / "model.json", graph)
for row in loaded.predict([":Puttanesca", ":Dal"], explain=True).itertuples():
    print(f"{row.entity}: {row.explanation}\n")

scores = evaluate(task, ["auto", "rel-vals"], ["rules", "linear"], folds=4)
print(scores[["method", "learner", "accuracy", "baseline", "roc_auc", "size"]].round(2))
