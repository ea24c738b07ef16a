"""The digest of a user's code: its file, and the user's other files that it imports."""

import ast
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from xstab.config.code import file_of, is_users
from xstab.errors import XstabError
from xstab.plan.digest import LIBRARIES, imports_of, of_json, without_docstrings


def of_own(reference: str, folder: Path) -> str:
    """Neither a comment, nor the place where the files lie, changes it."""
    return of_json(sorted(ast.unparse(tree) for tree in _trees(reference, folder)))


def imported_by(reference: str, folder: Path) -> set[str]:
    """The modules that the code imports. For an installed module, that is the module itself."""
    trees = _trees(reference, folder)
    names = {name for tree in trees for node in ast.walk(tree) for name in imports_of(node)}
    return names if file_of(reference, folder) else names | {reference.partition(":")[0]}


def _trees(reference: str, folder: Path) -> list[ast.Module]:
    """Of an installed package, only the named module counts, and of a known library nothing."""
    file, module = file_of(reference, folder), reference.partition(":")[0]
    search = [*sys.path, str(file.parent if file else folder)]
    waiting = [file] if file else list(_files(module, search, installed=True))
    found: dict[Path, ast.Module] = {}
    while waiting:
        if (path := waiting.pop()) not in found:
            found[path] = _parsed(path)
            waiting += _imported_files(found[path], path, search) if is_users(path) else ()
    return list(found.values())


def _parsed(path: Path) -> ast.Module:
    try:
        return without_docstrings(ast.parse(path.read_bytes()))
    except SyntaxError as error:
        raise XstabError(f"{path}, line {error.lineno}: {error.msg}.") from None


def _imported_files(tree: ast.Module, path: Path, search: list[str]) -> Iterator[Path]:
    for node in ast.walk(tree):
        names, where = imports_of(node), search
        if isinstance(node, ast.ImportFrom) and node.level:
            names = names or [alias.name for alias in node.names]
            where = [str(path.parents[min(node.level, len(path.parents)) - 1])]
        for name in names:
            yield from _files(name, where)


def _files(module: str, search: list[str], *, installed: bool = False) -> Iterator[Path]:
    """The sources that importing the module would run, found without running any."""
    top, *parts = module.split(".")
    if top in LIBRARIES or top in sys.stdlib_module_names:
        return
    spec = PathFinder.find_spec(top, search)
    if spec is None and top not in sys.modules:
        spec = find_spec(top)  # an editable install may have a finder of its own
    spec = spec or getattr(sys.modules.get(top), "__spec__", None)
    while spec:
        if (spec.origin or "").endswith(".py") and (installed or is_users(str(spec.origin))):
            yield Path(str(spec.origin))
        inside = list(spec.submodule_search_locations or ())
        spec = PathFinder.find_spec(parts.pop(0), inside) if parts and inside else None
