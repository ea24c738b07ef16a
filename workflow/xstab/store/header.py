"""The JSON header that every stored file carries."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xstab.errors import XstabError, gist

FORMAT_VERSION = 1
KEY = "xstab"


def encode(header: dict[str, Any]) -> str:
    """The header as JSON, with the format version first."""
    return json.dumps({"format_version": FORMAT_VERSION, **header}, indent=1, ensure_ascii=False)


def as_json(summary: dict[str, Any]) -> str:
    """A result's summary, for people and for other programs."""
    return json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


@contextmanager
def naming(path: str | Path, *faults: type[Exception]) -> Iterator[None]:
    """While a stored file is read: if it is missing or damaged, say which, and how to mend it."""
    faults = (OSError, ValueError, *faults)
    try:
        yield
    except (XstabError, PermissionError):
        raise
    except FileNotFoundError:
        raise XstabError(f"{path} is missing. Run xstab again, which makes it anew.") from None
    except faults as error:
        raise XstabError(
            f"{path} is damaged or cut short ({gist(error)}). Delete it and run xstab again, "
            "which makes it anew."
        ) from None


def decode(text: str | bytes | None, path: str | Path) -> dict[str, Any]:
    """The header of the file at `path`, if this release can read that file."""
    if text is None:
        raise XstabError(f"{path} was not written by xstab: it has no format version.")
    with naming(path):
        header = json.loads(text)
    if header["format_version"] > FORMAT_VERSION:
        raise XstabError(
            f"{path} has format version {header['format_version']}, and this xstab reads up to "
            f"{FORMAT_VERSION}. Upgrade xstab."
        )
    return header
