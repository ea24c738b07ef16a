"""Which of the user's files a reference may run, found without running any.

Where the code computes a name or a path, every file that it could mean counts.
"""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from xstab.config.bundle import PACKAGE
from xstab.errors import XstabError

BASICS = ("numpy", "pandas", "scipy", "sklearn", "torch", "lightgbm", "xgboost", "catboost")
BY_NAME = {"import_module", "__import__", "run_module"}  # the functions that import a module
BY_PATH = {"sys.path", "addsitedir", "spec_from_file_location", "SourceFileLoader", "run_path"}


@dataclass(frozen=True)
class Code:
    module: str
    file: Path | None  # of that module, if the reference gives it
    roots: tuple[str, ...]  # where its imports are looked for, beside the installed packages
    sources: tuple[tuple[Path, bytes], ...]


class Parsed(NamedTuple):
    imports: list[str]
    texts: set[str]
    by_path: bool  # the file finds some code by a path


def find(where: str, folder: Path) -> Code:
    """`where` is a file or a module. Of an installed package, only the named module counts."""
    if not where.endswith(".py"):
        roots: tuple[str, ...] = (str(folder.resolve()),)
        first = _files(where, sys.path if is_installed(where) else [*roots, *sys.path])
        return Code(where, None, roots, _reached(list(first), roots))
    if not (file := folder / Path(where).expanduser()).is_file():
        raise XstabError(f"there is no file {file}. Paths are relative to the config.")
    return _of_file(file.resolve(), folder.resolve())


def _of_file(file: Path, folder: Path) -> Code:
    """A file with relative imports is run as by `python -m`, and any other as a script."""
    level = max(map(_level, parse(file, file.read_bytes()).imports), default=0)
    above = file.parents[min(level, len(file.parents) - 1) :]
    top = next(each for each in above if not (each / "__init__.py").exists())
    if folder in above and not file.with_name("__init__.py").exists():
        top = folder
    start = top if level else file.parent
    parts = [part.replace(".", "_") for part in file.with_suffix("").relative_to(start).parts]
    roots = tuple(map(str, dict.fromkeys([start, file.parent, top, folder])))
    packages = _files(".".join(parts[:-1]), roots) if level else ()
    return Code(".".join(parts), file, roots, _reached([file, *packages], roots))


@cache
def is_users(path: str | Path) -> bool:
    """False for a file of Python, of an installed package or of xstab."""
    path = Path(path)
    return path.is_absolute() and not any(map(_holds_libraries, path.resolve().parents))


@cache
def is_installed(module: str) -> bool:
    if (top := module.partition(".")[0]) in ("xstab", "__main__", *sys.stdlib_module_names):
        return True
    libraries = [entry for entry in sys.path if not is_users(Path(entry, "any.py").absolute())]
    return bool((spec := PathFinder.find_spec(top, libraries)) and spec.origin)


def shadows(module: str, importer: Path, root: str) -> bool:
    """Whether, to the importing file, an installed module's name means a file in `root`."""
    if (top := module.partition(".")[0]) in (*BASICS, "xstab", "os", *sys.builtin_module_names):
        return False
    origin = getattr(PathFinder.find_spec(top, [root]), "origin", None)
    return (
        origin not in (None, str(importer)) and is_installed(top) and importer.is_relative_to(root)
    )


def imports(node: ast.AST) -> list[str]:
    """The modules that a statement or a call may import, with `*` for the unknown end of a name."""
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            start = "." * level + (f"{module}." if module else "")
            return [start + alias.name for alias in names]
        case ast.Call(ast.Name(called) | ast.Attribute(attr=called), [name, *rest]):
            if called in BY_NAME:
                package = _text(rest[0]) if rest and _text(name).startswith(".") else ""
                return [package.rstrip("*") + _text(name)]
    return []


def _level(name: str) -> int:
    """The leading dots of a relative import."""
    return len(name) - len(name.lstrip("."))


def _text(node: ast.AST) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr([ast.Constant(str(start)), *_]) | ast.BinOp(ast.Constant(str(start))):
            return start.partition("%")[0] + "*"
    return "*"


@cache
def parse(path: Path, source: bytes) -> Parsed:
    try:
        nodes = list(ast.walk(ast.parse(source, path)))
    except SyntaxError as error:
        raise XstabError(f"{path}, line {error.lineno}: {error.msg}.") from None
    names = [name for node in nodes for name in imports(node)]
    used = [*names, *(ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute))]
    by_path = any(name in BY_PATH or name.rpartition(".")[2] in BY_PATH for name in used)
    texts = {text for node in nodes for text in (_text(node), _text(node).strip("/*"))}
    if by_path and ".py" in texts:  # the end of a computed file name
        names.append("*")
    return Parsed(names, texts, by_path)


def _reached(
    first: list[Path], roots: Sequence[str], places: Sequence[str] = ()
) -> tuple[tuple[Path, bytes], ...]:
    """Each file with its content. `places` are the paths that the files are known to spell."""
    found: dict[Path, bytes] = {}
    parsed: dict[Path, Parsed] = {}
    waiting = first + [Path(place) for place in places if place.endswith(".py")]
    for path in waiting:  # which grows
        if path not in found:
            found[path] = path.read_bytes()
            if is_users(path):
                parsed[path] = parse(path, found[path])
                for name in parsed[path].imports:
                    waiting += _imported(name, path, roots, places)
    if (spelt := _spelt(parsed)) <= set(places):
        return tuple(found.items())
    return _reached(first, roots, sorted({*spelt, *places}))


def _spelt(files: dict[Path, Parsed]) -> set[str]:
    """The paths that the texts can spell, from near the files that find code by a path."""
    texts = {text for each in files.values() for text in each.texts}
    finders = [path for path, each in files.items() if each.by_path]
    paths = {str(start) for path in finders for start in (*path.parents[:3], Path.cwd())}
    for _ in range(3):  # as in `Path(__file__).parent / "a" / "b" / "c"`
        joined = {os.path.normpath(Path(start, text)) for start in paths for text in texts}
        paths |= set(filter(os.path.exists, joined))
    return paths


def _imported(name: str, importer: Path, roots: Sequence[str], places: Sequence[str]) -> list[Path]:
    top = name.partition(".")[0]
    if level := _level(name):
        searches = [[str(parent)] for parent in importer.parents[level - 1 : level]]
    elif is_installed(name):
        searches = [[roots[0]]] if shadows(name, importer, roots[0]) else []
    elif top.endswith("*"):  # too many modules on the path could be meant
        searches = [[*roots]]
    else:
        searches = [[*roots, *sys.path], *([place] for place in places)]
    return [file for each in searches for file in _files(name[level:], each) if is_users(file)]


def _files(module: str, search: Sequence[str]) -> Iterator[Path]:
    """The sources that importing the module would run."""
    for number, part in enumerate(module.split(".")):
        if part.endswith("*"):
            yield from _matching(part, search)
            return
        spec = PathFinder.find_spec(part, search)
        if not spec and not number and set(sys.path) <= set(search):
            with suppress(ImportError, ValueError):
                spec = find_spec(part)  # an editable install may have a finder of its own
        if spec and spec.origin and spec.origin.endswith(".py"):
            yield Path(spec.origin)
        search = list(spec.submodule_search_locations or ()) if spec else []


def _matching(pattern: str, search: Sequence[str]) -> Iterator[Path]:
    for folder in search:
        files = (f for end in ("", "/*", "/*/*") for f in Path(folder).glob(f"{pattern}{end}.py"))
        for file in sorted(files):
            if all(map(str.isidentifier, file.relative_to(folder).with_suffix("").parts)):
                with suppress(XstabError, OSError):  # a broken file that may never be imported
                    parse(file, file.read_bytes())
                    yield file


@cache
def _holds_libraries(folder: Path) -> bool:
    """Packages may be installed anywhere on the path, as with a cluster's environment modules."""
    known = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), PACKAGE)
    if folder.name in ("site-packages", "dist-packages"):
        return True
    is_searched = folder in (Path(entry).resolve() for entry in sys.path if entry)
    names = (*BASICS, "scikit_learn") if is_searched else ()
    has_known = any(any(folder.glob(f"{name}-*.dist-info")) for name in names)
    return has_known or folder in (Path(each).resolve() for each in known)
