"""The flags that commands share: those of an audit, and those that say how to read a table."""

import argparse
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from xstab.config.datasets import Reading
from xstab.errors import XstabError

# The settings of `Reading` whose flags take something other than one word.
_FORMS: dict[str, dict[str, Any]] = {
    "types": {"action": "append", "metavar": "COLUMN=TYPE"},
    "missing": {"action": "append", "metavar": "CODE"},
    "sheet": {"type": lambda text: int(text) if text.isdigit() else text},
    "header_row": {"type": int, "metavar": "N"},
}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


_SEVERAL: dict[str, Any] = {"action": "extend", "type": _names, "default": []}
# The arguments of `compare` that are flags as they stand, by heading: (type, placeholder, help).
OPTIONS: dict[str, dict[str, tuple[Any, str, str]]] = {
    "decisions": {
        "adverse": (
            str,
            "CLASS",
            "required: the class that leads to a decline, or A,B; or high or low",
        ),
        "threshold": (
            float,
            "P",
            "decline from this probability of the adverse class (0.5), or from this score",
        ),
        "new_adverse": (str, "CLASS", "the new model's, if it differs"),
        "new_threshold": (float, "P", "the new model's, if it differs"),
        "reference": (
            str,
            "GROUP",
            "approved (by both; the default), old, cutoff, all, or a table",
        ),
        "task": (str, "regression", "the models are torch modules that predict a number"),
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
    "weights and exposure": {
        "weight": (str, "COLUMN", "weighs each row's outcome"),
        "exposure": (str, "COLUMN", "multiplies a prediction, which is for one unit of it"),
        "offset": (str, "COLUMN", "or is added to the model's margin"),
        "ignore_offset": (bool, "", "judge a model that records one as if it were 0"),
        "base_margin": (str, "WHICH", "XGBoost models had one in training: yes, no, old or new"),
    },
    "advice": {
        "advice": (str, "FOLDER", "issued plans, or a table of changed rows; may be repeated"),
        "actions": (str, "FILE", "or what applicants can change, to make the old model's plans"),
        "max_changes": (int, "N", "the most features that such a plan changes (3)"),
        "margin": (float, "M", "the room that it has to spare, in log-odds (0)"),
    },
    "for a validator": {
        "about": (str, "FILE", "the models' names, the period and the owner, for a page to sign"),
    },
    "explaining": {
        "explainer": (
            str,
            "NAME",
            "auto, native, points_below_max, tree_shap, kernel_shap, lime, a gradient explainer, "
            "or FILE.py:NAME",
        ),
        "target": (str, "SCALE", "auto, log_odds, probability or margin"),
        "samples": (int, "N", "for an explainer that samples"),
        "background": (
            int,
            "N",
            "reference rows to use. The default sampler spends --samples times as many scores",
        ),
        "k": (int, "K", "for the top-k metrics (4)"),
        "seed": (int, "N", "for all random draws (0)"),
    },
}
NAMES = [name for options in OPTIONS.values() for name in options]


def form_of_flag(name: str, kind: Any, placeholder: str) -> dict[str, Any]:
    """The keywords of `add_argument` for one of the options."""
    if kind is bool:
        return {"action": "store_true"}
    action = "append" if name in ("group", "twin", "adverse", "advice") else "store"
    return {"action": action, "type": kind, "metavar": placeholder}


def audit_parser(
    command: str, usage: str, about: str, status: str, *, out: str, tables: bool
) -> argparse.ArgumentParser:
    """`out` is the default folder. With `tables`, attributions may stand for the models."""
    parser = argparse.ArgumentParser(command, usage, about, status, allow_abbrev=False)
    add: Callable[..., object] = parser.add_argument
    or_table = ", or its attributions" if tables else ""
    add("old", metavar="OLD", help=f"the model in use{or_table}")
    add("new", metavar="NEW", help=f"its successor{or_table}")
    add("data", metavar="DATA", nargs="?" if tables else None, help="the table of rows")
    add = add_flags(parser, OPTIONS, out, () if tables else ["scores"])
    add("--fail-under", **_SEVERAL, metavar="METRIC=LIMIT", help="exit 1 below this, as in sa=0.8")
    add("--fail-over", **_SEVERAL, metavar="METRIC=LIMIT", help="exit 1 above this, as in psi=0.1")
    add(
        "--gate-on",
        choices=("value", "interval"),
        default="value",
        help="whether a figure must keep its limit, or its whole 95%% interval (value)",
    )
    add("--mlflow", action="store_true", help="log the result to a run of MLflow")
    return parser


def add_flags(
    parser: argparse.ArgumentParser,
    options: dict[str, dict[str, tuple[Any, str, str]]],
    out: str,
    without: Collection[str] = (),
) -> Callable[..., object]:
    """Those of every command that reads a model and rows. What is returned adds to the output's."""
    parser.add_argument(
        "--trust", **_SEVERAL, metavar="TYPE,TYPE", help="types that a skops file may hold"
    )
    for heading, flags in options.items():
        add = parser.add_argument_group(heading).add_argument
        for name, (kind, placeholder, purpose) in flags.items():
            if name not in without:
                add(flag(name), **form_of_flag(name, kind, placeholder), help=purpose)
    add = parser.add_argument_group("output").add_argument
    add(
        "--out",
        type=lambda text: Path(text).expanduser(),
        default=out,
        metavar="FOLDER",
        help=f"where to write the page and the other results ({out})",
    )
    add("--no-page-rows", action="store_true", help="leave every row and id out of the page")
    add("--json", action="store_true", help="print the JSON in place of the findings")
    add("--quiet", action="store_true", help="show no progress")
    add_reading_flags(parser)
    return add


def limits_of(texts: list[str], way: str, strictest: Callable[..., float]) -> dict[str, float]:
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


def with_flags(message: str) -> str:
    """The library's message, with each keyword as its flag: `new_adverse` is --new-adverse."""
    aims = ["keep", "gain", "strength", "max_loss", "max_trees", "fit_on", "keep_also"]
    names = "|".join([*NAMES, "fail_under", "fail_over", "gate_on", *aims])
    return re.sub(
        rf"`({names})`", lambda match: flag(match[1]), message.replace("`twins`", "`twin`")
    )


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading tables").add_argument
    for name, setting in Reading.model_fields.items():
        add(flag(name), dest=name, help=setting.description, **_FORMS.get(name, {}))


def reading_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `read_table` that the flags give."""
    given = {name: getattr(args, name) for name in Reading.model_fields}
    given = {name: value for name, value in given.items() if value is not None}
    for text in given.pop("types", []):
        column, _, kind = text.rpartition("=")
        if not column:
            raise XstabError(f"--type takes a column and a type, as in zip=category, not '{text}'.")
        given.setdefault("types", {})[column.strip()] = kind.strip()
    return given


def with_reading_flags(message: str) -> str:
    """A message of `read_table`, followed by the flags for the settings that it names."""
    flags = [
        "--type COLUMN=TYPE" if name == "types" else flag(name)
        for name in Reading.model_fields
        if re.search(rf"\b{name}: ", message)
    ]
    return f"{message} On the command line: {', '.join(flags)}." if flags else message


def flag(setting: str) -> str:
    return "--type" if setting == "types" else f"--{setting.replace('_', '-')}"
