"""The jobs that train a stack of models, explain it, and score it against another."""

from dataclasses import dataclass
from typing import Any

from xstab.config.explainers import Explainer
from xstab.config.models import Model
from xstab.config.study import Theory
from xstab.config.updates import RETRAIN, Retrain, Update
from xstab.plan.data import Data, Versions
from xstab.plan.job import Job, our_functions
from xstab.plan.planner import Planner, slug_of

MULTIPLY_ADDS_PER_SECOND = 1e10  # on one core, for softplus, with room to spare
SECONDS_PER_THREAD = 120  # shorter work does not repay a second thread
MOST_THREADS = 4
CHAIN_TRAINING_ROWS = 2000  # for a link's training accuracy, or that would be most of its work


@dataclass(frozen=True)
class Trained:
    """One model for each trial and each draw of its data."""

    job: Job
    model: Model
    data: Data
    trials: int
    name: str  # in the user's words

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

    updated = update.applied_to(model)
    work = trials * data.draws * data.rows * update.work(model, data.features)
    seconds, weights = work / MULTIPLY_ADDS_PER_SECOND, updated.work(data.features)[0]
    threads = max(1, min(MOST_THREADS, data.deals or data.draws, int(seconds / SECONDS_PER_THREAD)))
    threads = 1 if model.handler else threads  # the user's code may draw from global generators
    copies = trials * data.draws * (updated.options["epochs"] if history else 1)
    words = [
        slug_of(data.job),
        getattr(model, "activation", _short_kind(model.kind)),
        None if isinstance(update, Retrain) else _short_kind(update.kind),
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
    return Trained(job, updated, data, trials, name)


def explain(
    planner: Planner,
    stack: Trained,
    explainer: Explainer,
    versions: Versions,
    samples_of: str,
    chooser: Trained | None = None,
) -> Job:
    """Plan a stack's attributions. `samples_of` is that of `xstab.stages.explain.Explaining`.

    Among several classes, a row is explained for the one that `chooser` predicts.
    """
    fields = _explaining(planner, stack, explainer, versions, samples_of, chooser)
    label = f"Explaining {stack.name} with {explainer.kind}"
    # An engine that goes row by row gains nothing on a GPU, and would keep other jobs off it.
    on_device = "gradients" in stack.model.offers and not explainer.row_by_row
    rule = "explain" if on_device else "explain_on_cpu"
    return planner.stored(
        rule,
        "explain",
        f"{slug_of(stack.job)}-{_short_kind(explainer.kind)}",
        label=label,
        **fields,
    )


def score(
    planner: Planner, old: Job, new: Job, top_k: list[int], stack: Trained, *, shares: bool = False
) -> Job:
    """Plan the agreement between two files of attributions, and perhaps each feature's share."""
    return planner.stored(
        "score",
        "score",
        slug_of(new),
        inputs={"base": old, "updated": new},
        settings={"top_k": top_k, "shares": shares},
        label=f"Scoring the explanations of {stack.name}",
        seconds=stack.size * stack.data.rows * stack.data.features**2 / 1e9,
        megabytes=stack.data.cost(20)["megabytes"],
    )


def trace(
    planner: Planner,
    old: Job,
    stack: Trained,
    explainer: Explainer,
    versions: Versions,
    samples_of: str,
    chooser: Trained | None,
    top_k: list[int],
) -> Job:
    """Plan the agreement with `old` after each epoch of a stack that kept its history."""
    fields = _explaining(planner, stack, explainer, versions, samples_of, chooser)
    fields["inputs"]["attributions"] = old
    fields["settings"]["top_k"] = top_k
    fields["seconds"] *= stack.model.options["epochs"]
    label = f"Explaining every epoch of {stack.name} with {explainer.kind}"
    slug = f"{slug_of(stack.job)}-{_short_kind(explainer.kind)}-epochs"
    return planner.stored("explain", "explain:trace", slug, label=label, **fields)


def evaluate(
    planner: Planner, base: Trained, updated: Trained, versions: Versions, *, in_chain: bool
) -> Job:
    """Plan the accuracy of both models of each pair, and how far apart they are."""
    return planner.stored(
        "score",
        "score:evaluate",
        slug_of(updated.job),
        inputs=_both(base, updated, versions),
        settings={
            "side": versions.side,
            "training_rows": CHAIN_TRAINING_ROWS if in_chain else None,
        },
        functions=base.loading("load_base") | updated.loading("load_updated"),
        label=f"Evaluating {updated.name}",
        seconds=updated.seconds(updated.data.rows),
        megabytes=updated.data.cost(30)["megabytes"],
    )


def theory(
    planner: Planner, base: Trained, updated: Trained, versions: Versions, sizes: Theory
) -> Job:
    """Plan both sides of the paper's bounds."""
    derivatives = 200 * sizes.rows * sizes.points * updated.data.features
    return planner.stored(
        "theory",
        "theory",
        slug_of(updated.job),
        inputs=_both(base, updated, versions),
        settings={"side": versions.side, "seed": planner.config.seed, **sizes.model_dump()},
        label=f"Measuring the bounds for {updated.name}",
        seconds=updated.seconds(derivatives + 6 * updated.data.rows),
        megabytes=300 + updated.data.cost(60)["megabytes"],
    )


def _short_kind(kind: str) -> str:
    """For a file's name: of a user's code, only its NAME."""
    return kind.rpartition(":")[2]


def _both(base: Trained, updated: Trained, versions: Versions) -> dict[str, Job]:
    return {
        "base": base.job,
        "updated": updated.job,
        "base_data": base.data.job,
        "updated_data": updated.data.job,
        "held_out": versions.held_out.job,
    }


def _explaining(
    planner: Planner,
    stack: Trained,
    explainer: Explainer,
    versions: Versions,
    samples_of: str,
    chooser: Trained | None,
) -> dict[str, Any]:
    background = getattr(explainer, "background", None)
    rows = stack.data.rows / 4 if explainer.rows == "all" else explainer.rows
    queries = rows * explainer.options.get("samples", 1) * (background or 1)
    overhead = 3e-4 if explainer.row_by_row else 0  # seconds a query
    loading = stack.loading("load") | (chooser.loading("load_base") if chooser else {})
    return {
        "inputs": {
            "models": stack.job,
            "data": versions.base.job,
            "held_out": versions.held_out.job,
            **({"base": chooser.job} if chooser else {}),
        },
        "settings": {
            "output": explainer.output,
            "options": explainer.options,
            "rows": explainer.rows,
            "target": explainer.target,
            "background": background,
            "side": versions.side,
            "samples_of": samples_of,
            "seed": planner.config.seed,
        },
        "functions": explainer.functions(stack.model) | loading,
        "seconds": stack.seconds(3 * queries) + stack.size * queries * overhead,
        "megabytes": 200 + stack.data.cost(20)["megabytes"],
    }
