"""xstab's own source, and what a name means in it. The modules are parsed, and never imported."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from xstab.config.bundle import PACKAGE, RESOURCES
from xstab.plan import digest

NOT_DATA = (".py", ".pyc", ".nbi", ".nbc")  # the last two are numba's cache


class Statement(NamedTuple):
    """A statement at the top of a module, a method, the import of one name, or a whole module."""

    module: str
    node: Any
    origin: str = ""  # the dotted name that an import binds


@cache
def modules() -> dict[str, Path]:
    paths = {path.relative_to(PACKAGE).with_suffix(""): path for path in PACKAGE.rglob("*.py")}
    return {".".join(["xstab", *k.parts]).removesuffix(".__init__"): v for k, v in paths.items()}


@cache
def data_files() -> dict[str, list[Path]]:
    """The other files of the package and its resources, by name and by a pattern like `*.html`."""
    found = defaultdict(list)
    inside = (path for path in PACKAGE.rglob("*.*") if path.suffix not in NOT_DATA)
    for path in [*(p for p in inside if PACKAGE / "bundle" not in p.parents), *RESOURCES.glob("*")]:
        for name in (path.name, f"*{path.suffix}") if path.is_file() else ():
            found[name].append(path)
    return dict(found)


@cache
def parsed(module: str) -> tuple[Statement, dict[str, list[Statement]]]:
    """The whole module as it runs, and the statements that bind each of its names."""
    tree, bound = ast.parse(modules()[module].read_bytes()), defaultdict(list)
    tree.body = [node for node in tree.body if not _is_for_types(node)]
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound[node.name].append(Statement(module, node))
            continue
        inside = list(ast.walk(node))
        for alias, origin in aliases(inside):
            binding = ast.copy_location(ast.Import([ast.alias(origin, alias)]), node)
            bound[alias].append(Statement(module, binding, origin))
        for name in assigned(inside):
            bound[name].append(Statement(module, node))
    return Statement(module, tree), dict(bound)


def aliases(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str]]:
    """Each name that the imports among these nodes bind, with the dotted name that it means."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)
        elif isinstance(node, ast.Import):
            for each in node.names:
                package = each.name.partition(".")[0]
                yield (each.asname, each.name) if each.asname else (package, package)


def assigned(nodes: Iterable[ast.AST]) -> set[str]:
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


@cache
def meanings(module: str, *path: str) -> list[Statement]:
    """What gives `module.path` its value. A module or a package alone means all that it holds."""
    if module not in modules():
        return []
    bound = parsed(module)[1]
    if path:
        inner = f"{module}.{path[0]}"
        is_known = path[0] in bound or inner in modules()
        found = bound.get(path[0] if is_known else "__getattr__", [])
        origins = {each.origin for each in found} - {inner}
        found = found + meanings(inner, *path[1:])
    else:
        inside = [parsed(name)[1] for name in modules() if f"{name}.".startswith(f"{module}.")]
        found = [each for names in inside for statements in names.values() for each in statements]
        origins = {each.origin for each in found} - set(modules())
    return found + [each for origin in origins for each in meanings(*origin.split("."), *path[1:])]


def read(root: ast.AST, *, with_types: bool) -> tuple[list[ast.AST], str]:
    """A statement's nodes and their digest, less docstrings, annotations and a class's methods."""
    nodes, shape, is_class = [root], [], isinstance(root, ast.ClassDef)
    for node in nodes:  # which grows
        with_types |= isinstance(node, ast.ClassDef) and node is not root
        shape.append(type(node).__name__)
        for name, value in ast.iter_fields(node):
            if value and name in ("annotation", "returns") and not with_types:
                # Only these annotations change what a dataclass does.
                value = re.findall("ClassVar|InitVar|KW_ONLY", ast.dump(value)) if is_class else []
            elif name == "body" and isinstance(node, ast.FunctionDef | ast.ClassDef):
                apart = ast.FunctionDef if is_class and node is root else ()
                value = [v for v in value if not (digest.is_docstring(v) or isinstance(v, apart))]
            elif isinstance(node, ast.JoinedStr):  # Python 3.12.1 leaves empty parts in it
                value = [part for part in value if getattr(part, "value", None) != ""]
            elif value is None or name == "ctx":
                continue
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, ast.AST):
                    nodes.append(each)
                shape.append(name if isinstance(each, ast.AST) else f"{name}={each!r}")
    return nodes, digest.of_json(shape)


def _is_for_types(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
