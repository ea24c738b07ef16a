"""The one error that users are meant to see, and the wording that messages share."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class XstabError(ValueError):
    """A mistake in a config, a table or a model. Commands print it without a traceback."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which model or table a message is about."""
    try:
        yield
    except XstabError as error:
        raise XstabError(f"{subject[0].upper()}{subject[1:]}: {error}") from error.__cause__


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the import of what one of xstab's extras installs."""
    try:
        yield
    except ImportError as error:
        raise XstabError(
            f"This needs the package {error.name}. Install it with: pip install 'xstab[{name}]'"
        ) from None


def gist(error: BaseException, *, most: int = 200) -> str:
    """The first line of a library's error, to quote within a sentence."""
    return str(error).strip().partition("\n")[0][:most].rstrip(".")


def suggest(given: object, valid: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or else lists them."""
    names = [str(name) for name in valid]
    if near := nearest(given, names):
        return f"Did you mean '{near}'?"
    return f"Choose from: {listing(names, most=20)}."


def nearest(given: object, names: Iterable[str]) -> str | None:
    """The name that `given` may be a slip for."""
    folded = {name.casefold(): name for name in names}
    found = difflib.get_close_matches(str(given).casefold(), folded, n=1)
    return folded[found[0]] if found else None


def listing(names: Iterable[object], *, most: int = 8) -> str:
    """Quoted names for a message, cut short if there are many."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(n: int, noun: str) -> str:
    """`1 row`, or `2,000 rows`."""
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"
