"""Digests of settings, of files, and of a user's code."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from xstab.config.own_files import find, parse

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


def content(path: str | Path) -> str:
    """The SHA-256 of a file, or of a folder's files with their names. Hidden ones do not count."""
    if not (path := Path(path)).is_dir():
        return checksum(path)
    files = (each.relative_to(path) for each in sorted(path.rglob("*")) if each.is_file())
    shown = (f for f in files if not any(p.startswith((".", "__pycache__")) for p in f.parts))
    listed = json.dumps([(file.as_posix(), checksum(path / file)) for file in shown])
    return hashlib.sha256(listed.encode()).hexdigest()


of_file = cache(content)  # for a plan, which takes each file as it first found it


def of_own(reference: str, folder: Path) -> str:
    """Of all that a user's code may import. No comment changes it, nor where the files lie."""
    trees = [ast.parse(source) for _, source in _own_sources(reference, folder)]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [line for line in body if not is_docstring(line)]
    return of_json([ast.unparse(tree) for tree in trees])


def imported_by(reference: str, folder: Path) -> set[str]:
    """The modules that the code imports. For an installed module, that is the module itself."""
    sources, where = _own_sources(reference, folder), reference.rpartition(":")[0]
    names = {name for path, source in sources for name in parse(path, source).imports}
    return names if where.endswith(".py") else names | {where}


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _own_sources(reference: str, folder: Path) -> tuple[tuple[Path, bytes], ...]:
    """Of a known library, nothing counts."""
    code = find(reference.rpartition(":")[0], folder)
    return code.sources if code.file or code.module.partition(".")[0] not in LIBRARIES else ()
