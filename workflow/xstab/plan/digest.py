"""Digests of settings, files and code."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from xstab.config.bundle import PACKAGE

# These only decide a job's settings, which are in its digest already.
NOT_RESULTS = ("xstab.config", "xstab.plan")
# The libraries whose version can change a stored number, and the packages that each comes in.
LIBRARIES = {
    "captum": ["captum"],
    "lightgbm": ["lightgbm"],
    "lime": ["lime"],
    "numba": ["numba"],
    "numpy": ["numpy"],
    "pandas": ["pandas"],
    "scipy": ["scipy"],
    "shap": ["shap"],
    "sklearn": ["scikit-learn"],
    "torch": ["torch"],
    "xgboost": ["xgboost", "xgboost-cpu"],
}


def of_json(value: Any) -> str:
    """Twelve hex digits that do not depend on the order of keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def checksum(path: str | Path) -> str:
    """The SHA-256 of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


of_file = cache(checksum)  # for a plan, which takes each file as it first found it


@cache
def of_code(*modules: str) -> str:
    """A digest of these modules and all of xstab that they import, less comments and docstrings."""
    return of_json({module: _read(module)[0] for module in _reached(modules)})


@cache
def packages_of(*modules: str) -> frozenset[str]:
    """The top-level packages that these modules import, directly or through xstab."""
    imported = (name for module in _reached(modules) for name in _read(module)[1])
    return frozenset(name.partition(".")[0] for name in imported)


def _reached(modules: Iterable[str]) -> set[str]:
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += filter(_source, _read(module)[1])
    return found


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """The digest of one module, and the names that it imports."""
    path = _source(module)
    if path is None:
        raise ModuleNotFoundError(module)
    tree = without_docstrings(ast.parse(path.read_bytes()))
    imported, for_types = [], set()
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            for_types |= set(node.body)
        if node not in for_types:
            imported += [name for name in imports_of(node) if not name.startswith(NOT_RESULTS)]
    return of_json(ast.unparse(tree)), imported


def without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [line for line in node.body if not _is_docstring(line)]  # type: ignore[attr-defined]
    return tree


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def imports_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module:
        return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return []


@cache
def _source(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != "xstab" or not parts or not module.islower():
        return None
    path = PACKAGE.joinpath(*parts)
    return next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.is_file()), None)
