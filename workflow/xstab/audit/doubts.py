"""What should give the reader of an audit pause."""

import math
from collections.abc import Iterator

import numpy as np

from xstab.audit.evidence import Evidence
from xstab.audit.figures.figure import Audit
from xstab.audit.figures.groups import ByGroup
from xstab.audit.figures.noise import ENOUGH_TWINS
from xstab.audit.figures.reasons import NONE
from xstab.audit.gate import WORST, Check, gated
from xstab.errors import counted, listing
from xstab.metrics.intervals import FEW_ROWS, UNDEFINED, Measure
from xstab.metrics.words import percent

TRUSTED = 0.9  # the least agreement of an explainer with itself at which one row's reasons stand


def doubts(audit: Audit, gates: list[Check], by_group: ByGroup) -> list[str]:
    """All the warnings."""
    found = [*_of_the_explainer(audit.self_agreement), *audit.evidence.warnings, *_gaps(audit)]
    found += _of_plans(audit.evidence)
    auc = audit.quality.loc[audit.quality["metric"] == "auc", ["old", "new"]]
    if len(auc) and auc.max(axis=None) < 0.5:
        found.append(
            "Both models have an AUC under 0.5, as if the label were the wrong way round. Name "
            "its adverse value as `bad_label`."
        )
    return [*found, *_thin(audit), *_of_gates(gates, by_group)]


def _thin(audit: Audit) -> Iterator[str]:
    """Figures that rest on little."""
    evidence, both, declined = audit.evidence, audit.comparable.sum(), audit.old.declined.sum()
    if 0 < both < declined / 2 and evidence.decides:
        yield (
            f"Reasons are compared on only {both:,} of the {declined:,} rows that the old model "
            "declines, so those figures say little of the update as a whole."
        )
    which = "that both models decline" if evidence.decides else "given"
    counts = {
        "The changes of reason rest": (both, which),
        "advice_holds rests": ((~audit.advice.isna()).sum(), "that the old advice works for"),
    }
    if evidence.plans:
        counts["plans_honoured rests"] = (len(evidence.plans.ids), "that have a plan")
    if evidence.outcomes is not None and evidence.outcome.is_number:
        counts["R², RMSE and MAE rest"] = (np.isfinite(evidence.outcomes).sum(), "with a label")
    elif evidence.outcomes is not None:
        rarer = min((evidence.outcomes == outcome).sum() for outcome in (0, 1))
        counts["AUC and KS rest"] = (rarer, "of the rarer outcome")
    for subject, (count, which) in counts.items():
        if 0 < count < FEW_ROWS:
            yield f"{subject} on few rows: the {count} {which}."
    if 1 < len(evidence.twins) < ENOUGH_TWINS:
        yield (
            f"With only {len(evidence.twins)} twins the limit of chance is wide, and a real change "
            f"may stay within it. Use {ENOUGH_TWINS} or more."
        )


def _of_plans(evidence: Evidence) -> Iterator[str]:
    if not (plans := evidence.plans):
        return
    works, honoured = (model.honours.to_numpy(dtype=bool) for model in evidence.sides.values())
    if not len(works):
        yield "No declined row has a plan within the actions, so advice could not be measured."
    elif not works.any():
        yield "The old model approves none of the plans. Check that they hold the changed rows."
    elif not works.all():
        yield (
            f"The old model does not approve {(~works).sum():,} of the {len(works):,} plans "
            f"either. Of the others, the new one approves {percent(honoured[works].mean())}."
        )
    if lacking := [name for name in evidence.groups if name not in plans.groups]:
        yield (
            f"The plans are not split by {listing(lacking)}, which they lack. Add that to them, or "
            "give them and the rows one column of ids, as `id`."
        )


def _of_gates(gates: list[Check], by_group: ByGroup) -> Iterator[str]:
    for gate in (gate for gate in gates if gate.bound is None):
        if 0 < gate.rows < FEW_ROWS:
            rows = counted(gate.rows, "row")
            yield (
                f"The gate on {gate.metric} rests on only {rows}, so it may pass or fail by "
                "accident. Set `gate_on` to interval."
            )
        if gate.metric.startswith(WORST):
            name = gated()[gate.metric].name
            if empty := [
                ": ".join(key)
                for key, (_, m) in by_group.items()
                if not m.get(name, UNDEFINED).rows
            ]:
                yield (
                    f"The gate on {gate.metric} leaves out groups with no row to measure it on: "
                    f"{listing(empty)}."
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


def _gaps(audit: Audit) -> Iterator[str]:
    """What the shares leave out."""
    old, new, ids = audit.old, audit.new, audit.evidence.ids
    if not (old.declined & new.declined).any():
        yield (
            "No row is declined by both models, so no reasons can be compared. "
            "Check the adverse class and the threshold."
        )
    if undefined := np.isnan(audit.agreement["sa"]).sum():
        yield (
            f"Agreement is undefined for {undefined:,} of {len(ids):,} rows, whose attributions "
            "are all zero or not finite. The means leave them out."
        )
    before, after = (codes[:, 0] == NONE for codes in audit.codes)
    count = (old.declined & before | new.declined & after).sum()
    # Where every row has reasons, the best ones have nothing against them, as they should.
    if count and (audit.evidence.decides or not old.policy):
        yield (
            f"Under one model or both, no feature pushes towards the adverse outcome for {count:,} "
            "of the declined rows, so they get no reason."
        )
    if repeats := (ids.duplicated() | ids.isna()).sum():
        yield f"The id is missing or repeated in {repeats:,} of {len(ids):,} rows."
