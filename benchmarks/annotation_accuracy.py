"""How often the annotator is right, on columns whose terms curators chose.

    python -m benchmarks.annotation_accuracy DATA [--embeddings]

DATA holds annotation/{ukb_efo,t2d_dbpedia}.csv and ontologies/{efo.obo,dbpedia.ttl}.gz.
"""

import sys
from pathlib import Path

import pandas as pd
import polars as pl

from lodfeat.sefnet import Annotator
from lodfeat.sources.tables import type_columns


def scores(annotator: Annotator, gold: pd.DataFrame, *, with_table: bool = False) -> dict:
    """Shares of `gold`: right first, right among five, accepted; and of those accepted, right."""
    if with_table:
        jobs = []
        for row in gold.itertuples():
            cells = type_columns(pl.DataFrame({"cells": row.sample_values.split("|")}))
            jobs.append((cells.rename({"cells": row.text}), row.context))
    else:
        jobs = [(gold["text"].unique(), None)]
    ranked, taken = [], []
    for table, context in jobs:
        found = annotator.suggest(table, context=context).groupby("column")["term"].agg(list)
        chosen = annotator.annotate(table, context=context).set_index("column")["term"]
        names = table.columns if with_table else gold["text"]
        ranked += [found.get(name, []) for name in names]
        taken += [chosen[name] for name in names]
    right = pd.Series([annotator.ontology.resolve(iri) for iri in gold["iri"]])
    accepted = pd.Series(taken).dropna()
    return {
        "first": sum(term in terms[:1] for term, terms in zip(right, ranked, strict=True))
        / len(right),
        "five": sum(term in terms for term, terms in zip(right, ranked, strict=True)) / len(right),
        "accepted": len(accepted) / len(right),
        "right when accepted": (accepted == right[accepted.index]).mean(),
    }


def gold_sets(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """UK Biobank's clean subset, and T2D."""
    ukb, t2d = (
        pd.read_csv(data / "annotation" / name, dtype=str, keep_default_na=False).query(
            "in_ontology == '1'"
        )
        for name in ("ukb_efo.csv", "t2d_dbpedia.csv")
    )
    return ukb.query("mapping_type == 'Exact' and n_terms == '1'"), t2d


def main(data: Path, embeddings: bool) -> None:
    ukb, t2d = gold_sets(data)
    efo = Annotator(data / "ontologies/efo.obo.gz", embeddings=embeddings)
    dbpedia = Annotator(data / "ontologies/dbpedia.ttl.gz", embeddings=embeddings)
    results = {
        "UK Biobank": scores(efo, ukb),
        "T2D, names": scores(dbpedia, t2d),
        "T2D, with values and class": scores(dbpedia, t2d, with_table=True),
    }
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--embeddings" in sys.argv)
