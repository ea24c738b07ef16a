"""All the code that some functions can run, and the files of xstab that they can read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from xstab.plan import digest, source
from xstab.plan.uses import Piece, referred_to, uses_of

# The methods that a library may call on an object that inherits nothing from it.
PROTOCOLS = {"fit", "predict", "predict_proba", "transform", "get_params", "read", "write"}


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
        for each in (uses_of, source.meanings, source.parsed):
            each.cache_clear()
        if collecting:
            gc.enable()


def _place(piece: Piece) -> tuple[str, int]:
    return (piece.name, 0) if isinstance(piece, Path) else (piece.module, piece.node.lineno)
