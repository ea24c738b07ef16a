"""The updates that need nothing but the model's own way of training."""

from dataclasses import replace
from itertools import product
from typing import Any

from xstab.fitting.task import Fitted
from xstab.updates.updating import Updating


def keep(updating: Updating) -> Fitted:
    """Leave the base model as it is."""
    for draw, trial in product(updating.task.draws, range(updating.task.trials)):
        yield (trial, draw), updating.models["base"].arrays(trial)


def retrain(updating: Updating) -> Fitted:
    """Train from nothing, with the base model's initial weights or seed."""
    return updating.fit(updating.task, **updating.model)


def finetune(updating: Updating, *, rounds: int | None = None) -> Fitted:
    """Go on from the base model: a network for its `epochs`, and boosted trees for `rounds`."""
    return _from_base(updating, {} if rounds is None else {"n_estimators": rounds})


def refresh(updating: Updating, **options: Any) -> Fitted:
    """Keep the base model's splits, and fit its leaves anew. Here `fit` is the library's way."""
    return _from_base(updating, options)


def _from_base(updating: Updating, options: dict[str, Any]) -> Fitted:
    task = replace(updating.task, start=updating.models["base"].arrays)
    return updating.fit(task, **updating.model | options)
