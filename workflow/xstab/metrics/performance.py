"""How well a model predicts. A mean over rows is given as a value for every row.

A figure that is no such mean is given as a function of the rows' weights, for the bootstrap.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import xlogy

from xstab.data.outcome import Outcome

LOSS_FLOOR = 1e-15  # a tree's leaf can give the true label a probability of 0
FIT = {"binary": "accuracy", "multiclass": "accuracy", "regression": "r2"}  # as Meyer et al. judge
LOSS = {"binary": "log_loss", "multiclass": "log_loss", "regression": "mae"}  # beside the quality
CONSTANT = 0.01  # of the labels' spread: predictions that vary less have learnt nothing
Weights = np.ndarray | None
Weighted = Callable[[np.ndarray], float]


def quality(
    outcome: Outcome, predictions: np.ndarray, labels: np.ndarray, weights: Weights = None
) -> np.ndarray:
    """The outcome's own measure."""
    return (r2 if outcome.is_number else auc)(predictions, labels, weights)


def figures(outcome: Outcome, predictions: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Every measure that suits the outcome, by its name."""
    wanted = (r2, rmse, mae) if outcome.is_number else (accuracy, auc, log_loss)
    return {function.__name__: function(predictions, labels) for function in wanted}


def predicted(probability: np.ndarray) -> np.ndarray:
    """(rows,) the likeliest class, from the second one's probability or from (rows, classes)."""
    return probability.argmax(axis=1) if probability.ndim == 2 else probability > 0.5


def accuracy(probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return predicted(probability) == labels


def log_loss(probability: np.ndarray, labels: np.ndarray, weights: Weights = None) -> np.ndarray:
    if probability.ndim == 2:
        right = probability[np.arange(len(labels)), labels.astype(int)]
    else:
        right = np.where(labels == 1, probability, 1 - probability)
    return weighted(-np.log(right.clip(min=LOSS_FLOOR)), weights)


def weighted(values: np.ndarray, weights: Weights) -> np.ndarray:
    """Their weighted mean, plus each row's influence on it."""
    if weights is None:
        return values
    centre = np.average(values, weights=weights)
    return centre + weights / weights.mean() * (values - centre)


def r2(predictions: np.ndarray, labels: np.ndarray, weights: Weights = None) -> np.ndarray:
    """R squared plus each row's influence on it, by the delta method."""
    if not np.ptp(labels) > 0:
        return np.full(len(labels), np.nan)
    spreads = (labels - np.average(labels, weights=weights)) ** 2
    return _explained((predictions - labels) ** 2, spreads, weights)


def deviance(predictions: np.ndarray, labels: np.ndarray, power: float) -> np.ndarray:
    """Tweedie's, which at a power of 1 is Poisson's, and at 2 the gamma's."""
    if power == 1:
        return 2 * (xlogy(labels, labels / predictions) - labels + predictions)
    if power == 2:
        return 2 * (np.log(predictions / labels) + labels / predictions - 1)
    a, b = 1 - power, 2 - power
    return 2 * (
        labels.clip(min=0) ** b / (a * b) - labels * predictions**a / a + predictions**b / b
    )


def has_deviance(predictions: Sequence[np.ndarray], labels: np.ndarray, power: float) -> bool:
    allowed = labels > 0 if power >= 2 else (labels >= 0) | (power < 0)
    is_mixed = np.ptp(labels) > 0 and labels.mean() > 0
    return bool(is_mixed and allowed.all() and all((each > 0).all() for each in predictions))


def d2(
    predictions: np.ndarray, labels: np.ndarray, weights: Weights, power: float, units: Any = 1.0
) -> np.ndarray:
    """The share of the deviance that is explained, beside one rate for all the rows' `units`."""
    units = units * np.ones(len(labels))
    own = 1 if weights is None else weights
    rate = np.average(labels / units, weights=own * units ** (2 - power))
    errors, blind = (deviance(each, labels, power) for each in (predictions, rate * units))
    return _explained(errors, blind, weights)


def _explained(errors: np.ndarray, blind: np.ndarray, weights: Weights) -> np.ndarray:
    errors, blind = weighted(errors, weights), weighted(blind, weights)
    missed = errors.mean() / blind.mean()
    return 1 - missed - (errors - missed * blind) / blind.mean()


def rmse(predictions: np.ndarray, labels: np.ndarray, weights: Weights = None) -> np.ndarray:
    """The root mean square error plus each row's influence on it."""
    errors = weighted((predictions - labels) ** 2, weights)
    root = np.sqrt(errors.mean())
    return root + (errors - errors.mean()) / (2 * root or 1)


def mae(predictions: np.ndarray, labels: np.ndarray, weights: Weights = None) -> np.ndarray:
    return weighted(np.abs(predictions - labels), weights)


def auc(scores: np.ndarray, labels: np.ndarray, weights: Weights = None) -> np.ndarray:
    """The AUC plus each row's influence on it, so that the rows' variance is DeLong's.

    For (rows, classes) it is the mean, over the classes that occur, of each against the rest.
    """
    own = np.ones(len(labels)) if weights is None else weights / weights.mean()
    if scores.ndim == 2:
        each = (auc(scores[:, int(at)], labels == at, weights) for at in np.unique(labels[own > 0]))
        return np.mean(list(each), axis=0)
    positive = labels == 1
    if not (own[positive].any() and own[~positive].any()):
        return np.full(len(labels), np.nan)
    rank = np.unique(scores, return_inverse=True)[1]

    def below(others: np.ndarray) -> np.ndarray:
        tied = np.bincount(rank, own * others)
        return ((tied.cumsum() - tied / 2) / tied.sum())[rank]

    # The share of the other class that a row is right about.
    ordered = np.where(positive, below(~positive), 1 - below(positive))
    area, part = np.average(ordered, weights=own * positive), np.mean(own * positive)
    return area + own * (ordered - area) / np.where(positive, part, 1 - part)


def ks(scores: np.ndarray, labels: np.ndarray) -> Weighted:
    """Kolmogorov and Smirnov's largest gap between the two classes' distributions of the score."""
    rank = np.unique(scores, return_inverse=True)[1]

    def gap(weights: np.ndarray) -> float:
        bad, good = (np.bincount(rank, weights * side).cumsum() for side in (labels, 1 - labels))
        return (
            float(np.abs(bad / bad[-1] - good / good[-1]).max()) if bad[-1] * good[-1] else np.nan
        )

    return gap


def calibration_error(probability: np.ndarray, labels: np.ndarray) -> Weighted:
    """The mean gap between the predicted and the observed rate, over the score's tenths."""
    tenth, errors = _tenths(probability, probability), probability - labels
    return lambda w: float(np.abs(np.bincount(tenth, w * errors)).sum() / w.sum())


def psi(old: np.ndarray, new: np.ndarray) -> Weighted:
    """The population stability index, over the old scores' tenths. An empty one has half a row."""
    tenths = [_tenths(scores, old) for scores in (old, new)]

    def index(weights: np.ndarray) -> float:
        a, b = (np.bincount(each, weights, 10).clip(min=0.5) / len(old) for each in tenths)
        return float(((b - a) * np.log(b / a)).sum())

    return index


def _tenths(values: np.ndarray, of: np.ndarray) -> np.ndarray:
    """An edge that falls on tied scores moves halfway to their neighbours above, or else below.

    Otherwise the least change to a tree's score would take a whole leaf across it.
    """
    edges = np.quantile(of, np.arange(1, 10) / 10)
    distinct, counts = np.unique(of, return_counts=True)
    if len(distinct) > 1:
        between = (distinct[:-1] + distinct[1:]) / 2
        at = np.searchsorted(distinct, edges).clip(max=len(distinct) - 1)
        tied = (distinct[at] == edges) & (counts[at] > 1)
        edges = np.sort(np.where(tied, between[at.clip(max=len(between) - 1)], edges))
    return np.searchsorted(edges, values)


def learnt_nothing(outcome: Outcome, predictions: np.ndarray, training: np.ndarray) -> bool:
    """True for a model that gives every row one class, or much the same number."""
    if outcome.is_number:
        return bool(predictions.std() < CONSTANT * training.std())
    if not outcome.is_multiclass:
        return predicts_one_class(predictions, training.mean())
    shares = outcome.wanted(training).mean(axis=0)
    return all(map(predicts_one_class, predictions.T[shares > 0], shares[shares > 0]))


def predicts_one_class(probability: np.ndarray, positive_rate: float) -> bool:
    """True if every row falls on one side of the threshold.

    The threshold is 0.5, or twice the rare class's share where that is lower. With 3% positives
    a sound model may never reach 0.5, but it does put some rows above 0.06.
    """
    threshold = float(np.clip(0.5, 2 * positive_rate - 1, 2 * positive_rate))
    above = probability > threshold
    return bool(above.all() or not above.any())


def score_change(old: np.ndarray, new: np.ndarray) -> float:
    """The scores' root mean square change, in standard deviations of the old ones."""
    with np.errstate(all="ignore"):
        moved = np.sqrt(np.mean((new - old) ** 2))
        return float(moved / (old - old.mean(axis=0)).std()) if moved else 0.0


def parameter_distance(old: dict[str, np.ndarray], new: dict[str, np.ndarray]) -> float:
    """The L2 distance over the weight matrices. Biases are left out, as in Meyer et al."""
    gaps = (old[name].astype(float) - new[name] for name in old if name.startswith("weight"))
    return float(np.sqrt(sum((gap**2).sum() for gap in gaps)))
