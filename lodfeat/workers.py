"""Where tasks run: in this process, on the cores of this machine, or on a Dask cluster."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from numbers import Integral
from typing import Any

from lodfeat.errors import LodfeatError, LodfeatWarning, import_extra
from lodfeat.memory import SHARE_OF_FREE, budget

PROCESS_BYTES = 300_000_000  # that a process takes before it holds any data
IDLE_SECONDS = 10
_LOST = ("KilledWorker", "FutureCancelledError")  # by name, as Dask is an extra


@dataclass(frozen=True)
class Workers:
    """Runs tasks. A task may be run twice, as when its worker dies, so it must bear that."""

    count: int
    memory: int  # for each task
    submit: Callable[..., Any] | None = None  # gives a future
    share: Callable[[Any], Any] = lambda value: value  # sends a value once, for many tasks

    def map(
        self,
        function: Callable[..., Any],
        items: Iterable[Any],
        *shared: Any,
        ahead: int | None = None,
    ) -> Iterator[Any]:
        """`function(item, *shared)` for each item, in order.

        At most `ahead` results wait to be taken, by default two for each worker.
        """
        if self.submit is None:
            yield from (function(item, *shared) for item in items)
            return
        handle = self.share(shared)
        futures = (self.submit(_run, function, item, handle) for item in items)
        pending: deque[Any] = deque()
        try:
            pending.extend(islice(futures, ahead or 2 * self.count))
            while pending:
                result, notes = pending.popleft().result()
                pending.extend(islice(futures, 1))
                for note in notes:
                    warnings.warn(note, LodfeatWarning, stacklevel=2)
                yield result
        except Exception as error:
            if not isinstance(error, BrokenExecutor) and type(error).__name__ not in _LOST:
                raise
            raise LodfeatError(
                "A worker died, perhaps for want of memory, or the cluster went away. Lower "
                "memory or batch_size (--memory, --batch-size) and run it again; `convert` goes "
                "on where it stopped."
            ) from error
        finally:
            for future in pending:
                future.cancel()


def core_count(n_jobs: int) -> int:
    """How many processes `n_jobs` means. As in scikit-learn, -1 is one for each core."""
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or not n_jobs:
        raise LodfeatError(f"n_jobs must be a number of cores, or -1 for all; got {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    import joblib

    return max(int(joblib.cpu_count()) + 1 + n_jobs, 1)


@contextmanager
def workers(
    n_jobs: int = 1, scheduler: Any = None, memory: int | str | None = None
) -> Iterator[Workers]:
    """The workers of a Dask client or address, or else `n_jobs` processes that share `memory`."""
    if scheduler is not None:
        with _client(scheduler) as client:
            yield _of_cluster(client, memory)
    elif (count := core_count(n_jobs)) == 1:
        yield Workers(1, budget(memory))
    else:
        pool = _pool(count)
        try:
            yield Workers(count, budget(memory) // count, pool.submit)
        except BaseException:
            _pool.cache_clear()
            pool.shutdown(kill_workers=True)
            raise


@cache
def _pool(count: int) -> Any:
    """Processes take a while to start, so they stay a little for the next call."""
    # Unlike the standard library's, they do not run the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    # It replaces a process that has grown, between two tasks, and no work is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return ProcessPoolExecutor(count, timeout=IDLE_SECONDS)


@contextmanager
def _client(scheduler: Any) -> Iterator[Any]:
    distributed = import_extra("distributed", "dask")
    with ExitStack() as opened:
        if isinstance(scheduler, str):
            try:
                scheduler = opened.enter_context(
                    distributed.Client(scheduler, set_as_default=False)
                )
            except (OSError, ValueError) as error:
                raise LodfeatError(
                    f"Cannot reach a Dask scheduler at {scheduler}: {error}. Check the address."
                ) from error
        elif not isinstance(scheduler, distributed.Client):
            raise LodfeatError(
                "scheduler must be a distributed.Client, or an address such as tcp://host:8786; "
                f"got {scheduler!r}."
            )
        yield scheduler


def _of_cluster(client: Any, memory: int | str | None) -> Workers:
    """A stated budget is that of each task. Otherwise the smallest worker sets it."""
    machines = client.scheduler_info(n_workers=-1)["workers"].values()
    if not machines:
        message = "The Dask cluster has no worker yet, so the tasks wait for one."
        warnings.warn(message, LodfeatWarning, stacklevel=2)
    limits = [each["memory_limit"] / each["nthreads"] for each in machines if each["memory_limit"]]
    if memory is None and limits:
        memory = int(SHARE_OF_FREE * min(limits))

    def submit(*call: Any) -> Any:
        with warnings.catch_warnings():  # A vocabulary is large, and has to be sent.
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*call, pure=False)

    # What is scattered is lost with its worker, but the result of a task is made again.
    return Workers(
        max(sum(each["nthreads"] for each in machines), 1),
        budget(memory),
        submit,
        lambda value: submit(_Parcel(value).open),
    )


@dataclass(frozen=True, eq=False, repr=False)
class _Parcel:
    """Keeps Dask from looking through a value for tasks."""

    value: Any

    def open(self) -> Any:
        return self.value


def _run(function: Callable[..., Any], item: Any, shared: tuple[Any, ...]) -> tuple[Any, list[str]]:
    """A task's result, and the warnings that its caller should see."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LodfeatWarning)
        result = function(item, *shared)
    return result, [str(each.message) for each in caught if each.category is LodfeatWarning]
