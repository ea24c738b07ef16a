"""The settings of each kind of model and update."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from xstab.config.kinds import Count, Kind, Positive, Size

Decay = Annotated[Positive, Field(le=1)]


class Model(Kind):
    fit: ClassVar[str]  # (task, **options) -> fitted models as arrays
    load: ClassVar[str]  # those arrays -> a Scorer
    # What it offers to explainers and updates: "gradients", "trees", "log_odds_trees", "sgd".
    offers: ClassVar[frozenset[str]]

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments of `fit`."""
        return self.model_dump(exclude={"kind"})

    def work(self, features: int) -> tuple[float, float]:
        """Rough cost of one row, in a network's multiply-adds: to predict it, and to fit on it."""
        raise NotImplementedError


class Mlp(Model):
    fit = "xstab.models.mlp:fit"
    load = "xstab.models.network:scorer"
    offers = frozenset({"gradients", "sgd"})

    depth: Count = 5
    width: Count = 50
    activation: Literal["relu", "softplus"] = "relu"
    beta: Positive = 5.0
    weight_decay: Size = 0.0
    epochs: Count = 30
    learning_rate: Positive = 0.2
    batch_size: Count = 128
    lr_decay: Decay = 1.0
    lr_decay_every: Count = 1
    lr_decay_unit: Literal["epoch", "step"] = "epoch"
    input_noise: Size = 0.0
    members: Count = 1

    @model_validator(mode="after")
    def _beta_needs_softplus(self) -> Self:
        if "beta" in self.model_fields_set and "activation" not in self.model_fields_set:
            raise ValueError("beta has no effect on ReLU. Add activation: softplus.")
        return self

    @property
    def options(self) -> dict[str, Any]:
        beta = self.beta if self.activation == "softplus" else None
        return self.model_dump(exclude={"kind", "activation"}) | {"beta": beta}

    def work(self, features: int) -> tuple[float, float]:
        weights = self.members * self.width * (features + (self.depth - 1) * self.width + 2)
        return weights, 3 * weights * self.epochs


class Logistic(Model):
    fit = "xstab.models.logistic:fit"
    load = "xstab.models.network:scorer"
    offers = frozenset({"gradients"})

    weight_decay: Size = 1e-4

    def work(self, features: int) -> tuple[float, float]:
        return 10 * features, 5000 * features


class Tree(Model):
    fit = "xstab.models.forest:fit_tree"
    load = "xstab.models.forest:scorer"
    offers = frozenset({"trees"})

    max_depth: Count = 5

    def work(self, features: int) -> tuple[float, float]:
        levels = self.max_depth * getattr(self, "n_estimators", 1)
        return 100 * levels, 300 * levels * features


class Forest(Tree):
    fit = "xstab.models.forest:fit_forest"

    max_depth: Count = 10
    n_estimators: Count = 50


class XGBoost(Tree):
    fit = "xstab.models.boosting:fit"
    load = "xstab.models.boosting:scorer"
    offers = frozenset({"trees", "log_odds_trees"})

    max_depth: Count = 6
    n_estimators: Count = 100
    learning_rate: Positive = 0.1
    reg_lambda: Size = 1.0


MODELS: dict[str, type[Model]] = {
    "mlp": Mlp,
    "logistic": Logistic,
    "tree": Tree,
    "forest": Forest,
    "xgboost": XGBoost,
}


class Update(Kind):
    """`retrain` starts from the base model's initial weights, `finetune` from its final ones."""

    epochs: Count | None = None
    learning_rate: Positive | None = None
    lr_decay: Decay | None = None
    lr_decay_every: Count | None = None
    lr_decay_unit: Literal["epoch", "step"] | None = None

    def applied_to(self, model: Model) -> Model:
        """The model with this update's overrides, which concern only models trained by SGD."""
        overrides = self.model_dump(exclude={"kind"}, exclude_none=True)
        return model.model_copy(update=overrides) if "sgd" in model.offers else model

    def obstacle(self, model: Model) -> str | None:
        """Why this update cannot be made to the model, if it cannot."""
        if self.kind == "finetune" and "sgd" not in model.offers:
            return "only a network can be fine-tuned"
        return None


UPDATES: dict[str, type[Update]] = {"retrain": Update, "finetune": Update}
