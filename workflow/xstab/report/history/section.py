"""What is said of a history: on a page, on the terminal and in Markdown."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from xstab.audit import markdown
from xstab.audit.gate import Check, form_beside
from xstab.audit.text import next_step, paragraphs
from xstab.config.about import facts, signers
from xstab.errors import counted
from xstab.history.result import AGAINST, History, Period
from xstab.metrics.words import capital, metric_name, number, percent
from xstab.report.history.plots import figure_of, has, quality_of
from xstab.report.shared.page import ShownFigure, plain_table, shown_figures
from xstab.store.folder import PAGE

MOST_ISSUERS, MOST_LINES = 6, 12  # the newest: columns of the plans' table, and lines of a text
CAUSES = {
    "model": "The model is the cause",
    "rows": "The applicants are the cause",
    "both": "The model and the applicants are both causes",
    "neither": "Neither is beyond sampling noise",
}
SHORT = {"model": "the model", "rows": "the applicants", "neither": "noise"}
SHARES = {
    "same_reasons": "Sets kept",
    "decision_changed": "Flips",
    "plans_honoured": "Plans honoured",
}


@dataclass(frozen=True)
class HistorySection:
    history: History
    folder: Path

    @property
    def name(self) -> str:
        return self.history.name

    @property
    def facts(self) -> dict[str, str]:
        return facts(self.history.settings)

    @property
    def signers(self) -> list[str]:
        return signers(self.history.settings)

    @cached_property
    def figures(self) -> list[ShownFigure]:
        return shown_figures(self.folder / "figures")

    @property
    def findings(self) -> list[str]:
        newest = self.history.periods[-1]
        return list(self._findings(newest)) or [f"No reasons of {newest.name} can be compared."]

    def _findings(self, newest: Period) -> Iterator[str]:
        if not newest.steps:
            yield f"{newest.name} is the only version so far, so there is nothing to audit."
            return
        if gates := [gate for step in newest.audits for gate in step.gates]:
            missed = sum(not gate.passed for gate in gates)
            outcome = f"misses {counted(missed, 'gate')}" if missed else "passes its gates"
            yield f"The newest version, {newest.name}, {outcome}."
        kept = [
            f"{shown} of those of {step.earlier}"
            for against, step in zip(AGAINST, newest.audits, strict=False)
            if (shown := _shown(newest, against, "same_reasons", "%"))
        ]
        if kept:
            yield f"Of the sets of reasons, {newest.name} keeps {', and '.join(kept)}."
        if len(plans := newest.plans) and (count := plans["plans"].sum()):
            yield f"It honours {plans['honoured'].sum():,} of the {count:,} earlier plans."
        if (split := newest.split) and split.cause in CAUSES:
            yield (
                f"The mix of main reasons moves by {percent(split.size('change'))}. The model "
                f"moves it by {percent(split.size('from_model'))}, and the applicants by "
                f"{percent(split.size('from_rows'))}. {CAUSES[split.cause]}."
            )

    @property
    def gates(self) -> list[str]:
        """The newest version's, with what to do about any that it misses."""
        steps = self.history.periods[-1].audits
        lines = [f"Against {step.earlier}. {gate}" for step in steps for gate in step.gates]
        return [*lines, *filter(None, [next_step(g for step in steps for g in step.gates)])]

    @property
    def warnings(self) -> list[str]:
        newest = self.history.periods[-1]
        found = [f"Against {s.earlier}: {each}" for s in newest.audits for each in s.warnings]
        if moved := next((period for period in self.history.periods if period.problem), None):
            found.append(
                f"From {moved.name} on, the mix has reference groups of later periods, so the "
                "model's part may hold some of the applicants' doing. To prevent that, give a "
                f"table as `reference`. The first period's rows would not serve. {moved.problem}"
            )
        problems = self.history.plans.dropna(subset="problem").drop_duplicates("problem")
        return found + [
            f"{line.version} cannot judge the plans of {line.issued_by}. {line.problem}"
            for line in problems.itertuples()
        ]

    def steps(self, against: str) -> pd.DataFrame:
        """A line for each version that has such an audit."""
        history, quality = self.history, quality_of(self.history)
        periods = [period for period in history.periods if against in period.steps]
        forms = (
            {f"{quality}_gain": (f"{capital(metric_name(quality))} gain", "+z.3f")}
            if quality
            else {}
        )
        forms |= {name: (head, "%") for name, head in SHARES.items() if has(history, name)}
        columns = {"Version": [period.name for period in periods]}
        for name, (head, form) in forms.items():
            columns[head] = [_shown(period, against, name, form) for period in periods]
        if len(history.gates):
            columns["Gates"] = [_outcome(period.steps[against].gates) for period in periods]
        return pd.DataFrame(columns)

    @property
    def audits(self) -> list[tuple[str, pd.DataFrame, list[str]]]:
        """A title, a table, and for each line its audit's address within the history's folder."""
        titles = ("Against the version before", f"Against {self.history.baseline}")
        found = []
        for against, title in zip(AGAINST, titles, strict=True):
            steps = [p.steps[against] for p in self.history.periods if against in p.steps]
            found.append((title, self.steps(against), [quote(f"{s.folder}/{PAGE}") for s in steps]))
        return [each for each in found if each[2]][: 1 if found[0][2] == found[1][2] else 2]

    @property
    def causes(self) -> pd.DataFrame:
        lines = []
        for period in self.history.periods:
            if split := period.split:
                sizes = *map(split.size, ("change", "from_model", "from_rows")), split.noise
                moved = split.parts["change"].abs()
                most = moved.idxmax() if moved.gt(0).any() else None
                words = f"{most} ({100 * split.parts['change'][most]:+.1f})" if most else ""
                shown = ["" if math.isnan(size) else percent(size) for size in sizes]
                model = "new" if period.is_new else "same"
                lines.append(
                    (period.name, model, *shown, SHORT.get(split.cause, split.cause), words)
                )
        heads = [
            "Version",
            "Model",
            "Change",
            "By the model",
            "By the applicants",
            "Noise",
            "Cause",
        ]
        return pd.DataFrame(lines, columns=[*heads, "Moves most (points)"])

    @property
    def plans(self) -> pd.DataFrame:
        """A line for each version, and a column for each of the last that issued plans."""
        issuers = self.history.periods[-1].plans.index[-MOST_ISSUERS:]
        lines = [
            [period.name, _honoured(period.plans)]
            + [_honoured(period.plans[period.plans.index == name]) for name in issuers]
            for period in self.history.periods
            if len(period.plans)
        ]
        return pd.DataFrame(
            lines, columns=["Version", "All earlier", *(f"Of {n}" for n in issuers)]
        )

    def text(self) -> str:
        tables = [(title, table) for title, table, _ in self.audits]
        tables += [("The mix of main reasons", self.causes)] if tables else []
        blocks = [f"== {self.name} ==", paragraphs([[" ".join(self.findings)]])]
        blocks += [f"{title}:\n{plain_table(own.tail(MOST_LINES))}" for title, own in tables]
        blocks.append(paragraphs([[f"Warning: {each}" for each in self.warnings], self.gates]))
        return "\n\n".join(filter(None, [*blocks, f"See {self.folder / PAGE}"]))

    def markdown(self) -> str:
        tables = [
            f"{markdown.escaped(title)}:\n\n"
            + markdown.table(list(table), table.tail(MOST_LINES).to_numpy())
            for title, table, _ in self.audits
        ]
        return markdown.joined(
            f"### The history of {markdown.escaped(self.name)}",
            f"**{markdown.escaped(self.findings[0])}**",
            markdown.listed([*self.findings[1:], *map(": ".join, self.facts.items())]),
            markdown.listed(self.gates),
            *tables,
            markdown.listed(f"Warning: {each}" for each in self.warnings[:MOST_LINES]),
        )


def _outcome(gates: list[Check]) -> str:
    if missed := [gate.metric for gate in gates if not gate.passed]:
        return f"missed: {', '.join(missed)}"
    return "passed" if gates else ""


def _shown(period: Period, against: str, name: str, form: str) -> str:
    if not (found := figure_of(period, against, name)).rows:
        return ""
    return number(found.value, form_beside(period.steps[against].gates, name, form))


def _honoured(lines: pd.DataFrame) -> str:
    plans, honoured = lines["plans"].sum(), lines["honoured"].sum()
    return f"{percent(honoured / plans)} of {plans:,}" if plans else ""
