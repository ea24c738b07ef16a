"""Settle a study's rules for reasons, and audit each pair of models by them."""

from contextlib import nullcontext
from dataclasses import asdict
from functools import cache

import numpy as np
import pandas as pd

from xstab.advice.in_a_study import check_actions
from xstab.audit.figures.table import figures_in
from xstab.audit.gathering.rules import ReasonRules, adverse_class, codes_among, read_rules
from xstab.audit.gathering.study import Advised, audit_figures, plans_in_a_study
from xstab.config.actions import read_actions
from xstab.config.code import blamed
from xstab.data.levels import positions_among
from xstab.errors import XstabError, about, suggest
from xstab.metrics.tally import Tally
from xstab.plan import digest
from xstab.plan.job import Job
from xstab.stages.explain import some_rows
from xstab.store.scores import Quantity, write_scores
from xstab.store.tables import open_table, write_frame
from xstab.store.versions import Version
from xstab.store.weights import StoredModels
from xstab.updates.updating import Earlier


def settle(job: Job) -> None:
    """Check the adverse class and the codes against the data, in a job that needs no model."""
    rules, dataset = dict(job.settings["rules"]), job.settings
    if "table" in job.inputs:
        dataset = open_table(job.inputs["table"])[1]
        dataset["classes"] = dataset["label"].get("classes", {})
    base = Version(job.inputs["base"])
    used, outcome = list(base.features.names), base.outcome
    if "codes" in job.paths and digest.of_file(job.paths["codes"]) != job.settings["checksum"]:
        raise XstabError(f"{job.paths['codes']} was edited during the run. Run again.")
    with about("the study's `reasons`"):
        if outcome.is_multiclass:
            rules["adverse"] = list(positions_among(outcome.classes, rules["adverse"]))
        elif not outcome.is_number:
            rules["adverse"] = adverse_class(rules["adverse"], dataset["classes"])
        given = job.paths.get("codes", rules["codes"])
        rules["codes"], notes = codes_among(given, dataset["features"], used)
        if actions := job.settings.get("actions"):
            rules["actions"] = _among(actions, dataset["features"], used)
            check_actions(
                base.training().values, base.features.encoding, read_actions(rules["actions"])
            )
    settled = ReasonRules(**rules)
    codes = settled.reason_codes(used)
    table = pd.DataFrame({"feature": used, "reason": np.array(codes.names)[codes.of_feature]})
    write_frame(table, job.output, rules=asdict(settled), notes=notes)


def _among(actions: dict[str, dict], features: list[str], used: list[str]) -> dict[str, dict]:
    """A feature that is constant in the base model's rows is none of the model's."""
    if unknown := [name for name in actions if name not in features]:
        raise XstabError(f"Actions: '{unknown[0]}' is no feature. {suggest(unknown[0], features)}")
    return {name: action for name, action in actions.items() if name in used}


def run(job: Job) -> None:
    settings, data = job.settings, Version(job.inputs["held_out"])
    rules = read_rules(job.inputs["reasons"])
    sample = some_rows(data.held_out(settings["side"]), settings["rows"], settings["seed"])
    base, updated = (
        Earlier(StoredModels(job.inputs[side]), job.function(f"load_{side}"), data.features)
        for side in ("base", "updated")
    )
    tally = Tally(updated.stored.trials, updated.stored.draws, sample.entities)
    names = [figure.judged_name for figure in figures_in("studies", bool(rules.actions))]

    @cache
    def plans(trial: int) -> Advised | None:
        if not rules.actions:
            return None
        encoding, margin = data.features.encoding, settings.get("margin", 0.0)
        return plans_in_a_study(base.load(trial), sample.values, encoding, rules, margin)

    for trial, draw in updated.stored:
        figures = {name: np.full(len(sample), np.nan) for name in names}
        if not (updated.diverged(trial, draw) or base.diverged(trial)):
            with blamed("The model") if data.features.are_raw else nullcontext():
                figures = audit_figures(
                    base.load(trial),
                    updated.load(trial, draw),
                    sample.values,
                    rules,
                    plans(trial),
                    seed=settings["seed"],
                    **settings["explaining"],
                )
        for name, values in figures.items():
            tally.add((trial, draw), Quantity(name), values)
    write_scores(tally.margins(), job.output)
