"""All the code that some functions can run, and the files of xstab that they can read."""

import ast
import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from xstab.config.own_files import imports
from xstab.plan import digest, source
from xstab.plan.source import Statement, meanings

Piece = Statement | Path  # the latter is a file such as a template
REFERENCE = re.compile(r"xstab\.[\w.:]*")  # in an f-string, only the start of one
# Any other decorator may register what it is given, call it, or read its annotations.
PLAIN = re.compile(r"(dataclass|(cached_)?property|(lru_)?cache|contextmanager|\w+method)\b")
# The methods that a library may call on an object that inherits nothing from it.
PROTOCOLS = {"fit", "predict", "predict_proba", "transform", "get_params", "read", "write"}


@dataclass
class Uses:
    code: str = ""  # a digest of the piece itself
    needs: set[Piece] = field(default_factory=set)
    words: set[str] = field(default_factory=set)  # any of which may name a method
    imports: set[str] = field(default_factory=set)
    methods: dict[Piece, set[str]] = field(default_factory=dict)  # with the words that name each


def reached(*references: str) -> set[Piece]:
    """Types are not followed, so a method counts once its class and a use of its name do."""
    found: set[Piece] = set()
    methods: dict[Piece, set[str]] = {}
    words = set(PROTOCOLS)
    waiting = {piece for reference in references for piece in referred_to(reference)}
    while waiting:
        found |= waiting
        latest = [uses_of(piece) for piece in waiting]
        for uses in latest:
            words |= uses.words
            methods |= uses.methods
        named = {method for method, spellings in methods.items() if spellings & words}
        waiting = named.union(*(uses.needs for uses in latest)) - found
    return found


@cache
def code_of(*references: str) -> tuple[str, frozenset[str]]:
    """A digest of what these "module:name" reach, and the packages that are imported on the way."""
    pieces = {piece: uses_of(piece) for piece in reached(*references)}
    code = sorted((*_place(piece), uses.code) for piece, uses in pieces.items() if uses.code)
    packages = {name.partition(".")[0] for uses in pieces.values() for name in uses.imports}
    return digest.of_json([(where, text) for where, _, text in code]), frozenset(packages)


@contextmanager
def reading_source() -> Iterator[None]:
    """Pause the collector, which would walk the syntax trees again and again, then drop them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        for each in (uses_of, meanings, source.parsed):
            each.cache_clear()
        if collecting:
            gc.enable()


@cache
def uses_of(piece: Piece) -> Uses:
    if isinstance(piece, Path):  # a template includes others, and calls methods
        text = piece.read_text(encoding="utf-8", errors="ignore")
        included = {each for name in re.findall(r"\w[\w.-]+", text) for each in referred_to(name)}
        return Uses(digest.checksum(piece), included, set(re.findall(r"\w+", text)))
    module, node, _ = piece
    if isinstance(node, ast.Module):
        uses = Uses(needs={Statement(module, n) for n in node.body if _acts_on_import(module, n)})
        uses.imports = {name for each in node.body for name in imports(each)}
    else:
        uses = _of_statement(piece)
    # Importing a module runs it, and its package too.
    homes = {h for name in (module, *uses.imports) for h in (name, name.rpartition(".")[0])}
    uses.needs.update(source.parsed(home)[0] for home in homes if home in source.modules())
    return uses


def referred_to(text: str) -> Iterable[Piece]:
    """What a string names, as "xstab.fitting.network:load" and "report.html" do."""
    if REFERENCE.fullmatch(text):
        return meanings(*re.findall(r"\w+", text))
    return source.data_files().get(text.rpartition("/")[2], ())


def _of_statement(statement: Statement) -> Uses:
    module, node, _ = statement
    is_class = isinstance(node, ast.ClassDef)
    lineage = list(_lineage(statement)) if is_class else []
    # A decorator or a library's class may call any method, and read any type.
    inspected, uses = _is_decorated(node) or None in lineage, Uses()
    for each in (Statement(c.module, inner) for c in lineage if c for inner in c.node.body):
        if isinstance(each.node, ast.FunctionDef):
            uses.methods[each] = _spellings(each.node.name)
            if inspected or each.node.name.startswith("__") or _is_decorated(each.node):
                uses.needs.add(each)

    nodes, uses.code = source.read(node, with_types=inspected)
    local = list(source.aliases(nodes))
    owners = {each.value for each in nodes if isinstance(each, ast.Attribute)}
    variables = source.assigned(nodes) | {each.arg for each in nodes if isinstance(each, ast.arg)}
    for part in nodes:
        if isinstance(part, ast.Name | ast.Attribute) and part not in owners:  # `a.b.c` only whole
            name, *path = _dotted(part)
            meant = _meant(module, [name, *path], local) if path or _is_read(part) else []
            uses.needs.update(meant)
            imported = (meant or name in dict(local)) and all(each.origin for each in meant)
            if name in variables or not imported:  # `torch.save` names no method of ours
                uses.words.update([name, *path] if is_class else path)
        elif isinstance(part, ast.Constant | ast.JoinedStr):
            uses.words.update((text := _text(part)).split("."))
            uses.needs.update(referred_to(text))
        elif isinstance(part, ast.Import | ast.ImportFrom):
            uses.imports.update(imports(part))
    return uses


def _meant(module: str, dotted: list[str], local: Iterable[tuple] = ()) -> list[Statement]:
    """What a name such as `trees.refits` may be, given the `local` imports of its function."""
    name, *path = dotted
    if path == ["__version__"]:  # it is recorded, and a release alone must discard no work
        return []
    if name in ("__name__", "__package__", "__path__"):  # to import its neighbours by name
        is_package = source.modules()[module].stem == "__init__"
        return meanings(module if is_package else module.rpartition(".")[0])
    found = [s for alias, at in local if alias == name for s in meanings(*at.split("."), *path)]
    return found + meanings(module, *dotted) if name in source.parsed(module)[1] else found


def _acts_on_import(module: str, node: ast.stmt) -> bool:
    """False if the statement only gives its own names a value."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return _is_decorated(node)
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return not (isinstance(node, ast.Import | ast.ImportFrom) or digest.is_docstring(node))
    inside = list(ast.walk(node))
    called = (s for n in inside if isinstance(n, ast.Call) for s in _meant(module, _dotted(n.func)))
    calls_ours = any(isinstance(each.node, ast.FunctionDef) for each in called)
    sets_part = any(not _is_read(n) for n in inside if isinstance(n, ast.Attribute | ast.Subscript))
    rebound = (each for name in source.assigned(inside) for each in meanings(module, name))
    return calls_ours or sets_part or any(each.origin for each in rebound)


def _lineage(statement: Statement) -> Iterator[Statement | None]:
    """A class and its ancestors, with None for one from outside xstab."""
    yield statement
    for base in statement.node.bases:
        ours = (s for s in _meant(statement.module, _dotted(base)) if not s.origin)
        classes = [each for each in ours if isinstance(each.node, ast.ClassDef)]
        yield from [each for parent in classes for each in _lineage(parent)] or [None]


def _place(piece: Piece) -> tuple[str, int]:
    return (piece.name, 0) if isinstance(piece, Path) else (piece.module, piece.node.lineno)


def _dotted(node: ast.AST) -> list[str]:
    """`a.b.c` as its three names. Of `f().c`, the first is empty."""
    if isinstance(node, ast.Attribute):
        return [*_dotted(node.value), node.attr]
    return [node.id if isinstance(node, ast.Name) else ""]


def _text(node: ast.AST) -> str:
    """A string, with * for each gap of an f-string."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text, node.values))
    return str(node.value) if isinstance(node, ast.Constant) else "*"


def _spellings(name: str) -> set[str]:
    """A method's name, and the f-strings that `getattr` may make it from, such as `*_scores`."""
    joints = [at for at in range(1, len(name) - 1) if name[at] == "_"]
    return {name, *(f"*{name[at:]}" for at in joints), *(f"{name[:at]}_*" for at in joints)}


def _is_read(node: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    return isinstance(node.ctx, ast.Load)


def _is_decorated(node: ast.stmt) -> bool:
    return not all(PLAIN.match(ast.unparse(each)) for each in getattr(node, "decorator_list", []))
