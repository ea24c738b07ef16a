"""The settings of each kind of explainer."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from xstab.config.datasets import Code
from xstab.config.kinds import Called, Count, Size
from xstab.config.models import Model

Rows = Count | Literal["all"]
Samples = Annotated[Count, Field(ge=2)]
SLOPES = ("lime", "saliency", "smoothgrad")  # the other kinds give contributions


class Explainer(Called):
    engines: ClassVar[dict[str | None, str]]  # the function for each `engine`
    needs: ClassVar[str | None] = None  # one of `Model.offers`
    not_options = ("rows", "target", "output", "engine", "sampling", "background")

    rows: Rows = 100
    target: Literal["probability", "log_odds", "margin", "logit_sum"] = "probability"
    output: Code | None = None  # the class to explain; by default, the one that the base predicts

    @property
    def function(self) -> str:
        return self.engines[getattr(self, "engine", None)]

    def functions(self, model: Model) -> dict[str, str]:
        """What a job needs to explain this model."""
        may_lack_trees = self.needs == "trees" and (model.raw or self.target == "margin")
        function = "xstab.explainers.ladder:in_a_study" if may_lack_trees else self.function
        return {"explain": function}

    def suited_to(self, model: Model, task: str) -> Self:
        """Of several boosted classes, only the margins are sums of leaves."""
        if task == "multiclass" and self.needs == "trees" and "rounds" in model.offers:
            return self.model_copy(update={"target": "margin"})
        return self

    @property
    def row_by_row(self) -> bool:
        """True where another library draws fresh samples for each row, which is slow."""
        return ".engines." in self.function and self.needs is None

    def is_exact(self, features: int) -> bool:
        """False if the values are estimates from samples."""
        return "samples" not in self.options

    def obstacle(self, model: Model) -> str | None:
        """Why this cannot explain the model, if it cannot."""
        if self.needs and self.needs not in model.offers:
            return f"a model of kind {model.kind} has no {self.needs}"
        if self.target == "logit_sum" and "sgd" not in model.offers:
            return "only a network of kind mlp has two logits to sum"
        if self.target == "margin" and not model.offers & {"gradients", "log_odds_trees"}:
            return f"a {model.kind} has no margin"
        of_trees = self.needs == "trees"
        if of_trees and self.target == "log_odds" and "log_odds_trees" not in model.offers:
            return f"the log-odds of a {model.kind} are not a sum over its trees"
        return None


class Sampler(Explainer):
    """An explainer that draws random samples."""

    sampling: Literal["shared", "independent"] = "shared"


def _gradient_engines(name: str) -> dict[str | None, str]:
    return {
        "batched": f"xstab.explainers.gradients:{name}",
        "captum": f"xstab.explainers.engines.captum:{name}",
    }


class Saliency(Explainer):
    engines = _gradient_engines("saliency")
    needs = "gradients"
    rows: Rows = 2000
    engine: Literal["batched", "captum"] = "batched"


class SmoothGrad(Saliency, Sampler):
    engines = _gradient_engines("smoothgrad")
    samples: Count = 50
    sigma: Size = 0.5


class IntegratedGradients(Saliency):
    engines = _gradient_engines("integrated_gradients")
    samples: Samples = 50  # points on the path


class Lime(Sampler):
    engines = {
        "batched": "xstab.explainers.lime:lime",
        "lime": "xstab.explainers.engines.lime:lime",
    }
    samples: Samples = 1000
    engine: Literal["batched", "lime"] = "batched"


class KernelShap(Sampler):
    engines = {
        "batched": "xstab.explainers.shapley.sampled:kernel_shap",
        "shap": "xstab.explainers.engines.shap:kernel_shap",
        "captum": "xstab.explainers.engines.captum:kernel_shap",
    }
    samples: Samples = 1000
    engine: Literal["batched", "shap", "captum"] = "batched"
    background: Count | None = None  # training rows to compare with, in place of one reference row

    def is_exact(self, features: int) -> bool:
        return self.engine != "captum" and self.samples >= 2**features - 2


class CaptumLime(Sampler):
    engines = {None: "xstab.explainers.engines.captum:captum_lime"}
    samples: Samples = 100


class TreeShap(Explainer):
    engines = {None: "xstab.explainers.shapley.trees:tree_shap"}
    needs = "trees"
    background: Count | None = None


EXPLAINERS: dict[str, type[Explainer]] = {
    "saliency": Saliency,
    "smoothgrad": SmoothGrad,
    "integrated_gradients": IntegratedGradients,
    "lime": Lime,
    "kernel_shap": KernelShap,
    "captum_lime": CaptumLime,
    "tree_shap": TreeShap,
}
