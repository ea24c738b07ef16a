"""A user's own code, which a config names as `FILE.py:NAME` or `package.module:NAME`."""

import importlib
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from xstab.config.bundle import PACKAGE
from xstab.config.importing import scope_of
from xstab.config.own_files import find
from xstab.errors import XstabError, suggest

REFERENCE = re.compile(r"(?P<where>.+\.py|[^\W\d]\w*(\.\w+)*):(?P<name>[^\W\d]\w*)")

_latest: AbstractContextManager[None] = nullcontext()


class OwnCodeError(XstabError):
    """The message holds the traceback of the user's code."""


def resolve(reference: str, folder: Path) -> Callable[..., Any]:
    """What the file or module defines under the name. Call it within `latest_scope()`."""
    global _latest
    if not (match := REFERENCE.fullmatch(reference)):
        raise XstabError(f"'{reference}' is neither FILE.py:NAME nor package.module:NAME.")
    where, name = match["where"], match["name"]
    importlib.invalidate_caches()
    _latest = scope = scope_of(find(where, folder))
    with scope, blamed(where):
        module = _imported(scope.name)
        found = getattr(module, name, None)
    if not callable(found):
        offered = [n for n, each in vars(module).items() if callable(each) and n[0] != "_"]
        own = [n for n in offered if getattr(vars(module)[n], "__module__", "") == module.__name__]
        hint = suggest(name, own or offered) if offered else "It defines none."
        raise XstabError(f"{where} has no function or class '{name}'. {hint}")
    return found


class Function(NamedTuple):
    """A user's function, given as itself or by a reference."""

    name: str
    call: Callable[..., Any]
    scope: AbstractContextManager[None]  # of its imports

    @classmethod
    def of(cls, given: Callable[..., Any] | str) -> "Function":
        if isinstance(given, str):
            return cls(given, resolve(given, Path.cwd()), latest_scope())
        named = getattr(given, "func", given)  # within a `partial`
        return cls(getattr(named, "__name__", type(named).__name__), given, nullcontext())


def latest_scope() -> AbstractContextManager[None]:
    """The imports of the code that was resolved last. A job resolves one reference at most."""
    return _latest


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Show an error of the user's code with its own traceback, and without xstab's frames."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = error.__cause__ if isinstance(error, XstabError) else error
        if cause is None or isinstance(cause, XstabError | MemoryError):
            raise
        shown = traceback.TracebackException.from_exception(cause)
        frames = [f for f in shown.stack if not _is_machinery(f.filename)]
        shown.stack = traceback.StackSummary.from_list(frames)
        text = "".join(shown.format(chain=False)).rstrip()
        raise OwnCodeError(f"{what} raised an error:\n{text}") from None


def _is_machinery(file: str) -> bool:
    return file.startswith((str(PACKAGE), "<frozen importlib")) or file.endswith("contextlib.py")


def _imported(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one that it imports is not
        raise XstabError(
            f"there is no module '{error.name}'. Install it, or name a file as FILE.py:NAME."
        ) from None
