"""Digests of settings and files, and the parts of a syntax tree that matter to one."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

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


def without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [line for line in node.body if not is_docstring(line)]  # type: ignore[attr-defined]
    return tree


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def imports_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module:
        return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return []
