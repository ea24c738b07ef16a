"""The settings of a user's own model: an estimator of raw columns, or a torch module."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from xstab.config.kinds import Count, Kind, Positive, validate
from xstab.config.models import Model, Sgd
from xstab.config.own import Own
from xstab.errors import XstabError

EXAMINE = "xstab.fitting.building:examine"  # by name, since it knows the libraries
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
        examine = pkgutil.resolve_name(EXAMINE)
        form, regresses = examine(function, settings["kind"], settings["arguments"])
        return validate(FORMS[form], settings | {"regresses": regresses})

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


FORMS: dict[str, type[OwnModel]] = {
    "estimator": OwnEstimator,
    "booster": OwnBooster,
    "learner": OwnLearner,
    "module": OwnModule,
}
