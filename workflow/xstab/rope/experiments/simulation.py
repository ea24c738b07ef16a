"""Gaussian rows with one common correlation, their shifts, and labels for them."""

from dataclasses import dataclass, replace

import numpy as np

from xstab.errors import XstabError, suggest
from xstab.model.scorer import sigmoid

MOMENTS = ("correlation", "mean", "variance")


@dataclass(frozen=True)
class CorrelatedRows:
    """Every feature has the same mean and variance, and every pair the same correlation."""

    features: int
    correlation: float
    mean: float = 0.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        lowest = -1 / max(self.features - 1, 1)
        if not lowest <= self.correlation <= 1:
            raise XstabError(
                f"{self.features} features cannot share a correlation of {self.correlation:g}. "
                f"It must lie between {lowest:.3g} and 1."
            )

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, features). Noise is scaled apart along the all-ones direction and across it."""
        noise = rng.standard_normal((count, self.features))
        common = noise.mean(axis=1, keepdims=True)
        along = max(1 + (self.features - 1) * self.correlation, 0)
        unit = np.sqrt(1 - self.correlation) * (noise - common) + np.sqrt(along) * common
        return self.mean + np.sqrt(self.variance) * unit

    def shifted(self, moment: str, size: float) -> "CorrelatedRows":
        """The correlation falls by `size`; the mean and the variance rise by it."""
        if moment not in MOMENTS:
            raise XstabError(f"Cannot shift the '{moment}'. {suggest(moment, MOMENTS)}")
        change = -size if moment == "correlation" else size
        return replace(self, **{moment: round(getattr(self, moment) + change, 12)})


def draw_labels(rows: np.ndarray, correlation: float, rng: np.random.Generator) -> np.ndarray:
    """(rows,) booleans with log-odds 2 (w1 x1 + w2 x2 - w3 x3 + (x1 x4 - r) / 2), w in 1 to 2."""
    weights = rng.uniform(1, 2, 3) * [1, 1, -1]
    log_odds = 2 * (rows[:, :3] @ weights + (rows[:, 0] * rows[:, 3] - correlation) / 2)
    return rng.random(len(rows)) < sigmoid(log_odds)


def labelled_rows(
    rng: np.random.Generator, *, rows: int, features: int, correlation: float
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, features) from the unshifted source, and a label for each."""
    drawn = CorrelatedRows(features, correlation).sample(rows, rng)
    return drawn, draw_labels(drawn, correlation, rng)
