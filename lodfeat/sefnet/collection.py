"""From a heap of files to a net: which are tables, and which describe or annotate them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lodfeat.errors import LodfeatError, did_you_mean, listing
from lodfeat.files import OPENERS, PathLike, format_suffix
from lodfeat.progress import task
from lodfeat.sefnet.annotations import holds_annotations
from lodfeat.sefnet.measures import Measure
from lodfeat.sefnet.net import SeFNet
from lodfeat.sefnet.ontology import Ontology
from lodfeat.sefnet.similarity_table import SimilarityTable
from lodfeat.sources.tables import TABLE_SUFFIXES

# How the name of a table's companion ends, after the table's own name.
ENDINGS = {"dictionary": "dictionary", "annotations": r"(terms|annotations?|sssom)(\.sssom)?"}


@dataclass
class Files:
    """The files of one dataset, named as the arguments of `SeFNet.add`."""

    table: Path | None = None
    dictionary: Path | None = None
    annotations: Path | None = None


def compare(
    sources: PathLike | Iterable[PathLike],
    ontology: Any = None,
    *,
    similarities: Any = None,
    dictionary: Mapping[str, PathLike] | None = None,
    annotations: Mapping[str, PathLike] | None = None,
    measure: str | None = None,
    alpha: float | None = None,
    beta: float | None = None,
) -> SeFNet:
    """A net of tables, annotation files, folders of those, and saved nets.

    Each dataset is named after its file. `x.dictionary.csv` and `x.terms.csv` go with the table
    `x.csv` that they lie beside. A table none of whose columns gets a term is in `net.uncompared`.

    Args:
        ontology: As for `SeFNet`; and so are `measure`, `alpha` and `beta`.
        similarities: A matrix of term similarities, in place of an ontology.
        dictionary: Data dictionaries that lie elsewhere, by dataset name.
        annotations: Annotation files that lie elsewhere, by dataset name.
    """
    paths = _files_in(sources)
    saved = [path for path in paths if format_suffix(path) == ".json"]
    datasets = _sort_out([path for path in paths if path not in saved])
    for role, given in {"dictionary": dictionary, "annotations": annotations}.items():
        _attach(datasets, role, given or {})
    measured = (measure, alpha, beta) != (None, None, None)
    if similarities is not None and (ontology is not None or measured):
        raise LodfeatError(
            "A similarity matrix stands in for an ontology and its measure. Give one or the other."
        )
    terms = ontology if similarities is None else SimilarityTable(similarities)
    net = _start(saved, terms, growing=len(paths) > 1)
    if measured:
        net.measure = Measure(measure or net.measure.name, alpha, beta)
    with task("Annotating", len(datasets)) as advance:
        for name, files in datasets.items():
            _check_new(net, [name])
            net.add(name, **vars(files), required=False)
            advance(advance=1)
    if not len(net):
        raise LodfeatError(
            f"No column of {listing(net.uncompared)} has a term of {net.terms.name}. Give "
            "annotations or data dictionaries, or an ontology of their field (--ontology)."
        )
    return net


def files_read(sources: PathLike | Iterable[PathLike]) -> set[Path]:
    """Every file that `compare` would read for these sources, companions too."""
    paths = _files_in(sources)
    folders = {folder: _tables_in(folder) for folder in {path.parent for path in paths}}
    lying = [
        each
        for path in paths
        for role in ENDINGS
        for each in _beside(path, role, folders[path.parent])
    ]
    return {*paths, *lying}


def _files_in(sources: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files themselves, and the tables in each folder; each once."""
    found: dict[Path, Path] = {}
    for source in map(Path, [sources] if isinstance(sources, str | os.PathLike) else sources):
        if not source.exists():
            raise LodfeatError(f"There is no file {source}. Check the path.")
        inside = [source]
        if source.is_dir() and format_suffix(source) not in TABLE_SUFFIXES:
            inside = [path for path in _tables_in(source) if format_suffix(path) != ".txt"]
            if not inside:
                raise LodfeatError(f"{source} holds no CSV, Excel or Parquet file. Name the files.")
        for path in inside:
            found.setdefault(path.resolve(), path)
    if not found:
        raise LodfeatError("There is nothing to compare. Give some tables or annotation files.")
    return list(found.values())


def _start(saved: list[Path], terms: Any, growing: bool) -> SeFNet:
    if not saved:
        return SeFNet(terms)
    net = SeFNet.load(saved[0], terms)
    if terms is None and growing and net.terms.name.endswith(Ontology.starter().name):
        net = SeFNet.load(saved[0], Ontology.starter())
    for path in saved[1:]:
        other = SeFNet.load(path, net.terms)
        _check_new(net, [*other, *other.uncompared])
        net.datasets |= other.datasets
        net.uncompared |= other.uncompared
    return net


def _check_new(net: SeFNet, names: list[str]) -> None:
    if taken := [name for name in names if name in net.datasets or name in net.uncompared]:
        raise LodfeatError(
            f"A saved net already has {listing(taken)}. Leave out or rename one of the two."
        )


def _sort_out(paths: list[Path]) -> dict[str, Files]:
    roles = {path: _role(path, paths) for path in paths}
    tables = [path for path in paths if roles[path] == "table"]
    datasets = {path: Files(path) for path in tables}
    for path, role in roles.items():
        if role == "table":
            continue
        owner = _owner(path, role)
        named = [table for table in datasets if _name(table) == owner]
        beside = [table for table in named if table.parent == path.parent]
        # A companion in another folder goes with a table, but not with another's companions.
        for key in (
            beside or [table for table in named if len(named) == 1 and table in tables] or [path]
        ):
            files = datasets.setdefault(key, Files())
            if getattr(files, role):
                raise LodfeatError(
                    f"{getattr(files, role)} and {path} are both for {owner}. Keep one."
                )
            setattr(files, role, path)
    folders = {folder: _tables_in(folder) for folder in {table.parent for table in tables}}
    for table in tables:
        for role in ENDINGS:
            lying = _beside(table, role, folders[table.parent])
            if lying and not getattr(datasets[table], role):
                setattr(datasets[table], role, lying[0])
    ordered = [path for path in paths if path in datasets]
    return {name: datasets[path] for path, name in zip(ordered, _names(ordered), strict=True)}


def _beside(table: Path, role: str, neighbours: list[Path]) -> list[Path]:
    start = f"{_stem(table)}."
    named = (path for path in neighbours if path.name.startswith(start))
    return [path for path in named if re.fullmatch(ENDINGS[role], _stem(path).removeprefix(start))]


def _attach(datasets: dict[str, Files], role: str, given: Mapping[str, PathLike]) -> None:
    for name, path in given.items():
        if name not in datasets:
            raise LodfeatError(
                f'There is no dataset "{name}" for {path}. {did_you_mean(name, datasets)} '
                f"Say whose it is with --{role} NAME=FILE."
            )
        setattr(datasets[name], role, Path(path))


def _role(path: Path, paths: list[Path]) -> str:
    if holds_annotations(path):
        return "annotations"
    owner = _owner(path, "dictionary")
    if owner != _stem(path) and (owner == _name(path) or owner in map(_stem, paths)):
        return "dictionary"
    return "table"


def _names(paths: list[Path]) -> list[str]:
    """The shortest spelling of each path that no other shares."""
    spellings = [
        (_name(path), f"{path.resolve().parent.name}/{_name(path)}", path.name, str(path))
        for path in paths
    ]
    uses = Counter(name for names in spellings for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in spellings]


def _tables_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if format_suffix(path) in TABLE_SUFFIXES and not path.name.startswith((".", "~$"))
    )


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in OPENERS else path.stem


def _name(path: Path) -> str:
    return re.sub(rf"(?<=.)\.({'|'.join(ENDINGS.values())})$", "", _stem(path))


def _owner(path: Path, role: str) -> str:
    return re.sub(rf"(?<=.)[._ -]{ENDINGS[role]}$", "", _stem(path))
