"""Progress of long work. The library reports it; only the command line shows it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_bars: ContextVar["Progress | None"] = ContextVar("bars", default=None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw a bar on stderr for each `task` inside the block, if stderr is a terminal."""
    token = _bars.set(_new_bars() if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        _bars.reset(token)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Report on a piece of work through the function given to the block.

    It takes `advance`, `completed`, `total` and `description`, and may be called from any thread.
    """
    bars = _bars.get()
    if bars is None:
        yield lambda **_: None
        return
    bar = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda **changes: bars.update(bar, **changes)
    finally:
        bars.remove_task(bar)
        if not bars.tasks:  # Leave the terminal to whatever is printed between tasks.
            bars.stop()


def _new_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
