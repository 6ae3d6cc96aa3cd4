"""Whole-array operations on integer keys, which stand in for loops over triples."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

type Array = NDArray[Any]

BATCH_ROWS = 100_000  # Enough to outweigh the cost of a NumPy call, and few enough for the cache.


def pack(major: Array, minor: Array | int, minor_size: int) -> Array:
    """One key that sorts like the pair (major, minor)."""
    keys = np.multiply(major, minor_size, dtype=np.int64)
    keys += minor
    return keys


def unpack(keys: Array, minor_size: int) -> tuple[Array, Array]:
    """The pairs that `pack` made keys of. Each half is a place in an array, so it is small."""
    major, minor = np.empty((2, len(keys)), np.int32)
    return np.divmod(keys, minor_size, major, minor, casting="unsafe")


def sort_keys(keys: Array) -> tuple[Array, Array]:
    """Non-negative keys in order, and the stable permutation that puts them so."""
    if not (keys[1:] < keys[:-1]).any():
        return keys, np.arange(len(keys))
    shift = len(keys).bit_length()
    if int(keys.max()).bit_length() + shift > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # NumPy sorts values several times faster than it sorts indices, so the index rides along.
    packed = pack(keys, np.arange(len(keys)), 1 << shift)
    packed.sort()
    order = packed & ((1 << shift) - 1)
    packed >>= shift
    return packed, order


def changes(*columns: Array) -> Array:
    """For each row, whether it differs from the one before. The first does."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def run_bounds(*columns: Array) -> Array:
    """Where each run of equal rows starts, and then where the last one ends."""
    return np.append(np.flatnonzero(changes(*columns)), len(columns[0]))


def bounds_of(sizes: Array) -> Array:
    """Where each of some adjacent runs starts, and then where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def batches_of(sizes: Array) -> Iterator[slice]:
    """Which of some adjacent runs of rows to take together. A large one goes alone."""
    bounds = run_bounds((np.cumsum(sizes) - sizes) // BATCH_ROWS, sizes >= BATCH_ROWS)
    return starmap(slice, pairwise(bounds.tolist()))


def owners(sizes: Array) -> Array:
    """For each item of some adjacent runs, the number of its run."""
    return np.repeat(np.arange(len(sizes)), sizes)


def factorize(keys: Array) -> tuple[Array, Array]:
    """The distinct non-negative keys in order, and each key's place among them."""
    if len(keys) and (span := int(keys.max()) - int(least := keys.min())) < 4 * len(keys):
        shifted = keys - least
        seen = np.zeros(span + 1, bool)
        seen[shifted] = True
        return np.flatnonzero(seen) + least, (np.cumsum(seen) - 1)[shifted]
    ordered, order = sort_keys(keys)
    first = changes(ordered)
    codes = np.empty(len(keys), np.int64)
    codes[order] = np.cumsum(first) - 1
    return ordered[first], codes


def distinct(keys: Array) -> Array:
    """The distinct keys, in order."""
    ordered = np.sort(keys)
    return ordered[changes(ordered)]


def ranges(starts: Array, sizes: Array) -> Array:
    """`arange(start, start + size)` for each pair, end to end."""
    bounds = bounds_of(sizes)
    return np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])


def lookup(ordered: Array, keys: Array) -> Array:
    """The place of each key in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[places] == keys, places, -1)


def find_runs(ordered: Array, keys: Array) -> tuple[Array, Array]:
    """Where each key's run starts in some sorted whole numbers, and how long it is."""
    if not len(ordered) or (span := int(ordered[-1]) - int(ordered[0])) > 8 * len(keys):
        keys = keys.astype(ordered.dtype)  # or NumPy would convert all of `ordered`
        starts = np.searchsorted(ordered, keys)
        return starts, np.searchsorted(ordered, keys, "right") - starts
    # For this many keys, a table is quicker than a search for each. Its ends are empty runs.
    sizes = np.bincount(ordered - (ordered[0] - 1), minlength=span + 3).astype(np.int32)
    places = np.clip(keys - np.int64(ordered[0] - 1), 0, span + 2)
    return (np.cumsum(sizes, dtype=np.int32) - sizes)[places], sizes[places]


def matches(ordered: Array, keys: Array) -> tuple[Array, Array]:
    """For each equal pair of a key and one of some sorted whole numbers: the places of both."""
    starts, sizes = find_runs(ordered, keys)
    return owners(sizes), ranges(starts, sizes)


def lookup_series(ordered: pl.Series, keys: pl.Series) -> Array:
    """The place of each key in a sorted Series, or -1."""
    if ordered.is_empty() or keys.is_empty():
        return np.full(len(keys), -1)
    places = np.minimum(ordered.search_sorted(keys, "left").to_numpy(), len(ordered) - 1)
    found = ordered.gather(places).eq_missing(keys).to_numpy()
    return np.where(found, places.astype(np.int64), -1)


def checked(numbers: list[int], least: int, limit: int, length: int | None = None) -> Array:
    """Saved numbers as an array, if there are `length` and all lie in `range(least, limit)`."""
    array = np.array(numbers, np.int64)
    if (
        array.ndim != 1
        or length not in (None, len(array))
        or ((array < least) | (array >= limit)).any()
    ):
        raise ValueError("a list of numbers is out of range or of the wrong length")
    return array
