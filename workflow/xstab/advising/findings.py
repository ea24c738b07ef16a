"""What `advise` found, in sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from xstab.advice import words
from xstab.advice.lasting import Lasting
from xstab.advice.plans import Plans
from xstab.config.actions import Actions
from xstab.errors import counted
from xstab.metrics.intervals import Measure
from xstab.metrics.words import percent, with_interval


def about_plans(rows: pd.DataFrame, total: int, margin: float) -> Iterator[str]:
    """`rows` are the declined ones of so many."""
    if not len(rows):
        yield f"The model declines none of the {counted(total, 'row')}, so none needs a plan."
        return
    counts = rows["status"].value_counts()
    found = counts.get(words.PLAN, 0)
    yield (
        f"The model declines {len(rows):,} of {counted(total, 'row')}, and there is a plan for "
        f"{found:,} of those ({percent(found / len(rows))})."
    )
    if none := counts.get(words.NONE_EXISTS):
        yield f"For {none:,}, none exists{' with the margin' if margin else ''}."
    if ended := counts.get(words.ENDED):
        yield f"For {ended:,}, the search ended without one."
    if found:
        yield f"The mean effort is {rows['effort'].mean():.2f}."


def about_margin(margin: str, without: Plans, with_it: Plans) -> Iterator[str]:
    """What the margin costs, from the plans of the same declined rows."""
    both = without.has_plan & with_it.has_plan
    if both.any():
        before, after = (np.mean(plans.effort[both]) for plans in (without, with_it))
        yield (
            f"For the same rows, the margin of {margin} raises the mean effort from {before:.2f} "
            f"to {after:.2f}."
        )
    if lost := (without.has_plan & ~with_it.has_plan).sum():
        yield (
            f"Of the rows that would have a plan with no margin, "
            f"{percent(lost / without.has_plan.sum())} have none with it."
        )


def about_survival(
    found: Lasting | None, margin: str, holds: float | None, twins: int
) -> Iterator[str]:
    if found is None:
        yield "Whether the plans would survive a retraining was not measured."
        return
    curve = found.curve.set_index("margin")

    def survival(at: float) -> str:
        line = curve.loc[at]
        return with_interval(Measure(*line[["survival", "ci_low", "ci_high", "plans"]]), "%")

    if not curve.loc[0.0, "plans"]:
        yield "There were no plans by which to judge survival."
        return
    judged = f"{counted(twins, 'twin')} of the model" if twins else "The present model"
    whose = "its" if twins else "the earlier model's"
    verb = "approve" if twins > 1 else "approves"
    text = f"{judged} {verb} {survival(0.0)} of {whose} plans with no margin"
    if found.margin and curve.loc[found.margin, "plans"]:
        text += f", and {survival(found.margin)} with a margin of {margin}"
    yield f"{text}."
    if not found.enough:
        assert holds is not None
        yield f"No margin is enough for {percent(holds)}, so the plans have the best one."
    if twins:
        yield "Twins speak only for chance. A real update, on newer rows, may break more."
    else:
        yield "That is one update, and the next may move the model more or less."


def about_actions(actions: Actions, steps: dict[str, float]) -> str:
    def text(value: object) -> str:
        if isinstance(value, list):
            return " or ".join(map(text, value))
        return words.shown(value) if isinstance(value, float) else str(value)

    def entry(name: str) -> str:
        step = {"step": steps[name]} if name in steps else {}
        settings = (actions[name].model_dump(exclude_defaults=True) | step).items()
        return f"{name} ({'; '.join(f'{key}: {text(value)}' for key, value in settings)})"

    return f"{', '.join(map(entry, actions))}. Every other feature is frozen."
