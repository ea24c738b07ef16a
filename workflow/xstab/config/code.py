"""A user's own code, which a config names as `FILE.py:NAME` or `package.module:NAME`."""

import hashlib
import importlib
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from xstab.config.bundle import PACKAGE
from xstab.errors import XstabError, suggest

REFERENCE = re.compile(r"(?P<where>.+\.py|[^\W\d]\w*(\.\w+)*):(?P<name>[^\W\d]\w*)")
BASICS = ("numpy", "pandas", "scipy", "scikit_learn", "torch", "lightgbm", "xgboost", "catboost")
OWN_MODULE = "_xstab_own_"  # and then a digest, so that `code.py` or `lightgbm.py` hides nothing


class OwnCodeError(XstabError):
    """The message holds the traceback of the user's code."""


def resolve(reference: str, folder: Path) -> Callable[..., Any]:
    """Run the file or import the module, and return what it defines under the name."""
    if not (match := REFERENCE.fullmatch(reference)):
        raise XstabError(f"'{reference}' is neither FILE.py:NAME nor package.module:NAME.")
    where, name = match["where"], match["name"]
    path = file_of(reference, folder)
    with blamed(where):
        module = _run(path, path.read_bytes()) if path else _imported(where, folder)
    if not callable(found := getattr(module, name, None)):
        offered = [n for n, each in vars(module).items() if callable(each) and n[0] != "_"]
        own = [n for n in offered if getattr(vars(module)[n], "__module__", "") == module.__name__]
        hint = suggest(name, own or offered) if offered else "It defines none."
        raise XstabError(f"{where} has no function or class '{name}'. {hint}")
    return found


def file_of(reference: str, folder: Path) -> Path | None:
    """None if the reference names a module."""
    if not (where := reference.rpartition(":")[0]).endswith(".py"):
        return None
    if not (path := folder / Path(where).expanduser()).is_file():
        raise XstabError(f"there is no file {path}. Paths are relative to the config.")
    return path.resolve()


@cache
def is_users(path: str | Path) -> bool:
    """False for a file of Python, of an installed package or of xstab."""
    path = Path(path)
    return path.is_absolute() and not any(map(_holds_libraries, path.resolve().parents))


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


@cache
def _holds_libraries(folder: Path) -> bool:
    """Packages may be installed anywhere on the path, as with a cluster's environment modules."""
    known = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), PACKAGE)
    if folder.name in ("site-packages", "dist-packages"):
        return True
    is_searched = folder in (Path(entry).resolve() for entry in sys.path if entry)
    has_known = any(any(folder.glob(f"{name}-*.dist-info")) for name in BASICS if is_searched)
    return has_known or folder in (Path(each).resolve() for each in known)


def _imported(name: str, folder: Path) -> ModuleType:
    _search(folder)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one that it imports is not
        raise XstabError(
            f"there is no module '{error.name}'. Install it, or name a file as FILE.py:NAME."
        ) from None


def _run(path: Path, source: bytes) -> ModuleType:
    """From its source, since Python's cache can miss an edit that keeps the file's size."""
    name = OWN_MODULE + hashlib.sha256(bytes(path) + source).hexdigest()[:12]
    if name not in sys.modules:
        _search(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search(folder: Path) -> None:
    """Modules beside the code can be imported. They come last, so as to hide no installed one."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
