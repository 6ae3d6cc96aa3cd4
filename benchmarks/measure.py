"""Timing that the benchmarks share. Run one with `python -m benchmarks.<name>`."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any


@dataclass
class Measured:
    seconds: float
    peak_megabytes: float
    result: Any


def best_of(job: Callable[[], Any], repeats: int = 3) -> Measured:
    """The fastest of a few runs of `job`, in this process."""
    runs = []
    for _ in range(repeats):
        result = None  # Free the last result, so that it does not count towards the peak.
        start = time.perf_counter()
        result = job()
        runs.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Measured(min(runs), peak, result)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a module-level function in a process of its own, so that peak memory is its own."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def compare(job: str, ours: float, peer: str, theirs: float) -> None:
    """Print one line: both times, and their ratio."""
    print(f"{job}: lodfeat {ours:.3g} s, {peer} {theirs:.3g} s, {theirs / ours:.1f} times as fast")
