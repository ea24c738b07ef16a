"""What should give the reader of an audit pause."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from xstab.audit import reasons
from xstab.audit.evidence import Evidence
from xstab.audit.gate import Check
from xstab.metrics.intervals import FEW_ROWS, Measure

TRUSTED = 0.9  # the least agreement of an explainer with itself at which one row's reasons stand
ENOUGH_TWINS = 5


def doubts(
    evidence: Evidence,
    rows: pd.DataFrame,
    codes: list[np.ndarray],
    measures: dict[str, Measure],
    itself: dict[str, dict[str, Measure]],
    gates: list[Check],
    quality: pd.DataFrame,
) -> list[str]:
    """All the warnings."""
    found = [*_of_the_explainer(itself), *evidence.warnings, *_gaps(evidence, rows, codes)]
    if (
        len(quality)
        and not evidence.outcome.is_number
        and quality[["old", "new"]].iloc[0].max() < 0.5
    ):
        found.append(
            "Both models have an AUC under 0.5, as if the label were the wrong way round. Name "
            "its adverse value as `bad_label`."
        )
    return [*found, *_thin(evidence, measures, gates)]


def _thin(evidence: Evidence, measures: dict[str, Measure], gates: list[Check]) -> Iterator[str]:
    """Figures that rest on little."""
    both, declined = measures["main_reason_changed"].rows, int(evidence.declined[0].sum())
    if 0 < both < declined / 2 and evidence.decides:
        yield (
            f"Reasons are compared on only {both:,} of the {declined:,} rows that the old model "
            "declines, so those figures say little of the update as a whole."
        )
    counts = {
        "The changes of reason rest": (
            both,
            "that both models decline" if evidence.decides else "given",
        ),
        "advice_holds rests": (measures["advice_holds"].rows, "that the old advice works for"),
    }
    if evidence.outcomes is not None and evidence.outcome.is_number:
        counts["R², RMSE and MAE rest"] = (
            int(np.isfinite(evidence.outcomes).sum()),
            "with a label",
        )
    elif evidence.outcomes is not None:
        rarer = min(int((evidence.outcomes == outcome).sum()) for outcome in (0, 1))
        counts["AUC and KS rest"] = (rarer, "of the rarer outcome")
    for subject, (count, which) in counts.items():
        if 0 < count < FEW_ROWS:
            yield f"{subject} on few rows: the {count} {which}."
    for gate in gates:
        if 0 < gate.rows < FEW_ROWS and gate.bound is None:
            yield (
                f"The gate on {gate.metric} rests on only {gate.rows} row{'s' * (gate.rows > 1)}, "
                "so it may pass or fail by accident. Set `gate_on` to interval."
            )
    if 1 < len(evidence.twins) < ENOUGH_TWINS:
        yield (
            f"With only {len(evidence.twins)} twins the limit of chance is wide, and a real change "
            f"may stay within it. Use {ENOUGH_TWINS} or more."
        )


def _of_the_explainer(itself: dict[str, dict[str, Measure]]) -> list[str]:
    if not itself:
        return [
            "The explainer's agreement with itself cannot be measured from tables. If they were "
            "made by sampling, compare two runs on one model to see how much is noise."
        ]
    checked = [
        model[name].value for model in itself.values() for name in ("sa", "same_main_reason")
    ]
    if (lowest := min((v for v in checked if not math.isnan(v)), default=1)) >= TRUSTED:
        return []
    return [
        f"The explainer agrees with itself at only {math.floor(lowest * 100) / 100:.2f} under "
        "fresh samples, which is too low to trust a single row's reasons. Raise `background` or "
        "`samples`."
    ]


def _gaps(evidence: Evidence, rows: pd.DataFrame, codes: list[np.ndarray]) -> list[str]:
    """What the shares leave out."""
    warnings, total = [], len(rows)
    if not (evidence.declined[0] & evidence.declined[1]).any():
        warnings.append(
            "No row is declined by both models, so no reasons can be compared. "
            "Check the adverse class and the threshold."
        )
    if undefined := int(rows["sa"].isna().sum()):
        warnings.append(
            f"Agreement is undefined for {undefined:,} of {total:,} rows, whose attributions are "
            "all zero or not finite. The means leave them out."
        )
    lacking = [d & (c[:, 0] == reasons.NONE) for d, c in zip(evidence.declined, codes, strict=True)]
    # Where every row has reasons, the best ones have nothing against them, as they should.
    if (count := int((lacking[0] | lacking[1]).sum())) and (
        evidence.decides or not evidence.policies
    ):
        warnings.append(
            f"Under one model or both, no feature pushes towards the adverse outcome for {count:,} "
            "of the declined rows, so they get no reason."
        )
    if repeats := int((evidence.ids.duplicated() | evidence.ids.isna()).sum()):
        warnings.append(f"The id is missing or repeated in {repeats:,} of {total:,} rows.")
    return warnings
