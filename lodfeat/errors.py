"""The error and the warning that lodfeat raises, and the phrases their messages share."""

import difflib
import importlib
from collections.abc import Collection, Iterable
from itertools import islice
from types import ModuleType


class LodfeatError(ValueError):
    """Bad input or a refused job. The message gives the place and the remedy."""


class LodfeatWarning(UserWarning):
    """Something was left out, or deserves a second look."""


def listing(items: Collection[object], most: int = 8) -> str:
    """Join a bounded sample of `items`.

    >>> listing(range(5), most=2)
    '0, 1 and 3 more'
    """
    shown = ", ".join(str(item) for item in islice(items, most))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Put a number before its noun.

    >>> counted(1, "row"), counted(1200, "entity", "entities")
    ('1 row', '1,200 entities')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence with the choices nearest to a mistyped name, or else a sample of them all.

    >>> did_you_mean("staus", ["amount", "status"])
    'Did you mean "status"?'
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(name.lower(), by_lower_case, n=3, cutoff=0.7)
    if near:
        return "Did you mean " + " or ".join(f'"{by_lower_case[match]}"' for match in near) + "?"
    return f"The choices are: {listing(by_lower_case.values(), 12) or 'none'}."


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse an option's value unless it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise LodfeatError(f"{option} must be one of {', '.join(choices)}; got {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LodfeatError(
            f'This needs {module}, which comes with the "{extra}" extra. '
            f'In your copy of lodfeat, run: pip install ".[{extra}]"'
        ) from error
