"""A study's result in plain words, and what should give its reader pause."""

from xstab.metrics.intervals import FEWEST_TRIALS, difference, estimate
from xstab.metrics.words import metric_name, with_interval
from xstab.report.stability.results import Cell, StudyResults, distinct
from xstab.report.stability.tables import bounded

SHIFTS = {
    "gaussian": "with Gaussian noise of {sigma:g} standard deviations",
    "zero": "with a share of {rate:g} of its numbers set to their mean",
    "temporal": "with the rows from {column} {cutoff} on",
    "group": "with other groups of {column}",
    "sample": "with the rest of its rows, after a random share of {share:g}",
    "file": "from {path}",
}
VERBS = {"keep": "kept", "retrain": "retrained", "finetune": "fine-tuned", "refresh": "refreshed"}
CONTROLS = {
    "rounding": "noise as small as a rounding error",
    "order": "another batch order",
    "init": "other initial weights",
}


def findings(study: StudyResults) -> list[str]:
    """A paragraph for each shift at its largest size, on the study's first model and update."""
    _, k, explainer = study.ranking
    cells = [
        c for c in study.where(control=None, explainer=explainer) if estimate(c["sa", k]).pairs
    ]
    if not cells:
        return ["No agreement could be measured: every model diverged or had no attributions."]
    cells = [c for c in cells if (c.model, c.update) == (cells[0].model, cells[0].update)]
    largest = [
        max((c for c in cells if c.shift == shift), key=lambda c: c.magnitude or 0)
        for shift in distinct(c.shift for c in cells)
    ]
    return [f"{_change(study, cell, k)} {_against_noise(study, cell, k)}" for cell in largest]


def _change(study: StudyResults, cell: Cell, k: int) -> str:
    shift = cell.settings["shift"]
    verb = VERBS.get(cell.settings["update"]["kind"], f"updated with {cell.update}")
    data = SHIFTS.get(shift["kind"], "after the shift {kind}").format(**shift)
    changed = 1 - estimate(cell["ssa", k]).mean
    flips = estimate(study.models_of(cell)["prediction_flips"]).mean
    return (
        f"When {cell.model} is {verb} on {study.settings['dataset']} data {data}, the top {k} "
        f"{cell.explainer} features or their signs change for {changed:.0%} of held-out rows, and "
        f"the prediction changes for {flips:.1%}. The {metric_name('sa', k)} is "
        f"{with_interval(bounded('sa', cell['sa', k]))}."
    )


def _against_noise(study: StudyResults, cell: Cell, k: int) -> str:
    controls = {name: study.null_of(cell, name) for name in CONTROLS}
    null = controls.pop(str(cell.null))
    if null is None:
        return f"Add the control '{cell.null}' to tell whether that is more than noise."
    effect = estimate(difference(null["sa", k], cell["sa", k]))
    if effect.trials < FEWEST_TRIALS:
        verdict = (
            f"With fewer than {FEWEST_TRIALS} trials, it is unclear whether that is more than noise"
        )
    else:
        verdict = (
            "That change cannot be told from noise",
            "That change is more than noise",
            "That change is less than noise",
        )[effect.sign]
    text = (
        f"{verdict}: {CONTROLS[str(cell.null)]} alone gives {estimate(null['sa', k]).mean:.2f}, "
        f"so the shift itself costs {with_interval(effect)}."
    )
    others = [
        f"{estimate(c['sa', k]).mean:.2f} with {CONTROLS[n]}" for n, c in controls.items() if c
    ]
    return text + (f" Without any shift, it is {' and '.join(others)}." if others else "")


def warnings(study: StudyResults) -> list[str]:
    """Diverged models by name, models that predict one class, undefined rows, and a k too large."""
    found = []
    for cell in study.where(control=None):
        count = sum(quantity.feature is not None for quantity in cell.scores)
        if count and (k := max(study.settings["top_k"])) >= count:
            found.append(
                f"The top {k} hold all {count} features, so their agreement says little. "
                "Lower top_k."
            )
    for cell in study.where(explainer=None):
        updated = f"{cell.model} after {cell.change} ({cell.update})"
        for side, name in (("base", f"{cell.model} (base)"), ("updated", updated)):
            if pairs := cell.diverged[side]:
                which = ", ".join(f"trial {t}" + f" draw {d}" * (side != "base") for t, d in pairs)
                found.append(
                    f"Diverged, and left out of every mean: {name}, {which}. "
                    "Lower its learning_rate."
                )
    for model in distinct(cell.model for cell in study.cells):
        shares = [estimate(c["one_class"]).mean for c in study.where(model=model, explainer=None)]
        if any(share > 0 for share in shares):
            found.append(f"{model} predicts one class for every row in some runs.")
        for explainer in distinct(cell.explainer for cell in study.where(model=model)):
            shares = [
                estimate(c["undefined"]).mean for c in study.where(model=model, explainer=explainer)
            ]
            if worst := max((share for share in shares if share > 0), default=0):
                found.append(
                    f"Agreement is undefined for up to {100 * worst:.3g}% of rows under {model} "
                    f"and {explainer}: both explanations are all zero, or one is not finite. "
                    "Those rows are left out."
                )
    return distinct(found)
