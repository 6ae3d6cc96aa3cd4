"""From an RDF file to features in a scikit-learn pipeline."""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import lodfeat

kitchen = lodfeat.load(lodfeat.example_path("kitchen.ttl"))
graph, dishes, diets = kitchen.target("Dish", label="diet")

features = lodfeat.BinaryVector(graph, depth=2)
model = make_pipeline(features, LogisticRegression())
print(f"Accuracy on unseen dishes: {cross_val_score(model, dishes, diets).mean():.2f}")

model.fit(dishes, diets)
telling = features.features_[int(abs(model[-1].coef_[0]).argmax())]
print(f"The most telling feature is {telling}:\n{telling.to_sparql()}")
