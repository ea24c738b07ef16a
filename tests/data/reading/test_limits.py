"""A small file that stands for a huge table is refused within a cap on memory and time."""

import bz2
import gzip
import io
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from capped import capped

ROWS = b"1,2\n" * 2_500_000  # 10 MB. Streams may follow each other, so 450 of them hold 4.5 GB.


def zipped(parts, pieces):
    """An archive of `parts`. The one that is None is written from `pieces`."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in parts.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines([data] if data is not None else pieces)
    return content.getvalue()


def workbook(far=None):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["a", "b"])
    book.active[far or "A2"] = 1
    book.save(content)
    return content.getvalue()


def swollen_workbook():
    with zipfile.ZipFile(io.BytesIO(workbook())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(parts | {"xl/sharedStrings.xml": None}, [b" " * 10**7] * 30)


def repeated(open_writer):
    """A table of 44,000,000 numbers."""
    piece, content = pa.table({"x": pa.repeat(0.5, 4_000_000)}), io.BytesIO()
    with open_writer(content, piece.schema) as writer:
        for _ in range(11):
            writer.write_table(piece)
    return content.getvalue()


PACKED = pa.ipc.IpcWriteOptions(compression="zstd")
BOMBS = {
    "gzip": lambda: gzip.compress(ROWS) * 450,
    "gzip of a gzip": lambda: gzip.compress(gzip.compress(ROWS) * 450),
    "bzip2": lambda: bz2.compress(b"\n" * 10**7) * 450,
    "xz": lambda: lzma.compress(ROWS, preset=0) * 450,
    "zstd": lambda: pa.compress(ROWS, "zstd", asbytes=True) * 450,
    "zip": lambda: zipped({"t.csv": None}, [b"0" * 10**7] * 30),
    "too many rows": lambda: gzip.compress(b"a,b\n") + gzip.compress(ROWS) * 20,
    "one endless line": lambda: gzip.compress(b"a" * 10**7) * 20,
    "workbook": swollen_workbook,
    "workbook with a far cell": lambda: workbook("XFD1048576"),
    "workbook with a stray cell": lambda: workbook("IV1048576"),
    "parquet": lambda: repeated(pq.ParquetWriter),
    "feather": lambda: repeated(lambda *to: pa.ipc.new_file(*to, options=PACKED)),
    "json lines": lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(50_000)).encode(),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_refused_by_a_stated_limit(tmp_path, kind):
    (tmp_path / "table").write_bytes(BOMBS[kind]())
    status, said = capped("-m", "xstab", "init", "table", "--label", "a", cwd=tmp_path)
    assert status == 2 and said.startswith("Error: table: ") and "limit" in said, said
