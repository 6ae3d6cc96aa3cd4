"""Files that are written some rows at a time."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from scipy.sparse import csr_matrix

from lodfeat.files import write_csv, writing


def write_npz(stream: IO[bytes], matrices: Iterable[csr_matrix], folder: Path) -> None:
    """What `scipy.sparse.save_npz` would write of the matrices stacked. They wait in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as data, tempfile.TemporaryFile(dir=folder) as indices:
        sizes, dtypes = [np.zeros(1, np.int64)], dict[str, np.dtype]()
        for matrix in matrices:
            dtypes = dtypes or {"data": matrix.dtype, "indices": np.dtype(np.int32)}
            for (name, dtype), spool in zip(dtypes.items(), (data, indices), strict=True):
                getattr(matrix, name).astype(dtype, copy=False).tofile(spool)
            sizes.append(np.diff(matrix.indptr))
        bounds = np.cumsum(np.concatenate(sizes))
        np.savez(stream, indptr=bounds, format=b"csr", shape=(len(bounds) - 1, matrix.shape[1]))
        with zipfile.ZipFile(stream, "a") as archive:
            for (name, dtype), spool in zip(dtypes.items(), (data, indices), strict=True):
                header = {"descr": dtype.str, "fortran_order": False, "shape": (int(bounds[-1]),)}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    spool.seek(0)
                    shutil.copyfileobj(spool, member)


def write_parquet(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with (
        writing(path) as scratch,
        pq.ParquetWriter(scratch, first.schema, compression="zstd", write_statistics=False) as file,
    ):
        file.write_table(first)
        del first
        for table in tables:
            file.write_table(table)


def write_delimited(path: Path, frames: Iterable[pl.DataFrame], separator: str) -> None:
    with writing(path) as scratch, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        piece, header = Path(folder, "piece"), 0
        for frame in frames:
            if not scratch.exists():
                write_csv(frame, scratch, separator)
                continue
            if not header:
                write_csv(frame.clear(), piece, separator)
                header = piece.stat().st_size
            write_csv(frame, piece, separator)
            with piece.open("rb") as rows, scratch.open("ab") as stream:
                rows.seek(header)
                shutil.copyfileobj(rows, stream)
