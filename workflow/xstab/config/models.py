"""The settings of each kind of model."""

from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from xstab.config.kinds import Called, Count, Positive, Settings, Size

Share = Annotated[Positive, Field(le=1)]
Decay = Share
USUAL_DEPTH = 8  # of trees that are limited only by their leaves


class Model(Called):
    fit: ClassVar[str]  # (task, **options) -> fitted models as arrays
    load: ClassVar[str]  # those arrays -> a Scorer
    refresh: ClassVar[str | None] = None  # as `fit`, but only the leaves of `task.start`
    # What it offers to explainers: "gradients", "trees" and "log_odds_trees". And to updates:
    # xstab's own "sgd", more "epochs" or "rounds", and a "decay_rate" for `refresh`.
    offers: ClassVar[frozenset[str]]
    raw: ClassVar[bool] = False  # it takes the raw encoding, and not the standardised one
    handler: ClassVar[str | None] = None  # for a user's own model, the module that calls it

    @property
    def is_network(self) -> bool:
        """True if torch trains it, which a GPU can do."""
        return {"gradients", "epochs"} <= self.offers

    def functions(self) -> dict[str, str]:
        """What a job needs to fit it."""
        return {"fit": self.fit}

    @property
    def idle(self) -> dict[str, str]:
        """The settings that do nothing, given the others, each with the reason."""
        return {}

    def work(self, features: int) -> tuple[float, float]:
        """Rough cost of one row, in a network's multiply-adds: to predict it, and to fit on it."""
        raise NotImplementedError


class Sgd(Settings):
    """How a network is trained."""

    weight_decay: Size = 0.0
    epochs: Count = 30
    learning_rate: Positive = 0.2
    batch_size: Count = 128
    lr_decay: Decay = 1.0
    lr_decay_every: Count = 1
    lr_decay_unit: Literal["epoch", "step"] = "epoch"
    input_noise: Size = 0.0


class Mlp(Sgd, Model):
    fit = "xstab.fitting.mlp:fit"
    load = "xstab.fitting.network:load"
    offers = frozenset({"gradients", "sgd", "epochs"})

    depth: Count = 5
    width: Count = 50
    activation: Literal["relu", "softplus"] = "relu"
    beta: Positive = 5.0
    members: Count = 1

    @model_validator(mode="after")
    def _beta_needs_softplus(self) -> Self:
        if "beta" in self.model_fields_set and "activation" not in self.model_fields_set:
            raise ValueError("beta has no effect on ReLU. Add activation: softplus.")
        return self

    @property
    def idle(self) -> dict[str, str]:
        steps = ("lr_decay_every", "lr_decay_unit") if self.lr_decay == 1 else ()
        return dict.fromkeys(steps, "it has no effect while lr_decay is 1")

    @property
    def options(self) -> dict[str, Any]:
        beta = self.beta if self.activation == "softplus" else None
        return self.model_dump(exclude={"kind", "activation"}) | {"beta": beta}

    def work(self, features: int) -> tuple[float, float]:
        weights = self.members * self.width * (features + (self.depth - 1) * self.width + 2)
        return weights, 3 * weights * self.epochs


class Logistic(Model):
    fit = "xstab.fitting.logistic:fit"
    load = "xstab.fitting.network:load"
    offers = frozenset({"gradients"})

    weight_decay: Size = 1e-4

    def work(self, features: int) -> tuple[float, float]:
        return 10 * features, 5000 * features


class Tree(Model):
    fit = "xstab.fitting.forest:fit_tree"
    load = "xstab.fitting.forest:load"
    offers = frozenset({"trees"})

    max_depth: Count = 5

    def work(self, features: int) -> tuple[float, float]:
        return _tree_work(self.max_depth * getattr(self, "n_estimators", 1), features)


class Forest(Tree):
    fit = "xstab.fitting.forest:fit_forest"

    max_depth: Count = 10
    n_estimators: Count = 50


class Boosted(Model):
    offers = frozenset({"trees", "log_odds_trees", "rounds"})

    n_estimators: Count = 100
    learning_rate: Positive = 0.1
    subsample: Share = 1.0
    colsample_bytree: Share = 1.0
    members: Count = 1

    @property
    def idle(self) -> dict[str, str]:
        why = "every member is the same unless subsample or colsample_bytree is below 1"
        is_idle = self.members > 1 and self.subsample == self.colsample_bytree == 1
        return {"members": why} if is_idle else {}

    @property
    def options(self) -> dict[str, Any]:
        return super().options | ({"members": 1} if "members" in self.idle else {})

    def work(self, features: int) -> tuple[float, float]:
        depth = getattr(self, "max_depth", None) or USUAL_DEPTH
        return _tree_work(depth * self.n_estimators * self.options["members"], features)


class XGBoost(Boosted):
    fit = "xstab.fitting.xgboost:fit"
    load = "xstab.fitting.xgboost:load"
    refresh = "xstab.fitting.xgboost:refresh"

    max_depth: Count = 6
    reg_lambda: Size = 1.0


class LightGBM(Boosted):
    fit = "xstab.fitting.lightgbm:fit"
    load = "xstab.fitting.lightgbm:load"
    refresh = "xstab.fitting.lightgbm:refresh"
    offers = Boosted.offers | {"decay_rate"}

    num_leaves: Annotated[Count, Field(ge=2, le=131_072)] = 31
    max_depth: Count | None = None
    reg_lambda: Size = 0.0

    @model_validator(mode="after")
    def _needs_its_package(self) -> Self:
        if find_spec("lightgbm") is None:
            raise ValueError("LightGBM is not installed. Run: pip install 'lightgbm>=4.7,<5'")
        return self


def _tree_work(levels: int, features: int) -> tuple[float, float]:
    return 100 * levels, 300 * levels * features


MODELS: dict[str, type[Model]] = {
    "mlp": Mlp,
    "logistic": Logistic,
    "linear": Logistic,
    "tree": Tree,
    "forest": Forest,
    "xgboost": XGBoost,
    "lightgbm": LightGBM,
}
