"""The manifest, which is written last and vouches for every other file."""

import io
import json
import zlib
from collections.abc import Mapping
from typing import Any

import polars as pl

from lodfeat.errors import LodfeatError
from lodfeat.sources.store.folder import Folder

FORMAT, VERSION = "lodfeat-store", 1
MANIFEST = "manifest.json"
BUILDING = "building"  # the folder of a build that has not ended
TABLES = ("index", "predicates", "classes")


def write_manifest(
    folder: Folder, tables: Mapping[str, pl.DataFrame], prefixes: Mapping[str, str]
) -> dict[str, Any]:
    """Write the `TABLES`, and then the manifest, which makes the store whole."""
    files = dict(tables["index"].filter(pl.col("group") < 0).select("part", "stop").iter_rows())
    checksums = {}
    for name in TABLES:
        tables[name].write_parquet(buffer := io.BytesIO())
        folder.write(f"{name}.parquet", data := buffer.getvalue())
        files[f"{name}.parquet"], checksums[name] = len(data), zlib.crc32(data)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "triples": int(tables["predicates"]["triples"].sum()),
        "prefixes": dict(prefixes),
        "files": files,
        "checksums": checksums,
    }
    folder.write(MANIFEST, sealed(document))
    return document


def read_manifest(folder: Folder) -> dict[str, Any]:
    """The manifest of a store that has all its files, each at its full size."""
    data = folder.read(MANIFEST)
    names = folder.names() if data is None else []
    if any(name.startswith(BUILDING + "/") for name in names):
        raise LodfeatError(
            f"The store {folder} is not finished. Run the same `lodfeat convert` again, and it "
            "goes on where it stopped."
        )
    if data is None:
        if names:
            raise folder.damaged(MANIFEST, "is missing")
        raise LodfeatError(f"There is no store {folder}. Check the path, or run `lodfeat convert`.")
    try:
        stated = json.loads(data)
        is_ours, is_newer = stated["format"] == FORMAT, stated["version"] > VERSION
    except ValueError, LookupError, TypeError, RecursionError:
        is_ours = is_newer = False
    if is_ours and is_newer:
        raise LodfeatError(
            f"The store {folder} has format version {stated['version']}, and this lodfeat reads "
            f"up to {VERSION}. Upgrade lodfeat."
        )
    if not is_ours or (document := unsealed(data)) is None:
        raise folder.damaged(MANIFEST, "is not what lodfeat wrote")
    files = document["files"]
    for name, size in zip(files, folder.sizes(list(files)), strict=True):
        if size != files[name]:
            problem = "is missing" if size is None else f"should have {files[name]:,} bytes"
            raise folder.damaged(name, problem)
    return document


def read_table(folder: Folder, name: str, checksum: int) -> pl.DataFrame:
    data = folder.read(f"{name}.parquet")
    if data is None or zlib.crc32(data) != checksum:
        raise folder.damaged(f"{name}.parquet", "is missing" if data is None else "has changed")
    return pl.read_parquet(data)


def sealed(document: Mapping[str, Any], indent: int | None = 1) -> bytes:
    """JSON that ends in a checksum of the rest."""
    return json.dumps({**document, "seal": _seal(document)}, indent=indent).encode() + b"\n"


def unsealed(data: bytes | None) -> dict[str, Any] | None:
    """What was `sealed`, or None if it is absent or has changed."""
    try:
        document = json.loads(data or b"")
        return dict(document) if document.pop("seal") == _seal(document) else None
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None


def _seal(document: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(document, sort_keys=True).encode())
