"""What the report and the terminal say about a stability study."""

from pathlib import Path

import pandas as pd

from xstab.report.shared.page import plain_table, shown_figures, wrapped
from xstab.report.stability.controls import SHORT, controls_in_words
from xstab.report.stability.findings import findings, warnings
from xstab.report.stability.overview import overview, reasons_table
from xstab.report.stability.periods import period_tables
from xstab.report.stability.recommendation import recommend
from xstab.report.stability.results import StudyResults, distinct, metric_title


class Section:
    """One study's part of the report."""

    def __init__(self, study: StudyResults, folder: Path) -> None:
        settings, self.name, self.notes = study.settings, study.name, study.notes
        draws = max(cell[study.quality].pairs.shape[1] for cell in study.where(explainer=None))
        size = f"Trials: {settings['trials']}. Draws: {draws}."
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
