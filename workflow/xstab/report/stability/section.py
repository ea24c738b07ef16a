"""What the report and the terminal say about a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from xstab.metrics.table import METRICS
from xstab.metrics.words import capital, metric_name
from xstab.report.shared.page import Shown, shown_figures, wrapped
from xstab.report.stability.advice import advise
from xstab.report.stability.controls import SHORT, controls_in_words
from xstab.report.stability.findings import findings, warnings
from xstab.report.stability.overview import overview, reasons_table
from xstab.report.stability.periods import period_tables
from xstab.report.stability.results import StudyResults, distinct

CLOSE = 0.06  # to a published score
DISTANCES = [name for name, each in METRICS.items() if each.is_distance]


@dataclass(frozen=True)
class Section:
    """One study's part of the report."""

    name: str
    about: str
    findings: list[str]
    advice: str | None
    command: str | None  # that exports the recommended model
    warnings: list[str]
    notes: list[str]
    table_title: str
    controls: str  # what the terminal's names for them mean
    table: pd.DataFrame
    reasons_title: str
    reasons: pd.DataFrame | None
    periods: list[tuple[str, pd.DataFrame]]  # for each rolling chain, a title and a table
    nulls: list[str]  # the controls that its shifts were judged against
    figures: list[Shown]

    @property
    def worded_table(self) -> pd.DataFrame:
        """For the page, which has room to say what each control is."""
        return self.table.rename(
            columns={f"control:{n}": f"No shift: {w}" for n, w in SHORT.items()}
        )

    def text(self) -> str:
        """For the terminal."""
        table = self.table.rename(columns=lambda name: name.removeprefix("control:"))
        tables = [wrapped(self.table_title + self.controls), _plain(table)]
        if self.reasons is not None:
            tables += [wrapped(self.reasons_title), _plain(self.reasons)]
        for title, periods in self.periods:
            tables += [wrapped(title), _plain(periods)]
        after = [*self.findings, *([f"Recommendation: {self.advice}"] if self.advice else [])]
        return "\n\n".join(
            [
                f"== {self.name} ==",
                *(wrapped(f"Note: {note}") for note in self.notes),
                *tables,
                *map(wrapped, after),
                *([f"To export that model:\n  {self.command}"] if self.command else []),
                *(wrapped(f"Warning: {warning}") for warning in self.warnings),
            ]
        )


def _plain(table: pd.DataFrame) -> str:
    return table.to_string(index=False, na_rep="", float_format="{:.2f}".format)


def section(study: StudyResults, folder: Path) -> Section:
    settings, (metric, k, _), advice = study.settings, study.ranking, advise(study)
    draws = max(cell[study.quality].pairs.shape[1] for cell in study.where(explainer=None))
    size = f"Trials: {settings['trials']}. Draws: {draws}."
    table = overview(study)
    names = [name for name in ("explainer", "update") if name in table]
    fixed = {name: table[name].iloc[0] for name in names if table[name].nunique() == 1}
    title = capital(metric_name(metric, k)) + (f" ({', '.join(fixed.values())})" if fixed else "")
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
    shown = [c for c in study.cells if f"control:{c.control}" in table]
    counted = settings.get("reasons") and study.decides
    has_choice = len(advice.candidates) > 1 or len(settings["models"]) > 1
    return Section(
        name=study.name,
        about=" ".join(filter(None, [settings["description"], size, study.credit])),
        findings=findings(study),
        advice=advice.text if has_choice else None,
        command=advice.command if has_choice else None,
        warnings=warnings(study),
        notes=study.notes,
        table_title=title,
        controls=f" The controls have no shift: {controls_in_words(shown)}." * bool(shown),
        reasons_title="Reason codes, as shares of rows."
        + " Reasons count where both models decline a row." * bool(counted),
        table=table.drop(columns=list(fixed)),
        reasons=reasons_table(study),
        periods=list(period_tables(study)),
        nulls=distinct(c.null for c in study.where(control=None) if study.null_of(c)),
        figures=shown_figures(folder / "figures"),
    )


def verdict_grid(claims: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim, and a column for each dataset."""
    grid = claims.pivot_table("verdict", "claim", "dataset", aggfunc="first", sort=False)
    return grid.reset_index(names="Claim", allow_duplicates=True).rename_axis(columns=None)


def reproduction(scorecard: pd.DataFrame) -> dict[str, Any]:
    """The scorecard's sentence, and its rows by table."""
    measured = scorecard.dropna(subset="measured")
    scores = measured[~measured["metric"].isin(DISTANCES)]
    close = (scores["difference"].abs() <= CLOSE).groupby(
        scores["explainer"].fillna("accuracy"), sort=False
    )
    counts = ", ".join(f"{name} {int(group.sum())} of {len(group)}" for name, group in close)
    sentence = (
        f"This run measured {len(measured)} of the {len(scorecard)} numbers in the tables of Meyer "
        f"et al. Scores within {CLOSE} of the published ones: {counts or 'none'}."
    )
    names = ["dataset", "model", "explainer", "metric", "k"]
    values = ["published", "measured", "ci_low", "ci_high", "difference", "text_measured"]
    shown = scorecard[[*names, *values]].rename(columns={"text_measured": "by the text"})
    return {"sentence": sentence, "tables": dict(list(shown.groupby(scorecard["table"])))}
