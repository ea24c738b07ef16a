"""The controls in words, and a shift's effect beyond its null: its matching control."""

from collections.abc import Iterable

from xstab.metrics.intervals import (
    FEWEST_TRIALS,
    Estimate,
    Measure,
    against_spread,
    difference,
    estimate,
)
from xstab.metrics.words import with_interval
from xstab.report.stability.results import Cell, StudyResults, distinct
from xstab.store.scores import Quantity

SHORT = {
    "resample": "random old and new",
    "rounding": "rounding",
    "order": "rows reordered",
    "init": "another seed",
    "explainer": "explained again",
}
# By the sign of the effect on an agreement, which a change lowers.
BY_SIGN = {-1: "is more than", 0: "cannot be told from", 1: "is less than"}
UNSHIFTED = ("rounding", "order", "init")


def control_words(cell: Cell) -> str:
    """What a control's cell changed, for its kind of model."""
    model = cell.settings["model"]
    network = "batch_size" in model
    trees = not network and model["kind"] not in ("logistic", "linear")
    return {
        "resample": "dealing the same rows at random into old and new",
        "rounding": "the unchanged data" if trees else "noise as small as a rounding error",
        "order": "another batch order" if network else "another order of the rows",
        "init": "other initial weights" if network else "another seed",
        "explainer": "explaining the same model again with fresh samples",
    }[str(cell.control)]


def controls_in_words(cells: Iterable[Cell]) -> str:
    """`order is another batch order; init is ...`, for just the controls among these cells."""
    words: dict[str, list[str]] = {}
    for cell in cells:
        if cell.control:
            words.setdefault(cell.control, []).append(control_words(cell))
    return "; ".join(f"{name} is {' or '.join(distinct(each))}" for name, each in words.items())


def effect(cell: Cell, null: Cell, quantity: Quantity) -> Estimate:
    """The shift's score less the control's.

    A natural shift is one way to split the rows into old and new, so it must stand out from the
    random splits (deals) of `resample`. Any other control is paired with it, trial by trial.
    """
    shifted, unshifted = cell.scores[quantity], null.scores[quantity]
    if null.control == "resample":
        return against_spread(shifted, unshifted)
    return estimate(difference(shifted, unshifted))


def against_noise(study: StudyResults, cell: Cell, quantity: Quantity) -> str:
    """Whether a shift's change is more than noise, and what the other controls give."""
    if cell.kept or study.leaves_as_it_was(cell):
        return "That update leaves the model as it was, so this says nothing about the shift."
    controls = (study.null_of(cell, name) for name in UNSHIFTED if name != cell.null)
    others = [
        f"{result.mean:.2f} with {control_words(control)}"
        for control in controls
        if control and (result := estimate(control.scores[quantity])).pairs
    ]
    unshifted = f" Without any shift, it is {' and '.join(others)}." if others else ""
    return _verdict(cell, study.null_of(cell), quantity) + unshifted


def _verdict(cell: Cell, null: Cell | None, quantity: Quantity) -> str:
    if null is None and cell.natural:
        return (
            "Any new rows change a model, so nothing can be said about the shift itself without "
            "the control 'resample'."
        )
    if null is None:
        return f"Add the control '{cell.null}' to tell whether that is more than noise."
    found, level = effect(cell, null, quantity), estimate(null.scores[quantity])
    if not found.pairs:
        return f"The control '{cell.null}' could not be measured, so there is no verdict."
    if found.trials < FEWEST_TRIALS:
        what = "deals" if cell.natural and level.trials < FEWEST_TRIALS <= found.pairs else "trials"
        verdict = (
            f"With fewer than {FEWEST_TRIALS} {what}, it is unclear whether that is more than noise"
        )
    else:
        verdict = f"That change {BY_SIGN[found.sign]} noise"
    cost = Measure(-found.mean, -found.ci_high, -found.ci_low, found.pairs)
    gives = f"gives {level.mean:.2f} over {level.trials} deals"
    gives = gives if cell.natural else f"alone gives {level.mean:.2f}"
    return (
        f"{verdict}: {control_words(null)} {gives}, so the shift itself costs "
        f"{with_interval(cost, 'z.2f')}."
    )
