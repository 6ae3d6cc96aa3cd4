"""What a learner is given, in one form: a table whose cells are numbers, symbols or missing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils import check_array

from lodfeat.errors import LodfeatError, counted, listing

Kind = Literal["number", "date", "text"]


@dataclass(frozen=True)
class Columns:
    """The columns that a learner was fitted on. `named` is false if their names were made up."""

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    named: bool

    def __post_init__(self) -> None:
        if len(self.names) != len(self.kinds):
            raise ValueError("the columns' names and kinds differ in number")


@dataclass
class Symbols:
    """The text of a column: for each row a place in the sorted `vocabulary`, or else -1."""

    codes: np.ndarray
    vocabulary: pd.Index


@dataclass
class Table:
    """`numbers` has every column, with NaN where a cell is a symbol or missing."""

    columns: Columns
    numbers: np.ndarray | sparse.csc_array
    symbols: dict[int, Symbols] = field(default_factory=dict)
    _dense: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def column(self, column: int) -> np.ndarray:
        """The numbers of one column. Only columns that a model tests are ever made dense."""
        if column not in self._dense:
            cells = self.numbers[:, [column]]
            self._dense[column] = np.ravel(
                cells if isinstance(cells, np.ndarray) else cells.toarray()
            )
        return self._dense[column]

    def equals(self, column: int, symbol: str | None, rows: np.ndarray) -> np.ndarray:
        """Which of `rows` hold `symbol`. The symbol None stands for a missing value."""
        text = self.symbols.get(column)
        if symbol is None:
            no_number = np.isnan(self.column(column)[rows])
            return no_number if text is None else no_number & (text.codes[rows] < 0)
        if text is None or symbol not in text.vocabulary:
            return np.zeros(len(rows), dtype=bool)
        return text.codes[rows] == text.vocabulary.get_loc(symbol)

    def cell(self, row: int, column: int) -> float | str | None:
        text = self.symbols.get(column)
        if text is not None and text.codes[row] >= 0:
            return text.vocabulary[text.codes[row]]
        number = float(self.column(column)[row])
        return None if np.isnan(number) else number


def training_table(X: Any, feature_names: Sequence[str] | None = None) -> Table:
    """Read a matrix or a DataFrame, and settle its columns' names and kinds."""
    X = _matrix_or_frame(X)
    width = X.shape[1]
    kinds: tuple[Kind, ...] = ("number",) * width
    if isinstance(X, pd.DataFrame):
        kinds = tuple(
            "number" if _is_numeric(dtype) else _kind(X.iloc[:, column])
            for column, dtype in enumerate(X.dtypes)
        )
    given = _header(X) if feature_names is None else feature_names
    names = [f"x{column}" for column in range(width)] if given is None else _distinct(given)
    if len(names) != width:
        raise LodfeatError(
            f"feature_names has {counted(len(names), 'name')}, but X has "
            f"{counted(width, 'column')}. Give one name for each column."
        )
    return _table(X, Columns(tuple(names), kinds, named=given is not None))


def new_table(X: Any, columns: Columns, learner: str) -> Table:
    """Read rows to predict. A DataFrame's columns are found by name, in any order."""
    X = _matrix_or_frame(X)
    if columns.named and (header := _header(X)) is not None:
        places = pd.Index(_distinct(header)).get_indexer(columns.names)
        if lacking := [f'"{columns.names[column]}"' for column in np.flatnonzero(places < 0)]:
            raise LodfeatError(
                f"The data lacks {counted(len(lacking), 'column')} that the model was fitted on: "
                f"{listing(lacking)}. Add what is lacking, with empty cells if need be."
            )
        X = X.iloc[:, places]
    if X.shape[1] != len(columns.names):
        raise LodfeatError(
            f"X has {X.shape[1]} features, but {learner} is expecting {len(columns.names)} "
            "features as input. Give it the columns that it was fitted on."
        )
    if not isinstance(X, pd.DataFrame) and "text" in columns.kinds:
        X = pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
    return _table(X, columns)


def spell(number: float) -> str:
    """The shortest text that reads back as the same number.

    >>> spell(3.0), spell(0.1 + 0.2)
    ('3', '0.30000000000000004')
    """
    return repr(float(number) + 0.0).removesuffix(".0")


def _matrix_or_frame(X: Any) -> Any:
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise LodfeatError(f"X has no {'columns' if len(X) else 'rows'}. Check its source.")
        return X
    checks = {"accept_sparse": ["csr", "csc"], "dtype": None, "ensure_all_finite": False}
    matrix = check_array(X, **checks)
    if matrix.dtype.kind in "OUS":  # As objects, the numbers in rows of mixed cells stay numbers.
        return pd.DataFrame(np.asarray(X, dtype=object)).infer_objects()
    return matrix


def _header(X: Any) -> list[Any] | None:
    named = isinstance(X, pd.DataFrame) and not types.is_integer_dtype(X.columns)
    return X.columns.tolist() if named else None


def _distinct(names: Sequence[Any]) -> list[str]:
    """Number the repeats of a name, so that a rule never leaves in doubt which column it means."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in map(str, names):
        while seen[name]:
            seen[name] += 1
            name = f"{name} #{seen[name]}"
        seen[name] = 1
        distinct.append(name)
    return distinct


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "biuf"


def _kind(cells: pd.Series) -> Kind:
    content = types.infer_dtype(cells)
    if content in ("datetime64", "datetime", "date"):
        return "date"
    if content in ("string", "categorical"):
        return "text"
    has_numbers = any(isinstance(cell, Real | Decimal | np.bool_) for cell in cells.dropna())
    return "number" if has_numbers or cells.dtype.kind == "m" else "text"


def _table(X: Any, columns: Columns) -> Table:
    if isinstance(X, pd.DataFrame):
        table = _frame_table(X, columns)
    elif sparse.issparse(X):
        table = Table(columns, sparse.csc_array(X, dtype=float, copy=True))
    else:
        table = Table(columns, np.asarray(X, dtype=float))
    numbers = table.numbers
    if not isinstance(numbers, np.ndarray):
        numbers.sum_duplicates()
        numbers.eliminate_zeros()
    if np.isinf(numbers if isinstance(numbers, np.ndarray) else numbers.data).any():
        name = columns.names[(abs(numbers) == np.inf).nonzero()[1][0]]
        raise LodfeatError(f'Column "{name}" holds an infinite value. Replace it, say with NaN.')
    return table


def _frame_table(frame: pd.DataFrame, columns: Columns) -> Table:
    dtypes = frame.dtypes.tolist()
    plain = np.array([_is_numeric(dtype) for dtype in dtypes]) & (np.array(columns.kinds) != "text")
    if plain.all() and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return Table(columns, sparse.csc_array(frame.sparse.to_coo(), dtype=float))
    numbers = np.full(frame.shape, np.nan, order="F")
    numbers[:, plain] = frame.iloc[:, plain].to_numpy(dtype=float, na_value=np.nan)
    table = Table(columns, numbers)
    for column in np.flatnonzero(~plain).tolist():
        cells = frame.iloc[:, column]
        # Each distinct value is read once. A missing cell's code, -1, picks what is appended.
        codes, values = pd.factorize(cells.map(str, "ignore") if _nested(cells) else cells)
        parsed = _numbers(pd.Series(np.asarray(values, dtype=object)), columns.kinds[column])
        numbers[:, column] = np.append(parsed, np.nan)[codes]
        is_symbol = np.isnan(parsed)
        if is_symbol.any():
            spelled = [_symbol(value) for value in values[is_symbol].tolist()]
            places = np.full(len(values) + 1, -1)
            places[:-1][is_symbol], vocabulary = pd.factorize(pd.Index(spelled), sort=True)
            table.symbols[column] = Symbols(places[codes], vocabulary)
    return table


def _nested(cells: pd.Series) -> bool:
    return cells.dtype == object and not all(map(types.is_hashable, cells.to_numpy()))


def _numbers(values: pd.Series, kind: Kind) -> np.ndarray:
    """The values as numbers, NaN for a symbol. Dates are seconds since 1970, spans are seconds."""
    if kind == "text":
        return np.full(len(values), np.nan)
    if kind == "date":
        dates = pd.to_datetime(values, errors="coerce", utc=True, format="ISO8601")
        values = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    return np.array([_number(value) for value in values.tolist()], dtype=float)


def _number(value: Any) -> float:
    try:
        return value.total_seconds() if isinstance(value, pd.Timedelta) else float(value)
    except TypeError, ValueError:
        return np.nan


def _symbol(value: Any) -> str:
    # One missing cell turns a column of whole numbers into floats: 3.0 is still the symbol "3".
    return spell(value) if isinstance(value, float) else str(value)
