"""The jobs that explain a stack of models, and measure it against another."""

from dataclasses import dataclass
from typing import Any

from xstab.config.audit import FITTED, Reasons
from xstab.config.explainers import Explainer
from xstab.config.study import Theory
from xstab.plan.data import Versions
from xstab.plan.job import Job
from xstab.plan.models import Trained
from xstab.plan.planner import Planner, slug_of

CHAIN_TRAINING_ROWS = 2000  # for a link's training accuracy, or that would be most of its work
QUERIES_PER_ROW = 256 * 32  # the audit's samples and background, for a model without trees
EXACT_QUERIES_PER_ROW = 100  # what exact values cost about as much as


@dataclass(frozen=True)
class Attributions:
    """Plans an explainer's work on the held-out rows of `versions`."""

    planner: Planner
    explainer: Explainer
    versions: Versions
    samples_of: str = "trial"  # as in `xstab.stages.explain.Explaining`
    chooser: Trained | None = None  # among several classes, its prediction is the one explained

    def of(self, stack: Trained) -> Job:
        # An engine that goes row by row gains nothing on a GPU, and would keep other jobs off it.
        on_device = "gradients" in stack.model.offers and not self.explainer.row_by_row
        return self.planner.stored(
            "explain" if on_device else "explain_on_cpu",
            "explain",
            f"{slug_of(stack.job)}-{self.explainer.short_kind}",
            label=f"Explaining {stack.name} with {self.explainer.kind}",
            **self._fields(stack),
        )

    def traced(self, stack: Trained, old: Job, top_k: list[int]) -> Job:
        """The agreement with `old` after each epoch of a stack that kept its history."""
        fields = self._fields(stack)
        fields["inputs"]["attributions"] = old
        fields["settings"]["top_k"] = top_k
        fields["seconds"] *= stack.model.options["epochs"]
        label = f"Explaining every epoch of {stack.name} with {self.explainer.kind}"
        slug = f"{slug_of(stack.job)}-{self.explainer.short_kind}-epochs"
        return self.planner.stored("explain", "explain:trace", slug, label=label, **fields)

    def _fields(self, stack: Trained) -> dict[str, Any]:
        explainer, versions = self.explainer, self.versions
        inputs = {"models": stack.job, "data": versions.base.job, "held_out": versions.held_out.job}
        functions = explainer.functions(stack.model) | stack.loading("load")
        if self.chooser:
            inputs["base"] = self.chooser.job
            functions |= self.chooser.loading("load_base")
        background = getattr(explainer, "background", None)
        rows = stack.data.rows / 4 if explainer.rows == "all" else explainer.rows
        queries = rows * explainer.options.get("samples", 1) * (background or 1)
        overhead = 3e-4 if explainer.row_by_row else 0  # seconds a query
        return {
            "inputs": inputs,
            "settings": {
                "output": explainer.output,
                "options": explainer.options,
                "rows": explainer.rows,
                "target": explainer.target,
                "background": background,
                "side": versions.side,
                "samples_of": self.samples_of,
                "seed": self.planner.config.seed,
            },
            "functions": functions,
            "seconds": stack.seconds(3 * queries) + stack.size * queries * overhead,
            "megabytes": 200 + stack.data.cost(20)["megabytes"],
        }


@dataclass(frozen=True)
class Pairs:
    """Plans what is measured of each pair of a base and an updated model."""

    planner: Planner
    base: Trained
    updated: Trained
    versions: Versions

    def agreement(self, old: Job, new: Job, top_k: list[int], *, shares: bool = False) -> Job:
        """The agreement between their attributions, and perhaps each feature's share."""
        data = self.updated.data
        return self.planner.stored(
            "score",
            "score",
            slug_of(new),
            inputs={"base": old, "updated": new},
            settings={"top_k": top_k, "shares": shares},
            label=f"Scoring the explanations of {self.updated.name}",
            seconds=self.updated.size * data.rows * data.features**2 / 1e9,
            megabytes=data.cost(20)["megabytes"],
        )

    def quality(self, *, in_chain: bool) -> Job:
        """The accuracy of both models, and how far apart they are."""
        updated, rows = self.updated, CHAIN_TRAINING_ROWS if in_chain else None
        return self.planner.stored(
            "score",
            "score:evaluate",
            slug_of(updated.job),
            inputs=self._inputs(base_data=self.base.data.job, updated_data=updated.data.job),
            settings={"side": self.versions.side, "training_rows": rows},
            functions=self.base.loading("load_base") | updated.loading("load_updated"),
            label=f"Evaluating {updated.name}",
            seconds=updated.seconds(updated.data.rows),
            megabytes=updated.data.cost(30)["megabytes"],
        )

    def bounds(self, sizes: Theory) -> Job:
        """Both sides of the paper's bounds."""
        updated, seed = self.updated, self.planner.config.seed
        derivatives = 200 * sizes.rows * sizes.points * updated.data.features
        return self.planner.stored(
            "theory",
            "theory",
            slug_of(updated.job),
            inputs=self._inputs(base_data=self.base.data.job, updated_data=updated.data.job),
            settings={"side": self.versions.side, "seed": seed, **sizes.model_dump()},
            label=f"Measuring the bounds for {updated.name}",
            seconds=updated.seconds(derivatives + 6 * updated.data.rows),
            megabytes=300 + updated.data.cost(60)["megabytes"],
        )

    def audit(self, rules: Job, asked: Reasons, margin: float) -> Job:
        """The audit's figures. The base model's plans have this margin."""
        updated = self.updated
        rows = updated.data.rows / 4 if asked.rows == "all" else asked.rows
        exact = asked.explainer in ("auto", *FITTED) and "sgd" not in self.base.model.offers
        queries = 2 * rows * (EXACT_QUERIES_PER_ROW if exact else QUERIES_PER_ROW)
        queries *= 2 if asked.actions else 1
        return self.planner.stored(
            "reasons",
            "reasons",
            slug_of(updated.job),
            inputs=self._inputs(reasons=rules),
            settings={
                "rows": asked.rows,
                "side": self.versions.side,
                "explaining": asked.explaining,
                "seed": self.planner.config.seed,
                **({"margin": margin} if margin else {}),
            },
            functions=self.base.loading("load_base") | updated.loading("load_updated"),
            label=f"Auditing the reasons of {updated.name}",
            seconds=updated.seconds(queries) + updated.size,
            megabytes=300 + updated.data.cost(20)["megabytes"],
        )

    def _inputs(self, **more: Job) -> dict[str, Job]:
        models = {"base": self.base.job, "updated": self.updated.job}
        return models | {"held_out": self.versions.held_out.job} | more
