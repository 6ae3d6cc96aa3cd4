"""Files that list entities, with or without a header and other columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from lodfeat.errors import LodfeatError, did_you_mean, listing
from lodfeat.files import PathLike
from lodfeat.graph.entities import find_entities
from lodfeat.graph.graph import Graph
from lodfeat.graph.prefixes import expand
from lodfeat.graph.rows import KEY_SEPARATOR
from lodfeat.sources.selects import read_query, select_rows
from lodfeat.sources.tables import read_table

IRI_SHAPE = r"^<?[A-Za-z][\w+.-]*:(//|[^\s/]+$)"
SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class EntityFile:
    path: PathLike
    graph: Any
    cells: pl.DataFrame  # as text
    header: bool
    selected: pl.DataFrame | None = None  # typed, if the rows are those of a query

    @classmethod
    def read(cls, path: PathLike, graph: Any) -> Self:
        """Read a file. Its first row is a header unless it holds an entity."""
        cells = read_table(path, text=True, header=False)
        first = pl.Series(cells.row(0) if cells.height else [], dtype=pl.String)
        header = not (_found(graph, first) | first.str.contains(r"^<?\w+://")).any()
        cells = read_table(path, text=True) if header else cells
        if cells.is_empty():
            raise LodfeatError(f"{path} lists no entities. Give one a line.")
        return cls(path, graph, cells, header)

    @classmethod
    def select(cls, path: PathLike, graph: Any) -> Self:
        """Run the SELECT in a file, and take its rows as those of a file of entities."""
        rows = select_rows(graph, read_query(path))
        if rows.is_empty():
            raise LodfeatError(f"The query in {path} selects no entity.")
        return cls(path, graph, rows.cast(pl.String), True, rows)

    def column(self, name: str | None) -> str | None:
        """The column of that name, in any letter case, if there is one."""
        if name is None or name in self.cells.columns:
            return name
        return next(
            (own for own in self.cells.columns if own.lower() == name.strip().lower()), None
        )

    def typed(self, columns: list[str]) -> pl.DataFrame:
        if self.selected is not None:
            return self.selected[columns]
        return read_table(self.path, header=self.header)[columns] if columns else pl.DataFrame()

    def entities(
        self, column: str | None, others: Sequence[str | None]
    ) -> tuple[pl.Series, list[str]]:
        """The entities, and the columns that they are in: the one named, or the one that fits."""
        if column is not None and self.column(column) is None:
            raise LodfeatError(
                f'{self.path} has no column "{column}". {did_you_mean(column, self.cells.columns)}'
            )
        named = self.column(column or "entity")
        columns = [named] if named else self._key_columns() or [self._fitting(others)]
        parts = [self.cells[name] for name in columns]
        return pl.select(pl.concat_str(parts, separator=KEY_SEPARATOR)).to_series(), columns

    def _key_columns(self) -> list[str]:
        if not getattr(self.graph, "table", None):
            return []
        key = self.graph.rows.table(self.graph.table).primary_key
        found = [name for name in map(self.column, key) if name]
        return found if len(found) == len(key) else []

    def _fitting(self, others: Sequence[str | None]) -> str:
        sample = self.cells.head(SAMPLE)
        columns = [name for name in sample.columns if name not in others]
        found = {name: _found(self.graph, sample[name]).sum() for name in columns}
        # Where none is found, the IRIs are still picked, so that the error shows near matches.
        for fitting in (
            [name for name in columns if 2 * found[name] > sample.height],
            [name for name in columns if found[name]],
            [name for name in columns if sample[name].str.contains(IRI_SHAPE).any()],
            columns,
        ):
            if len(fitting) == 1:
                return fitting[0]
            if fitting:
                break
        raise LodfeatError(
            f"Cannot tell which column of {self.path} holds the entities: "
            f"{listing(fitting) or 'none is left'}. Name it with --entity-column."
        )


def _found(graph: Any, names: pl.Series) -> pl.Series:
    """Which names are entities."""
    if isinstance(graph, Graph):
        return pl.Series(find_entities(graph, names) >= 0)
    nodes = pl.Series(
        [f"<{expand(name or '', graph.prefixes)}>" for name in names], dtype=pl.String
    )
    return nodes.is_in(graph.present(nodes).implode())
