"""Score each pair of a base and an updated model: their explanations, and their predictions."""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from xstab.metrics import performance
from xstab.metrics.agreement import feature_movement, feature_shares, undefined
from xstab.metrics.table import row_scores
from xstab.metrics.tally import Tally, known_mean
from xstab.plan.job import Job
from xstab.store.attributions import StoredAttributions
from xstab.store.scores import Quantity, write_scores
from xstab.store.versions import Sample, Version
from xstab.store.weights import Pair, StoredModels


def run(job: Job) -> None:
    """Score the agreement between the base and the updated models' attributions."""
    base, updated = (StoredAttributions(job.inputs[side]) for side in ("base", "updated"))
    tally = Tally(updated.trials, updated.draws, base.entities)
    for pair in product(range(updated.trials), range(updated.draws)):
        old, new = base[pair[0], 0], updated[pair]
        for (metric, k), values in row_scores(old, new, job.settings["top_k"]).items():
            tally.add(pair, Quantity(metric, k), values)
        diverged = pair in updated.diverged or (pair[0], 0) in base.diverged
        tally.add(pair, Quantity("undefined"), np.where(diverged, np.nan, undefined(old, new)))
        movement = known_mean(feature_movement(old, new), axis=0)
        for feature, moved in zip(base.header["features"], movement, strict=True):
            tally.add(pair, Quantity("movement", feature=feature), moved)
        if job.settings["shares"]:
            before, after = feature_shares(old), feature_shares(new)
            for feature, was, now in zip(base.header["features"], before.T, after.T, strict=True):
                tally.add(pair, Quantity("share", feature=feature), known_mean(now))
                tally.add(pair, Quantity("share_change", feature=feature), now - was)
    notes = [note for side in (base, updated) for note in side.header.get("notes", [])]
    write_scores(tally.margins(), job.output, notes=list(dict.fromkeys(notes)))


def evaluate(job: Job) -> None:
    """Measure how well both models of each pair predict, and how far apart they are."""
    stacks = {side: StoredModels(job.inputs[side]) for side in ("base", "updated")}
    base, updated = stacks.values()
    base_data, updated_data = (Version(job.inputs[f"{side}_data"]) for side in ("base", "updated"))
    judged = Version(job.inputs["held_out"])
    held_out = judged.held_out(job.settings["side"])
    # A raw encoding gains levels from one version to the next, and the longest serves them all.
    features = max(judged.features, updated_data.features, key=lambda each: len(each.owner))

    outcome = features.outcome

    def measure(side: str, pair: Pair, training: Sample) -> tuple[Any, Any, dict]:
        load, settings = job.function(f"load_{side}"), stacks[side].header["model"]
        scorer = load(stacks[side][pair], features, model=settings).scorer()
        raw = scorer.raw(held_out.values)
        predictions, fit = scorer.linked(raw), performance.FIT[outcome.task]
        every = performance.figures(outcome, predictions, held_out.labels)
        on_training = getattr(performance, fit)(scorer(training.values), training.labels)
        found: dict[str, Any] = {fit: every[fit], f"train_{fit}": on_training.mean(), **every}
        if outcome.task == "binary":
            found["auc"] = performance.auc(raw, held_out.labels)  # which no rounding to 1 can tie
            found["predicted_positive"] = predictions > 0.5
        found["one_class"] = performance.learnt_nothing(outcome, predictions, training.labels)
        # Of a user's estimators of several classes, one may have logits and the next not.
        return predictions if features.are_raw and raw.ndim > 1 else raw, predictions, found

    most = job.settings["training_rows"]

    @lru_cache(maxsize=1)
    def training(data: Version, draw: int) -> Sample:
        rows = data.training(draw)
        return rows[np.arange(0, len(rows), -(-len(rows) // (most or len(rows))))]

    dealt = base_data.header.get("dealt", False)  # then each trial has rows of its own
    before = [
        measure("base", (trial, 0), training(base_data, trial if dealt else 0))
        for trial in range(base.trials)
    ]
    shapes = [each[0, 0]["weight0"].shape for each in (base, updated) if "weight0" in each[0, 0]]
    same_network = len(shapes) == 2 and shapes[0] == shapes[1]  # an update may add members
    tally = Tally(updated.trials, updated.draws, held_out.entities)
    for draw in range(updated.draws):
        for trial, (old_raw, old_predictions, old_scores) in enumerate(before):
            pair = (trial, draw)
            rows = training(updated_data, trial if dealt else draw)
            raw, predictions, scores = measure("updated", pair, rows)
            scores |= {f"base_{name}": values for name, values in old_scores.items()}
            if not outcome.is_number:
                old, new = map(performance.predicted, (old_predictions, predictions))
                scores["prediction_flips"] = old != new
            quality = outcome.quality
            scores[f"{quality}_gain"] = scores[quality] - old_scores[quality]
            scores["score_change"] = performance.score_change(old_raw, raw)
            if same_network:
                scores["parameter_distance"] = performance.parameter_distance(
                    base[trial, 0], updated[pair]
                )
            diverged = pair in updated.diverged or (trial, 0) in base.diverged
            for name, values in scores.items():
                tally.add(pair, Quantity(name), np.where(diverged, np.nan, values))
            tally.add(pair, Quantity("diverged"), diverged)
    diverged_models = {"base": sorted(base.diverged), "updated": sorted(updated.diverged)}
    write_scores(
        tally.margins(), job.output, diverged=diverged_models, notes=updated.header["notes"]
    )
