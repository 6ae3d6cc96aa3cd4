"""Write reference.md from the commands' options and the API's docstrings: `make reference`."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

import lodfeat
import lodfeat.learn
import lodfeat.sefnet
from lodfeat.cli import build_app

PAGE = Path(__file__).with_suffix(".md")
SHARED_BASES = {"Propositionalizer", "PathPropositionalizer", "Learner"}
INTERNAL = {
    *(f"Graph.{name}" for name in ("attributes", "adjacency", "times", "timeline", "iris")),
    "Graph.triple_chunks",
}


def commands() -> Iterator[str]:
    found = typer.main.get_command(build_app()).commands
    owners: dict[str, list[str]] = {}
    for name, command in found.items():
        for option in command.params:
            owners.setdefault(_row(option), []).append(name)
    tables: dict[tuple[str, ...], list[str]] = {}
    for row, names in owners.items():
        tables.setdefault(tuple(names), []).append(row)
    for name, command in found.items():
        words, _, examples = command.help.partition("\b\n")
        yield f"### lodfeat {name}\n\n{words.strip()}"
        if examples:
            yield f"```text\n{examples}\n```"
        if rows := tables.pop((name,), None):
            yield _table(rows)
    for names, rows in tables.items():
        yield f"### Options of {', '.join(names)}\n\n{_table(rows)}"


def _row(option: Any) -> str:
    spellings = [name for name in option.opts + option.secondary_opts if name.startswith("-")]
    usage = " ".join(filter(None, [", ".join(spellings), option.metavar])) or option.name.upper()
    cells = f"`{usage}`", getattr(option, "help", None) or ""
    return "| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells))


def _table(rows: list[str]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def api(module: Any, shown: set[type]) -> Iterator[str]:
    for name in sorted(module.__all__, key=str.lower):
        yield from _entry(getattr(module, name), shown)


def _entry(thing: Any, shown: set[type]) -> Iterator[str]:
    """A function, or a class after those of its bases that say what its options mean."""
    if not callable(thing) or thing in shown:
        return
    shown.add(thing)
    heading, members, parts = f"### {thing.__name__}", {}, [_described(thing.__name__, thing)]
    if inspect.isclass(thing):
        bases = [base for base in thing.__mro__[1:] if base.__module__.startswith("lodfeat.")]
        shared = [base for base in bases if base.__name__ in SHARED_BASES][:1]
        for base in shared:
            yield from _entry(base, shown)
            heading += f"\n\nExtends [{base.__name__}](#{base.__name__.lower()})."
        for owner in [thing, *(base for base in bases if base.__name__[0] == "_")]:
            parts += [_described("", owner, called=False).strip("\n")] * (owner is not thing)
            members |= {
                name: member
                for name, member in vars(owner).items()
                if name[0] != "_" and f"{owner.__name__}.{name}" not in INTERNAL
            }
    for name, member in members.items():
        function = getattr(member, "__func__", getattr(member, "fget", member))
        if inspect.isfunction(function) and function.__doc__:
            parts.append(_described(f".{name}", function, called=not isinstance(member, property)))
    yield heading + "\n\n```text\n" + "\n\n".join(filter(None, parts)) + "\n```"


def _described(name: str, thing: Any, called: bool = True) -> str:
    if called and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        parameters = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(thing).parameters.values()
            if parameter.name not in ("self", "cls") and parameter.name[0] != "_"
        ]
        name += str(inspect.Signature(parameters))
    lines = inspect.cleandoc(thing.__doc__ or "").splitlines()
    return "\n".join([name, *(f"    {line}".rstrip() for line in lines)])


def page() -> str:
    parts = ["# Reference", "`make reference` writes this page from the source."]
    parts += ["## Commands", *commands()]
    shown: set[type] = set()
    for module in (lodfeat, lodfeat.learn, lodfeat.sefnet):
        parts += [f"## {module.__name__}", *api(module, shown)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
