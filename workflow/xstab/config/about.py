"""What a user says about an audit, for the one who signs it: names, versions, period and owner."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from xstab.config.files import read_as_text
from xstab.errors import XstabError, about

SIGN = "sign"  # the key that lists who is to sign
SIGNERS = ["Model owner", "Validator"]
LABELS = {"old": "Old model", "new": "New model", "period": "Period of the data"}
EXAMPLE = "{old: {name: cards, version: 3}, new: {name: cards, version: 4}, owner: Credit risk}"


def read_about(given: Any) -> dict[str, Any]:
    """From a mapping or its YAML file. Each value becomes a line of text, and `sign` a list."""
    with about("about"):
        if isinstance(given, str | PathLike):
            given = read_as_text(Path(given).expanduser(), "Keep one.")
        if not isinstance(given, Mapping) or not given:
            raise XstabError(f"Expected keys and values, such as {EXAMPLE}.")
    found: dict[str, Any] = {str(key): _line(value) for key, value in given.items()}
    if signers := given.get(SIGN):
        found[SIGN] = list(map(_line, signers if isinstance(signers, list | tuple) else [signers]))
    return {key: value for key, value in found.items() if value}


def facts(settings: Mapping[str, Any]) -> dict[str, str]:
    """The lines of a result's `about`, by their headings."""
    lines = {key: line for key, line in settings.get("about", {}).items() if key != SIGN}
    return {LABELS.get(key, key[:1].upper() + key[1:]): line for key, line in lines.items()}


def signers(settings: Mapping[str, Any]) -> list[str]:
    return settings["about"].get(SIGN, SIGNERS) if "about" in settings else []


def _line(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(_line(v) if k == "name" else f"{k} {_line(v)}" for k, v in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_line, value))
    return "" if value is None else str(value)
