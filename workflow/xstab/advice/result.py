"""The result of `advise`, which can be shown, saved and loaded."""

import os
import textwrap
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import xstab
from xstab.advice import words
from xstab.advice.lasting import CURVE
from xstab.errors import XstabError, listing
from xstab.metrics.intervals import Measure, mean, share
from xstab.model.decisions import Policy
from xstab.store.atomic import write_text
from xstab.store.csv import write_csv
from xstab.store.folder import PAGE, SUMMARY, FolderKind, Writers
from xstab.store.header import FORMAT_VERSION, as_json, decode, naming
from xstab.store.tables import read_frame, storable, write_frame

ROWS, PLANS, FOLLOWED = "declined.parquet", "plans.parquet", "followed.parquet"
FILES = (PAGE, SUMMARY, ROWS, PLANS, FOLLOWED, "declined.csv", "plans.csv", "followed.csv")
ADVICE = FolderKind("advice", ROWS, FILES)
GROUPS = ["column", "group", "declined"]
GROUPS += [name + end for name in ("with_plan", "effort") for end in ("", "_ci_low", "_ci_high")]
MIXED = ("now", "target")  # hold numbers and levels, which Parquet keeps apart
VALUE = "value:"  # before a column of the rows' own, since one may be called `id`
RECORDED = ("passed", "settings", "findings", "statements", "provenance", "warnings", "notes")
SHOWN_PLANS = 5


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Advice:
    """What declined rows must change. `print` gives the findings, and a notebook shows the page.

    `rows` has a line for each declined row, and `plans` one for each change. `followed` has the
    table's own columns with each row's first plan applied, indexed by id, and leaves out the rows
    without one. `survival` has a line for each margin that was tried on an earlier model or on
    twins. `passed` is False if no margin gave the survival that `holds` asked for.
    """

    rows: pd.DataFrame
    plans: pd.DataFrame
    followed: pd.DataFrame
    groups: pd.DataFrame
    survival: pd.DataFrame
    policy: Policy
    passed: bool
    settings: dict[str, Any]
    findings: list[str]
    statements: dict[str, str]
    provenance: dict[str, Any]
    warnings: list[str]
    notes: list[str]

    @property
    def margin(self) -> float:
        """The room that every plan has to spare: in log-odds, or in a number's units."""
        return self.settings["margin"]

    @property
    def summary(self) -> dict[str, Measure]:
        """The share of the declined rows `with_plan`, and the mean `effort` of their plans."""
        with_plan = share(self.rows["status"] == words.PLAN)
        return {"with_plan": with_plan, "effort": mean(self.rows["effort"], high=float("inf"))}

    @property
    def commonest(self) -> pd.DataFrame:
        """The rows' first plans by what they change, with the commonest first."""
        return words.commonest(self.plans)

    def letter(self, id: Any) -> str:
        """One declined row's plans, in words."""
        ids = self.rows["id"]
        found = self.rows[ids.astype("str") == str(id)]
        found = found if len(found) else self.rows[ids.isin([id])]
        if not len(found):
            raise XstabError(f"No declined row has the id '{id}'. An approved row needs no plan.")
        return next(words.letters(found, self.plans, self.policy, self.settings))

    def to_dict(self) -> dict[str, Any]:
        """Everything but the rows, in JSON's types. An undefined value is None."""
        summary = pd.DataFrame(map(asdict, self.summary.values()), list(self.summary))
        counts = self.rows["status"].value_counts()
        return {
            "format_version": FORMAT_VERSION,
            "xstab": xstab.__version__,
            **{name: getattr(self, name) for name in RECORDED},
            "policy": asdict(self.policy),
            "counts": {n: int(counts.get(n, 0)) for n in (words.PLAN, *words.NO_PLAN)},
            "summary": dict(zip(summary.index, _records(summary), strict=True)),
            **{name: _records(getattr(self, name)) for name in ("commonest", "groups", "survival")},
        }

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        from xstab.report.advice.page import page

        return page(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the advice into the folder, and return the page's path. A failure writes nothing.

        Earlier advice there is replaced. Any other file that is in the way is an error.
        """
        ids = self.followed.index
        followed = {f"{VALUE}{name}": storable(column) for name, column in self.followed.items()}
        for_people = self.followed.reset_index(allow_duplicates=True)
        writers: Writers = {
            PAGE: partial(write_text, self.to_html()),
            SUMMARY: partial(write_text, as_json(self.to_dict())),
            PLANS: partial(write_frame, _apart(self.plans)),
            FOLLOWED: partial(write_frame, pd.DataFrame({"id": ids} | followed), id=ids.name),
            "declined.csv": partial(write_csv, self.rows),
            "plans.csv": partial(write_csv, self.plans),
            "followed.csv": partial(write_csv, for_people),
        }
        return ADVICE.write(Path(folder).expanduser(), writers, self.rows, self.settings, ())

    def __repr__(self) -> str:
        filled = partial(textwrap.fill, width=100, break_long_words=False, break_on_hyphens=False)
        parts = [filled(paragraph) for paragraph in self.findings]
        if len(plans := self.commonest.head(SHOWN_PLANS)):
            lines = (f"{each.share:7.1%}  {each.plan}" for each in plans.itertuples())
            parts.append("\n".join(["The commonest plans:", *lines]))
        parts += [filled(f"Search: {self.statements['Search']}")]
        parts += [filled(f"Warning: {warning}") for warning in self.warnings]
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        from xstab.report.advice.page import in_a_notebook

        return in_a_notebook(self)


def load_advice(folder: str | os.PathLike[str]) -> Advice:
    """The advice that `advise` saved in a folder.

    Example:
        advice = xstab.load_advice("advice")
        print(advice.letter(17))
    """
    folder = Path(folder).expanduser()
    if not (folder / ROWS).is_file():
        raise XstabError(f"{folder} holds no advice. Give the folder that `advise` saved.")
    rows, _ = read_frame(folder / ROWS)
    if changed := sorted({SUMMARY, PLANS, FOLLOWED} - ADVICE.earlier_files(folder)):
        raise XstabError(
            f"{folder} has lost {listing(changed)}, or that was changed after the advice was "
            "saved. Restore it from a copy, since new advice need not be what was issued."
        )
    followed, header = read_frame(folder / FOLLOWED)
    followed = followed.set_index("id").rename(columns=lambda name: name.removeprefix(VALUE))
    with naming(folder / SUMMARY, KeyError, TypeError):
        summary = decode((folder / SUMMARY).read_bytes(), folder / SUMMARY)
        return Advice(
            rows=rows,
            plans=_together(read_frame(folder / PLANS)[0]),
            followed=followed.rename_axis(header["id"]),
            groups=_table(summary["groups"], GROUPS),
            survival=_table(summary["survival"], CURVE),
            policy=Policy(**summary["policy"]),
            **{name: summary[name] for name in RECORDED},
        )


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _table(records: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=columns).fillna(float("nan")).infer_objects()


def _apart(plans: pd.DataFrame) -> pd.DataFrame:
    """With the levels in columns of their own."""
    found = {}
    for name in MIXED:
        is_level = plans[name].map(lambda value: isinstance(value, str)).astype(bool)
        found[name] = plans[name].mask(is_level).astype(float)
        found[f"{name}_level"] = plans[name].where(is_level).astype("str")
    return plans.assign(**found)


def _together(plans: pd.DataFrame) -> pd.DataFrame:
    levels = {name: plans.pop(f"{name}_level").astype(object) for name in MIXED}
    if levels["target"].isna().all():
        return plans
    return plans.assign(**{n: each.where(each.notna(), plans[n]) for n, each in levels.items()})
