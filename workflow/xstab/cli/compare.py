"""`xstab compare OLD NEW DATA`. Exit status 1 is for a missed gate, and for nothing else."""

import argparse
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xstab.errors import XstabError

if TYPE_CHECKING:
    from xstab.compare.comparison import Comparison

ABOUT = """Audit a model update: whose reasons for a decline change? OLD and NEW are joblib, skops,
XGBoost, LightGBM or torch.export files, or two tables of attributions. Loading a joblib or
torch.export file can run any code in it, so load only files that you trust."""
STATUS = "Exit status: 0 if all is well, 1 if a gate is missed, 2 for any error."


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# By heading: flag -> (type, placeholder, help). All but "output" and "reading" go to `compare`.
FLAGS: dict[str, dict[str, tuple[Any, str, str]]] = {
    "decisions": {
        "adverse": (str, "CLASS", "required: the class that leads to a decline; or high or low"),
        "threshold": (float, "P", "decline from this probability of the adverse class (0.5)"),
        "new-adverse": (str, "CLASS", "the new model's, if it differs"),
        "new-threshold": (float, "P", "the new model's, if it differs"),
        "reference": (str, "GROUP", "approved (by both models; the default), all, or a table"),
        "max-reasons": (int, "N", "the most reasons for a row (4)"),
    },
    "columns": {
        "id": (str, "COLUMN", "names each row (its number from 1)"),
        "group": (list, "COLUMN", "break the results down by this column; may be repeated"),
        "old-columns": (_names, "A,B", "its columns in order, if the model does not name them"),
        "new-columns": (_names, "A,B", "the same for the new model"),
        "scores": (_names, "OLD,NEW", "with attribution tables: the score columns of DATA"),
    },
    "explaining": {
        "explainer": (str, "NAME", "auto, tree_shap, kernel_shap, lime, or a gradient explainer"),
        "target": (str, "SCALE", "auto, log_odds or probability"),
        "samples": (int, "N", "for an explainer that samples"),
        "background": (int, "N", "how many rows of the reference group to use"),
        "k": (int, "K", "for the top-k metrics (4)"),
        "seed": (int, "N", "for all random draws (0)"),
    },
    "output": {
        "out": (Path, "FOLDER", "where to write the page, the tables and the JSON (comparison)"),
        "fail-under": (list, "METRIC=LIMIT", "exit 1 below this, as in sa=0.8; may be repeated"),
        "json": (bool, "", "print the JSON in place of the findings"),
        "quiet": (bool, "", "show no progress"),
    },
    "reading": {
        "trust": (list, "TYPE,TYPE", "types that a skops file may hold"),
        "type": (list, "COLUMN=TYPE", "number, category, date or text; may be repeated"),
        "missing": (list, "CODE", "another code for a missing value; may be repeated"),
        "decimal": (str, "MARK", "the decimal mark"),
        "date-order": (str, "ORDER", "dmy, mdy or ymd"),
        "delimiter": (str, "MARK", "one character, or tab"),
        "encoding": (str, "CODEC", "such as cp1250"),
        "sheet": (lambda text: int(text) if text.isdigit() else text, "SHEET", "name or number"),
        "header-row": (int, "N", "the row of column names, from 1"),
    },
}


def main(arguments: Sequence[str]) -> int:
    given = {
        name: v
        for name, v in vars(_parser().parse_intermixed_args(arguments)).items()
        if v is not None
    }
    folder, as_json = given.pop("out", Path("comparison")).expanduser(), given.pop("json")
    try:
        with redirect_stdout(sys.stderr):  # a model's chatter must not spoil the JSON
            result = _audit(given, folder)
            page = result.save(folder)
        print(result.to_json() if as_json else f"{result}\n\nSee {page}\n", end="", flush=True)
    except XstabError as error:
        raise XstabError(_with_flags(str(error))) from None
    except OSError:
        raise
    except (Exception, SystemExit) as error:  # left alone, Python would exit 1, like a missed gate
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        raise XstabError(f"Unexpected {type(error).__name__} in {where}: {error}") from error
    return 0 if result.passed else 1


def _audit(given: dict[str, Any], folder: Path) -> "Comparison":
    from xstab.compare.api import compare
    from xstab.compare.comparison import FILES
    from xstab.compare.gate import checked_limits
    from xstab.compare.model_files import RUNS_CODE, load_model, model_format
    from xstab.compare.table_files import read_rows

    limits = checked_limits(_limits(given.pop("fail_under", [])))
    if "adverse" not in given:
        raise XstabError(
            "Say which class is adverse with `adverse`: the label that leads to a decline, or 1 or "
            "0 if the model has no labels."
        )
    paths = {
        name: Path(given.pop(name)).expanduser() for name in ("old", "new", "data") if name in given
    }
    if given.get("reference", "all") not in ("approved", "all"):
        paths["reference"] = Path(given.pop("reference")).expanduser()
    if folder.exists() and not folder.is_dir():
        raise XstabError(f"{folder} is a file. Give `out` a folder.")
    if clash := {p.resolve() for p in paths.values()} & {(folder / f).resolve() for f in FILES}:
        raise XstabError(f"The results would overwrite {clash.pop()}. Give `out` another folder.")

    reading = {n: given.pop(n) for f in FLAGS["reading"] if (n := f.replace("-", "_")) in given}
    trusted = [name for names in reading.pop("trust", []) for name in _names(names)]
    types = dict(_pair(text, "type", "zip=category") for text in reading.pop("type", []))
    loaded, models, notes = {}, [], []
    for name, path in paths.items():
        if name in ("old", "new") and (form := model_format(path)):
            if form in RUNS_CODE:
                print(f"Loading {path} with {form}, which can run code in the file.")
            models.append(load_model(path, form, trusted))
            loaded[name] = models[-1]
        else:
            settings = reading | {"types": {} if name in ("old", "new") else types}
            loaded[name] = read_rows(path, settings, given.get("id"), models)
            notes += loaded[name].attrs["notes"]
    old, new, rows = loaded.pop("old"), loaded.pop("new"), loaded.pop("data", None)
    result = compare(
        old, new, rows, fail_under=limits, progress=not given.pop("quiet"), **given, **loaded
    )
    files = {name: str(path) for name, path in paths.items()}
    listed = ", ".join(f"{path} ({name})" for name, path in files.items())
    return replace(
        result,
        settings=result.settings | {"files": files},
        statements={"Files": f"{listed}.", **result.statements},
        warnings=[_with_flags(warning) for warning in result.warnings],
        notes=result.notes + notes,
    )


def _limits(texts: list[str]) -> dict[str, float]:
    limits: dict[str, float] = {}
    for text in (part for entry in texts for part in entry.split(",")):
        name, limit = _pair(text, "fail_under", "sa=0.8")
        try:
            value = float(limit)
        except ValueError:
            raise XstabError(f"`fail_under` needs a number, as in sa=0.8, not '{text}'.") from None
        limits[name] = max(value, limits.get(name, value))
    return limits


def _pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise XstabError(f"`{flag}` takes a name and a value, as in {example}, not '{text}'.")
    return name.strip(), value.strip()


def _with_flags(message: str) -> str:
    """`new_adverse` in a message of the library's is --new-adverse here."""
    flags = {flag.replace("-", "_"): f"--{flag}" for group in FLAGS.values() for flag in group}
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), message)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xstab compare",
        usage="%(prog)s OLD NEW [DATA] --adverse CLASS [options]",
        description=ABOUT,
        epilog=STATUS,
        allow_abbrev=False,
    )
    parser.add_argument("old", metavar="OLD", help="the model in use, or its attributions")
    parser.add_argument("new", metavar="NEW", help="its successor, or its attributions")
    parser.add_argument("data", metavar="DATA", nargs="?", help="the rows: CSV, Excel or Parquet")
    for heading, flags in FLAGS.items():
        group = parser.add_argument_group(heading)
        for flag, (kind, placeholder, purpose) in flags.items():
            if kind is bool:
                group.add_argument(f"--{flag}", action="store_true", help=purpose)
            elif kind is list:
                group.add_argument(f"--{flag}", action="append", metavar=placeholder, help=purpose)
            else:
                group.add_argument(f"--{flag}", type=kind, metavar=placeholder, help=purpose)
    return parser
