"""`xstab compare OLD NEW DATA`. Exit status 1 is for a missed gate, and for nothing else."""

import argparse
import json
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xstab.cli.reading import add_reading_flags, reading_settings, with_reading_flags
from xstab.errors import XstabError

if TYPE_CHECKING:
    from xstab.audit.comparison import Comparison

ABOUT = """Audit a model update: whose reasons for a decline change? OLD and NEW are joblib, skops,
XGBoost, LightGBM, CatBoost or torch.export files, or two tables of attributions. Loading a joblib
or torch.export file can run any code in it, so load only files that you trust."""
STATUS = "Exit status: 0 if all is well, 1 if a gate is missed, 2 for any error."


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# The arguments of `compare` that are flags as they stand, by heading: (type, placeholder, help).
OPTIONS: dict[str, dict[str, tuple[Any, str, str]]] = {
    "decisions": {
        "adverse": (str, "CLASS", "required: the class that leads to a decline; or high or low"),
        "threshold": (float, "P", "decline from this probability of the adverse class (0.5)"),
        "new_adverse": (str, "CLASS", "the new model's, if it differs"),
        "new_threshold": (float, "P", "the new model's, if it differs"),
        "reference": (
            str,
            "GROUP",
            "approved (by both; the default), old, cutoff, all, or a table",
        ),
        "max_reasons": (int, "N", "the most reasons for a row (4)"),
    },
    "columns": {
        "id": (str, "COLUMN", "names each row (its number from 1)"),
        "group": (str, "COLUMN", "break the results down by this column; may be repeated"),
        "old_columns": (_names, "A,B", "its columns in order, if the model does not name them"),
        "new_columns": (_names, "A,B", "the same for the new model"),
        "old_missing": (float, "CODE", "the `missing` that an XGBoost file was trained with"),
        "new_missing": (float, "CODE", "the same for the new model"),
        "scores": (_names, "OLD,NEW", "with attribution tables: the score columns of DATA"),
    },
    "reason codes, outcomes and chance": {
        "reasons": (str, "FILE", "a table or YAML file that maps features to reason codes"),
        "label": (str, "COLUMN", "the outcomes, in DATA and in the training rows"),
        "bad_label": (str, "VALUE", "the adverse outcome, if the label is not the models' class"),
        "twin": (str, "FILE", "the old recipe, retrained with another seed; may be repeated"),
        "train": (str, "DATA", "the old model's training rows, to make twins from"),
        "refits": (int, "N", "how many twins to make (5)"),
    },
    "explaining": {
        "explainer": (str, "NAME", "auto, tree_shap, kernel_shap, lime, or a gradient explainer"),
        "target": (str, "SCALE", "auto, log_odds or probability"),
        "samples": (int, "N", "for an explainer that samples"),
        "background": (int, "N", "how many rows of the reference group to use"),
        "k": (int, "K", "for the top-k metrics (4)"),
        "seed": (int, "N", "for all random draws (0)"),
    },
}
NAMES = [name for options in OPTIONS.values() for name in options]


def main(arguments: Sequence[str]) -> int:
    args = _parser().parse_intermixed_args(arguments)
    try:
        with redirect_stdout(sys.stderr):  # a model's chatter must not spoil the JSON
            result = _audit(args)
            page = result.save(args.out)
        text = json.dumps(result.to_dict(), indent=1) if args.json else f"{result}\n\nSee {page}"
        print(text, flush=True)
    except XstabError as error:
        raise XstabError(with_reading_flags(_with_flags(str(error)))) from None
    except OSError:
        raise
    except (Exception, SystemExit) as error:  # left alone, Python would exit 1, like a missed gate
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        raise XstabError(f"Unexpected {type(error).__name__} in {where}: {error}") from error
    return 0 if result.passed else 1


def _audit(args: argparse.Namespace) -> "Comparison":
    from xstab.audit.api import compare
    from xstab.audit.folder import checksum
    from xstab.audit.gate import checked_limits
    from xstab.audit.options import check_adverse

    under, over = _limits(args.fail_under, "under", max), _limits(args.fail_over, "over", min)
    checked_limits(under, over)
    check_adverse(args.adverse)
    paths = _paths(args)
    _check_folder(args, paths.values())

    loaded, notes, warnings = _load(paths, args)
    given = {name: value for name in NAMES if (value := getattr(args, name)) is not None}
    twins = [loaded.pop(name) for name in paths if name.startswith("twin")]
    given.pop("twin", None)
    given |= {"gate_on": args.gate_on, "page_rows": not args.no_page_rows, "twins": twins}
    try:
        result = compare(
            **given | loaded, fail_under=under, fail_over=over, progress=not args.quiet
        )
    except XstabError as error:  # another version of a library is a likely cause
        raise XstabError(" ".join([str(error), *warnings])) from None
    files = {f"{path} ({name})": checksum(path) for name, path in paths.items()}
    return replace(
        result,
        settings=result.settings | {"files": {name: str(path) for name, path in paths.items()}},
        statements={"Files": f"{', '.join(files)}.", **result.statements},
        warnings=[_with_flags(warning) for warning in (*warnings, *result.warnings)],
        notes=result.notes + notes,
        provenance=result.provenance | {"checksums": files},
    )


def _paths(args: argparse.Namespace) -> dict[str, Path]:
    """The files by their part in the audit, models first."""
    from xstab.audit.options import REFERENCES

    files = {"old": args.old, "new": args.new}
    files |= {f"twin {number}": file for number, file in enumerate(args.twin or (), start=1)}
    files |= {"rows": args.data, "train": args.train, "reasons": args.reasons}
    # A file called `old` or `cutoff` was a table before those were names of groups.
    is_file = args.reference in ("old", "cutoff") and args.reference != args.old
    if args.reference not in REFERENCES or (is_file and Path(args.reference).is_file()):
        files["reference"] = args.reference
    return {name: Path(file).expanduser() for name, file in files.items() if file is not None}


def _load(
    paths: dict[str, Path], args: argparse.Namespace
) -> tuple[dict[str, Any], list[str], list[str]]:
    """The models and tables, with notes and warnings about their files."""
    from xstab.adapters.model_files import RUNS_CODE, load_model, model_format
    from xstab.adapters.table_files import Reader, read_rows
    from xstab.data.reading import read_table

    reading = reading_settings(args)
    loaded: dict[str, Any] = {}
    readers, notes, warnings = [], [], []
    for name, path in paths.items():
        is_side = name in ("old", "new") or name.startswith("twin")
        if name == "reasons":
            loaded[name] = path
        elif is_side and (form := model_format(path)):
            if form in RUNS_CODE:
                print(f"Loading {path} with {form}, which can run code in the file.")
            loaded[name], versions = load_model(path, form, args.trust)
            warnings += versions
            if name in ("old", "new"):
                spare = [*(args.group or ()), *filter(None, [args.label])]
                readers.append(Reader(loaded[name], getattr(args, f"{name}_columns"), spare))
        else:
            settings = reading | {"types": {}} if is_side else reading
            if name == "train" and "types" in settings:  # it may lack the groups' columns
                present = read_table(path, **{k: v for k, v in settings.items() if k != "types"})
                own = {n: kind for n, kind in settings["types"].items() if n in present}
                settings = settings | {"types": own}
            users = readers[:1] if name == "train" else readers
            loaded[name] = read_rows(path, settings, args.id, users)
            notes += loaded[name].attrs["notes"]
            warnings += loaded[name].attrs["warnings"]
    return loaded, notes, list(dict.fromkeys(warnings))


def _check_folder(args: argparse.Namespace, inputs: Iterable[Path]) -> None:
    from xstab.audit.folder import FILES, check_folder

    written = {(args.out / name).resolve() for name in FILES}
    if clash := {path.resolve() for path in inputs} & written:
        raise XstabError(f"The results would overwrite {clash.pop()}. Give --out another folder.")
    optional = ["outcomes.csv"] * bool(args.label) + ["twins.csv"] * bool(args.twin or args.train)
    check_folder(args.out, [*FILES, *optional])


def _limits(texts: list[str], way: str, strictest: Callable[..., float]) -> dict[str, float]:
    limits: dict[str, float] = {}
    for text in texts:
        name, _, limit = text.partition("=")
        try:
            value = float(limit)
        except ValueError:
            raise XstabError(
                f"--fail-{way} takes a metric and a number, as in sa=0.8, not '{text}'."
            ) from None
        limits[name.strip()] = strictest(value, limits.get(name.strip(), value))
    return limits


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _with_flags(message: str) -> str:
    """`new_adverse` in a message of the library's is --new-adverse here."""
    names = "|".join([*NAMES, "fail_under", "fail_over", "gate_on"])
    return re.sub(
        rf"`({names})`", lambda match: _flag(match[1]), message.replace("`twins`", "`twin`")
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="xstab compare",
        usage="%(prog)s OLD NEW [DATA] --adverse CLASS [options]",
        description=ABOUT,
        epilog=STATUS,
        allow_abbrev=False,
    )
    several: dict[str, Any] = {"action": "extend", "type": _names, "default": []}
    add = parser.add_argument
    add("old", metavar="OLD", help="the model in use, or its attributions")
    add("new", metavar="NEW", help="its successor, or its attributions")
    add("data", metavar="DATA", nargs="?", help="the rows, in any format of read_table")
    add("--trust", **several, metavar="TYPE,TYPE", help="types that a skops file may hold")
    for heading, options in OPTIONS.items():
        add = parser.add_argument_group(heading).add_argument
        for name, (kind, placeholder, purpose) in options.items():
            action = "append" if name in ("group", "twin") else "store"
            add(_flag(name), action=action, type=kind, metavar=placeholder, help=purpose)
    add = parser.add_argument_group("output").add_argument
    add(
        "--out",
        type=lambda text: Path(text).expanduser(),
        default="comparison",
        metavar="FOLDER",
        help="where to write the page, the tables and the JSON (comparison)",
    )
    add("--fail-under", **several, metavar="METRIC=LIMIT", help="exit 1 below this, as in sa=0.8")
    add("--fail-over", **several, metavar="METRIC=LIMIT", help="exit 1 above this, as in psi=0.1")
    add(
        "--gate-on",
        choices=("value", "interval"),
        default="value",
        help="whether a figure must keep its limit, or its whole 95%% interval (value)",
    )
    add("--no-page-rows", action="store_true", help="leave every row and id out of the page")
    add("--json", action="store_true", help="print the JSON in place of the findings")
    add("--quiet", action="store_true", help="show no progress")
    add_reading_flags(parser)
    return parser
