"""Random changes to standardised numbers. Labels and categories stay."""

import numpy as np


def gaussian(numbers: np.ndarray, rng: np.random.Generator, *, sigma: float) -> np.ndarray:
    """Add N(0, sigma^2) to every cell."""
    return numbers + np.float32(sigma) * rng.standard_normal(numbers.shape, dtype=np.float32)


def zero(numbers: np.ndarray, rng: np.random.Generator, *, rate: float) -> np.ndarray:
    """Set each cell to 0, which is its column's mean, with probability `rate`."""
    return np.where(rng.random(numbers.shape) < rate, 0, numbers)
