"""A study's result in plain words, and its warnings."""

from collections.abc import Iterator

from xstab.metrics.intervals import FEW_ROWS, estimate
from xstab.metrics.words import metric_name, percent, with_interval
from xstab.report.stability.controls import against_noise
from xstab.report.stability.periods import through_time
from xstab.report.stability.results import UNCHANGED, Cell, StudyResults, distinct
from xstab.report.stability.tables import bounded
from xstab.store.scores import Quantity

SHIFTS = {
    "gaussian": "with Gaussian noise of {sigma:g} standard deviations",
    "zero": "with a share of {rate:g} of its numbers set to their mean",
    "temporal": "with the rows from {column} {cutoff} on",
    "rolling": "period after period",
    "group": "with other groups of {column}",
    "sample": "with the rest of its rows, after a random share of {share:g}",
    "file": "from {path}",
}
PLANS = Quantity("plans_honoured")
VERBS = {"keep": "kept", "retrain": "retrained", "finetune": "fine-tuned", "refresh": "refreshed"}
VERBS["augment"] = "retrained with plans among its rows"


def findings(study: StudyResults) -> list[str]:
    """A paragraph for each shift at its largest size, on the study's first model and update.

    If the study measures reason codes, the paragraphs on those come first.
    """
    _, k, explainer = study.ranking
    reasons, agreement = Quantity("same_reasons"), Quantity("sa", k)
    found = [
        f"{_when(study, cell)} {_reasons(study, cell)} {against_noise(study, cell, reasons)}"
        for cell in _largest_shifts(study, None, reasons)
    ]
    found += [_plans(study, cell) for cell in _largest_shifts(study, None, PLANS)]
    found += [
        f"{_when(study, cell)} {_top(study, cell, k)} {against_noise(study, cell, agreement)}"
        for cell in _largest_shifts(study, explainer, agreement)
    ]
    found += through_time(study)
    return found or ["No agreement could be measured: every model diverged or had no attributions."]


def first_update(study: StudyResults, explainer: str | None, quantity: Quantity) -> list[Cell]:
    """A cell for each shift, of the first update that changes its model, if any does."""
    cells = study.where(control=None, explainer=explainer)
    cells = [c for c in cells if quantity in c.scores and estimate(c.scores[quantity]).pairs]
    cells = [c for c in cells if not (c.kept or study.leaves_as_it_was(c))] or cells
    return [c for c in cells if (c.model, c.update) == (cells[0].model, cells[0].update)]


def update_words(cell: Cell) -> str:
    return VERBS.get(cell.settings["update"]["kind"], f"updated with {cell.update}")


def change_words(cell: Cell) -> str:
    shift = cell.settings["shift"]
    return SHIFTS.get(shift["kind"], "after the shift {kind}").format(**shift)


def _largest_shifts(study: StudyResults, explainer: str | None, quantity: Quantity) -> list[Cell]:
    cells = first_update(study, explainer, quantity)
    return [
        max((c for c in cells if c.shift == shift), key=lambda c: c.magnitude or 0)
        for shift in distinct(c.shift for c in cells)
    ]


def _when(study: StudyResults, cell: Cell) -> str:
    data = f"{study.settings['dataset']} data {change_words(cell)}"
    each = " then in the average update" if cell.settings["shift"]["kind"] == "rolling" else ""
    return f"When {cell.model} is {update_words(cell)} on {data},{each}"


def _top(study: StudyResults, cell: Cell, k: int) -> str:
    changed = 1 - estimate(cell["ssa", k]).mean
    models = study.models_of(cell)
    if study.outcome.is_number:
        moved = estimate(models["score_change"]).mean
        predictions = f"predictions move by {moved:.0%} of their standard deviation"
    else:
        what = "prediction"
        if study.settings.get("reasons") and study.decides:
            what = "likeliest class, which is not the decision at the threshold,"
        predictions = f"{what} changes for {estimate(models['prediction_flips']).mean:.1%}"
    return (
        f"the top {k} {cell.explainer} features or their signs change for {changed:.0%} of "
        f"held-out rows, and the {predictions}. The {metric_name('sa', k)} is "
        f"{with_interval(bounded('sa', cell['sa', k]))}."
    )


def _reasons(study: StudyResults, cell: Cell) -> str:
    decision, main = (1 - estimate(cell[n]).mean for n in ("same_decision", "same_main_reason"))
    changes = f"the main reason changes for {percent(main)} of held-out rows"
    if study.decides:
        changes = (
            f"the decision changes for {percent(decision)} of held-out rows, and the main reason "
            f"for {percent(main)} of those that both models decline"
        )
    return (
        f"{changes}. The share of these that keep their set of up to "
        f"{study.settings['reasons']['max_reasons']} reasons is "
        f"{with_interval(bounded('same_reasons', cell['same_reasons']))}."
    )


def _plans(study: StudyResults, cell: Cell) -> str:
    return (
        f"{_when(study, cell)} the share of the base model's plans that the update honours is "
        f"{with_interval(bounded(PLANS.metric, cell.scores[PLANS]))}. "
        f"{against_noise(study, cell, PLANS)}"
    )


def warnings(study: StudyResults) -> list[str]:
    """Whatever makes some of the study's figures mean less than they seem to."""
    kinds = (_k_too_large, _diverged, _degenerate, _unchanged, _few_declined)
    return distinct(warning for kind in kinds for warning in kind(study))


def _k_too_large(study: StudyResults) -> Iterator[str]:
    k = max(study.settings["top_k"])
    for cell in study.where(control=None):
        if 0 < (count := sum(quantity.feature is not None for quantity in cell.scores)) <= k:
            yield (
                f"The top {k} hold all {count} features, so their agreement says little. "
                "Lower top_k."
            )


def _diverged(study: StudyResults) -> Iterator[str]:
    warning = "Diverged, and left out of every mean: {}, {}. Lower its learning_rate."
    for cell in study.where(explainer=None):
        if base := [f"trial {trial}" for trial, _ in cell.diverged["base"]]:
            yield warning.format(f"{cell.model} (base)", ", ".join(base))
        if pairs := [f"trial {trial} draw {draw}" for trial, draw in cell.diverged["updated"]]:
            name = f"{cell.model} after {cell.change} ({cell.update})"
            yield warning.format(name, ", ".join(pairs))


def _degenerate(study: StudyResults) -> Iterator[str]:
    """Models that predict one class, and explanations that cannot be compared."""

    def worst(metric: str, model: str, explainer: str | None) -> float:
        shares = (estimate(c[metric]).mean for c in study.where(model=model, explainer=explainer))
        return max((share for share in shares if share > 0), default=0)  # a share may be NaN

    for model in distinct(cell.model for cell in study.cells):
        if worst("one_class", model, None):
            yield f"{model} {study.learnt_nothing} for every row in some runs."
        for explainer in distinct(cell.explainer for cell in study.where(model=model)):
            if share := worst("undefined", model, explainer):
                yield (
                    f"Agreement is undefined for up to {100 * share:.3g}% of rows under {model} "
                    f"and {explainer}: both explanations are all zero, or one is not finite. "
                    "Those rows are left out."
                )


def _unchanged(study: StudyResults) -> Iterator[str]:
    for cell in filter(study.leaves_as_it_was, study.where(control=None, explainer=None)):
        yield (
            f"{cell.update} leaves {cell.model} as it was: its scores move by less than "
            f"{UNCHANGED:.0%} of their standard deviation. Its agreement is no achievement."
        )


def _few_declined(study: StudyResults) -> Iterator[str]:
    for cell in study.where(control=None, explainer=None):
        if (both := cell.get("declined_by_both")) and estimate(both).pairs:
            if estimate(both).mean * len(both.rows) < FEW_ROWS:
                yield (
                    f"Fewer than {FEW_ROWS} {study.units} are declined by both {cell.model} and "
                    "its update, so its reasons' figures say little. Under `reasons`, raise `rows` "
                    "or decline more."
                )
            elif not estimate(cell["same_reasons"]).pairs:
                yield (
                    f"{cell.model} approves no row, so its reasons have no reference group. Under "
                    "`reasons`, check the adverse class and decline fewer."
                )
