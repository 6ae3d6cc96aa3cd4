"""Options that several commands share, declared once as the fields of a dataclass."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter of `command` as the options that are its fields."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        _call(command, options)

    run.__signature__ = inspect.Signature(_parameters(command))  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in _parameters(command)}
    return run


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    flat = []
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            flat += _parameters(parameter.annotation)
        else:
            flat.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    return flat


def _call(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    arguments = {
        name: _call(parameter.annotation, options) if _is_group(parameter) else options[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)
