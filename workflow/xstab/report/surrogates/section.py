"""What the report and the terminal say about the surrogate studies."""

import math
from pathlib import Path

import pandas as pd

from xstab.metrics.intervals import FEWEST_TRIALS, Estimate, Measure
from xstab.metrics.words import with_interval
from xstab.report.shared.page import plain_table, shown_figures, wrapped
from xstab.report.surrogates.results import FIDELITY, MATCH, Shifted, SurrogateResults

GAINS = {"source_gain": "Source gain", "shifted_gain": "Shifted gain"}
MEANS = "± half its 95% interval"
VERDICTS = {1: "helps", -1: "hurts", 0: "has no clear effect on"}


class SurrogateSection:
    """One surrogate study's part of the report."""

    def __init__(self, study: SurrogateResults, folder: Path) -> None:
        settings, self.name, self.notes = study.settings, study.name, study.notes
        about = [settings["description"], f"Trials: {settings['trials']}.", study.credit]
        self.about = " ".join(filter(None, about))
        self.findings, self.warnings = findings(study), list(study.warnings)
        if settings["trials"] < FEWEST_TRIALS:
            self.warnings.append(f"A verdict needs {FEWEST_TRIALS} trials or more.")
        self.tables: dict[str, pd.DataFrame] = {}  # by title
        for shift in study.largest_shifts:
            title = f"Fidelity under the shift {shift}: the mean over black boxes, {MEANS}."
            self.tables[title] = _fidelity(study, shift)
        if len(match := _match(study)):
            title = f"Match with the black box's own weights or rules: the mean, {MEANS}."
            self.tables[title] = match
        self.figures, self.printed = shown_figures(folder / "figures"), _printed(study)

    def text(self) -> str:
        """For the terminal."""
        parts = [f"== {self.name} =="]
        for title, table in self.tables.items():
            parts += [wrapped(title), plain_table(table)]
        after = [*self.findings, *(f"Warning: {warning}" for warning in self.warnings)]
        return "\n\n".join([*parts, *map(wrapped, after)])


def overview(studies: list[SurrogateResults]) -> pd.DataFrame | None:
    """The natural shifts of all the studies side by side, if there are several."""
    columns = {
        f"{study.name} ({shift})": {
            method: "{:.2f} → {:.2f} ({:z.1f}%)".format(
                *(study.over_models(method, shift, metric).mean for metric in FIDELITY)
            )
            for method in study.methods
        }
        for study in studies
        for shift in study.largest_shifts
        if shift.magnitude is None
    }
    return pd.DataFrame(columns).reset_index(names="Method") if len(columns) > 1 else None


def _fidelity(study: SurrogateResults, shift: Shifted) -> pd.DataFrame:
    return pd.DataFrame(
        {"Method": method}
        | {
            title: _plus_minus(study.over_models(method, shift, metric), metric)
            for metric, title in (FIDELITY | GAINS if method in study.plain else FIDELITY).items()
        }
        for method in study.methods
    )


def _match(study: SurrogateResults) -> pd.DataFrame:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for row in study.summary[study.summary["metric"].isin(MATCH)].itertuples():
        names = {"Black box": row.model, "Method": row.method}
        own = rows.setdefault((row.model, row.method), names)
        measure = Measure(row.mean, row.ci_low, row.ci_high, rows=0)
        own[MATCH[row.metric]] = _plus_minus(measure, row.metric)
    return pd.DataFrame(list(rows.values()))


def _printed(study: SurrogateResults) -> dict[str, list[tuple[str, str]]]:
    """For each black box, (method, explanation) of its first trial."""
    printed, several = {}, study.explanations["shift"].nunique() > 1
    for (model, shift), rows in study.explanations.groupby(["model", "shift"], sort=False):
        first = rows[rows["trial"] == rows["trial"].min()]
        title = f"{model}, before {shift}" if several else model
        printed[title] = list(zip(first["method"], first["explanation"], strict=True))
    return printed


def _plus_minus(result: Estimate | Measure, metric: str) -> str:
    digits = 1 if metric in ("drop", "spurious_features") else 3
    sign = "+" if metric in GAINS else ""
    return with_interval(result, f"{sign}z.{digits}f", "half")


def findings(study: SurrogateResults) -> list[str]:
    """A paragraph for each shift at its largest size, and one on the known black boxes."""
    paragraphs = [_after(study, shift) for shift in study.largest_shifts]
    closest = (_closest(study, metric) for metric in ("coefficient_mismatch", "rule_match"))
    return [*paragraphs, *filter(None, [" ".join(filter(None, closest))])]


def _after(study: SurrogateResults, shift: Shifted) -> str:
    after = {m: study.over_models(m, shift, "shifted_fidelity").mean for m in study.methods}
    best = max(after.values())
    text = f"After the shift {shift}, fidelity is highest for {_equal(after, best)}, at {best:.3f}."
    gains = {method: study.over_models(method, shift, "shifted_gain") for method in study.plain}
    clauses = []
    for sign, verb in VERDICTS.items():
        if named := [f"{m} ({gain.mean:+z.3f})" for m, gain in gains.items() if gain.sign == sign]:
            clauses.append(f"{verb} {_and(named)}")
    return f"{text} Robustness {', and '.join(clauses)}." if clauses else text


def _closest(study: SurrogateResults, metric: str) -> str:
    rows, parts = study.summary[study.summary["metric"] == metric], []
    for model, own in rows.groupby("model", sort=False):
        means = dict(zip(own["method"], own["mean"], strict=True))
        best = (max if metric == "rule_match" else min)(means.values())
        nothing = metric == "rule_match" and best == 0
        parts.append(f"for {model}, {'none' if nothing else _equal(means, best)} ({best:.3f})")
    return f"Best {MATCH[metric].lower()}: {'; '.join(parts)}." if parts else ""


def _equal(values: dict[str, float], best: float) -> str:
    return _and([name for name, value in values.items() if math.isclose(value, best)])


def _and(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
