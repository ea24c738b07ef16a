"""Settle a study's rules for reasons, and audit each pair of models by them."""

from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import pandas as pd

from xstab.audit.figures.table import figures_in
from xstab.audit.gathering.rules import ReasonRules, adverse_class, codes_among, read_rules
from xstab.audit.gathering.study import audit_figures
from xstab.config.code import blamed
from xstab.data.levels import positions_among
from xstab.errors import XstabError, about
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
    settled = ReasonRules(**rules)
    codes = settled.reason_codes(used)
    table = pd.DataFrame({"feature": used, "reason": np.array(codes.names)[codes.of_feature]})
    write_frame(table, job.output, rules=asdict(settled), notes=notes)


def run(job: Job) -> None:
    settings, data = job.settings, Version(job.inputs["held_out"])
    rules = read_rules(job.inputs["reasons"])
    sample = some_rows(data.held_out(settings["side"]), settings["rows"], settings["seed"])
    base, updated = (
        Earlier(StoredModels(job.inputs[side]), job.function(f"load_{side}"), data.features)
        for side in ("base", "updated")
    )
    tally = Tally(updated.stored.trials, updated.stored.draws, sample.entities)
    for trial, draw in updated.stored:
        figures = {f.judged_name: np.full(len(sample), np.nan) for f in figures_in("studies")}
        if not (updated.diverged(trial, draw) or base.diverged(trial)):
            with blamed("The model") if data.features.are_raw else nullcontext():
                figures = audit_figures(
                    base.load(trial),
                    updated.load(trial, draw),
                    sample.values,
                    rules,
                    seed=settings["seed"],
                    **settings["explaining"],
                )
        for name, values in figures.items():
            tally.add((trial, draw), Quantity(name), values)
    write_scores(tally.margins(), job.output)
