"""A file's bytes and format. The content decides, since extensions are often wrong."""

import io
import re
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

from xopen import xopen

from xstab.data.reading import limits
from xstab.data.reading.charset import to_utf8
from xstab.errors import XstabError, gist, listing

# How each format starts. The second table is for text, once it is UTF-8.
_BINARY = {
    "Parquet": rb"PAR1[\x15\0]",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Feather": rb"ARROW1\0\0|FEA1\0",
    "Stata": rb"<stata_dta>|[\x66-\x73][\0-\x02]\x01\0",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIBRARY ",
    "a SAS transport file of version 8 or CPORT": rb"HEADER RECORD\*{7}LIBV8|\*\*COMPRESSED\*\*",
    "an SPSS file": rb"\$FL[23]@\(#\)|.{40}ASCII SPSS PORT FILE",
}
_TEXT = {
    "a binary file": rb"(?:[^\1-\x08\x0e-\x19]{0,100}+[\1-\x08\x0e-\x19]){8}",
    "JSON Lines": rb'\s*\{[ \t]*"[^\n]*\}\s*\n\s*\{',
    "JSON": rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:',
    "HTML or XML": rb"(?i)\s*<(!doctype|html|\?xml|table)\b",
    "an ARFF file": rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\s",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MAX_LAYERS = 3
_PIECE = 1 << 24


def load(path: Path, encoding: str | None, notes: list[str]) -> tuple[bytes, str]:
    """The unpacked content, in UTF-8 if it is text, and its format: "text", or one named above."""
    data = _unpacked(path)
    if form := _format(data, _BINARY):
        return data, form
    data = to_utf8(data, encoding, notes)
    form = _format(data, _TEXT) or "text"
    if form in ("text", "JSON Lines"):
        limits.check_lines(data)
    return data, form


def _format(data: bytes, starts: dict[str, bytes]) -> str | None:
    head = data[: 1 << 20]
    return next((form for form, start in starts.items() if re.match(start, head)), None)


def _unpacked(path: Path) -> bytes:
    if path.is_dir():
        raise XstabError("this is a folder. Name one table in it.")
    try:
        limits.check_bytes(size := path.stat().st_size, size)
        with path.open("rb") as file:
            # A pipe or a device has no size, and may have no end.
            data = file.read() if path.is_file() else file.read(limits.MAX_BYTES + 1)
    except FileNotFoundError:
        raise XstabError("there is no such file. Check the path.") from None
    except OSError as error:
        raise XstabError(f"the file cannot be opened: {error.strerror}.") from None
    limits.check_bytes(packed := len(data), packed)
    for _ in range(_MAX_LAYERS):
        try:
            inner = _inside(data, packed)
        except (XstabError, MemoryError):
            raise
        except Exception as error:  # each codec has errors of its own
            raise XstabError(
                f"the archive is damaged, cut short or locked ({gist(error)}). "
                "Copy or save it again."
            ) from None
        if inner is None:
            break
        data = inner
    return data


def _inside(data: bytes, packed: int) -> bytes | None:
    """What one layer of packing holds; None if there is no such layer."""
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {m.filename: m.file_size for m in archive.infolist() if not m.is_dir()}
            if _WORKBOOK_PARTS & set(members):
                limits.check_bytes(sum(members.values()), packed)
                return None
            limits.check_bytes(members[name := _only_table(list(members))], packed)
            return _drain(lambda: archive.open(name), packed)
    if data[257:262] == b"ustar" and tarfile.is_tarfile(io.BytesIO(data)):
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            name = _only_table([member.name for member in tar if member.isfile()])
            return _drain(lambda: tar.extractfile(name) or io.BytesIO(), packed)
    with xopen(source := io.BytesIO(data), "rb", threads=0) as stream:
        if stream is source:
            return None
    return _drain(lambda: xopen(io.BytesIO(data), "rb", threads=0), packed)


def _only_table(names: list[str]) -> str:
    by_products = (".", "readme", "license", "licence")
    tables = [n for n in names if not PurePosixPath(n).name.lower().startswith(by_products)]
    if len(tables) != 1:
        held = listing(tables) or "no table"
        raise XstabError(f"the archive must hold one table, but holds {held}. Unpack it first.")
    return tables[0]


def _drain(opened: Callable[[], IO[bytes]], packed: int) -> bytes:
    """Measure first and keep nothing, so that a small archive of a huge file takes no memory."""
    size = 0
    with opened() as stream:
        while piece := stream.read(_PIECE):
            limits.check_bytes(size := size + len(piece), packed)
    with opened() as stream:
        return stream.read(size)
