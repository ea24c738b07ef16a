"""All that an explainer sees of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from xstab.errors import XstabError

if TYPE_CHECKING:
    from torch import Tensor

    from xstab.model.trees import Trees

FLOAT32 = float(np.finfo(np.float32).eps)
FLOAT64 = float(np.finfo(np.float64).eps)
PURE = 1e-6  # how far a study moves a probability of 0 or 1 in, to give it log-odds


class Untrusted(XstabError):
    """A short cut does not hold for this model. The message says why."""


@dataclass(frozen=True)
class Scorer:
    """Rows in, one score out.

    Where the score is a probability that comes from log-odds, `raw` gives the log-odds and
    `logistic` is set, so that explainers can keep their precision where it saturates.

    A model of more than two classes has a column for each, of logits if `logistic` is set. Only a
    `Model.view` of it can be explained.
    """

    raw: Callable[[np.ndarray], np.ndarray]  # (rows, features) -> (rows,) float64
    logistic: bool = False
    precision: float = FLOAT64  # relative rounding error of the score
    module: "Callable[[Tensor], Tensor] | None" = None  # differentiable `raw`, of one-hot rows
    device: str = "cpu"
    trees: "Callable[..., Trees] | None" = None  # `raw` as a sum of leaves; see `checked_trees`

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(rows, features) -> (rows,) the score that is explained."""
        return self.linked(self.raw(rows))

    def linked(self, raw: np.ndarray) -> np.ndarray:
        """The score, from `raw`."""
        if self.logistic and raw.ndim == 2:
            return np.exp(raw - np.logaddexp.reduce(raw, axis=1, keepdims=True))
        return sigmoid(raw) if self.logistic else raw

    def up_to_constant(self, rows: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """(n, samples, features) -> (n, samples) scores, less a constant for each of the n.

        `anchor` is the raw score of the n rows being explained. Near a probability of 1 this
        gives p - 1, which floats can still tell apart.
        """
        raw = self.raw(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape[:-1])
        if not self.logistic:
            return raw
        side = np.where(anchor > 0, -1.0, 1.0)[:, None]
        return side * sigmoid(side * raw)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, without importing SciPy."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def class_log_odds(logits: np.ndarray, chosen: Sequence[int]) -> np.ndarray:
    """(rows, classes) -> (rows,) the log-odds of the chosen classes against all the others."""
    inside = np.isin(np.arange(logits.shape[1]), chosen)
    ours, others = (np.logaddexp.reduce(logits[:, side], axis=1) for side in (inside, ~inside))
    return ours - others


def from_logits(logits: "Tensor", target: str, chosen: Sequence[int] = ()) -> "Tensor":
    """(rows, outputs) -> (rows,) the one output, or the log-odds of the `chosen` classes.

    Without any, they are the second class's. "margin" and "logit_sum" ask for logits instead.
    """
    if logits.shape[1] == 1:
        return logits[:, 0]
    if target == "logit_sum":
        return logits.sum(dim=1)
    if not chosen:
        return logits[:, 1] - logits[:, 0]
    others = [at for at in range(logits.shape[1]) if at not in chosen]
    inside = logits[:, list(chosen)].logsumexp(dim=1)
    return inside if target == "margin" else inside - logits[:, others].logsumexp(dim=1)


def logit(probability: np.ndarray, precision: float = FLOAT64) -> np.ndarray:
    """Log-odds. A probability of 0 or 1, as a tree's leaf gives, moves in by `precision`."""
    if ((probability < 0) | (probability > 1)).any():
        raise XstabError(
            "The target 'log_odds' needs probabilities, but the model gave scores outside 0 to 1. "
            "Leave the target out to explain the scores as they are."
        )
    clipped = np.clip(probability, precision, 1 - precision)
    return np.log(clipped) - np.log1p(-clipped)


def as_array(output: Any) -> np.ndarray:
    return np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
