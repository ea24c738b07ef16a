"""What the report and the terminal say about a run."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from xstab.report.shared.page import ShownFigure, plain_table, shown_figures, wrapped
from xstab.report.stability.controls import SHORT, controls_in_words
from xstab.report.stability.findings import findings, warnings
from xstab.report.stability.overview import overview, reasons_table
from xstab.report.stability.periods import period_tables
from xstab.report.stability.recommendation import recommend
from xstab.report.stability.results import StudyResults, distinct, metric_title


@dataclass(frozen=True)
class Section:
    """One study's part of the report."""

    name: str
    about: str
    findings: list[str]
    recommendation: str | None
    command: str | None  # the shell command that exports the recommended model
    warnings: list[str]
    notes: list[str]
    table_title: str
    controls: str  # a sentence that explains the controls' names, for the terminal
    table: pd.DataFrame
    reasons_title: str
    reasons: pd.DataFrame | None
    periods: list[tuple[str, pd.DataFrame]]  # for each rolling chain, a title and a table
    nulls: list[str]  # the controls that its shifts were judged against
    figures: list[ShownFigure]

    @property
    def worded_table(self) -> pd.DataFrame:
        """For the page, which has room to say what each control is."""
        titles = {f"control:{name}": f"No shift: {words}" for name, words in SHORT.items()}
        return self.table.rename(columns=titles)

    def text(self) -> str:
        """For the terminal."""
        table = self.table.rename(columns=lambda name: name.removeprefix("control:"))
        parts = [f"== {self.name} ==", *(wrapped(f"Note: {note}") for note in self.notes)]
        for title, rows in [
            (self.table_title + self.controls, table),
            (self.reasons_title, self.reasons),
            *self.periods,
        ]:
            if rows is not None:
                parts += [wrapped(title), plain_table(rows)]
        parts += map(wrapped, self.findings)
        if self.recommendation:
            parts.append(wrapped(f"Recommendation: {self.recommendation}"))
        if self.command:
            parts.append(f"To export that model:\n  {self.command}")
        return "\n\n".join([*parts, *(wrapped(f"Warning: {each}") for each in self.warnings)])


def section(study: StudyResults, folder: Path) -> Section:
    settings, (metric, k, _), recommendation = study.settings, study.ranking, recommend(study)
    draws = max(cell[study.quality].pairs.shape[1] for cell in study.where(explainer=None))
    size = f"Trials: {settings['trials']}. Draws: {draws}."
    table = overview(study)
    names = [name for name in ("explainer", "update") if name in table]
    fixed = {name: table[name].iloc[0] for name in names if table[name].nunique() == 1}
    title = metric_title(metric, k) + (f" ({', '.join(fixed.values())})" if fixed else "")
    title += " between base and updated models; 1 is no change."
    if study.links:
        title += (
            " Along a rolling chain, each figure is the mean over its updates, and the agreement "
            "is with the model before."
        )
    if f"{study.quality_name} gain" in table:
        title += (
            f" The {study.quality_name} gain is over the base model left alone, with its 95% "
            "interval."
        )
    controls = controls_in_words(c for c in study.cells if f"control:{c.control}" in table)
    reasons_title = "Reason codes, as shares of rows."
    if settings.get("reasons") and study.decides:
        reasons_title += " Reasons count where both models decline a row."
    has_choice = len(recommendation.candidates) > 1 or len(settings["models"]) > 1
    return Section(
        name=study.name,
        about=" ".join(filter(None, [settings["description"], size, study.credit])),
        findings=findings(study),
        recommendation=recommendation.text if has_choice else None,
        command=recommendation.command if has_choice else None,
        warnings=warnings(study),
        notes=study.notes,
        table_title=title,
        controls=f" The controls have no shift: {controls}." if controls else "",
        reasons_title=reasons_title,
        table=table.drop(columns=list(fixed)),
        reasons=reasons_table(study),
        periods=list(period_tables(study)),
        nulls=distinct(c.null for c in study.where(control=None) if study.null_of(c)),
        figures=shown_figures(folder / "figures"),
    )
