"""The settings of each kind of update."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from xstab.config.kinds import Count, Kind, Positive, Size
from xstab.config.models import Decay, Model

SCHEDULE: tuple[str, ...] = (
    "epochs",
    "learning_rate",
    "lr_decay",
    "lr_decay_every",
    "lr_decay_unit",
)
STABILISE_WORK = 5e6  # for a row, whatever the model's size


class Update(Kind):
    """A setting either overrides the model's of that name, or is an option of `function`."""

    function: ClassVar[str]  # (updating, **options) -> updated models as arrays
    # What `function` is given beside the shifted rows: the "base" models, the "challenger" that
    # `retrain` makes on the same rows, the study's rules for "reasons", and if those have actions
    # the "advisers" of some periods.
    needs: ClassVar[tuple[str, ...]] = ("base",)
    overrides: ClassVar[tuple[str, ...]] = ()

    @property
    def plans_margin(self) -> float:
        """That of the plans which the base model gives, and by which this update is judged."""
        return 0.0

    @property
    def periods_advised(self) -> int:
        """How many "advisers" it needs."""
        return 1

    def applied_to(self, model: Model) -> Model:
        """The settings of the updated model."""
        given = self.model_dump(include=set(self.overrides), exclude_none=True)
        fields = type(model).model_fields
        return model.model_copy(update={k: v for k, v in given.items() if k in fields})

    def options(self, model: Model) -> dict[str, Any]:
        """The keyword arguments of `function`, for this model."""
        return self.model_dump(exclude={"kind", *self.overrides})

    def functions(self, model: Model) -> dict[str, str]:
        """What the job calls. `load` turns the updated models' arrays into a Model."""
        return {"update": self.function, **model.functions(), "load": model.load}

    def work(self, model: Model, features: int) -> float:
        """Rough cost of updating on one row, in the unit of `Model.work`."""
        return self.applied_to(model).work(features)[1]

    def obstacle(self, model: Model) -> str | None:
        """Why this update cannot be made to the model, if it cannot."""
        return None

    def ignored(self, model: Model) -> dict[str, str]:
        """The settings that were given and do nothing to this model, each with the reason."""
        used = {*self.options(model), *set(self.overrides) & set(type(model).model_fields)}
        unknown = f"it means nothing to a model of kind {model.kind}"
        idle = self.applied_to(model).idle
        given = self.model_dump(exclude={"kind"}, exclude_unset=True, exclude_none=True)
        return {key: idle.get(key, unknown) for key in given if key in idle or key not in used}


class Keep(Update):
    """The base model, left alone."""

    function = "xstab.updates.plain:keep"

    def work(self, model: Model, features: int) -> float:
        return 0


class AfterPlans(Update):
    """An update that follows plans which were given with a margin."""

    margin: Size = 0.0

    @property
    def plans_margin(self) -> float:
        return self.margin

    def options(self, model: Model) -> dict[str, Any]:
        """The margin changes no model that does not look at plans."""
        unused = set() if "advisers" in self.needs else {"margin"}
        return self.model_dump(exclude={"kind", *self.overrides, *unused})

    def ignored(self, model: Model) -> dict[str, str]:
        return {key: why for key, why in super().ignored(model).items() if key != "margin"}


class Training(AfterPlans):
    """An update by the model's own way of training."""

    overrides = SCHEDULE

    epochs: Count | None = None
    learning_rate: Positive | None = None
    lr_decay: Decay | None = None
    lr_decay_every: Count | None = None
    lr_decay_unit: Literal["epoch", "step"] | None = None


class Retrain(Training):
    """From the base model's initial weights, or with its seed."""

    function = "xstab.updates.plain:retrain"
    needs = ()
    overrides = (*SCHEDULE, "members")

    members: Count | None = None


class Augment(Training):
    """Retraining with the base model's plans as approved rows (Ferrario and Loi, 2022)."""

    function = "xstab.updates.plans:augment"
    needs = ("base", "reasons", "advisers")


class Finetune(Training):
    """More epochs from a network's final weights, or more rounds of boosting."""

    function = "xstab.updates.plain:finetune"

    rounds: Count = 20

    def options(self, model: Model) -> dict[str, Any]:
        return {"rounds": self.rounds} if "rounds" in model.offers else {}

    def work(self, model: Model, features: int) -> float:
        share = self.rounds / getattr(model, "n_estimators", self.rounds)
        return super().work(model, features) * share

    def obstacle(self, model: Model) -> str | None:
        suits = model.offers & {"epochs", "rounds"}
        return None if suits else "only a network or boosted trees can be fine-tuned"


class Refresh(Update):
    """The base model's splits, with their leaves fitted anew by the model's library."""

    function = "xstab.updates.plain:refresh"

    decay_rate: Annotated[Size, Field(le=1)] = 0.9  # of each old leaf that LightGBM keeps

    def options(self, model: Model) -> dict[str, Any]:
        return {"decay_rate": self.decay_rate} if "decay_rate" in model.offers else {}

    def functions(self, model: Model) -> dict[str, str]:
        assert model.refresh
        return super().functions(model) | {"fit": model.refresh}

    def obstacle(self, model: Model) -> str | None:
        return None if model.refresh else "only the kinds xgboost and lightgbm can be refreshed"


class Stabilise(AfterPlans):
    """The challenger's scores with the base model's reasons. Strength 0 is the challenger."""

    function = "xstab.updates.refit:stabilise"
    needs = ("base", "challenger", "reasons", "advisers")

    strength: Annotated[Size, Field(le=1e6)] = 3.0
    labels: Annotated[Size, Field(le=1)] = 0.0  # their share in the target, beside the challenger
    penalty: Literal["hinge", "distance"] = "hinge"
    max_trees: Count | None = None  # by default twice the challenger's
    off_data: Size = 0.0  # the weight of the old scores on rows off the data
    keep_also: Literal["native", "tree_shap"] | None = None
    plans: Size = 3.0  # the weight on plans for each unit of strength, if the study has actions
    periods: Annotated[int, Field(ge=0, strict=True)] = 1  # whose issued plans it honours

    @property
    def periods_advised(self) -> int:
        return max(1, self.periods)

    def functions(self, model: Model) -> dict[str, str]:
        """Boosted trees of a built-in kind come back as bare leaves, and the rest as they were."""
        bare = "log_odds_trees" in model.offers and not model.raw
        load = "xstab.fitting.leaves:load" if bare else model.load
        return {"update": self.function, "fit": load.replace(":load", ":store"), "load": load}

    def work(self, model: Model, features: int) -> float:
        return max(super().work(model, features), STABILISE_WORK)

    def obstacle(self, model: Model) -> str | None:
        suits = model.offers & {"log_odds_trees", "gradients"}
        return None if suits else "only boosted trees, networks and linear models can be refitted"


UPDATES: dict[str, type[Update]] = {
    "keep": Keep,
    "retrain": Retrain,
    "augment": Augment,
    "finetune": Finetune,
    "refresh": Refresh,
    "stabilise": Stabilise,
}
RETRAIN = Retrain(kind="retrain")
