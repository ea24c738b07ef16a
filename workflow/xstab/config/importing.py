"""Importing a user's files, as if the code of each reference had a Python of its own.

The modules have their usual names, so that pickles and worker processes find them. They are in
`sys.modules`, and their folders on `sys.path`, only while their `Scope` is the innermost one.
"""

import ast
import atexit
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Sequence
from functools import cache
from importlib.abc import Loader
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from xstab.config import shadowed
from xstab.config.own_files import Code, imports, is_installed, is_users, shadows

SHADOWED = shadowed.__name__

_ENTERED: list["Scope"] = []
_LOCK = threading.RLock()


class Scope(Loader):
    """The part of `sys.path` and `sys.modules` that belongs to some code, and its importer."""

    def __init__(self, code: Code) -> None:
        self.code, self.path, self.outer_path = code, list(code.roots), list(sys.path)
        self.modules: dict[str, ModuleType] = {}  # its own, while it is hidden
        self.hidden: dict[str, ModuleType] = {}  # others of the same names, while it is shown
        is_taken = code.file and is_installed(code.module)
        self.name = f"{SHADOWED}.{code.module}" if is_taken else code.module

    def __enter__(self) -> None:
        with _LOCK:
            _switch([*_ENTERED, self])

    def __exit__(self, *error: object) -> None:
        with _LOCK:  # threads may leave in any order
            last = max(place for place, scope in enumerate(_ENTERED) if scope is self)
            _switch(_ENTERED[:last] + _ENTERED[last + 1 :])

    def __reduce__(self) -> tuple[Any, ...]:
        roots = tuple(map(os.path.abspath, self.path))
        return restored, (self.code.module, self.code.file, roots, self.code.sources)

    def show(self) -> None:
        self.outer_path = list(sys.path)
        self.hidden = self._take_modules()
        sys.modules.update(self.modules)
        sys.path += self.path  # last, so as to hide no installed module from a library
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def hide(self) -> None:
        self.path = self._own_path()
        self.modules = self._take_modules()
        sys.modules.update(self.hidden)
        sys.path[:] = self.outer_path
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if name == self.name and self.code.file:
            spec = spec_from_file_location(name, self.code.file)
        elif name.rpartition(".")[0] == SHADOWED:
            spec = PathFinder.find_spec(name, self.code.roots)
        elif is_installed(name) and not name.startswith(SHADOWED):
            return None
        else:
            spec = PathFinder.find_spec(name, path or [*self._own_path(), *sys.path])
        if spec and isinstance(spec.loader, SourceFileLoader) and is_users(spec.loader.path):
            spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        """From its source, since Python's cache can miss an edit that keeps the file's size."""
        assert module.__spec__ and module.__file__
        file = Path(module.__file__)
        module.__loader__ = module.__spec__.loader = SourceFileLoader(module.__name__, str(file))
        source = dict(self.code.sources).get(file) or file.read_bytes()
        tree = _Binder(file, self, vars(module)).visit(ast.parse(source, file))
        exec(compile(ast.fix_missing_locations(tree), file, "exec"), vars(module))

    def _own_path(self) -> list[str]:
        """The scope's folders, with any that its code has added to `sys.path`."""
        entries = (each for each in sys.path if each in self.path or each not in self.outer_path)
        return list(dict.fromkeys(entries))

    def _take_modules(self) -> dict[str, ModuleType]:
        """Remove the modules whose names this scope's folders have."""
        tops = {each.name.removesuffix(".py") for at in self.path for each in Path(at).glob("*")}
        tops.add(self.name.partition(".")[0])
        taken = {top for top in tops & sys.modules.keys() if not is_installed(top)}
        starts = tuple(f"{top}." for top in (*taken, SHADOWED))
        names = [name for name in list(sys.modules) if name in taken or name.startswith(starts)]
        for name in names:
            vars(shadowed).pop(name.removeprefix(f"{SHADOWED}."), None)
        return {name: sys.modules.pop(name) for name in names}


scope_of = cache(Scope)  # an edit to any of the files gives a new one


@cache
def restored(module: str, file: Path | None, roots: tuple, sources: tuple) -> Scope:
    """The scope of a stored model, whose pickle names this function. Lost files are made anew."""
    if not all(path.is_file() for path, _ in sources):
        copy = tempfile.mkdtemp(prefix="xstab-code-")
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        file, roots = file and Path(f"{copy}{file}"), tuple(copy + root for root in roots)
        sources = tuple((Path(f"{copy}{path}"), source) for path, source in sources)
        for path, source in sources:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
    return scope_of(Code(module, file, roots, sources))


def _switch(entered: list[Scope]) -> None:
    if entered[-1:] != _ENTERED[-1:]:
        if _ENTERED:
            _ENTERED[-1].hide()
        if entered:
            entered[-1].show()
    _ENTERED[:] = entered


class _Binder(ast.NodeTransformer):
    """Ties a file's imports to its scope, and points those of a shadowed name at `SHADOWED`."""

    def __init__(self, file: Path, scope: Scope, variables: dict[str, Any]) -> None:
        self.file, self.scope, self.variables = file, scope, variables

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """One that imports a user's file enters the scope, since a stored model may call it."""
        names = [name for each in ast.walk(node) for name in imports(each)]
        if any(not is_installed(name) or self._shadows(name) for name in names):
            self.variables["__scope__"] = self.scope
            start = 0 if ast.get_docstring(node) is None else 1
            scope = ast.withitem(ast.Name("__scope__", ast.Load()))
            node.body[start:] = [ast.With([scope], node.body[start:] or [ast.Pass()])]
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if not node.level and node.module and self._shadows(node.module):
            node.module = f"{SHADOWED}.{node.module}"
        return node

    def visit_Import(self, node: ast.Import) -> ast.AST:
        for alias in [each for each in node.names if self._shadows(each.name)]:
            top = alias.name.partition(".")[0]
            if not alias.asname:  # `import a.b` binds `a`
                node.names.append(ast.alias(f"{SHADOWED}.{top}", top))
            alias.name, alias.asname = f"{SHADOWED}.{alias.name}", alias.asname or top
        return node

    def _shadows(self, module: str) -> bool:
        return shadows(module, self.file, self.scope.code.roots[0])
