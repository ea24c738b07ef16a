"""Any text as UTF-8. chardet names the encoding."""

import codecs
import re

import chardet

from xstab.data.reading.cells import quote
from xstab.errors import XstabError

# What programs save tables in today. Each rarer candidate would take Western files for its own.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"]
_ENCODINGS += ["koi8-r", "cp932", "euc-jp", "gb18030", "big5", "cp949"]
# A few accents fit several code pages about equally well, and the Western one is by far the
# commonest. The Turkish one differs from it in only six letters.
_PRIOR = {"cp1252": 1.75, "cp1254": 1.5}
_SAMPLE_BYTES = 1 << 20
# A byte beyond ASCII beside another, or beside a letter. Those of °C, m² and µg make no word.
_WORD = re.compile(rb"[\x80-\xff]{2}|[A-Za-z]%s|%s[A-Za-z]" % ((rb"[^\0-\x7f\xb0\xb2\xb5]",) * 2))


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    name = encoding or _detected(data)
    try:
        text = data.decode(name)
    except UnicodeDecodeError as error:
        raise _undecodable(data, error.start, name) from None
    if not (encoding or name.startswith("utf") or text.isascii()):
        _refuse_a_mixture(data)
        example = re.search(r"\w{0,20}[^\0-\x7f]+\w{0,20}", text)
        notes.append(
            f"Read the text as {name}, since it is not UTF-8. That gives "
            f"{quote(example[0] if example else text)}. If wrong, set encoding."
        )
    return text.encode().removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # DOS's end mark


def _detected(data: bytes) -> str:
    found = chardet.detect_all(
        _sample(data),
        ignore_threshold=True,
        include_encodings=_ENCODINGS,
        empty_input_encoding="cp1252",
        compat_names=False,
    )
    best = max(found, key=lambda each: each["confidence"] * _PRIOR.get(each["encoding"] or "", 1))
    if best["encoding"] is None:
        raise XstabError("this is a binary file, not a table. Save it as CSV, Excel or Parquet.")
    return best["encoding"]


def _sample(data: bytes) -> bytes:
    """The distinct cells with words beyond ASCII. Figures and English headers mislead chardet."""
    if b"\0" in data[:32] or data[:1] >= b"\xfe":
        return data[:_SAMPLE_BYTES]  # characters of two or four bytes cannot be cut into cells
    if data.isascii():
        return b""
    first = re.search(rb"[\x80-\xff]", data)
    start = max(first.start() - 100, 0) if first else 0
    cells = re.split(rb"[,;\t\r\n\0]", data[start : start + _SAMPLE_BYTES])
    if len(cells) > 1 and start + _SAMPLE_BYTES < len(data):
        cells.pop()  # it may end within a character
    return b"".join(b",%s," % cell for cell in dict.fromkeys(cells) if _WORD.search(cell))


def _refuse_a_mixture(data: bytes) -> None:
    """Mostly valid UTF-8 with lines of another encoding: either reading would garble some."""
    sample = _sample(data)
    if sample.decode(errors="replace").count("\ufffd") < sum(byte > 127 for byte in sample) / 3:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            raise _undecodable(data, error.start, "UTF-8") from None


def _undecodable(data: bytes, position: int, encoding: str) -> XstabError:
    line = data.count(b"\n", 0, position) + 1
    return XstabError(
        f"line {line:,} is not valid {encoding} text. Save the file as UTF-8, "
        "or name its encoding, as in encoding: cp1252."
    )
