"""Telling a solver's rounding error from an attribution."""

import numpy as np

SOLVER_ERROR = 1e-11  # relative error of a float64 least-squares fit, with room to spare


def without_residue(values: np.ndarray, score_size: np.ndarray, precision: float) -> np.ndarray:
    """(rows, features) with exact zeros wherever a value is lost in rounding.

    Otherwise a feature that the model ignores would get a rank and a sign. `score_size` is,
    for each row, the largest magnitude among the scores that the values were fitted to.
    """
    largest = np.abs(values).max(axis=1)
    floor = np.maximum(max(SOLVER_ERROR, precision) * largest, precision * score_size)
    return np.where(np.abs(values) <= floor[:, None], 0.0, values)
