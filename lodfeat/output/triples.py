"""A graph as an RDF file."""

from pathlib import Path

from lodfeat.errors import LodfeatError
from lodfeat.files import OPENERS, PathLike, check_folder, format_suffix, writing
from lodfeat.graph.graph import Graph
from lodfeat.progress import task

SUFFIXES = (".nt", ".ttl", ".nq", ".trig", ".n3")  # N-Triples is a part of all these syntaxes.
# An invalid IRI may hold these, which would end it or the line.
_UNSAFE = {character: f"\\u{ord(character):04X}" for character in "\\\n\r"}


def check_triples_path(path: PathLike) -> None:
    if format_suffix(path) not in SUFFIXES:
        raise LodfeatError(
            f"Cannot tell the format of {path}. End it in one of {', '.join(SUFFIXES)}, "
            f"and then perhaps one of {', '.join(OPENERS)}."
        )
    check_folder(path)


def write_triples(graph: Graph, path: PathLike) -> int:
    """Write a triple a line, compressed if the suffix says so, and return how many."""
    import polars as pl

    check_triples_path(path)
    term = pl.all()
    inner = (
        term.str.strip_prefix("<")
        .str.strip_suffix(">")
        .str.replace_many(_UNSAFE | {">": "\\u003E"})
    )
    is_iri = term.str.starts_with("<") & ~term.str.starts_with("<<(")
    safe = pl.when(is_iri).then("<" + inner + ">").otherwise(term).name.keep()
    compression, written = Path(path).suffix.lower(), 0
    options = {"compresslevel": 3} if compression == ".gz" else {}
    with (
        writing(path) as scratch,
        OPENERS.get(compression, open)(scratch, "wb", **options) as stream,
        task(f"Writing {Path(path).name}", len(graph)) as report,
    ):
        if format_suffix(path) not in (".nt", ".nq"):
            declared = (f"@prefix {name}: <{space}> .\n" for name, space in graph.prefixes.items())
            stream.write("".join(declared).encode())
        for chunk in graph.triple_chunks():
            lines = chunk.select(safe).write_csv(
                include_header=False, separator=" ", quote_style="never", line_terminator=" .\n"
            )
            stream.write(lines.encode())
            written += chunk.height
            report(completed=written)
    return written
