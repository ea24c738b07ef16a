"""What a config file can get wrong before any of its settings are read."""

from pathlib import Path
from typing import Any

import yaml

from xstab.config.limits import MOST_BYTES, MOST_DEPTH, MOST_VALUES
from xstab.errors import XstabError, gist

_IF_A_TABLE = "If it is a table, run `xstab init` on it first."


def check_file(path: Path) -> None:
    """Refuse a file that Snakemake would fail on, hang on, or read only in part."""
    if path.stat().st_size > MOST_BYTES:
        raise XstabError(
            f"{path.name} is above a config's limit of {MOST_BYTES / 1e6:g} MB. {_IF_A_TABLE}"
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        _check_depth(text, path)
        root = yaml.compose(text, yaml.SafeLoader)
    except UnicodeDecodeError:
        raise XstabError(f"{path.name} is not UTF-8. Save it as UTF-8. {_IF_A_TABLE}") from None
    except yaml.YAMLError as error:
        raise XstabError(f"{path.name} is not valid YAML: {error}") from None
    if root is None or root.tag.endswith(":null") or not root.value:
        raise XstabError(f"{path.name} is empty. `xstab init` writes a config for a table.")
    if not isinstance(root, yaml.MappingNode):
        raise XstabError(f"{path.name} is not a config, which has keys and values. {_IF_A_TABLE}")
    check_keys(root, path, "Use a list for a sweep, or give one another name and a `kind`.")


def check_keys(root: yaml.MappingNode, path: Path, advice: str) -> None:
    """Refuse equal keys, of which YAML keeps the last, aliases that multiply, and 30 February."""
    waiting: list[tuple[yaml.Node, int]] = [(root, 0)]
    count = 0
    while waiting:
        node, depth = waiting.pop()
        inside = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _check_unique(node, path, advice)
            inside = [part for pair in node.value for part in pair]
        elif node.tag.endswith((":timestamp", ":int")):
            _check_value(node, path)
        waiting += [(part, depth + 1) for part in inside]
        if (count := count + len(inside)) > MOST_VALUES or depth > MOST_DEPTH:
            raise XstabError(
                f"{path.name}, line {node.start_mark.line + 1}: with its aliases written out, the "
                f"file is beyond the limit of {MOST_VALUES:,} values or {MOST_DEPTH} levels. "
                "Nest fewer aliases."
            )


def _check_depth(text: str | bytes, path: Path) -> None:
    """PyYAML builds nested values by recursion."""
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_DEPTH:
            raise XstabError(f"{path.name} is nested beyond the limit of {MOST_DEPTH} levels.")


def _check_value(node: yaml.Node, path: Path) -> None:
    try:
        yaml.SafeLoader("").construct_object(node)
    except ValueError as error:
        raise XstabError(
            f"{path.name}, line {node.start_mark.line + 1}: '{node.value:.40}' cannot be read "
            f"({gist(error)}). Correct it, or put it in quotes if it is text."
        ) from None


def _check_unique(mapping: yaml.MappingNode, path: Path, advice: str) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            continue  # no loader takes such a key
        if key.value in seen and key.value != "<<":
            raise XstabError(
                f"{path.name}, line {key.start_mark.line + 1}: the key '{key.value}' appears "
                f"twice. {advice}"
            )
        seen.add(key.value)


def read_as_text(path: Path, advice: str) -> Any:
    """A YAML file whose scalars all stay text, so that the code 01 and the feature `no` survive.

    `advice` follows the error for a key that appears twice.
    """
    try:
        if path.stat().st_size > MOST_BYTES:
            raise XstabError(f"{path.name} is above the limit of {MOST_BYTES / 1e6:g} MB.")
        content = path.read_bytes()
        _check_depth(content, path)
        if isinstance(root := yaml.compose(content, yaml.BaseLoader), yaml.MappingNode):
            check_keys(root, path, advice)
        return yaml.load(content, yaml.BaseLoader)
    except yaml.reader.ReaderError:
        raise XstabError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except (yaml.YAMLError, OSError) as error:
        raise XstabError(f"{path} cannot be read: {error}") from None
