"""`xstab history add NAME MODEL ROWS`."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from xstab.config.editing import inserted
from xstab.config.files import check_file
from xstab.config.histories import parse_history
from xstab.config.load import check_folder_names
from xstab.errors import XstabError, listing
from xstab.store.atomic import atomic

DEFAULT = "history"  # the name of a history that is started without one
OWN = ("adverse", "threshold", "label")  # a version may differ from its history in these


def parser() -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(
        "xstab history",
        "%(prog)s add NAME MODEL ROWS [options]",
        "Add a version to a history in the config, or start one. The rest of the file stays as it "
        "is, with its comments. Then `xstab run` does only the new version's jobs.",
        allow_abbrev=False,
    )
    add = found.add_argument
    add("action", choices=["add"], metavar="add", help="the one action")
    add("name", metavar="NAME", help="the version's, such as 2024Q2")
    add("model", metavar="MODEL", help="its file, or MLflow's folder or URI")
    add("rows", metavar="ROWS", help="the applicants of its period")
    add("--advice", action="append", metavar="FOLDER", help="its plans; may be repeated")
    add("--adverse", metavar="CLASS", help="the class that leads to a decline")
    add("--threshold", type=float, metavar="P", help="decline from this score")
    add("--label", metavar="COLUMN", help="the outcomes")
    add("--history", metavar="NAME", help="which history, unless the config has just one")
    add("--config", type=Path, default="config.yaml", metavar="FILE", help="(config.yaml)")
    return found


def main(arguments: Sequence[str]) -> int:
    args = parser().parse_intermixed_args(arguments)
    path = args.config.expanduser().resolve()
    text = _text_of(path)
    config = yaml.safe_load(text) or {}
    histories = {str(name): own for name, own in _block(config, "histories").items()}
    if not args.history and len(histories) > 1:
        raise XstabError(f"{path.name} has the histories {listing(histories)}. Give --history.")
    name = args.history or next(iter(histories), DEFAULT)
    earlier = _block(histories, name)
    versions = _block(earlier, "versions")
    if args.name in map(str, versions):
        raise XstabError(f"The history '{name}' already has a version '{args.name}'.")
    check_folder_names([*map(str, versions), args.name], "version", f"{name}/audits/", ())
    check_folder_names([*map(str, _block(config, "studies")), name], "history")

    version: dict[str, Any] = {"model": _model(args.model, path), "rows": _path(args.rows, path)}
    if args.advice:
        version["advice"] = [_path(each, path) for each in args.advice]
    given = {key: value for key in OWN if (value := getattr(args, key)) is not None}
    if earlier:
        version |= {
            key: value for key, value in given.items() if str(value) != str(earlier.get(key))
        }
    whole = (earlier or given) | {"versions": versions | {args.name: version}}
    parse_history(name, whole)
    if earlier:
        text = inserted(text, ["histories", name, "versions", args.name], version, path.name)
    else:
        text = inserted(text, ["histories", name], whole, path.name, unfolded=2)
    with atomic(path) as temporary:
        temporary.write_bytes(text.encode())
        if path.exists():
            temporary.chmod(path.stat().st_mode)

    print(f"{args.name} is version {len(versions) + 1} of the history '{name}' in {args.config}.")
    if (whole | version).get("adverse") is None:
        print("Give that history its `adverse`, which is the class that leads to a decline.")
    print("Next: xstab run" + ("" if args.config == Path("config.yaml") else f" {args.config}"))
    return 0


def _block(within: dict[str, Any], key: str) -> dict[Any, Any]:
    if not isinstance(found := within.get(key) or {}, dict):
        raise XstabError(f"In the config, `{key}` must have names with their settings.")
    return found


def _text_of(path: Path) -> str:
    """With its own line ends, and any mark at its start. A file may hold only comments."""
    if not path.exists():
        return ""
    lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    if any(line.strip() and not line.lstrip().startswith(b"#") for line in lines):
        check_file(path)
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise XstabError(f"{path.name} is not UTF-8. Save it as UTF-8.") from None


def _model(given: str, config: Path) -> str:
    from xstab.libraries.registry import URI

    return given if URI.match(given) else _path(given, config)


def _path(given: str, config: Path) -> str:
    """As the config has it, which is from its own folder."""
    if not (path := Path(given).expanduser()).exists():
        raise XstabError(f"There is no file {given}.")
    if Path(given).is_absolute() or given.startswith("~"):
        return given
    return Path(os.path.relpath(path.parent.resolve() / path.name, config.parent)).as_posix()
