"""The digest of a user's code: its file, and the user's other files that it may import."""

import ast
from pathlib import Path

from xstab.config.own_files import find
from xstab.plan.digest import LIBRARIES, imports_of, of_json, without_docstrings


def of_own(reference: str, folder: Path) -> str:
    """Neither a comment, nor the place where the files lie, changes it."""
    return of_json([ast.unparse(without_docstrings(tree)) for tree in _trees(reference, folder)])


def imported_by(reference: str, folder: Path) -> set[str]:
    """The modules that the code imports. For an installed module, that is the module itself."""
    trees, where = _trees(reference, folder), reference.rpartition(":")[0]
    names = {name for tree in trees for node in ast.walk(tree) for name in imports_of(node)}
    return names if where.endswith(".py") else names | {where}


def _trees(reference: str, folder: Path) -> list[ast.Module]:
    """Of a known library, nothing counts."""
    code = find(reference.rpartition(":")[0], folder)
    if not code.file and code.module.partition(".")[0] in LIBRARIES:
        return []
    return [ast.parse(source) for _, source in code.sources]
