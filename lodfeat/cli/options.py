"""The options that say where the data is, and which entities are meant."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lodfeat.cli.endpoint_options import EndpointOptions
from lodfeat.errors import LodfeatError

if TYPE_CHECKING:
    from lodfeat.sources.tasks import Task

Text = str | None
Texts = list[str] | None


def text(help: str, metavar: str = "NAME") -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


@dataclass
class SourceOptions:
    source: Annotated[
        list[str],
        Argument(
            help="RDF files, a store, an endpoint, a database file or URL, or a folder of tables.",
            metavar="SOURCE...",
        ),
    ]
    endpoint: EndpointOptions
    format: Annotated[
        Text, text("The RDF syntax, if the suffix does not tell: ttl, nt, rdf, …", "SUFFIX")
    ] = None
    base: Annotated[Text, text("The base of relative IRIs, or of a database's IRIs.", "IRI")] = None
    schema: Annotated[
        Path | None, text("A file that corrects a database's keys and types.", "FILE")
    ] = None
    time_column: Annotated[
        Texts, text("When a table's rows came to be. Repeatable.", "TABLE.COLUMN")
    ] = None
    timeless: Annotated[
        Texts, text("A table that is visible at any cutoff. Repeatable.", "TABLE")
    ] = None
    n_jobs: Annotated[
        int | None, text("Store: processes, each with --batch-size entities.", "N")
    ] = None
    scheduler: Annotated[Text, text("Store: work on this Dask cluster.", "ADDRESS")] = None

    def is_database(self) -> bool:
        from lodfeat.sources.database import is_database

        return self.format is None and is_database(
            self.source[0] if len(self.source) == 1 else self.source
        )

    def load(self, memory: str | None = None, **tables: Any) -> Any:
        """Load the source. `tables` limits what is read of a database."""
        import lodfeat

        limits = tables if self.is_database() else {}
        return lodfeat.load(self.source, memory=memory, **limits | self.given())

    def given(self) -> dict[str, Any]:
        """The arguments of `lodfeat.load`."""
        times: dict[str, str | None] = dict.fromkeys(self.timeless or [])
        for name in self.time_column or []:
            table, _, column = name.rpartition(".")
            if not table or times.get(table, column) != column:
                raise LodfeatError(
                    f"--time-column takes one TABLE.COLUMN for a table that is not timeless; "
                    f'got "{name}".'
                )
            times[table] = column
        options: dict[str, Any] = {
            "format": self.format,
            "base": self.base,
            "schema": self.schema,
            "time_columns": times,
        }
        stated = {name: value for name, value in options.items() if value} | self.endpoint.given()
        workers = {"n_jobs": self.n_jobs, "scheduler": self.scheduler}
        return stated | {name: value for name, value in workers.items() if value is not None}


@dataclass
class EntityOptions:
    entities: Annotated[
        Path | None, text("A text, CSV, TSV, Parquet or Excel file of entities.", "FILE")
    ] = None
    entity_column: Annotated[Text, text("Its column of entities, where several could be.")] = None
    entities_query: Annotated[
        Path | None, text("A SPARQL SELECT of the entities, and perhaps their ?label.", "FILE")
    ] = None
    type: Annotated[Text, text("Take every instance of this class.", "CLASS")] = None
    table: Annotated[Text, text("Take the rows of this table.")] = None
    label: Annotated[
        Text,
        text("A column of the file or table, a predicate, or one made like 'none(orders)'."),
    ] = None
    cutoff: Annotated[
        Text,
        text("A date column, or one time for all. Rows from then on are not seen.", "COLUMN|TIME"),
    ] = None
    cutoff_every: Annotated[
        Text, text("Repeat each entity at this interval, such as 30d.", "DURATION")
    ] = None
    horizon: Annotated[
        Text, text("How far a made label looks ahead. [default: --cutoff-every]", "DURATION")
    ] = None

    def read(self, graph: Any, keep_columns: bool = False, query: Path | None = None) -> "Task":
        from lodfeat.sources.tasks import read_task, with_query

        task = read_task(graph, keep_columns=keep_columns, **asdict(self))
        return with_query(task, query) if query else task

    def are_given(self) -> bool:
        return bool(self.entities or self.entities_query or self.type or self.table)

    def tables(self, depth: int) -> dict[str, Any]:
        """What `load` needs to read of a database. A made label may lie further than `depth`."""
        made = self.cutoff_every or self.horizon
        return {"around": self.table, "depth": None if made else depth}


Output = Annotated[
    Path,
    Option(
        "--output", "-o", help="A .csv, .tsv, .parquet, .arff, .svm or .npz file.", metavar="FILE"
    ),
]
KeepColumns = Annotated[
    bool, Option("--keep-columns", help="Put the entity file's other columns beside the features.")
]
Query = Annotated[
    Path | None, text("A SPARQL SELECT of ?entity and more columns to put in the table.", "FILE")
]
Report = Annotated[Path | None, text("Also write a page to look at.", "FILE.html")]
OnMissing = Annotated[
    Text, text("For an entity that is not there. [default: error]", "error|empty")
]
Memory = Annotated[
    Text, text("The memory budget, such as 4GB. [default: 60% of what is free]", "SIZE")
]
