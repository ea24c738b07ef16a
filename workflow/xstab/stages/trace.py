"""Score the agreement with the base model after every epoch of an update.

The attributions are not kept: they would be tens of times the size of a study's others.
"""

from xstab.metrics.agreement import row_scores
from xstab.metrics.tally import Tally
from xstab.models.network import by_epoch
from xstab.plan.job import Job
from xstab.stages.explain import Explaining
from xstab.store.attributions import StoredAttributions
from xstab.store.scores import Quantity, write_scores

TRACED = ("sa", "cdc", "ssa", "l2")


def run(job: Job) -> None:
    explain, base = Explaining(job), StoredAttributions(job.inputs["attributions"])
    models = explain.models
    tally = Tally(models.trials, models.draws)
    for pair in models:
        old = base[pair[0], 0]
        for epoch, arrays in enumerate(by_epoch(models[pair]), start=1):
            scores = row_scores(old, explain(pair, arrays), job.settings["top_k"], only=TRACED)
            for (metric, k), values in scores.items():
                tally.add(pair, Quantity(metric, k, epoch), values)
    write_scores(tally.margins(), job.output)
