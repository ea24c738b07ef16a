"""What the function of an update is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from xstab.data.features import Features
from xstab.fitting.task import Fitted, Task
from xstab.model.model import Model
from xstab.store.weights import Arrays, StoredModels

if TYPE_CHECKING:
    from xstab.audit.gathering.rules import ReasonRules


@dataclass(frozen=True)
class Earlier:
    """The models of an earlier job. Base models have only draw 0."""

    stored: StoredModels
    loader: Callable[..., Model]
    features: Features
    first: int = 0  # the stored trial that is the task's trial 0

    @property
    def model(self) -> dict[str, Any]:
        """The settings that they were fitted with."""
        return self.stored.header["model"]

    def arrays(self, trial: int, draw: int = 0) -> Arrays:
        return self.stored[self.first + trial, draw]

    def diverged(self, trial: int, draw: int = 0) -> bool:
        return (self.first + trial, draw) in self.stored.diverged

    def load(self, trial: int, draw: int = 0, *, device: str = "cpu") -> Model:
        return self.loader(self.arrays(trial, draw), self.features, model=self.model, device=device)


@dataclass(frozen=True)
class Period:
    """The time in which some models were in use, and gave advice."""

    advisers: Earlier
    # draw -> the rows that the next models train on, and which of them applied in this period
    rows: Callable[[int], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, kw_only=True)
class Updating:
    """An update yields arrays for each of the task's trials and draws, as a model's `fit` does."""

    task: Task  # the shifted rows, and each trial's random numbers
    model: dict[str, Any]  # the keyword arguments of `fit`, with the update's overrides
    fit: Callable[..., Fitted]  # the model's own way of training
    models: Mapping[str, Earlier]  # "base" and "challenger", where `Update.needs` names them
    reasons: "ReasonRules | None" = None  # likewise
    periods: Sequence[Period] = ()  # the latest first, if it needs "advisers" and there are actions
    notes: list[str] = field(default_factory=list)  # for the report, which the update may add to
