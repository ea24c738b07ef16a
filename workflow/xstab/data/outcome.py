"""What a model predicts: one of two classes, one of several, or a number."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

MOST_CLASSES = 100
BINARY, MULTICLASS, REGRESSION = "binary", "multiclass", "regression"


@dataclass(frozen=True)
class Outcome:
    """The task, with its labels, its loss and its measure of quality.

    A label is the position of its class, or the number itself. A model's raw output is (rows,)
    log-odds for two classes, (rows, classes) logits for more, and (rows,) numbers for regression.
    """

    task: Literal["binary", "multiclass", "regression"] = "binary"
    classes: tuple[Any, ...] = ()  # their names, where there are more than two
    centre: float = 0.0  # the mean of a number,
    scale: float = 1.0  # and its standard deviation, in which the loss is measured

    @classmethod
    def of(cls, header: dict[str, Any]) -> "Outcome":
        """The outcome that a stored file records. A file that records none has two classes."""
        stored = header.get("outcome") or {}
        return cls(**stored | {"classes": tuple(stored.get("classes", ()))})

    def stored(self) -> dict[str, Any]:
        """The entry of a header that `of` reads."""
        return {} if self.task == BINARY else {"outcome": asdict(self)}

    @property
    def is_number(self) -> bool:
        return self.task == REGRESSION

    @property
    def is_multiclass(self) -> bool:
        return self.task == MULTICLASS

    @property
    def outputs(self) -> int:
        """How many outputs a network has."""
        return {BINARY: 2, MULTICLASS: len(self.classes), REGRESSION: 1}[self.task]

    def measured(self, labels: np.ndarray) -> "Outcome":
        """For regression, a copy with the mean and spread of a base model's training labels."""
        if not self.is_number:
            return self
        return replace(self, centre=float(labels.mean()), scale=float(labels.std()))

    def typed(self, labels: Any) -> np.ndarray:
        """The labels as they are stored."""
        return np.asarray(labels, dtype=np.float64 if self.is_number else np.int8)

    def wanted(self, labels: np.ndarray) -> np.ndarray:
        """(rows, outputs) what a network is trained towards: indicators, or a standard score."""
        if self.is_number:
            return ((labels - self.centre) / self.scale).astype(np.float32)[:, None]
        return np.eye(self.outputs, dtype=np.float32)[labels]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """(rows,) equal for the rows that a split must share out evenly."""
        return np.zeros(len(labels), dtype=np.int8) if self.is_number else labels

    @property
    def quality(self) -> str:
        """The metric that models are judged by. With more than two classes, it is the macro AUC."""
        return "r2" if self.is_number else "auc"

    def loss(self, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(rows,) the cross-entropy, or half the squared error. Two classes' labels may be soft."""
        if self.is_number:
            return ((raw - labels) / self.scale) ** 2 / 2
        if self.is_multiclass:
            return np.logaddexp.reduce(raw, axis=1) - raw[np.arange(len(raw)), labels]
        return np.logaddexp(0, raw) - labels * raw

    def blind_loss(self, labels: np.ndarray) -> float:
        """The mean loss of equal odds, or of always predicting the centre."""
        if self.is_number:
            return max(0.5, float(self.loss(np.array(self.centre), labels).mean()))
        return float(np.log(self.outputs))

    def predictions(self, raw: np.ndarray) -> np.ndarray:
        """The probability of the second class, those of all classes, or the number."""
        if self.is_multiclass:
            return np.exp(raw - np.logaddexp.reduce(raw, axis=1, keepdims=True))
        return raw if self.is_number else np.exp(-np.logaddexp(0, -raw))

    def slope(self, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(rows,) the derivative of `loss`, where the raw output is one number."""
        return (self.predictions(raw) - labels) / self.scale**2


def minority_size(labels: np.ndarray) -> int:
    """How many rows differ from the commonest label. With two classes, those of the rarer one."""
    return len(labels) - int(np.unique(labels, return_counts=True)[1].max(initial=0))
