"""The result of an audit, which can be shown, saved and loaded."""

import html
import math
import os
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import xstab
from xstab.audit import folder as files
from xstab.audit.evidence import Explained
from xstab.audit.figures.noise import Floor
from xstab.audit.findings import Findings, from_summary
from xstab.audit.markdown import as_markdown
from xstab.audit.text import as_text, verdict
from xstab.metrics.intervals import Measure
from xstab.store.atomic import write_text
from xstab.store.csv import write_csv
from xstab.store.folder import Writers
from xstab.store.header import FORMAT_VERSION, as_json, naming
from xstab.store.tables import read_frame, storable, write_frame

RECORDS = (*files.TABLES, *files.OPTIONAL_TABLES, "group_tests")
VALUE = "value:"  # before a column of the rows' own, in the file that also has the advice


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Findings):
    """Whose reasons change. `print` gives the findings, and a notebook shows the page."""

    def to_dict(self) -> dict[str, Any]:
        """Everything but the rows, in JSON's types. An undefined value is None."""
        return plain(
            {
                "format_version": FORMAT_VERSION,
                "xstab": xstab.__version__,
                "passed": self.passed,
                "verdict": verdict(self),
                "gates": [asdict(check) | {"passed": check.passed} for check in self.gates],
                "settings": self.settings,
                "statements": self.statements,
                "counts": self.counts,
                "summary": self.summary,
                "self_agreement": self.self_agreement or None,
                **{name: getattr(self, name).to_dict("records") for name in RECORDS},
                "beyond_noise": self.beyond_noise,
                "noise": self.noise,
                "outcome_rates": self.outcome_rates,
                "provenance": self.provenance,
                "warnings": self.warnings,
                "notes": self.notes,
            }
        )

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def to_markdown(self) -> str:
        """The verdict, the main figures and the gates, for a pull request."""
        return as_markdown(self, "Whose reasons change?", verdict(self))

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        from xstab.report.audit.page import page

        return page(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the audit into the folder, and return the page's path. A failure writes nothing.

        An earlier audit there is replaced. Any other file that is in the way is an error.
        """
        writers = writers_of(self, self)
        settings = plain(self.settings)
        return files.AUDIT.write(
            Path(folder).expanduser(), writers, self.rows, settings, files.EVERY_FILE
        )

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return framed(self.to_html())


def load_audit(folder: str | os.PathLike[str]) -> Comparison:
    """The audit that `compare` or `stabilise` saved in a folder.

    A folder that lacks the attributions, or the rows' advice and values, loads with those empty,
    and the text and the page say so.

    Example:
        result = xstab.load_audit("audit")
        result.summary["main_reason_changed"]
    """
    folder = Path(folder).expanduser()
    summary, rows, intact = files.read_folder(folder)
    with naming(folder / files.SUMMARY, KeyError, TypeError, AttributeError):
        found = from_summary(summary)
    index = pd.Index(rows["id"])
    details = pd.DataFrame({"advice_holds": pd.array([], dtype="boolean")}, index[:0])
    found |= {f"{side}_attributions": pd.DataFrame(index=index[:0]) for side in files.EXPLAINED}
    if files.DETAILS in intact:
        models = {side: Explained.load(folder / name) for side, name in files.EXPLAINED.items()}
        for side, model in models.items():
            found[f"{side}_attributions"] = pd.DataFrame(model.values, index, model.reasons)
        found["policies"] = tuple(model.policy for model in models.values())
        details = read_frame(folder / files.DETAILS)[0].set_axis(index)
    elif files.PAGE in intact:
        found["page_data"] = files.page_data(folder)
    if files.PLANS in intact:
        found["plans"] = read_frame(folder / files.PLANS)[0]
    advice = details.pop("advice_holds")
    values = details.rename(columns=lambda name: name.removeprefix(VALUE))
    if not found["settings"].get("page_rows"):
        values = pd.DataFrame()
    return Comparison(rows=rows, advice=advice, values=values, **found)


def writers_of(audit: Findings, result: Any) -> Writers:
    """The files of an audit, with the page and the summaries of the result that it belongs to."""
    optional = (name for name in files.OPTIONAL_TABLES if len(getattr(audit, name)))
    tables = {f"{n}.csv": getattr(audit, n) for n in ("rows", *files.TABLES, *optional)}
    texts = {files.PAGE: result.to_html(), files.SUMMARY: result.to_json()}
    texts[files.MARKDOWN] = result.to_markdown()
    writers: Writers = {name: partial(write_text, text) for name, text in texts.items()}
    if models := audit.explained:
        writers |= {files.EXPLAINED[side]: model.save for side, model in models.items()}
        details = {f"{VALUE}{name}": storable(column) for name, column in audit.values.items()}
        details["advice_holds"] = audit.advice.array
        writers[files.DETAILS] = partial(write_frame, pd.DataFrame(details))
    if (broken := audit.broken_plans) is not None:
        writers[files.PLANS], tables[files.BROKEN] = partial(write_frame, audit.plans), broken
    return writers | {name: partial(write_csv, table) for name, table in tables.items()}


def framed(page: str, title: str = "Whose reasons change?") -> str:
    """A frame keeps a page's styles out of a notebook, and the notebook's out of the page."""
    return (
        f'<iframe sandbox="allow-scripts" title="{title}" '
        'style="width: 100%; height: 44rem; border: 1px solid #d9dee5" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def plain(value: Any) -> Any:
    """The value in JSON's types."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Floor):
        value = asdict(value) | {"beyond": value.beyond}
        del value["better"]  # the table of figures has it
    if isinstance(value, Measure):
        value = asdict(value)
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
