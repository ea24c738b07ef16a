"""All that an audit found, and how it is read back from the JSON of `Comparison.to_dict`."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from xstab.audit.evidence import Explained
from xstab.audit.figures import approvals, groups, noise, outcomes
from xstab.audit.figures.noise import Floor, beyond_noise
from xstab.audit.figures.reasons import REPLACEMENT
from xstab.audit.figures.table import FIGURES, figures_in
from xstab.audit.gate import Check, form_beside, gated, judges_interval
from xstab.config.audit import SIDES
from xstab.errors import XstabError, listing
from xstab.metrics.intervals import Measure
from xstab.model.decisions import Policy


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    rows: pd.DataFrame  # a line for each row: id, scores, decisions, reasons and agreement
    counts: dict[str, int]
    summary: dict[str, Measure]  # the shares that changed, and each metric's mean
    replacements: pd.DataFrame
    reasons: pd.DataFrame  # how often each feature is a reason
    groups: pd.DataFrame
    group_replacements: pd.DataFrame
    self_agreement: dict[str, dict[str, Measure]]  # by model; empty for attribution tables
    old_attributions: pd.DataFrame  # by id; positive is towards the adverse outcome
    new_attributions: pd.DataFrame
    gates: list[Check]
    settings: dict[str, Any]
    statements: dict[str, str]
    warnings: list[str]
    notes: list[str]
    twins: pd.DataFrame  # what changes under the update, and under each twin of the old model
    noise: dict[str, Floor]  # by figure; empty without twins
    outcomes: pd.DataFrame  # both models' AUC, KS, log loss and calibration; empty without a label
    outcome_rates: dict[str, Measure]  # the share of adverse outcomes, by the keys of `counts`
    advice: pd.Series  # by id; missing where the old model's advice would not have worked
    group_tests: pd.DataFrame
    values: pd.DataFrame  # by id, for the page
    provenance: dict[str, Any]  # the date, versions and checksums
    policies: tuple[Policy | None, ...] = (None, None)  # by which each model declines, if known
    page_data: dict[str, Any] | None = None  # the rows, as an earlier release's page held them
    plans: pd.DataFrame | None = None  # a line for each: id, both scores, `honoured` and `changes`
    # By group, both models' approval rates and their ratios to the highest.
    approvals: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An earlier release's pickle lacks the approvals."""
        vars(self).update({"approvals": pd.DataFrame(columns=approvals.COLUMNS)} | state)

    @property
    def broken_plans(self) -> pd.DataFrame | None:
        """The plans that the new model declines, the riskiest by its score first."""
        if self.plans is None or not (policy := self.policies[1]):
            return None
        broken = self.plans[~self.plans["honoured"]].drop(columns="honoured")
        order = policy.risk(-broken["new_score"].to_numpy()).argsort(kind="stable")
        return broken.iloc[order].reset_index(drop=True)

    @property
    def explained(self) -> dict[str, Explained]:
        """What the "old" and the "new" model say of the rows. Empty without attributions."""
        tables = (self.old_attributions, self.new_attributions)
        return {
            side: Explained(
                ids=self.rows["id"],
                reasons=list(table.columns),
                values=table.to_numpy(),
                scores=self.rows[f"{side}_score"].to_numpy(),
                declined=(self.rows[f"{side}_decision"] != "approved").to_numpy(),
                policy=policy,
            )
            for side, table, policy in zip(SIDES, tables, self.policies, strict=True)
            if len(table)
        }

    @property
    def decides(self) -> bool:
        """False where no threshold applies, so that every row has reasons."""
        return self.settings["old"]["threshold"] is not None

    @property
    def beyond_noise(self) -> bool | None:
        """Whether reasons change more than under the twins. None if there are too few to tell."""
        return beyond_noise(self.noise)

    def form(self, name: str, usual: str | None = None) -> str:
        """For `with_interval`. It never rounds the figure onto its gate's limit, or across it."""
        return form_beside(self.gates, name, usual or FIGURES[name].form)

    @property
    def passed(self) -> bool:
        """Whether every limit in `fail_under` and `fail_over` was kept."""
        return all(check.passed for check in self.gates)


def undecided(table: pd.DataFrame) -> pd.DataFrame:
    """A table of groups or twins, as it is headed where the models decline nobody."""
    return table.rename(columns={"declined_by_both": "with_reasons"})


def from_summary(saved: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Findings` that a saved summary has. The first release's lacks some."""
    if unknown := [name for name in saved["summary"] if name not in FIGURES]:
        raise XstabError(f"This xstab does not know the figures {listing(unknown)}. Upgrade xstab.")
    with_plans = "plans_honoured" in saved["summary"]
    tables = {
        "replacements": pd.DataFrame(columns=REPLACEMENT),
        "reasons": pd.DataFrame(),
        "groups": groups.as_table({}, with_plans),
        "group_replacements": pd.DataFrame(columns=groups.GROUP_REPLACEMENT),
        "group_tests": groups.differences({}, seed=0),
        "approvals": pd.DataFrame(columns=approvals.COLUMNS),
        "outcomes": pd.DataFrame(columns=outcomes.COLUMNS),
        "twins": noise.as_table([], figures_in("twins", with_plans)),
    }
    for name, empty in tables.items():
        if lines := saved.get(name):
            tables[name] = pd.DataFrame(map(_with_nan, lines))
        elif "declined_by_both" not in saved["counts"]:
            tables[name] = undecided(empty)
    return tables | {
        **{name: saved[name] for name in ("counts", "settings", "statements", "warnings", "notes")},
        "summary": _measures(saved["summary"]),
        "outcome_rates": _measures(saved.get("outcome_rates", {})),
        "self_agreement": {s: _measures(own) for s, own in (saved["self_agreement"] or {}).items()},
        "gates": [_check(gate, saved["settings"].get("gate_on")) for gate in saved["gates"]],
        "noise": {
            name: Floor(**_with_nan(floor, without="beyond"), better=FIGURES[name].better)
            for name, floor in saved.get("noise", {}).items()
        },
        "provenance": saved.get("provenance", {}),
    }


def _with_nan(record: dict[str, Any], without: str | None = None) -> dict[str, Any]:
    return {k: math.nan if v is None else v for k, v in record.items() if k != without}


def _measures(saved: dict[str, Any]) -> dict[str, Measure]:
    return {name: Measure(**_with_nan(measure)) for name, measure in saved.items()}


def _check(gate: dict[str, Any], gate_on: str | None) -> Check:
    """JSON has one null for an undefined number, an infinite limit, and no bound or group."""
    known = _with_nan(gate, without="passed")
    known |= {name: gate.get(name) for name in ("group", "lacks")}
    if not judges_interval(gate["metric"], gate_on):
        known["bound"] = None
    if gate["limit"] is None:
        known["limit"] = math.inf if gated()[gate["metric"]].is_capped else -math.inf
    return Check(**known)
