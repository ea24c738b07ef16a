"""Score the agreement between the base and the updated models' attributions."""

from itertools import product

import numpy as np

from xstab.metrics.agreement import feature_movement, row_scores, undefined
from xstab.metrics.tally import Tally, known_mean
from xstab.plan.job import Job
from xstab.store.attributions import StoredAttributions
from xstab.store.scores import Quantity, write_scores


def run(job: Job) -> None:
    base, updated = (StoredAttributions(job.inputs[side]) for side in ("base", "updated"))
    tally = Tally(updated.trials, updated.draws)
    for pair in product(range(updated.trials), range(updated.draws)):
        old, new = base[pair[0], 0], updated[pair]
        for (metric, k), values in row_scores(old, new, job.settings["top_k"]).items():
            tally.add(pair, Quantity(metric, k), values)
        diverged = pair in updated.diverged or (pair[0], 0) in base.diverged
        tally.add(pair, Quantity("undefined"), np.where(diverged, np.nan, undefined(old, new)))
        movement = known_mean(feature_movement(old, new), axis=0)
        for feature, moved in zip(base.header["features"], movement, strict=True):
            tally.add(pair, Quantity("movement", feature=feature), moved)
    write_scores(tally.margins(), job.output)
