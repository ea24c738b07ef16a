"""The settings of a user's own model: an estimator of raw columns, or a torch module."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from xstab.config.code import blamed
from xstab.config.kinds import Count, Kind, Positive, validate
from xstab.config.models import Model, Sgd
from xstab.config.own import Own, refuse_unknown, taken
from xstab.errors import XstabError

TRIAL_INPUTS = 8  # a model is made once before any job, when the table has not been read
BOOSTERS = {"lightgbm", "xgboost", "catboost"}
TREES = frozenset({"trees", "log_odds_trees"})  # where the adapter finds none, KernelSHAP stands in


class OwnModel(Own, Model):
    offered = ("seed", "inputs", "outputs")
    nested = "training"

    regresses: bool | None = Field(None, exclude=True)  # if that is known before it is fitted

    @classmethod
    def parse(cls, kind: str, raw: dict[str, Any], folder: Path) -> Kind:
        found = super().parse(kind, {k: v for k, v in raw.items() if k != "training"}, folder)
        if "training" not in raw:
            return found
        if not isinstance(found, OwnModule):
            raise XstabError(f"`training` is for a torch module, and {kind} returns an estimator.")
        training = validate(Sgd, raw["training"], "training").model_dump(exclude_unset=True)
        return found.model_copy(update=training)

    @classmethod
    def of(cls, function: Callable[..., Any], settings: dict[str, Any]) -> Kind:
        kind, arguments = settings["kind"], settings["arguments"]
        if known := _open_keywords(function):
            refuse_unknown((key for key in arguments if "__" not in key), known, kind)
        model = build(function, kind, arguments, seed=0, inputs=TRIAL_INPUTS, outputs=2)
        if "torch.nn.modules.module" in (each.__module__ for each in type(model).__mro__):
            return validate(OwnModule, settings)
        names = {each.__name__ for each in type(last_step(model)).__mro__}
        if not hasattr(model, "fit") or isinstance(model, type):
            raise XstabError(
                f"{kind} returned a {type(model).__name__}. Return an unfitted estimator with "
                "`fit`, or a torch module."
            )
        if names & {"RegressorMixin", "ClassifierMixin"} and not taken(function, outputs=None):
            settings = settings | {"regresses": "RegressorMixin" in names}
        by_epochs = hasattr(last_step(model), "partial_fit")
        tuned = OwnBooster if booster_of(model) else OwnLearner if by_epochs else OwnEstimator
        return validate(tuned, settings)

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump()

    def functions(self) -> dict[str, str]:
        return {"fit": self.fit, "own_fit": self.kind}


class OwnEstimator(OwnModel):
    handler = "xstab.fitting.estimators"
    fit = f"{handler}:fit"
    load = "xstab.fitting.estimators:load"
    offers: ClassVar[frozenset[str]] = TREES
    raw = True

    def work(self, features: int) -> tuple[float, float]:
        """Unknown, and so that of a hundred trees."""
        return 8e4, 2.4e5 * features


class OwnBooster(OwnEstimator):
    offers = TREES | {"rounds"}

    learning_rate: Positive | None = None  # of the last step, where an update gives one


class OwnLearner(OwnEstimator):
    """Its last step has `partial_fit`."""

    offers = TREES | {"epochs"}

    epochs: Count = 1  # of an update


class OwnModule(OwnModel, Sgd):
    handler = "xstab.fitting.modules"
    fit = f"{handler}:fit"
    load = f"{handler}:load"
    offers = frozenset({"gradients", "epochs"})

    def work(self, features: int) -> tuple[float, float]:
        """Unknown, and so that of a small network without xstab's stacked training."""
        return 2e4, 3e5 * self.epochs


def build(
    function: Callable[..., Any], kind: str, arguments: dict[str, Any], **offered: int
) -> Any:
    """The user's model, unfitted. It may take a `seed`, and counts of `inputs` and `outputs`."""
    with blamed(kind):
        return function(**taken(function, **offered) | arguments)


def last_step(model: Any) -> Any:
    return last_step(model.steps[-1][1]) if hasattr(model, "steps") else model


def booster_of(model: Any) -> str | None:
    """The library of the last step, if more rounds of boosting can be added to that."""
    kinds = type(last_step(model)).__mro__
    if any(each.__name__.startswith("GradientBoosting") for each in kinds):
        return "sklearn"
    return next(iter(BOOSTERS & {each.__module__.partition(".")[0] for each in kinds}), None)


def _open_keywords(function: Callable[..., Any]) -> list[str]:
    """The keywords that mean something to a class of LightGBM or XGBoost, which takes any."""
    home = getattr(function, "__module__", "").partition(".")[0]
    if not (isinstance(function, type) and home in ("lightgbm", "xgboost")):
        return []
    known = [name for each in function.__mro__[:-1] for name in inspect.signature(each).parameters]
    if home == "xgboost":
        return known
    try:
        from lightgbm.basic import _ConfigAliases  # no public function lists its parameters

        aliases = _ConfigAliases._get_all_param_aliases()
    except (ImportError, AttributeError):
        return []
    return [*known, *(alias for each in aliases.values() for alias in each)]
