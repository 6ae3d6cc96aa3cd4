"""Opening compressed files, writing files whole, and lodfeat's versioned JSON formats."""

import bz2
import gzip
import io
import json
import lzma
import os
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from lodfeat.errors import LodfeatError

if TYPE_CHECKING:
    import polars as pl

PathLike = str | os.PathLike[str]
FORMULA = r"^[=+\-@\t\r]"

OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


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
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
        raise LodfeatError(f"{path} is cut short or damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise LodfeatError(f"Cannot read {path}: {error.strerror or error}.") from error


def check_folder(path: PathLike) -> None:
    """Refuse a path that no file could be written to, before the work is done."""
    if not Path(path).parent.is_dir():
        raise LodfeatError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    if Path(path).is_dir():
        raise LodfeatError(f"Cannot write {path}: it is a folder. Name a file.")


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only if the block ends well."""
    target = Path(path)
    check_folder(path)
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise LodfeatError(f"Cannot write {path}: {error.strerror or error}.") from error
    except LodfeatError as error:  # A writer that was handed the scratch path names that.
        error.args = (str(error).replace(scratch.name, target.name),)
        raise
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


def write_by_suffix(frame: "pl.DataFrame", path: PathLike) -> None:
    """Write a table whole, as Parquet, TSV or CSV."""
    if (suffix := Path(path).suffix.lower()) != ".parquet":
        write_csv(frame, path, "\t" if suffix == ".tsv" else ",")
        return
    # Polars would report a full disk as a damaged Parquet file.
    frame.write_parquet(packed := io.BytesIO(), statistics=False)
    with writing(path) as scratch:
        scratch.write_bytes(packed.getbuffer())


def write_csv(frame: "pl.DataFrame", path: PathLike, separator: str = ",") -> None:
    """Write a table whole. Text that a spreadsheet would run gets a `'` before it."""
    import polars as pl

    def inert(text: pl.Expr) -> pl.Expr:
        is_number = text.cast(pl.Float64, strict=False).is_finite().fill_null(False)
        return pl.when(text.str.contains(FORMULA) & ~is_number).then("'" + text).otherwise(text)

    header = pl.select(inert(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    guarded = frame.with_columns(inert(text.as_expr().cast(pl.String)).name.keep())
    guarded.columns = header.to_list()
    with writing(path) as scratch:
        guarded.write_csv(scratch, separator=separator, datetime_format="%Y-%m-%d %H:%M:%S%.f")


def write_saved(path: PathLike, kind: str, version: int, document: Mapping[str, Any]) -> None:
    """Write what `reading_saved` reads. Arrays may be NumPy's or Polars'; NaN and inf are null."""
    with writing(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(
            _json({"format": f"lodfeat-{kind}", "version": version, **document}, "\n")
        )
        stream.write("\n")


def _json(value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, Mapping) and value:
        for place, (key, item) in enumerate(value.items()):
            yield f"{',' if place else '{'}{indent} {json.dumps(str(key))}: "
            yield from _json(item, indent + " ")
        yield indent + "}"
    elif len(getattr(value, "shape", ())) == 1 and str(value.dtype) != "object":
        import polars as pl

        # Polars writes long arrays many times faster than the json module.
        yield pl.Series(value).implode().to_frame("").write_json()[len('[{"":') : -len("}]")]
    else:
        yield json.dumps(
            value,
            allow_nan=False,
            default=lambda item: item.tolist() if hasattr(item, "tolist") else list(item),
        )
