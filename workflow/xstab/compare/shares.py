"""Shares and means over rows, with 95% intervals. NaN rows are left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit


@dataclass(frozen=True)
class Measure:
    """NaN where there is no row to measure."""

    value: float
    ci_low: float
    ci_high: float
    rows: int


def share(flags: pd.Series | np.ndarray) -> Measure:
    """With Wilson's interval, which holds up for few rows and at shares of 0 and 1."""
    known = _known(flags)
    if not (n := len(known)):
        return Measure(np.nan, np.nan, np.nan, 0)
    p, z2 = float(known.mean()), float(ndtri(0.975)) ** 2
    centre = (p + z2 / (2 * n)) / (1 + z2 / n)
    half = (z2 * (p * (1 - p) / n + z2 / (4 * n * n))) ** 0.5 / (1 + z2 / n)
    return Measure(p, centre - half if p > 0 else 0.0, centre + half if p < 1 else 1.0, n)


def mean(values: pd.Series | np.ndarray, low: float = 0, high: float = 1) -> Measure:
    """With a t interval, cut to the metric's range."""
    known = _known(values)
    if (n := len(known)) < 2:
        return Measure(float(known[0]) if n else np.nan, np.nan, np.nan, n)
    centre, half = float(known.mean()), float(stdtrit(n - 1, 0.975) * known.std(ddof=1) / n**0.5)
    return Measure(centre, max(centre - half, low), min(centre + half, high), n)


def _known(values: pd.Series | np.ndarray) -> np.ndarray:
    numbers = pd.Series(values).to_numpy(dtype=np.float64, na_value=np.nan)
    return numbers[~np.isnan(numbers)]
