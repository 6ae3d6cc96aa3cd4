"""The memory budget."""

import re
from pathlib import Path

import psutil

from lodfeat.errors import LodfeatError

SHARE_OF_FREE = 0.6
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def budget(memory: int | str | None) -> int:
    """Bytes from a number or from text, or else a share of what the machine has free.

    >>> budget("1.5 GB"), budget("2m"), budget("1KiB")
    (1500000000, 2000000, 1024)
    """
    if memory is None:
        free = psutil.virtual_memory().available
        if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
        return int(SHARE_OF_FREE * free)
    match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)(i?)b?", str(memory).strip().lower())
    if not match or not float(match[1]):
        raise LodfeatError(f"memory must be a size such as 500MB or 4GB; got {memory!r}.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


def size_text(size: float) -> str:
    """Bytes as people write them.

    >>> size_text(2_345_000_000)
    '2.3 GB'
    """
    power = min((len(str(int(size))) - 1) // 3, 4)
    return f"{size / 1000**power:,.1f} {['bytes', 'kB', 'MB', 'GB', 'TB'][power]}"
