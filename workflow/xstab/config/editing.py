"""Adding an entry to a YAML file, whose other bytes all stay as they are."""

import math
import textwrap
from contextlib import suppress
from typing import Any

import yaml

from xstab.errors import XstabError


def inserted(text: str, keys: list[str], value: Any, name: str, *, unfolded: int = 0) -> str:
    """With the value at the end of the mapping that the keys lead to, which need not exist yet.

    The first `unfolded` levels of the value get a line for each key. The result is read again, so
    that an alias or a rare form of YAML cannot bring a wrong edit.
    """
    with suppress(yaml.YAMLError, LookupError):
        edited, before = _edited(text, keys, value, unfolded), yaml.safe_load(text)
        if _plain(yaml.safe_load(edited)) == _plain(_with(before, keys, value)):
            return edited
    raise XstabError(
        f"{name} is written in a way that xstab cannot add to safely, so it is left as it was. "
        f"Add this under `{'.'.join(keys[:-1])}` yourself:\n{_lines(keys[-1], value, unfolded)}"
    )


def _edited(text: str, keys: list[str], value: Any, unfolded: int) -> str:
    node, column, depth = yaml.compose(text, yaml.SafeLoader), 0, 0
    while isinstance(node, yaml.MappingNode) and depth < len(keys) - 1:
        if not (found := [(k, v) for k, v in node.value if k.value == keys[depth]]):
            break
        ((key, node),) = found
        column, depth = key.start_mark.column + 2, depth + 1
    for outer in reversed(keys[depth + 1 :]):
        value, unfolded = {outer: value}, unfolded + 1

    end = _end(node) if node else len(text)
    if isinstance(node, yaml.MappingNode) and node.flow_style:
        at = node.value[-1][1].end_mark.index if node.value else end - 1
        comma = ", " if node.value else ""
        return text[:at] + comma + _flow({keys[depth]: value})[1:-1] + text[at:]
    if isinstance(node, yaml.MappingNode):
        column = node.value[0][0].start_mark.column
    newline = "\r\n" if "\r\n" in text else "\n"
    text += "" if text.endswith("\n") or not text else newline
    at = text.index("\n", end - 1) + 1 if end else 0
    lines = textwrap.indent(_lines(keys[depth], value, unfolded), " " * column)
    return text[:at] + (lines + "\n").replace("\n", newline) + text[at:]


def _end(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end lies behind the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return node.end_mark.index


def _lines(key: str, value: Any, unfolded: int) -> str:
    if not (unfolded and isinstance(value, dict)):
        return _flow({key: value})[1:-1]
    inner = "\n".join(_lines(name, own, unfolded - 1) for name, own in value.items())
    return f"{_flow([key])[1:-1]}:\n{textwrap.indent(inner, '  ')}"


def _flow(value: Any) -> str:
    style: dict[str, Any] = {"default_flow_style": True, "width": math.inf, "allow_unicode": True}
    return yaml.safe_dump(value, sort_keys=False, **style).strip()


def _with(mapping: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    own = {str(key): item for key, item in (mapping or {}).items()}
    return own | {keys[0]: _with(own.get(keys[0]), keys[1:], value)}


def _plain(value: Any) -> Any:
    """In a form whose order counts."""
    if isinstance(value, dict):
        return [(str(key), _plain(item)) for key, item in value.items()]
    return value
