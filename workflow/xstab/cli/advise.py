"""`xstab advise MODEL DATA`."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xstab.cli import two_models
from xstab.cli.flags import OPTIONS, add_flags, flag, with_flags, with_reading_flags
from xstab.config.actions import Asked, read_actions
from xstab.config.audit import check_adverse
from xstab.config.kinds import validate
from xstab.errors import XstabError
from xstab.plan.digest import checksum

ABOUT = """For each declined row, find the plan of least effort that wins the model's approval.
MODEL is a file as for `xstab compare`, so load only files that you trust. Without --actions, it
writes actions.yaml for you to edit, and stops."""
STATUS = "Exit status: 0 if all is well, 1 if no margin is enough for --holds, 2 for any error."
STARTER = Path("actions.yaml")
_AUDIT = {name: option for options in OPTIONS.values() for name, option in options.items()}
# By heading, the keywords of `advise`: (type, placeholder, help).
FLAGS: dict[str, dict[str, tuple[Any, str, str]]] = {
    "decisions": {name: _AUDIT[name] for name in ("adverse", "threshold")}
    | {"task": (str, "regression", "the model is a torch module that predicts a number")},
    "plans": {
        "actions": (str, "FILE", "how each feature can change"),
        "max_changes": (int, "N", "the most features that one plan changes (3)"),
        "plans": (int, "N", "how many plans a row gets, which differ in their features (1)"),
        "reference": (str, "DATA", "the rows whose percentiles measure effort (DATA)"),
        "patience": (float, "N", "multiplies the work after which a row is given up (1)"),
        "threads": (int, "N", "for the exact search (one for each core)"),
    },
    "advice that lasts": {
        "margin": (float, "M", "room to spare: in log-odds, or in a regressor's units"),
        "holds": (float, "SHARE", "or the share of plans that should survive a retraining"),
        "earlier": (str, "MODEL", "the model that this one replaced"),
        "earlier_threshold": (float, "P", "the earlier model's, if it differs"),
        "twin": (str, "FILE", "the same recipe, retrained with another seed; may be repeated"),
        "train": (str, "DATA", "the model's training rows, to make twins from"),
        "label": (str, "COLUMN", "the outcomes in the training rows"),
        **{name: _AUDIT[name] for name in ("bad_label", "refits", "seed")},
    },
    "weights and exposure": OPTIONS["weights and exposure"],
    "columns": {name: _AUDIT[name] for name in ("id", "group")}
    | {"columns": _AUDIT["old_columns"], "model_missing": _AUDIT["old_missing"]},
}
NAMES = [name for flags in FLAGS.values() for name in flags]
FILES = ("earlier", "twin", "train", "reference")


def parser() -> ArgumentParser:
    usage = "%(prog)s MODEL DATA --adverse CLASS --actions FILE [options]"
    found = ArgumentParser("xstab advise", usage, ABOUT, STATUS, allow_abbrev=False)
    add = found.add_argument
    add("model", metavar="MODEL", help="the model in use")
    add("data", metavar="DATA", help="the table of rows")
    add_flags(found, FLAGS, "advice")
    return found


def main(arguments: Sequence[str]) -> int:
    args = parser().parse_intermixed_args(arguments)
    try:
        if args.actions is None:
            return _write_starter(args)
        return two_models.report(lambda: _advised(args), args)
    except XstabError as error:
        raise XstabError(_with_flags(str(error))) from None


def _advised(args: Namespace) -> two_models.Result:
    from xstab.advice.result import ADVICE
    from xstab.advising.api import advise

    given = {name: getattr(args, name) for name in NAMES if name not in FILES}
    given = {name: value for name, value in given.items() if value is not None}
    check_adverse(args.adverse)
    validate(Asked, {name: given[name] for name in Asked.model_fields if name in given})
    given["actions"] = read_actions(args.actions)
    files = {"model": args.model, "earlier": args.earlier}
    files |= {f"twin {number}": file for number, file in enumerate(args.twin or (), start=1)}
    files |= {"rows": args.data, "train": args.train, "reference": args.reference}
    sources = two_models.sources_of(files)
    paths = two_models.only_files(sources)
    two_models.check_inputs_survive(paths.values(), args.out, ADVICE.files)
    ADVICE.check(args.out, ADVICE.files)

    loaded, notes, warnings = _loaded(sources, args)
    given["twins"] = [loaded.pop(name) for name in sources if name.startswith("twin")]
    given["adverse"] = two_models.adverse_of(args.adverse, loaded["model"])
    given["missing"] = given.pop("model_missing", None)
    given |= {"page_rows": not args.no_page_rows, "progress": not args.quiet}
    advice = two_models.Inputs(given | loaded, paths, notes, warnings).given_to(advise)
    paths["actions"] = Path(args.actions).expanduser()
    named = ", ".join(f"{path} ({name})" for name, path in paths.items())
    return replace(
        advice,
        statements={"Files": f"{named}.", **advice.statements},
        provenance=advice.provenance | {"checksums": {n: checksum(p) for n, p in paths.items()}},
        warnings=[_with_flags(with_flags(each)) for each in (*warnings, *advice.warnings)],
        notes=advice.notes + notes,
    )


def _loaded(
    sources: two_models.Sources, args: Namespace
) -> tuple[dict[str, Any], list[str], list[str]]:
    from xstab.libraries.files import model_format

    for name, path in two_models.only_files(sources).items():
        if name not in ("rows", "train", "reference") and not model_format(path):
            raise XstabError(f"{path} is a table, where a model was expected.")
    return two_models.load_files(sources, args, {"model": args.columns, "earlier": None})


def _write_starter(args: Namespace) -> int:
    from xstab.advising.models import read_with_columns
    from xstab.advising.starter import starter
    from xstab.config.audit import AuditOptions
    from xstab.libraries.registry import resolved
    from xstab.store.atomic import write_text

    if STARTER.exists():
        raise XstabError(f"Say what can change with --actions. {STARTER} is here already.")
    sources = two_models.sources_of({"model": args.model, "rows": args.data})
    try:
        loaded, _, _ = _loaded(sources, args)
    except XstabError as error:
        raise XstabError(with_reading_flags(str(error))) from None
    named = {"id": args.id, "group": args.group, "label": args.label, "old_columns": args.columns}
    named |= {name: getattr(args, name) for name in ("weight", "exposure", "offset")}
    options = AuditOptions(adverse=None, **named)
    (model,), _ = resolved({"model": loaded["model"]})
    _, columns = read_with_columns(model, "model", loaded["rows"], options)
    write_text(starter(loaded["rows"][columns]), STARTER)
    print(
        f"Wrote {STARTER}, in which all the model's {len(columns)} features are frozen. Say there "
        f"how some can change, and run again with --actions {STARTER}."
    )
    return 0


def _with_flags(message: str) -> str:
    """As `with_flags`, for the keywords that only `advise` has."""
    message = message.replace("give it as `missing`", "give it as `model_missing`")
    return re.sub(rf"`({'|'.join(NAMES)})`", lambda match: flag(match[1]), message)
