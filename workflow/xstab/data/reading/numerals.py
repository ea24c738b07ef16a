"""How numbers are written: signs, units, digit groups and the two decimal marks."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.cells import extract, flags, joined, matches


def _grammar(decimal: str, group: str) -> str:
    indian = rf"[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    whole = rf"\d+|[1-9]\d{{0,2}}(([{group}]\d{{3}})+|([ ']\d{{3}})+)|{indian}"
    return rf"[-+]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_CURRENCY = r"(?:US|R|A|C|CA|AU|NZ|HK)?\p{Sc}"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr\\.?|zł|Kč|Rs\\.?"
MEASURES = ["kg", "g", "mg", "lb", "lbs", "km", "cm", "mm", "ml", "kWh", "°C", "°F"]
MEASURES += ["years", "months", "weeks", "days", "hours", "min"]
_DIGITS = r"[\d.,](?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?"
_DRESSED = (
    rf"(?P<open>\(?)(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}|(?:{_CODES}) |%|) ?"
    rf"(?P<inner>[-+(]?) ?(?P<digits>{_DIGITS})(?P<shut>\)?) ?"
    rf"(?P<after>{_CURRENCY}|{_CODES}|%|{'|'.join(MEASURES)}|)(?P<close>[-)]?)"
)
_LOOKALIKES = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u221e": "inf"})


@dataclass(frozen=True)
class Numerals:
    bare: pa.Array  # (values,) sign and digits
    fits: dict[str, np.ndarray]  # decimal mark -> (values,) whether the value is a number with it
    units: dict[str, np.ndarray]  # unit -> (values,) whether the value carries it


def recognise(values: pa.Array, present: np.ndarray) -> Numerals:
    fits = {mark: matches(values, grammar) & present for mark, grammar in _GRAMMARS.items()}
    rest = present & ~fits["."] & ~fits[","]
    units = {}
    if rest.any():  # plain numbers skip the slow search for units and signs
        bare, unit = _undress(values.filter(rest))
        values = pc.replace_with_mask(values, pa.array(rest), bare)
        for mark, grammar in _GRAMMARS.items():
            fits[mark][rest] = matches(bare, grammar)
        for name in pc.unique(unit).drop_null().to_pylist():
            carries = np.zeros(len(values), bool)
            carries[rest] = flags(pc.equal(unit, name))
            carries &= fits["."] | fits[","]
            if name and carries.any():
                units[name] = carries
    return Numerals(values, fits, units)


def evaluate(bare: pa.Array, decimal: str) -> np.ndarray:
    """The numbers that fit `decimal`, as floats."""
    for group in (".,".replace(decimal, ""), " ", "'"):
        bare = pc.replace_substring(bare, group, "")
    if decimal == ",":
        bare = pc.replace_substring(bare, ",", ".")
    return bare.cast(pa.float64()).to_numpy()


def _undress(values: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Sign and digits, and the unit, of `($1,200)`, `12,5 %` or `310-`."""
    # Capturing groups is slow, so a currency or percent sign like the first value's is cut first.
    usual = next((sign for sign in "$€£¥%" if sign in values[0].as_py()), None)
    if usual is None:
        return _captured(values)
    rest = pa.array(~matches(values, rf"-?([{usual}] ?{_DIGITS}|{_DIGITS} ?[{usual}])"))
    bare, unit = _captured(values.filter(rest))
    peeled = pc.replace_substring(pc.replace_substring(values, usual, ""), "- ", "-")
    units = pa.repeat(pa.scalar(usual, values.type), len(values))
    return (
        pc.replace_with_mask(pc.ascii_trim_whitespace(peeled), rest, bare),
        pc.replace_with_mask(units, rest, unit),
    )


def _captured(values: pa.Array) -> tuple[pa.Array, pa.Array]:
    wide = pc.match_substring_regex(values, "[\uff01-\uff5e\u2212\u2013\u2019\u221e]")
    if pc.any(wide).as_py():
        texts = values.filter(wide).to_pylist()
        plain = [unicodedata.normalize("NFKC", text).translate(_LOOKALIKES) for text in texts]
        values = pc.replace_with_mask(values, wide, pa.array(plain, values.type))
    found = extract(values, _DRESSED)
    signs = joined(found, "open", "sign", "inner", "shut", "close")
    negative = pc.is_in(signs, pa.array(["-", "()"], values.type))
    valid = pc.or_(negative, pc.is_in(signs, pa.array(["", "+"], values.type)))
    digits = pc.struct_field(found, "digits")
    signed = pc.if_else(negative, pc.utf8_replace_slice(digits, 0, 0, "-"), digits)
    unit = pc.ascii_trim_whitespace(joined(found, "before", "after"))
    return pc.if_else(valid, signed, values), unit
