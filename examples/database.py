"""From a folder of CSV exports to a churn table: who orders nothing in the next 90 days?"""

from pathlib import Path

import lodfeat

times = {"orders": "order_date", "customers": "signup_date"}
shop = lodfeat.load(Path(__file__).parent / "data/shop", time_columns=times)
graph, rows, quiet = shop.target("customers", label="none(orders)", cutoff_every="90d")

# Whether a customer has churned by now is not known at an earlier cutoff.
features = lodfeat.Aggregates(graph, exclude=["customers.churned"]).set_output(transform="pandas")
table = features.fit_transform(rows, quiet)

shown = ["count(orders in last 90d)", "days_since_last(orders)"]
print(rows.join(table[shown]).assign(quiet=quiet).head(10))
print(features.features_[shown[0]].to_sql("postgresql"))
