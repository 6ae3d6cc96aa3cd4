"""Opening compressed files, writing files whole, and lodfeat's versioned JSON formats."""

import bz2
import gzip
import json
import lzma
import os
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from lodfeat.errors import LodfeatError

PathLike = str | os.PathLike[str]

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_suffix(path: PathLike) -> str:
    """The suffix that tells a file's format, in lower case and without the compression's.

    >>> format_suffix("kg.TTL.gz")
    '.ttl'
    """
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in OPENERS else name.suffix


@contextmanager
def reading(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file, decompressed by its suffix. A missing or cut file is a `LodfeatError`."""
    try:
        with OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except FileNotFoundError as error:
        raise LodfeatError(f"There is no file {path}. Check the path.") from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise LodfeatError(f"{path} is cut short or damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise LodfeatError(f"Cannot read {path}: {error.strerror or error}.") from error


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only if the block ends well."""
    target = Path(path)
    if not target.parent.is_dir():
        raise LodfeatError(f"Cannot write {path}: there is no folder {target.parent}.")
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise LodfeatError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def reading_saved(path: PathLike, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Read JSON that starts `{"format": "lodfeat-<kind>", "version": …}`, up to `version`.

    Whatever goes wrong while the block takes the document apart is reported as damage.
    """
    try:
        with reading(path) as stream:
            document = json.load(stream)
        if not isinstance(document, dict) or document.get("format") != f"lodfeat-{kind}":
            raise LodfeatError(f"{path} is not a {kind} file saved by lodfeat.")
        if document["version"] > version:
            raise LodfeatError(
                f"{path} has format version {document['version']}, and this lodfeat reads up to "
                f"{version}. Upgrade lodfeat."
            )
        yield document
    except LodfeatError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise LodfeatError(
            f"{path} is damaged, or is not a {kind} file ({type(error).__name__}: {error}). "
            "Save it again."
        ) from error
