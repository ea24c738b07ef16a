"""The job that trains a stack of models."""

from dataclasses import dataclass

from xstab.config.models import Model
from xstab.config.updates import RETRAIN, Retrain, Update
from xstab.plan.data import Data
from xstab.plan.job import Job, our_functions
from xstab.plan.planner import Planner, slug_of

MULTIPLY_ADDS_PER_SECOND = 1e10  # on one core, for softplus, with room to spare
SECONDS_PER_THREAD = 120  # shorter work does not repay a second thread
MOST_THREADS = 4


@dataclass(frozen=True)
class Trained:
    """One model for each trial and each draw of its data."""

    job: Job
    model: Model
    data: Data
    trials: int
    name: str  # in the user's words
    base: "Trained | None" = None  # the models that these are an update of

    @property
    def size(self) -> int:
        return self.trials * self.data.draws

    @property
    def load(self) -> str:
        """The function that turns one model's arrays into a Scorer."""
        return self.job.functions["load"]

    def loading(self, role: str) -> dict[str, str]:
        """The functions of a job that loads these models by the function of this role.

        A user's model is pickled, so it may hold any class of the code that made it.
        """
        makers = our_functions(self.job.functions) if self.model.handler else []
        return {role: self.load} | {f"maker {name}": name for name in makers}

    def seconds(self, rows: float) -> float:
        """The time for every model to predict this many rows."""
        return self.size * rows * self.model.work(self.data.features)[0] / MULTIPLY_ADDS_PER_SECOND


def train(
    planner: Planner,
    data: Data,
    model: Model,
    trials: int,
    name: str,
    *,
    update: Update = RETRAIN,
    base: Trained | None = None,
    rules: Job | None = None,
    vary: str | None = None,
    history: bool = False,
) -> Trained:
    """Plan a stack, which `update` makes of `base`. `vary` and `history` are those of a `Task`."""
    inputs, functions = {"data": data.job}, update.functions(model)
    if "reasons" in update.needs:
        assert rules
        # Named here, so that an edit to the audit retrains only what uses it.
        inputs["reasons"], functions["rules"] = rules, "xstab.audit.gathering.rules:read_rules"
    for role in sorted({"base", "challenger"} & set(update.needs)):
        earlier = base
        if role == "challenger":
            earlier = train(planner, data, model, trials, f"the challenger of {name}", vary=vary)
        assert earlier
        inputs[role] = earlier.job
        functions |= earlier.loading(f"load_{role}")
    adviser = base if rules and "advisers" in update.needs and "actions" in rules.settings else None
    for back in range(update.periods_advised):
        if adviser:
            inputs |= {f"adviser{back}": adviser.job, f"adviser{back}_data": adviser.data.job}
            functions |= adviser.loading(f"load_adviser{back}")
            adviser = adviser.base

    updated = update.applied_to(model)
    work = trials * data.draws * data.rows * update.work(model, data.features)
    seconds, weights = work / MULTIPLY_ADDS_PER_SECOND, updated.work(data.features)[0]
    threads = max(1, min(MOST_THREADS, data.deals or data.draws, int(seconds / SECONDS_PER_THREAD)))
    threads = 1 if model.handler else threads  # the user's code may draw from global generators
    copies = trials * data.draws * (updated.options["epochs"] if history else 1)
    words = [
        slug_of(data.job),
        getattr(model, "activation", model.short_kind),
        None if isinstance(update, Retrain) else update.short_kind,
        vary,
    ]
    job = planner.stored(
        "train" if model.is_network else "train_on_cpu",
        "train",
        "-".join(filter(None, words)),
        suffix=".safetensors",
        inputs=inputs,
        settings={
            "kind": model.kind,
            "model": updated.options,
            "update": update.options(model),
            "trials": trials,
            "seed": planner.config.seed,
            "vary": vary,
            "history": history,
        },
        functions=functions,
        label=f"Training {name}",
        seconds=seconds,
        megabytes=threads * data.cost(30)["megabytes"] + 14 * copies * weights / 1e6,
        threads=threads,
    )
    return Trained(job, updated, data, trials, name, base)
