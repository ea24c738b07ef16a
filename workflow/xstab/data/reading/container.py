"""A file's bytes and format. The content decides, since extensions are often wrong."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from xstab.data.reading import limits
from xstab.errors import XstabError, listing

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MAX_LAYERS = 3


def load(path: Path) -> tuple[bytes, str]:
    """The unpacked content, and its format: "parquet", "workbook" or "text"."""
    if path.is_dir():
        raise XstabError("this is a folder. Name one table in it.")
    try:
        limits.check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            data = _drain(file)
    except FileNotFoundError:
        raise XstabError("there is no such file. Check the path.") from None
    except OSError as error:
        raise XstabError(f"the file cannot be opened: {error.strerror}.") from None
    for _ in range(_MAX_LAYERS):
        try:
            inner = _unpack(data)
        except (*_DAMAGE, RuntimeError) as error:  # zipfile reports a password as RuntimeError
            raise XstabError(
                f"the archive is damaged, cut short or locked ({error}). Copy or save it again."
            ) from None
        if inner is None:
            break
        data = inner
    if data.startswith((b"PAR1\x15", b"PAR1\x00")) or data[:4] == data[-4:] == b"PAR1":
        return data, "parquet"
    return data, "workbook" if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) else "text"


def _unpack(data: bytes) -> bytes | None:
    """What one layer of packing holds; None if there is no such layer."""
    source = io.BytesIO(data)
    if data.startswith(b"\x1f\x8b"):
        return _drain(gzip.GzipFile(fileobj=source))
    if data.startswith(b"BZh") and data[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return _drain(bz2.BZ2File(source))
    if data.startswith(b"\xfd7zXZ\x00"):
        return _drain(lzma.LZMAFile(source))
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return _drain(pa.CompressedInputStream(pa.BufferReader(data), "zstd"))
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with zipfile.ZipFile(source) as archive:
            if _WORKBOOK_PARTS & set(archive.namelist()):
                limits.check_bytes(sum(member.file_size for member in archive.infolist()))
                return None
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
            return _drain(archive.open(_only_table(names)))
    if data[257:263] == b"ustar\x00" or data[257:265] == b"ustar  \x00":
        with tarfile.open(fileobj=source) as tar:
            return _drain(tar.extractfile(_only_table([m.name for m in tar if m.isfile()])))
    return None


def _only_table(names: list[str]) -> str:
    by_products = (".", "readme", "license", "licence")
    tables = [n for n in names if not PurePosixPath(n).name.lower().startswith(by_products)]
    if len(tables) != 1:
        held = listing(tables) or "no table"
        raise XstabError(f"the archive must hold one table, but holds {held}. Unpack it first.")
    return tables[0]


def _drain(stream: Any) -> bytes:
    """Read in pieces, so that a small archive of a huge file is refused before memory runs out."""
    content = io.BytesIO()
    with stream:
        while piece := stream.read(1 << 24):
            limits.check_bytes(content.tell() + len(piece))
            content.write(piece)
    return content.getvalue()
