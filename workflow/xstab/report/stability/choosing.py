"""Which choice the evidence supports. The first stands until another is shown to beat it."""

from dataclasses import dataclass

from xstab.metrics.intervals import FEWEST_TRIALS, difference, estimate
from xstab.report.stability.candidates import Candidate
from xstab.store.scores import Margins


@dataclass(frozen=True)
class Decision:
    chosen: Candidate
    first: Candidate  # what the user does now, or its base model if that update is of no use
    best: Candidate  # by quality
    eligible: list[Candidate]
    accurate: list[Candidate]  # those whose quality is within the tolerance of the best
    gaining: list[Candidate]  # updates that are shown to predict better than their base model
    futile: list[Candidate]  # updates that are not, though there were trials enough
    comparisons: int  # that share the risk of a false verdict


def decide(sound: list[Candidate], tolerance: float) -> Decision:
    """`sound` are the candidates without a flaw, in the config's order."""
    updates = [c for c in sound if not (c.kept or c.idle)]
    comparisons = max(1, len(updates) - 1 + any(c.kept for c in sound))

    def shown(gain: Margins) -> bool:
        return estimate(gain, among=comparisons).sign > 0

    def steadier(a: Candidate, b: Candidate) -> bool:
        return shown(difference(a.stability, b.stability))

    # The log loss counts too, since it often shows a real gain that few rows hide in the AUC.
    gaining = [c for c in updates if any(map(shown, filter(None, (c.gain, c.loss_gain))))]
    judged = [c for c in updates if c.gain and estimate(c.gain).trials >= FEWEST_TRIALS]
    futile = [c for c in judged if c not in gaining]
    eligible = [c for c in sound if not c.idle and c not in futile] or sound
    instead = [c for c in eligible if c.kept and c.model == sound[0].model]
    first = sound[0] if sound[0] in eligible else [*instead, *eligible][0]

    best = max(eligible, key=quality_of)
    accurate = [c for c in eligible if quality_of(c) >= quality_of(best) - tolerance]
    overtaken = first.kept and any(c.model == first.model and c in gaining for c in accurate)
    outclassed = first not in accurate and (
        overtaken or shown(difference(best.quality, first.quality))
    )
    better = accurate if outclassed else [c for c in accurate if steadier(c, first)]
    # Among those too, an earlier choice stands unless the steadiest is shown to beat it.
    steadiest = max(better, key=stability_of, default=first)
    chosen = next((c for c in better if not steadier(steadiest, c)), first)
    return Decision(chosen, first, best, eligible, accurate, gaining, futile, comparisons)


def quality_of(candidate: Candidate) -> float:
    return estimate(candidate.quality).mean


def stability_of(candidate: Candidate) -> float:
    return estimate(candidate.stability).mean
