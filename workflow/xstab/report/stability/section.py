"""What the report and the terminal say about a stability study, and the tables they lead with."""

from pathlib import Path

import numpy as np
import pandas as pd

from xstab.audit.figures.table import figures_in
from xstab.metrics.intervals import average, estimate
from xstab.metrics.words import with_interval
from xstab.report.shared.page import plain_table, shown_figures, wrapped
from xstab.report.stability.candidates import base_quality, gain, name_for_keeping
from xstab.report.stability.controls import SHORT, controls_in_words
from xstab.report.stability.findings import findings, warnings
from xstab.report.stability.periods import period_tables
from xstab.report.stability.recommendation import recommend
from xstab.report.stability.results import Cell, StudyResults, distinct, metric_title


class Section:
    """One study's part of the report."""

    def __init__(self, study: StudyResults, folder: Path) -> None:
        settings, self.name, self.notes = study.settings, study.name, study.notes
        draws = max(cell[study.quality].pairs.shape[1] for cell in study.where(explainer=None))
        size = f"Trials: {settings['trials']}. Draws: {draws}."
        if (splits := settings.get("splits", 1)) > 1:
            size = f"Splits: {splits}. {size}"
        self.about = " ".join(filter(None, [settings["description"], size, study.credit]))
        self.findings, self.warnings = findings(study), warnings(study)
        found = recommend(study)
        has_choice = len(found.candidates) > 1 or len(settings["models"]) > 1
        self.recommendation = found.text if has_choice else None
        self.command = found.command if has_choice else None  # exports the recommended model

        table = overview(study)  # a name that every row shares moves to the title
        shared = [n for n in ("explainer", "update") if n in table and table[n].nunique() == 1]
        self.table_title = _table_title(study, table, [table[name].iloc[0] for name in shared])
        self.table = table.drop(columns=shared)
        self.controls = controls_in_words(c for c in study.cells if f"control:{c.control}" in table)
        self.reasons, self.reasons_title = reasons_table(study), "Reason codes, as shares of rows."
        if settings.get("reasons") and study.decides:
            self.reasons_title += " Reasons count where both models decline a row."
        self.periods = list(period_tables(study))  # for each rolling chain, a title and a table
        # The controls that its shifts were judged against, for the page's list of terms.
        self.nulls = distinct(c.null for c in study.where(control=None) if study.null_of(c))
        self.figures = shown_figures(folder / "figures")

    @property
    def worded_table(self) -> pd.DataFrame:
        """For the page, which has room to say what each control is."""
        titles = {f"control:{name}": f"No shift: {words}" for name, words in SHORT.items()}
        return self.table.rename(columns=titles)

    def text(self) -> str:
        """For the terminal."""
        table = self.table.rename(columns=lambda name: name.removeprefix("control:"))
        parts = [f"== {self.name} ==", *(wrapped(f"Note: {note}") for note in self.notes)]
        controls = f" The controls have no shift: {self.controls}." if self.controls else ""
        tables = [(self.table_title + controls, table), (self.reasons_title, self.reasons)]
        for title, rows in [*tables, *self.periods]:
            if rows is not None:
                parts += [wrapped(title), plain_table(rows)]
        parts += map(wrapped, self.findings)
        if self.recommendation:
            parts.append(wrapped(f"Recommendation: {self.recommendation}"))
        if self.command:
            parts.append(f"To export that model:\n  {self.command}")
        return "\n\n".join([*parts, *(wrapped(f"Warning: {each}") for each in self.warnings)])


def _table_title(study: StudyResults, table: pd.DataFrame, constants: list[str]) -> str:
    title = metric_title(*study.ranking[:2]) + (f" ({', '.join(constants)})" if constants else "")
    title += " between base and updated models; 1 is no change."
    if study.links:
        title += (
            " Along a rolling chain, each figure is the mean over its updates, and the agreement "
            "is with the model before."
        )
    if (gain := f"{study.quality_name} gain") in table:
        title += f" The {gain} is over the base model left alone, with its 95% interval."
    return title


def overview(study: StudyResults) -> pd.DataFrame:
    """The main table with each row's quality.

    Under a natural shift it also has each update's gain, and a row for the base model left alone.
    """
    table, lines = main_table(study), []
    groups: dict[tuple, list[tuple[dict, dict[str, Cell]]]] = {}
    for line, cells in zip(table.to_dict("records"), main_cells(study)[1].values(), strict=True):
        shifted = {column: study.models_of(c) for column, c in cells.items() if not c.control}
        first = next(iter(shifted.values()))
        groups.setdefault((first.model, first.context), []).append((line, shifted))
    for group in groups.values():
        lines += [line | _quality(study, list(shifted.values())) for line, shifted in group]
        models = [each for _, shifted in group for each in shifted.values()]
        if models[0].natural and not any(each.kept for each in models):
            line, shifted = group[0]
            names = {name: line[name] for name in ("model", "change") if name in line}
            alone = {
                "update": name_for_keeping(study),
                study.quality_name: _as_text(estimate(base_quality(study, models)).mean),
            }
            lines.append(names | alone | dict.fromkeys(shifted, 1.0))
    return pd.DataFrame(lines, columns=distinct([*table, *(key for line in lines for key in line)]))


def reasons_table(study: StudyResults) -> pd.DataFrame | None:
    """The audit's figures for each model, update and shift, if the study measured them."""
    if not study.settings.get("reasons"):
        return None
    shown = [figure.judged_name for figure in figures_in("studies") if "summary" in figure.places]
    names = distinct(["same_reasons", *shown, "declined_by_both"])
    names = names if study.decides else names[:2]
    lines = [
        {"model": cell.model, "update": cell.update, "change": cell.change}
        | {name: estimate(cell[name]).mean for name in names if cell.get(name)}
        for cell in study.where(control=None, explainer=None)
        if cell.get(names[0])
    ]
    if not lines:
        return None
    table = pd.DataFrame(lines)
    return table if table["change"].nunique() > 1 else table.drop(columns="change")


def _quality(study: StudyResults, models: list[Cell]) -> dict[str, str | None]:
    name = study.quality_name
    figures = {name: _as_text(estimate(average([each[study.quality] for each in models])).mean)}
    if study.leaves_as_it_was(models[0]) and models[0].natural:
        figures[f"{name} gain"] = "left as it was"
    elif not models[0].kept and (found := gain(models, study.quality)):
        figures[f"{name} gain"] = with_interval(estimate(found), "+z.3f", "half")
    return figures


def _as_text(value: float) -> str | None:
    """As text, since it needs one more digit than the table's other numbers."""
    return None if np.isnan(value) else f"{value:.3f}"


def main_table(study: StudyResults) -> pd.DataFrame:
    """The leading metric: a row for each model, update and explainer, and a column a change.

    Shifts that have controls of their own get rows of their own instead.
    """
    names, rows = main_cells(study)
    shifts = distinct(name for row in rows.values() for name, c in row.items() if not c.control)
    controls = [f"control:{name}" for name in dict.fromkeys(study.settings["controls"])]
    means = [
        {column: estimate(study.stability(cell)).mean for column, cell in row.items()}
        for row in rows.values()
    ]
    table = pd.DataFrame(means, pd.MultiIndex.from_tuples(rows, names=names))
    return table[[name for name in [*shifts, *controls] if name in table]].reset_index()


def main_cells(study: StudyResults) -> tuple[list[str], dict[tuple, dict[str, Cell]]]:
    """The columns that identify a row of the main table, and each row's cells by column."""
    shifted = [c for c in study.where(control=None) if bool(c.explainer) != study.by_reasons]
    apart = len(distinct(cell.context for cell in shifted)) > 1
    names = ["model", "update"] if study.by_reasons else ["model", "update", "explainer"]
    if apart:
        names.append("change")
    rows: dict[tuple, dict[str, Cell]] = {}
    for cell in shifted:
        taken = cell.change in (*names, "change", study.quality_name, f"{study.quality_name} gain")
        column = f"{cell.change} shift" if taken else cell.change
        row = rows.setdefault(tuple(getattr(cell, name) for name in names), {})
        row["shifted" if apart else column] = cell
    for row in rows.values():
        cell = next(iter(row.values()))
        nulls = {name: study.null_of(cell, name) for name in study.settings["controls"]}
        row |= {f"control:{name}": null for name, null in nulls.items() if null}
    return names, rows
