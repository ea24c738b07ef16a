"""What a config file can get wrong before any of its settings are read."""

from pathlib import Path

import yaml

from xstab.errors import XstabError


def check_file(path: Path) -> None:
    """Refuse a file that Snakemake would fail on, or read only in part."""
    try:
        root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
    except UnicodeDecodeError:
        root = None
    except yaml.YAMLError as error:
        raise XstabError(f"{path.name} is not valid YAML: {error}") from None
    else:
        if root is None:
            raise XstabError(f"{path.name} is empty. `xstab init` writes a config for a table.")
    if not isinstance(root, yaml.MappingNode):
        raise XstabError(
            f"{path.name} is not a config in UTF-8. Save it as UTF-8, or if it is a table, "
            "run `xstab init` on it first."
        )
    check_keys(root, path, "Use a list for a sweep, or give one another name and a `kind`.")


def check_keys(mapping: yaml.MappingNode, path: Path, advice: str) -> None:
    """YAML keeps only the last of two equal keys."""
    seen = set()
    for key, value in mapping.value:
        if (name := str(key.value)) in seen and name != "<<":
            raise XstabError(
                f"{path.name}, line {key.start_mark.line + 1}: the key '{name}' appears twice. "
                + advice
            )
        seen.add(name)
        # An alias points back, to what is checked already.
        if isinstance(value, yaml.MappingNode) and value.start_mark.index > key.start_mark.index:
            check_keys(value, path, advice)
