"""`xstab init DATA --label COLUMN`: show what a table holds, and write a config for it."""

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast, get_args

import pandas as pd

from xstab.cli.flags import add_reading_flags, reading_settings, with_reading_flags
from xstab.cli.init_label import (
    LEAK_AUC,
    OTHER_TASKS,
    described,
    label_rule,
    leaks_of,
    rare_classes,
)
from xstab.cli.starter import built_in, flow, own, starter
from xstab.config.datasets import Task
from xstab.config.models import Model
from xstab.config.own_models import OwnModel
from xstab.data.dataset import labelled
from xstab.data.encoding import MOST_FEATURES
from xstab.data.extremes import huge_cells
from xstab.data.labels import labels_of
from xstab.data.outcome import Outcome, minority_size
from xstab.data.profile import Column, likely_entity, profile
from xstab.data.reading import read_table
from xstab.data.user import check_entity, check_finite, require_columns
from xstab.errors import XstabError, counted, listing
from xstab.shifts.suggest import Suggestion, chosen, shared_id, suggest_rolling, suggest_shifts

FEWEST_OF_A_CLASS = 10


def main(arguments: list[str]) -> int:
    args = parser().parse_args(arguments)
    if args.output.exists() or args.output.is_symlink():
        raise XstabError(f"{args.output} exists, and is left as it is. Choose another --output.")
    reading = reading_settings(args)
    model = _own_model(args) if args.model else None
    try:
        table = read_table(args.DATA, **reading)
    except XstabError as error:
        raise XstabError(with_reading_flags(str(error))) from None
    print(f"{args.DATA}: {counted(len(table), 'row')}, {counted(table.shape[1], 'column')}")
    for note in table.attrs.pop("notes"):
        print(f"  {note}")
    try:
        text = _config(table, reading, model, args)
    except XstabError as error:
        raise XstabError(f"{args.DATA.name}: {error}") from None
    args.output.parent.mkdir(parents=True, exist_ok=True)
    with args.output.open("x", encoding="utf-8") as file:
        file.write(text)
    command = "xstab run" if args.output == Path("config.yaml") else f"xstab run {args.output}"
    print(f"\nWrote {args.output}. Check it, then start it with: {command}")
    return 0


def _config(
    table: pd.DataFrame,
    reading: dict[str, Any],
    model: tuple[str, Model] | None,
    args: argparse.Namespace,
) -> str:
    require_columns(table, [args.label], "--label")
    dropped = [*args.drop, args.id] if args.id else args.drop
    require_columns(table, dropped, "--drop or --id")
    require_columns(table, [args.time] if args.time else [], "--time")
    if args.time and args.time in (args.label, args.entity):
        raise XstabError(f"'{args.time}' cannot be the --time, and the label or entity as well.")
    unlabelled = table[args.label].isna()
    whole, table = table, table[~unlabelled]
    rule, remarks = label_rule(table[args.label], args)
    found, applied = labels_of(table[args.label], rule)
    labels, outcome = found.to_numpy(), Outcome.of(applied)
    if minority_size(labels) < FEWEST_OF_A_CLASS:
        needs = "of each" if outcome.task == "binary" else "rows besides its commonest value"
        has = described(labels, outcome)
        raise XstabError(f"the label has {has}, and needs {FEWEST_OF_A_CLASS} {needs}.")

    columns = profile(table.drop(columns=args.label))
    if args.new:
        shifts = [_file_shift(whole, columns, reading, args)]
    else:
        time = next((c for c in columns if c.name == args.time), None)
        offered = [c for c in columns if c.name not in (*args.drop, args.entity)]
        shifts = suggest_shifts(table, offered, labels, time)
    left_out = {c.name: c.left_out for c in columns if c.left_out}
    left_out |= {s.settings["column"]: "date" for s in chosen(shifts) if s.in_time}
    entity, on_entity = _entity(table, [c for c in columns if left_out.get(c.name) != "date"], args)
    left_out |= dict.fromkeys(dropped, "as asked")
    left_out |= {entity: "entity"} if entity else {}
    features = [column.name for column in columns if column.name not in left_out]
    if not 0 < len(features) <= MOST_FEATURES:
        raise XstabError(
            f"it has {len(features):,} usable features, and needs 1 to {MOST_FEATURES:,}."
        )
    check_finite(whole[[*features, args.label]])
    if not chosen(shifts) and table[features].select_dtypes("number").empty:
        if not shifts:
            raise XstabError("it has no number to add noise to, and no group to shift. Use --new.")
        shifts[0] = replace(shifts[0], likely=True)

    rolling = suggest_rolling(shifts, labelled(table, found, applied), entity)
    if rolling:  # the others would be averaged with it, so they become comments
        shifts = [rolling, *(replace(shift, likely=False) for shift in shifts)]

    print(f"\n{_overview(columns, left_out)}\n")
    print(f"Label {flow(rule)}: {described(labels, outcome)}.")
    if outcome.task != "binary" and not args.task:
        print(f"So the task is {outcome.task}. {OTHER_TASKS}")
    if rare := rare_classes(labels, outcome, FEWEST_OF_A_CLASS):
        print(
            f"Warning: these classes have under {FEWEST_OF_A_CLASS} rows, and yet count fully in "
            f"the macro AUC: {listing(rare)}. If they are stray codes, declare them as `missing`."
        )
    if unlabelled.any():
        print(f"Warning: {unlabelled.sum():,} rows have a missing label, and will be left out.")
    if on_entity:
        print(on_entity)
    for huge in huge_cells(whole[[*features, args.label]]):
        flags = " ".join(f"--missing={code}" for code in huge.codes)
        print(f"Warning: {huge} If that is a code for no value, add {flags} or set `missing`.")
    remarks["entity"] = "the rows of one of these are held out together"
    remarks["drop"] = "not features, but a shift can still use them"
    if leaks := leaks_of(table[features], labels, outcome):
        remarks["drop"] += f". Add {flow(leaks)}? Each alone gives the label away"
    for name in leaks:
        print(
            f"Warning: '{name}' gives the label away: alone, it has an AUC of {LEAK_AUC} or more. "
            "If it is not known before the outcome, add it to `drop`."
        )
    for shift in (shift for shift in chosen(shifts) if shift.old):
        print(f"Suggested shift {flow(shift.settings)}: {shift.old:,} old rows, {shift.new:,} new.")

    dataset = {"path": _relative(args.DATA, args.output), "label": rule, "drop": list(left_out)}
    dataset |= {"entity": entity} if entity else {}
    name = args.DATA.name.partition(".")[0]
    if model:
        recipe = own(flow(model[0]), model[1], len(table), outcome.task)
    else:
        recipe = built_in(len(table), outcome.task, rolling=bool(rolling))
    return starter(
        name, dataset | reading, remarks, shifts, recipe, features=len(features), outcome=outcome
    )


def _own_model(args: argparse.Namespace) -> tuple[str, Model]:
    """The `kind` of --model, relative to the config, and its settings. This builds it once."""
    try:
        settings = cast(Model, OwnModel.parse(args.model, {}, Path.cwd()))
    except XstabError as error:
        raise XstabError(f"--model: {error}") from None
    where, _, name = args.model.rpartition(":")
    if where.endswith(".py"):
        return f"{_relative(Path(where).expanduser(), args.output)}:{name}", settings
    return args.model, settings


def _entity(
    table: pd.DataFrame, columns: list[Column], args: argparse.Namespace
) -> tuple[str | None, str | None]:
    """The column by which to hold out rows together, and what to tell the user."""
    if args.entity:
        check_entity(table, args.entity, args.label)
        return args.entity, f"The rows of each '{args.entity}' will be held out together."
    if not (found := likely_entity(table, columns)):
        return None, None
    if found.sure:
        message = f"{found}, so it is the `entity`: the rows of each are held out together."
        return found.name, message
    return None, (
        f"Warning: {found}. If rows that share one are about the same person or thing, a model can "
        "recognise them, and will look better than it is. Then name that column with --entity."
    )


def _file_shift(
    table: pd.DataFrame, columns: list[Column], reading: dict[str, Any], args: argparse.Namespace
) -> Suggestion:
    settings = {"kind": "file", "path": _relative(args.new, args.output)}
    if name := args.id or shared_id(table, read_table(args.new, **reading), columns):
        print(f"The rows of {args.new} are matched by '{name}'.")
        settings["id"] = name
    return Suggestion(settings, 0, 0, likely=True)


def _overview(columns: list[Column], left_out: dict[str, str]) -> str:
    rows = [("column", "type", "missing", "distinct", "use")]
    for c in columns:
        use = f"left out: {left_out[c.name]}" if c.name in left_out else "feature"
        rows.append((c.name, c.type, f"{c.missing:,}", f"{c.distinct:,}", use))
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{n:{width}}  {t:8}  {m:>9}  {d:>9}  {u}" for n, t, m, d, u in rows)


def _relative(path: Path, config: Path) -> str:
    if not path.is_file():
        raise XstabError(f"there is no file {path}.")
    return Path(os.path.relpath(path.resolve(), config.resolve().parent)).as_posix()


def _threshold(text: str) -> float | str:
    return text if text == "median" else float(text)


def parser() -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(prog="xstab init", description="Write a config for your table.")
    add = found.add_argument
    add("DATA", type=Path, help="a CSV, Excel, Parquet, Feather, Stata, SAS or JSON Lines file")
    add("--label", required=True, metavar="COLUMN", help="the column to predict")
    add("--task", choices=get_args(Task), help="by default it is worked out from the label")
    rule = found.add_mutually_exclusive_group().add_argument
    rule("--positive", action="append", metavar="VALUE", help="a positive class; may be repeated")
    rule(
        "--above", type=_threshold, metavar="NUMBER", help="positive above this, or above `median`"
    )
    add(
        "--drop",
        action="append",
        default=[],
        metavar="COLUMN",
        help="not a feature; may be repeated",
    )
    add("--model", metavar="FILE.py:NAME", help="your function that returns an unfitted model")
    add("--entity", metavar="COLUMN", help="such as the customer, whose rows are held out together")
    shift = found.add_mutually_exclusive_group().add_argument
    shift("--time", metavar="COLUMN", help="orders the rows in time; the later ones are the shift")
    shift("--new", type=Path, metavar="FILE", help="a later extract of the table, as the shift")
    add("--id", metavar="COLUMN", help="matches the rows of the two extracts")
    add("-o", "--output", type=Path, default=Path("config.yaml"), help="default: config.yaml")
    add_reading_flags(found)
    return found
