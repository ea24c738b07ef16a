"""Any text file as UTF-8."""

import codecs
import re

import charset_normalizer

from xstab.errors import XstabError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SCRIPTS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"]
_SCRIPTS += ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_NOT_A_TABLE = "this is {}, not a table. Save it as CSV, Excel or Parquet."


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    encoding = encoding or _declared(data)
    start = data[:4096].decode(encoding or "latin-1", errors="replace").lstrip("\ufeff \r\n")
    if len(re.findall("[\x01-\x08\x0e-\x19]", start)) > len(start) / 100:
        raise XstabError(_NOT_A_TABLE.format("a binary file"))
    if re.match(r"(?i)<(!doctype|html|\?xml|table)\b", start):
        raise XstabError(_NOT_A_TABLE.format("HTML or XML"))
    if re.match(r'(\[\s*)?\{\s*"[^"]*"\s*:', start):
        raise XstabError(_NOT_A_TABLE.format("JSON"))
    if encoding or not data.isascii():
        data = _decode(data, encoding, notes).encode()
    return data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")  # DOS's end-of-file mark


def _declared(data: bytes) -> str | None:
    for mark, name in _BOMS:
        if data.startswith(mark):
            return name
    # In UTF-16, the high byte of every digit and delimiter is zero.
    even, odd = data[0:4096:2], data[1:4096:2]
    for high, low, name in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 3 and low.count(0) < len(low) / 20:
            return name
    return None


def _decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        start = data.rfind(b"\n", 0, error.start) + 1
        sample = data[: min(start, 1 << 16)] + data[start : start + (1 << 16)]
        guess = None if encoding else _guess(sample)
        if guess is None:
            line = data.count(b"\n", 0, start) + 1
            raise XstabError(
                f"line {line:,} is not valid {encoding or 'UTF-8'} text. Save the file as UTF-8, "
                "or name its encoding, as in encoding: cp1252."
            ) from None
    notes.append(f"Read the text as {guess}, since it is not UTF-8. If wrong, set encoding.")
    return _decode(data, guess, notes)


def _guess(sample: bytes) -> str | None:
    """The legacy encoding of text that is not UTF-8; None if it is a mixture, or unknown."""
    runs = re.findall(rb"[\x80-\xff]+", sample)
    high = sum(map(len, runs))
    text = sample.decode(errors="replace")
    if text.count("\ufffd") < high / 3:
        return None  # mostly valid UTF-8, which any other reading would garble
    # Latin scripts have lone accents among ASCII letters, too little for a detector to go on.
    if sum(len(run) for run in runs if len(run) > 2) < high / 2:
        return "cp1252"
    words = b" ".join(word for word in re.split(rb"[,;\t\r\n]", sample)[:-1] if not word.isascii())
    best = charset_normalizer.from_bytes(words, cp_isolation=_SCRIPTS).best()
    return best.encoding if best else None
