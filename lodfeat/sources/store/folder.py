"""The files of a store, on a local disk or at an fsspec URL."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from lodfeat.errors import LodfeatError
from lodfeat.files import PathLike

SUFFIX = ".store"


def is_store(source: object) -> bool:
    """Whether a path or a URL names a store. No connection is opened."""
    if not isinstance(source, str | os.PathLike):
        return False
    return str(source).rstrip("/\\").lower().endswith(SUFFIX)


@dataclass(frozen=True, repr=False)
class Folder:
    """Files by their names within a folder. It holds no connection, so it can go to a worker."""

    url: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def at(cls, location: PathLike, options: Mapping[str, Any] | None = None) -> Self:
        url = str(location).rstrip("/\\")
        return cls(url if "://" in url else os.path.abspath(url), dict(options or {}))

    def __repr__(self) -> str:
        return re.sub(r"://[^/]*@", "://", self.url)

    def read(self, name: str) -> bytes | None:
        """A whole file, or None if there is none."""
        with self._access("read") as (system, root), suppress(FileNotFoundError):
            return bytes(system.cat_file(f"{root}/{name}"))
        return None

    def read_ranges(self, name: str, starts: Sequence[int], stops: Sequence[int]) -> list[bytes]:
        with self._access("read") as (system, root):
            paths = [f"{root}/{name}"] * len(starts)
            found = system.cat_ranges(paths, list(starts), list(stops), on_error="return")
            for each in found:
                if isinstance(each, Exception) and not isinstance(each, FileNotFoundError):
                    raise each
            return [b"" if isinstance(each, Exception) else each for each in found]

    def write(self, name: str, data: bytes) -> None:
        """Write a file whole or not at all."""
        with self._access("write") as (system, root):
            parent = f"{root}/{name}".rpartition("/")[0]
            system.makedirs(parent, exist_ok=True)
            system.pipe_file(scratch := f"{parent}/.{uuid.uuid4().hex}", data)
            system.mv(scratch, f"{root}/{name}")

    def names(self) -> list[str]:
        with self._access("list") as (system, root):
            system.invalidate_cache()
            return [path.removeprefix(root).lstrip("/") for path in system.find(root)]

    def sizes(self, names: Sequence[str]) -> list[int | None]:
        """The size of each file, or None if it is missing. A web server need not list them."""
        with self._access("read") as (system, root):
            system.invalidate_cache()
            paths = [f"{root}/{name}" for name in names]
            with suppress(FileNotFoundError):
                return list(system.sizes(paths))
            return [system.size(path) if system.exists(path) else None for path in paths]

    def remove(self, name: str) -> None:
        """Remove a file or a folder, if it is there."""
        with self._access("write") as (system, root), suppress(FileNotFoundError):
            if system.isdir(path := f"{root}/{name}"):
                system.rm(path, recursive=True)
            else:
                system.rm_file(path)

    def damaged(self, name: str, problem: str) -> LodfeatError:
        return LodfeatError(
            f"The store {self} is damaged: {name} {problem}. Copy it again, or make it again "
            "with `lodfeat convert`."
        )

    @contextmanager
    def _access(self, verb: str) -> Iterator[tuple[Any, str]]:
        import fsspec

        try:
            yield fsspec.url_to_fs(self.url, **self.options)
        except Exception as error:  # Each file system has errors of its own.
            cause = re.sub(r"://[^/\s]*@", "://", getattr(error, "strerror", None) or str(error))
            raise LodfeatError(f"Cannot {verb} the store {self}: {cause.rstrip('.')}.") from None
