"""A ready matrix of term similarities, which stands in for an ontology that is not at hand."""

import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from lodfeat.errors import LodfeatError, did_you_mean
from lodfeat.sefnet.columns import as_text
from lodfeat.sefnet.measures import Measure
from lodfeat.sources.tables import read_table


class SimilarityTable:
    name = "the similarity matrix"

    def __init__(self, matrix: Any) -> None:
        if isinstance(matrix, str | os.PathLike):
            matrix = read_table(matrix).to_pandas()
        if not isinstance(matrix, pd.DataFrame):
            raise LodfeatError("A similarity matrix is a file, or a DataFrame indexed by term.")
        if matrix.shape[1] == len(matrix) + 1:
            matrix = matrix.set_index(matrix.columns[0])
        matrix = matrix.rename(index=as_text, columns=as_text)
        self.iris: list[str] = matrix.columns.tolist()
        self._numbers = {term: number for number, term in enumerate(self.iris)}
        if set(matrix.index) != set(self.iris) or matrix.shape != (len(self._numbers),) * 2:
            raise LodfeatError(
                "A similarity matrix needs the same terms, once each, in its header and in its "
                "first column."
            )
        self.values = matrix.loc[self.iris].apply(pd.to_numeric, errors="coerce").to_numpy(float)
        for row, column in np.argwhere(~((self.values >= 0) & (self.values <= 1 + 1e-9))):
            raise LodfeatError(
                f"The similarity of {self.iris[row]} to {self.iris[column]} must be a number from "
                f"0 to 1; got {matrix.loc[self.iris[row]].iloc[column]}."
            )

    def find(self, term: object) -> str | None:
        text = str(term).strip()
        spellings = text, re.sub(r"^(SCTID:|SNOMED(CT)?:|http://snomed.info/id/)", "", text)
        return next((spelling for spelling in spellings if spelling in self._numbers), None)

    def resolve(self, term: object) -> str:
        if (found := self.find(term)) is None:
            hint = did_you_mean(str(term), self.iris)
            raise LodfeatError(f'There is no term "{term}" in {self.name}. {hint}')
        return found

    def label(self, term: str) -> str:
        return self.resolve(term)

    def comparison(
        self, rows: list[str], columns: list[str], measure: Measure
    ) -> Callable[[np.ndarray], np.ndarray]:
        a, b = (np.array([self._numbers[t] for t in terms], int) for terms in (rows, columns))
        return lambda chosen: self.values[np.ix_(a, b[chosen])]

    def common_ancestors(self, terms_a: list[str], terms_b: list[str]) -> list[str | None]:
        return [a if a == b else None for a, b in zip(terms_a, terms_b, strict=True)]
